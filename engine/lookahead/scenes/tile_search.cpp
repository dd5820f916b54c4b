#include "engine/lookahead/scenes/tile_search.hpp"

#include <algorithm>
#include <cstring>

#include "engine/simd/wide.hpp"

namespace cllookahead::scenes {
namespace {

constexpr int kMarginAcross = kFar.across;
constexpr int kMarginDown = kFar.down;
constexpr int kPaddedColumns = kColumns + 2 * kMarginAcross;
constexpr int kPaddedRows = kRows + 2 * kMarginDown;

using PaddedPlane = std::array<uint8_t, kPaddedColumns * kPaddedRows>;
/// A column of tiles. Any tile in it, at any height, is one run of bytes.
using Strip = std::array<uint8_t, kTileColumns * kPaddedRows>;

PaddedPlane padded(const Plane& normalized) {
  PaddedPlane plane;
  plane.fill(kZero);
  for (int y = 0; y < kRows; ++y) {
    std::memcpy(&plane[(y + kMarginDown) * kPaddedColumns + kMarginAcross],
                &normalized[y * kColumns], kColumns);
  }
  return plane;
}

Strip strip_at(const PaddedPlane& plane, int x) {
  Strip strip;
  for (int y = 0; y < kPaddedRows; ++y) {
    std::memcpy(&strip[y * kTileColumns], &plane[y * kPaddedColumns + kMarginAcross + x],
                kTileColumns);
  }
  return strip;
}

const uint8_t* tile_in(const Strip& strip, int tile, int down = 0) {
  return &strip[(tile * kTileRows + kMarginDown + down) * kTileColumns];
}

template <SearchRange kRange>
TileMatches search(const Plane& earlier, const Plane& later) {
  static_assert(kRange.across <= kMarginAcross && kRange.down <= kMarginDown);
  constexpr int kTilesDown = kRows / kTileRows;
  std::array<uint8_t, kTileCells> flat;
  flat.fill(kZero);
  const PaddedPlane reference = padded(earlier);
  const PaddedPlane picture = padded(later);
  TileMatches matches;
  for (int x = 0; x < kColumns; x += kTileColumns) {
    TileMatch* column = &matches[x / kTileColumns * kTilesDown];
    const Strip own = strip_at(picture, x);
    const Strip in_place = strip_at(reference, x);
    for (int tile = 0; tile < kTilesDown; ++tile) {
      TileMatch& match = column[tile];
      match.energy = sad<kTileCells>(tile_in(own, tile), flat.data()) +
                     sad<kTileCells>(tile_in(in_place, tile), flat.data());
      match.error = match.in_place = sad<kTileCells>(tile_in(own, tile), tile_in(in_place, tile));
    }
    for (int right = -kRange.across; kRange.across > 0 && right <= kRange.across; ++right) {
      const Strip moved = strip_at(reference, x + right);
      for (int tile = 0; tile < kTilesDown; ++tile) {
        TileMatch& match = column[tile];
        for (int down = -kRange.down; down <= kRange.down; ++down) {
          const int error = sad<kTileCells>(tile_in(own, tile), tile_in(moved, tile, down));
          if (error < match.error) match = {match.energy, match.in_place, error, right, down};
        }
      }
    }
  }
  return matches;
}

}  // namespace

template <SearchRange kRange>
TileMatches match_tiles(const Plane& earlier, const Plane& later) {
  return simd::widened([&] { return search<kRange>(earlier, later); });
}

template TileMatches match_tiles<SearchRange{}>(const Plane& earlier, const Plane& later);
template TileMatches match_tiles<kNear>(const Plane& earlier, const Plane& later);
template TileMatches match_tiles<kFar>(const Plane& earlier, const Plane& later);

}  // namespace cllookahead::scenes
