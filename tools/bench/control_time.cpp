// Runs live channels in one pool, and prints the CPU time of clratecontrol beside its encoders'.
// Probes on either side of the encoder's pads read the clock of the channel's one thread.
#include <cstdio>
#include <ctime>
#include <utility>
#include <vector>

#include "gst/lib/common/text.hpp"
#include "tools/common/pipeline.hpp"

namespace {

using cllookahead::format_text;

/// Each channel's first frames are not timed, so that start-up does not weigh on a short run.
constexpr int kStartingFrames = 10;

struct ChannelTime {
  /// Adds the time since the last call to `account`.
  void charge(double& account) {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    const double now = static_cast<double>(GST_TIMESPEC_TO_TIME(used)) / GST_SECOND;
    account += now - std::exchange(last, now);
  }

  double last = 0;
  double control = 0;
  double encoder = 0;
  double others = 0;
  double clock = 0;  ///< The cost of reading the clock, which `control` has twice per frame.
  int frames = 0;
  int all_frames = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  gst_init(&argc, &argv);
  if (argc != 5)
    throw std::runtime_error("usage: control-time CHANNELS SOURCE-LINE ENCODER KBIT/S-EACH");
  const int count = std::stoi(argv[1]);
  // One analysis serves all, so that a small machine can run them.
  std::string line =
      format_text("%s ! cllookahead backend=cpu depth=25 ! tee name=frames", argv[2]);
  for (int i = 0; i < count; ++i) {
    line += format_text(
        " frames. ! queue ! clratecontrol name=control%d pool=link pool-bitrate=%d "
        "encoder=\"%s name=encoder%d\" ! fakesink async=false",
        i, count * std::stoi(argv[4]), argv[3], i);
  }
  std::vector<ChannelTime> times(count);
  cllookahead::bench::Pipeline pipeline(line);
  const auto watch = [&](const char* name, const char* pad, double ChannelTime::*account) {
    for (int i = 0; i < count; ++i) {
      pipeline.on_buffer(format_text("%s%d", name, i), pad,
                         [&time = times[i], account] { time.charge(time.*account); });
    }
  };
  // Probes run in the order of adding, and clratecontrol adds its own when it starts.
  watch("encoder", "sink", &ChannelTime::others);
  watch("encoder", "src", &ChannelTime::encoder);
  for (int i = 0; i < count; ++i) {
    GstElement* control = pipeline.element(format_text("control%d", i));
    gst_element_set_state(control, GST_STATE_PLAYING);
    // The pipeline would take a bin back to READY, and so restart it.
    gst_element_set_locked_state(control, TRUE);
  }
  watch("encoder", "sink", &ChannelTime::control);
  watch("encoder", "src", &ChannelTime::control);
  for (int i = 0; i < count; ++i) {
    pipeline.on_buffer(format_text("encoder%d", i), "src", [&time = times[i]] {
      time.charge(time.clock);
      ++time.frames;
      if (++time.all_frames == kStartingFrames)
        time = {.last = time.last, .all_frames = kStartingFrames};
    });
  }
  pipeline.play();
  pipeline.wait_for_end();
  for (int i = 0; i < count; ++i) {
    gst_element_set_locked_state(pipeline.element(format_text("control%d", i)), FALSE);
  }

  ChannelTime sum;
  for (const ChannelTime& time : times) {
    sum.control += time.control - 2 * time.clock;
    sum.encoder += time.encoder;
    sum.frames += time.frames;
  }
  std::printf("%d frames: the controller %.1f us a frame, the encoder %.0f us, which is %.2f%%\n",
              sum.frames, 1e6 * sum.control / sum.frames, 1e6 * sum.encoder / sum.frames,
              100 * sum.control / sum.encoder);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
