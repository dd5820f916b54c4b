// Lists that make an encoder start each shot with a keyframe. One list cannot serve both programs:
// SVT-AV1 rounds a time down to a frame, and FFmpeg, since version 6, rounds it up.
#include <algorithm>
#include <cmath>
#include <set>

#include "gst/lib/common/text.hpp"
#include "gst/log/edit_timeline.hpp"

namespace cllookahead {
namespace {

/// FFmpeg rounds a tie up.
constexpr double kTieBias = 1e-4;
/// In seconds. FFmpeg's ticks can drift from the true ones: in Matroska, its 59.94 is 19001/317.
constexpr double kTickMargin = 0.00075;

/// The rate that FFmpeg encodes at. If the video's is variable, that is the highest usual one.
double encoding_fps(const EditTimeline& timeline) {
  const std::span<const double> starts = timeline.frame_starts;
  std::vector<double> intervals;
  for (size_t i = 1; i < starts.size(); ++i) {
    if (starts[i] > starts[i - 1]) intervals.push_back(starts[i] - starts[i - 1]);
  }
  if (intervals.empty()) return timeline.timecodes.rate().fps();
  const double measured = typical_fps(std::move(intervals), 0.1);
  if (std::abs(timeline.caps_fps / measured - 1) < 0.005) return timeline.caps_fps;
  const double standard = TimecodeRate::standard_near(measured).fps();
  return std::abs(standard / measured - 1) < 0.02 ? standard : measured;
}

}  // namespace

// FFmpeg moves each frame to the nearest free tick of the frame rate, and then forces the first
// frame that is not before the listed time. Up to version 5, it rounds that time to a tick too. So
// the time must lie in the half tick that ends with the frame's tick.
std::string keyframes_text(const EditTimeline& timeline, Warnings& /*warnings*/) {
  std::set<double> shot_starts;
  for (const Clip& clip : timeline.clips) {
    if (clip.span.start > 0) shot_starts.insert(clip.span.start);
  }
  const double fps = encoding_fps(timeline);
  const double margin = std::min(kTickMargin, 0.25 / fps);
  std::string text = "0";
  int64_t tick = -1;
  for (const double start : timeline.frame_starts) {
    const double time = timeline.video_start + start;
    const int64_t nearest = std::llround(time * fps + kTieBias);
    tick = nearest == tick ? tick + 1 : nearest;
    if (shot_starts.erase(start) == 0) continue;
    const double tick_time = static_cast<double>(tick) / fps;
    const double listed =
        std::max(std::min(time, tick_time) - margin, tick_time - 0.5 / fps + margin);
    const int64_t microseconds = std::llround(listed * G_USEC_PER_SEC);
    text += format_text(",%" G_GINT64_FORMAT ".%06" G_GINT64_FORMAT, microseconds / G_USEC_PER_SEC,
                        microseconds % G_USEC_PER_SEC);
  }
  return text + '\n';
}

std::string svt_av1_text(const EditTimeline& timeline, Warnings& /*warnings*/) {
  std::string text = "0f";
  uint64_t frame = 0;
  for (const Clip& clip : timeline.clips) {
    if (frame > 0) text += ',' + std::to_string(frame) + 'f';
    frame += clip.frames;
  }
  return text + '\n';
}

}  // namespace cllookahead
