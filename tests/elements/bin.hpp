// Feeds a bin, or the stock element that it stands in for, by hand.
#pragma once

#include "tests/elements/feed.hpp"
#include "tests/elements/tested_codec.hpp"

namespace cllookahead::test {

inline std::string bin_name() { return codec().is_x264 ? "clx264bin" : "clx265bin"; }

/// A pipe is not live, but can neither seek nor tell its length.
enum class Upstream { kFile, kPipe, kLive };

/// An encoder at a fast preset that has a window.
struct Coding : Feed {
  Coding(const std::string& element, const std::string& properties,
         Upstream upstream = Upstream::kFile, const std::string& input = video_caps(64, 64),
         const std::string& wanted = "")
      : Feed(element + (codec().is_x264 ? " threads=1" : " option-string=pools=none") +
                 " speed-preset=veryfast " + properties,
             "") {
    gst_harness_set_live(harness(), upstream == Upstream::kLive);
    if (upstream == Upstream::kFile) {
      gst_pad_add_probe(harness()->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, tell_length, nullptr,
                        nullptr);
    }
    if (!wanted.empty()) gst_harness_set_sink_caps_str(harness(), (codec().media + wanted).c_str());
    caps = input;
    gst_harness_set_src_caps_str(harness(), caps.c_str());
  }

  [[nodiscard]] std::string keyframes() const {
    GstClockTime first = GST_CLOCK_TIME_NONE;
    for (const BufferPtr& frame : out) first = std::min(first, GST_BUFFER_PTS(frame.get()));
    std::vector<int> found;
    for (const BufferPtr& frame : out) {
      if (GST_BUFFER_FLAG_IS_SET(frame.get(), GST_BUFFER_FLAG_DELTA_UNIT)) continue;
      found.push_back((GST_BUFFER_PTS(frame.get()) - first) / kFrameDuration);
    }
    return listed(found);
  }

  /// The most frames that were ever inside while `count` went in.
  int most_held(int count) {
    int most = 0;
    while (count-- > 0) {
      push(1);
      most = std::max<int>(most, pushed - out.size());
    }
    return most;
  }

  [[nodiscard]] bool was_planned() const {
    GstClLookaheadFrameInfo info;
    return gst_buffer_get_cl_lookahead_frame_info(out.back().get(), &info);
  }

  void ask_for_keyframe() const {
    fail_unless(gst_harness_push_upstream_event(
        harness(), gst_video_event_new_upstream_force_key_unit(GST_CLOCK_TIME_NONE, TRUE, 1)));
  }

 private:
  static GstPadProbeReturn tell_length(GstPad*, GstPadProbeInfo* info, gpointer) {
    if (GST_QUERY_TYPE(info->data) != GST_QUERY_DURATION) return GST_PAD_PROBE_OK;
    GstFormat format = GST_FORMAT_UNDEFINED;
    gst_query_parse_duration(GST_QUERY(info->data), &format, nullptr);
    gst_query_set_duration(GST_QUERY(info->data), format, 3600 * GST_SECOND);
    return GST_PAD_PROBE_HANDLED;
  }
};

}  // namespace cllookahead::test
