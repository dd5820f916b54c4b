#include "engine/lookahead/scenes/cuts.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace cllookahead::scenes {
namespace {

// Grades of Step::predicted.
constexpr int kUnpredicted = kWhole * 35 / 1000;  ///< Chance matches stay below this.
constexpr int kBarelyPredicted = kWhole / 10;
constexpr int kPredicted = kWhole / 4;
constexpr int kMostPredicted =
    kWhole * 7 / 10;  ///< Captions that outlast a cut may hold this much.
constexpr int kCopied = kWhole * 9 / 10;

// Grades of Signature::likeness.
constexpr int kOtherLayout = kWhole * 43 / 100;
constexpr int kSameLayout = kWhole * 85 / 100;

/// Vectors between unrelated pictures take over twice this many bits a block.
constexpr int kScatteredBits = 6;
constexpr int kLeastArea = kWhole / 8;

// Added to both sides of a ratio, so that it means nothing where both are next to nothing.
constexpr int kPredictedFloor = kWhole * 3 / 100;
constexpr int kChangeFloor = 2 * kLevel;

constexpr size_t kStepsPerSide = 3;
/// A picture held for longer than this is a still, and not video at a low frame rate.
constexpr int kLongestRepeat = 4;

bool is_repeat(const Step& step) { return step.difference < kLevel / 4; }
bool is_unpredicted(const Step& step) { return step.predicted < kUnpredicted; }
int change_of(const Step& step) { return step.difference + step.tone; }

/// The nearest steps that show how the shot on one side of `frame` moves. Repeated frames do not,
/// and neither do other cuts and flashes.
std::vector<Step> side_of(const History& history, int64_t frame, int direction) {
  const int64_t available = direction < 0 ? frame - 1 : history.newest() - frame;
  const int reach = static_cast<int>(std::min<int64_t>(kCutReach, available));
  const Step& own = history[frame].step;
  int predicted = 0;
  int copied = 0;
  for (int distance = 1; distance <= std::min(reach, kLongestRepeat + 1); ++distance) {
    const Step& step = history[frame + direction * distance].step;
    predicted += step.predicted > kPredicted;
    copied += step.predicted > kCopied && is_repeat(step);
  }
  // Among steps that are predicted well, a flash or a step that is not predicted at all is no
  // motion. Among mere copies, the latter may be.
  const bool skips_flashes = is_unpredicted(own) && predicted >= 2;
  const bool skips_breaks = is_unpredicted(own) && predicted - copied >= 2;
  std::vector<Step> side;
  for (int distance = 1; distance <= reach; ++distance) {
    const int64_t other = frame + direction * distance;
    if (skips_flashes && history.borders_flash(other)) continue;
    const Step& step = history[other].step;
    if (direction < 0 && is_plain_cut(history[other])) {
      // The shot is too young to have shown its motion, which may be far livelier than the last's.
      if (distance <= kLongestRepeat + 1 && std::ranges::all_of(side, is_repeat)) {
        side = {side.empty()
                    ? step
                    : Step{.predicted = kBarelyPredicted, .difference = change_of(step) / 2}};
      }
      break;
    }
    if (!is_unpredicted(step) || (!skips_breaks && distance <= kLongestRepeat))
      side.push_back(step);
  }
  // Noise or a lossy encoder makes repeats differ a little.
  const int least_motion = std::min(own.difference / 10, kLevel);
  std::stable_partition(side.begin(), side.end(), [&](const Step& step) {
    return !is_repeat(step) && step.difference >= least_motion;
  });
  side.resize(std::min(side.size(), kStepsPerSide));
  return side;
}

/// Frame rate conversion and interlacing spread a cut over two steps, with a mixed frame between.
bool is_mixed(const History& history, int64_t frame) {
  const Signature& before = history[frame - 1].signature;
  const Signature& after = history[frame + 1].signature;
  return 6 * history[frame].signature.difference(before, after) < before.difference(after);
}

/// Whether the step is partly predicted and one next to it is nearly as large, as in a burst of
/// motion.
bool is_jolt(const History& history, int64_t frame) {
  const Step& step = history[frame].step;
  const int next_to_it =
      std::max(history[frame - 1].step.difference, history[frame + 1].step.difference);
  return !is_unpredicted(step) && 2 * next_to_it > step.difference && !is_mixed(history, frame);
}

}  // namespace

bool breaks_picture(const History& history, int64_t frame) {
  const auto& now = history[frame];
  const Signature& before = history[frame - 1].signature;
  if (now.step.predicted > kMostPredicted || now.signature.changed_area(before) < kLeastArea) {
    return false;
  }
  const bool keeps_tone = 4 * now.step.tone < 3 * now.step.difference;
  // With much predicted, scattered vectors tell a cut behind captions from a leap of the camera.
  if (now.step.predicted > kPredicted && now.vector_bits < kScatteredBits && keeps_tone) {
    return false;
  }
  // All detail is new, and neither light nor noise is the cause.
  if (is_unpredicted(now.step) && keeps_tone && history[frame - 1].step.predicted > kPredicted) {
    return true;
  }
  // The less detail carries over, the more alike the layouts may be.
  return now.signature.likeness(before) <
         std::max(kSameLayout - 4 * now.step.predicted, kOtherLayout);
}

int cut_strength(const History& history, int64_t frame) {
  if (!breaks_picture(history, frame)) return 0;
  if (history[frame - 1].cut_strength > 0 && is_mixed(history, frame - 1)) return 0;
  const Step& step = history[frame].step;
  std::vector<Step> around = side_of(history, frame, -1);
  const std::vector<Step> after = side_of(history, frame, 1);
  around.insert(around.end(), after.begin(), after.end());
  // With only two frames to go by, a change of tone is all that tells a cut from motion.
  if (around.empty()) return 4 * kWhole * step.tone / (step.difference + kChangeFloor);
  // The worst of each measure is passed over, as it may be another cut.
  const size_t rank = after.size() > 1 && !is_jolt(history, frame) ? 1 : 0;
  std::ranges::sort(around, std::less(), &Step::predicted);
  int64_t drop =
      kWhole * (around[rank].predicted + kPredictedFloor) / (step.predicted + kPredictedFloor);
  std::ranges::sort(around, std::greater(), change_of);
  const int jump =
      kWhole * (change_of(step) + kChangeFloor) / (change_of(around[rank]) + kChangeFloor);
  // Nothing predicts a flat picture, not even the step of a fade before it.
  const Signature& now = history[frame].signature;
  if (now.is_flat() && 2 * now.contrast() < history[frame - 1].signature.contrast()) {
    drop = std::min<int64_t>(drop, kWhole);
  }
  // With no frames to come, a step that is partly predicted may be the start of fast motion.
  if (after.empty() && step.predicted > kBarelyPredicted) drop /= 2;
  return static_cast<int>(drop * jump / kWhole);
}

}  // namespace cllookahead::scenes
