// Channels of clratecontrol on generated video, and what they send.
#pragma once

#include <atomic>
#include <numeric>

#include "tests/elements/within.hpp"
#include "tests/pipelines/pipeline.hpp"

namespace cllookahead::test {

inline constexpr int kPictureWidth = 128;
inline constexpr int kPictureHeight = 96;
inline constexpr const char* kQuickX264 =
    "x264enc speed-preset=veryfast tune=zerolatency threads=1";
inline constexpr const char* kDelayedX264 =
    "x264enc speed-preset=veryfast rc-lookahead=30 threads=1";
inline constexpr const char* kQuickLookahead = "cllookahead backend=cpu threads=1 depth=20 ! ";

/// A pan whose picture also churns, by `strength` out of 8.
inline Film churning(const std::function<int(int index)>& strength) {
  return [=](int index, int x, int y) {
    const int churn = texture(2 + 2 * index, x, y) - 115;
    return std::clamp(texture(0, x + index, y) + churn * strength(index) / 8, 0, 255);
  };
}
inline Film churning(int strength) {
  return churning([=](int) { return strength; });
}
/// Easy and hard by turns, two seconds each.
inline Film easy_and_hard() {
  return churning([](int index) { return index / 50 % 2 == 0 ? 0 : 4; });
}

/// Its elements are called NAME-source, NAME and NAME-sink.
inline std::string channel_line(const std::string& name, int frames, const std::string& settings,
                                const std::string& encoder = kQuickX264,
                                const std::string& after = "",
                                const std::string& before = kQuickLookahead) {
  return "videotestsrc pattern=black name=" + name +
         "-source num-buffers=" + std::to_string(frames) + " ! " +
         video_caps(kPictureWidth, kPictureHeight) + " ! " + before + "clratecontrol name=" + name +
         " " + settings + " encoder=\"" + encoder + "\" ! " + after + "fakesink name=" + name +
         "-sink ";
}

/// Shows a channel a film, and records what it sends.
class Recording {
 public:
  Recording(const Pipeline& pipeline, const std::string& name, const Film& film) {
    pipeline.show((name + "-source").c_str(), film);
    Pipeline::probe(pipeline.pad(name.c_str(), "src"), GST_PAD_PROBE_TYPE_BUFFER,
                    [this](GstPadProbeInfo* info) {
                      GstBuffer* buffer = GST_PAD_PROBE_INFO_BUFFER(info);
                      if (!GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT)) {
                        keyframes.push_back(frames);
                      }
                      kilobits.push_back(gst_buffer_get_size(buffer) * 8 / 1000.0);
                      if (on_frame) on_frame(frames);
                      ++frames;
                      return GST_PAD_PROBE_OK;
                    });
  }

  /// In kbit/s, from one second to another.
  [[nodiscard]] double rate(int from, int to) const {
    fail_unless(25 * to <= frames, "only %d frames came out", frames.load());
    return std::accumulate(kilobits.begin() + 25 * from, kilobits.begin() + 25 * to, 0.0) /
           (to - from);
  }

  std::vector<double> kilobits;
  std::vector<int> keyframes;
  std::atomic<int> frames = 0;
  std::function<void(int)> on_frame;
};

/// Plays to the end, and returns the warnings and element messages of clratecontrol.
inline std::vector<MessagePtr> play_and_listen(const Pipeline& pipeline, GstMessageType type) {
  std::vector<MessagePtr> heard;
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  while (true) {
    MessagePtr message(gst_bus_timed_pop(pipeline.bus(), 120 * GST_SECOND));
    fail_unless(message != nullptr, "the pipeline hangs");
    const GstMessageType found = GST_MESSAGE_TYPE(message.get());
    fail_if(found == GST_MESSAGE_ERROR, "%s", report_text(message.get()).c_str());
    if (found == GST_MESSAGE_EOS) return heard;
    if (found == type && g_str_equal(G_OBJECT_TYPE_NAME(message->src), "GstClRateControl")) {
      heard.push_back(std::move(message));
    }
  }
}

}  // namespace cllookahead::test
