#include "engine/lookahead/propagation.hpp"

#include <algorithm>
#include <cmath>

#include "engine/plan/tuning.hpp"
#include "kernels/lookahead/model.h"

namespace cllookahead {
namespace {

constexpr int kMaxDuration = 8 * model::kUnitDuration;
/// With it, a cost still fits 32 bits in model::extrapolated_amount.
constexpr int kMaxOdds = 64;

/// Durations are in eighths of the mean, so that a container's rounded timestamps count as
/// constant.
std::vector<WindowFrame> with_durations(std::span<const PlannedFrame> window) {
  double sum = 0;
  int known = 0;
  for (const PlannedFrame& frame : window) {
    sum += static_cast<double>(std::max<int64_t>(frame.input.duration_ns, 0));
    known += frame.input.duration_ns > 0 ? 1 : 0;
  }
  std::vector<WindowFrame> frames;
  for (const PlannedFrame& frame : window) {
    const int64_t duration = frame.input.duration_ns;
    const double relative = duration > 0 ? static_cast<double>(duration) * known / sum : 1.0;
    const int units = static_cast<int>(std::lround(relative * int{model::kUnitDuration}));
    frames.push_back({frame.key, std::clamp(units, 1, kMaxDuration)});
  }
  return frames;
}

bool begins_shot(const PlannedFrame& frame) {
  return frame.is_intra() && (frame.scene.cut || frame.scene.transition_end);
}

/// The position of the first intra frame after the finalized ones that begins a shot, or else the
/// window's size. Nothing propagates back across such a frame.
size_t propagation_end(std::span<const PlannedFrame> window, size_t finalized) {
  size_t end = finalized;
  while (end < window.size() && !begins_shot(window[end])) ++end;
  return end;
}

}  // namespace

Finalization schedule_propagation(std::span<const PlannedFrame> window, int finalized,
                                  bool propagates, int horizon) {
  const std::vector<WindowFrame> frames = with_durations(window);
  Finalization finalization{.frames = {frames.begin(), frames.begin() + finalized},
                            .window = static_cast<int>(propagation_end(window, finalized)),
                            .waves = {}};
  if (!propagates) return finalization;

  const int64_t newest = window.back().key.frame;
  if (horizon > 0 && newest > 0 && finalization.window == std::ssize(window)) {
    const int odds = static_cast<int>(std::lround(16 * tunings().persistence.odds));
    finalization.extrapolation = {
        {{newest, 1}, frames.back().duration}, std::clamp(odds, 1, kMaxOdds), horizon};
  }

  // One wave for all non-reference B-frames, one for all BREFs, then one for each P-frame, last
  // first.
  auto& waves = finalization.waves;
  waves.resize(2);
  for (int i = finalization.window - 1; i >= 0; --i) {
    const PlannedFrame& frame = window[i];
    WindowFrame source = frames[i];
    // A keyframe within a shot propagates as a P-frame would, or quality would sink before it.
    if (frame.is_intra() && !begins_shot(frame)) source.key.past = 1;
    auto& wave = frame.is_b() ? waves[frame.type == FrameType::kB ? 0 : 1] : waves.emplace_back();
    if (source.key.past > 0 && source.key.past <= i) wave.push_back({source, false});
    if (source.key.future > 0) wave.push_back({source, true});
  }
  std::erase_if(waves, [](const auto& wave) { return wave.empty(); });
  return finalization;
}

}  // namespace cllookahead
