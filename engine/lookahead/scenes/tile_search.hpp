// A motion search between two signatures. It tolerates lighting, noise and all but the fastest
// motion.
#pragma once

#include <array>

#include "engine/lookahead/scenes/signature.hpp"

namespace cllookahead::scenes {

inline constexpr int kTileColumns = 16;
inline constexpr int kTileRows = 8;
inline constexpr int kTileCells = kTileColumns * kTileRows;
inline constexpr int kTiles = kCells / kTileCells;

/// Less energy than this is mostly noise.
inline constexpr int kFaintTile = 4 * kTileCells;

struct TileMatch {
  int energy = 0;    ///< Both tiles' summed magnitudes: about the SAD of unrelated tiles.
  int in_place = 0;  ///< The SAD at zero motion.
  int error = 0;     ///< The SAD of the best match.
  int right = 0;     ///< The best match's vector, in cells.
  int down = 0;

  [[nodiscard]] bool is_lost() const { return 2 * error > energy + kFaintTile; }
};

using TileMatches = std::array<TileMatch, kTiles>;

/// How far a search goes each way, in cells.
struct SearchRange {
  int across = 0;
  int down = 0;
};

inline constexpr SearchRange kNear{5, 2};
inline constexpr SearchRange kFar{12, 4};

/// Finds each tile of `later` in `earlier`. Both are a signature's `normalized` plane.
template <SearchRange kRange>
TileMatches match_tiles(const Plane& earlier, const Plane& later);

}  // namespace cllookahead::scenes
