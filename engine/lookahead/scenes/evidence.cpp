#include "engine/lookahead/scenes/evidence.hpp"

#include <algorithm>

#include "engine/lookahead/scenes/tile_search.hpp"

namespace cllookahead::scenes {

bool returns_to(const Plane& earlier, const Plane& before, const Plane& now) {
  const TileMatches across = match_tiles<kFar>(earlier, now);
  // What the picture before matches as well is an overlay, or chance.
  const TileMatches adjacent = match_tiles<kFar>(before, now);
  int found = 0;
  for (int i = 0; i < kTiles; ++i) {
    found += 2 * across[i].error < across[i].energy && 5 * across[i].error < 4 * adjacent[i].error;
  }
  return found > kTiles / 2;
}

bool replaces_still(const FeatureTracker& tracker) {
  constexpr int kUnpredicted = 1024 / 20;
  const Picture& now = tracker.back(0);
  const Picture& still = tracker.back(1);
  if (now.frame < 3 || !now.abrupt || std::max(still.step, tracker.back(2).step) > kCells / 4 ||
      now.sketch.prediction.predicted() > kUnpredicted) {
    return false;
  }
  const TileMatches matches =
      match_tiles<kNear>(still.signature.normalized, now.signature.normalized);
  return std::ranges::count_if(matches, &TileMatch::is_lost) > kTiles / 2 &&
         std::min(now.signature.contrast, still.signature.contrast) > 2 * kCells;
}

bool changes_histogram(const FeatureTracker& tracker) {
  const Signature& now = tracker.back(0).signature;
  const Signature& before = tracker.back(1).signature;
  const int change = sad(now.sorted_luma, before.sorted_luma);
  return change > 8 * Signature::kCoarseCells && 4 * change > 3 * sad(now.coarse, before.coarse);
}

bool changes_layout(const FeatureTracker& tracker) {
  const auto& [darker, brighter] = std::minmax(tracker.back(0).signature, tracker.back(1).signature,
                                               [](const Signature& one, const Signature& other) {
                                                 return one.brightness < other.brightness;
                                               });
  // When the lamps go out, too little is left to compare.
  return 3 * darker.spread >= brighter.spread &&
         2 * tracker.back(0).step > std::min(darker.spread, brighter.spread) &&
         layout_change(darker, brighter) > 1024 / 3;
}

bool changes_brightness(const FeatureTracker& tracker) {
  const Picture& now = tracker.back(0);
  return 2 * std::abs(now.signature.brightness - tracker.back(1).signature.brightness) > now.step;
}

bool KeptPlanes::differs_only_in_light(const KeptPlanes& other) const {
  int error = 0;
  int whole = 0;
  for (int i = 0; i < kCells; ++i) {
    const int changed = abs_diff(cells[i], other.cells[i]) >= kVisibleChange;
    error += changed * abs_diff(normalized[i], other.normalized[i]);
    whole += changed * (abs_diff(normalized[i], kZero) + abs_diff(other.normalized[i], kZero));
  }
  return 4 * error < whole || (whole == 0 && sad(cells, other.cells) < kCells);
}

}  // namespace cllookahead::scenes
