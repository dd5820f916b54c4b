// A motion search between two sketches. It sees through light, noise and all but the fastest
// motion.
#pragma once

#include <array>

#include "engine/lookahead/scenes/sketch.hpp"

namespace cllookahead::scenes {

inline constexpr int kTileColumns = 16;
inline constexpr int kTileRows = 8;
inline constexpr int kTileCells = kTileColumns * kTileRows;
inline constexpr int kTiles = kCells / kTileCells;

struct TileMatch {
  int relief = 0;    ///< The magnitudes in both pictures: about the error if they are unrelated.
  int in_place = 0;  ///< The error without motion.
  int error = 0;     ///< The least error found,
  int right = 0;     ///< and where, in cells.
  int down = 0;
};

using TileMatches = std::array<TileMatch, kTiles>;

/// How far a search goes each way, in cells.
struct Reach {
  int across = 0;
  int down = 0;
};

inline constexpr Reach kNear{5, 2};
inline constexpr Reach kFar{12, 4};

/// Finds each tile of one relief in an earlier one.
template <Reach kReach>
TileMatches match_tiles(const Plane& earlier, const Plane& later);

}  // namespace cllookahead::scenes
