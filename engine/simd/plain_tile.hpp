// An 8x8 tile of pixels in plain C++: the reference that the SIMD code and the kernels must match.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "kernels/light.h"
#include "kernels/prediction.h"

namespace cllookahead::cpu {

/// The SADs of one tile against two others.
struct SadPair {
  int first;
  int second;
};

/// One number for each 4x4 quadrant of a tile, in raster order.
struct Quad {
  int of[4];
};

/// The sum of a block's pixels, and the sum of their squares.
struct BlockSums {
  uint32_t sum;
  uint32_t squares;
};

/// Tiles that lie side by side, and a number below 2^32 for each.
inline constexpr int kStripTiles = 4;
using Strip = std::array<std::array<uint8_t, kStripTiles * model::kBlock>, model::kBlock>;
using StripKeys = std::array<uint64_t, kStripTiles>;

class PlainTile {
 public:
  static constexpr int kSide = model::kBlock;

  static PlainTile load(const uint8_t* pixels, ptrdiff_t stride) {
    return from([=](int x, int y) { return pixels[y * stride + x]; });
  }

  /// That tile and the one to its right.
  static void load_pair(const uint8_t* pixels, ptrdiff_t stride, PlainTile* pair) {
    for (int i = 0; i < 2; ++i) pair[i] = load(pixels + i * kSide, stride);
  }

  /// To 64 bytes, row by row.
  void store(uint8_t* pixels) const { std::ranges::copy(pixels_, pixels); }

  /// `edge` is the block's edge; `three_tap` and `two_tap` are the means that diagonal_tap names.
  template <int Mode>
  static PlainTile predict(const uint8_t* edge, const uint8_t* three_tap, const uint8_t* two_tap) {
    using namespace model;
    const int mean = edge_mean(edge);
    const PlaneFit plane = fit_plane(edge);
    return from([=](int x, int y) -> int {
      if (Mode == kIntraDc) return mean;
      if (Mode == kIntraHorizontal) return edge[kEdgeCorner - 1 - y];
      if (Mode == kIntraVertical) return edge[kEdgeTop + x];
      if (Mode == kIntraPlane)
        return clamp((plane.base + x * plane.across + y * plane.down) >> 5, 0, 255);
      const int tap = diagonal_tap(Mode, x, y);
      return tap < kEdgeLength ? three_tap[tap] : two_tap[tap - kEdgeLength];
    });
  }

  /// Drops the first row, and adds `row` at the bottom.
  [[nodiscard]] PlainTile slid(const uint8_t* row) const {
    return from([&](int x, int y) { return y + 1 < kSide ? at(x, y + 1) : row[x]; });
  }

  [[nodiscard]] PlainTile average(const PlainTile& other) const { return blend(other, 32); }

  /// `weight` is this tile's share, out of 64.
  [[nodiscard]] PlainTile blend(const PlainTile& other, int weight) const {
    return from([&](int x, int y) {
      return (at(x, y) * weight + other.at(x, y) * (64 - weight) + 32) >> 6;
    });
  }

  [[nodiscard]] PlainTile weighed(model::Weight weight) const {
    return from([&](int x, int y) { return model::weighed_pixel(at(x, y), weight); });
  }

  [[nodiscard]] int sad(const PlainTile& other) const {
    int sum = 0;
    for (size_t i = 0; i < pixels_.size(); ++i) sum += std::abs(pixels_[i] - other.pixels_[i]);
    return sum;
  }

  [[nodiscard]] SadPair sads(const PlainTile& a, const PlainTile& b) const {
    return {sad(a), sad(b)};
  }

  [[nodiscard]] model::PairSums pair_sums(const PlainTile& match) const {
    model::PairSums sums{};
    for (size_t i = 0; i < pixels_.size(); ++i) {
      const uint32_t a = pixels_[i];
      const uint32_t b = match.pixels_[i];
      sums = model::joined_sums(sums, {a, b, a * a, b * b, a * b});
    }
    return sums;
  }

  [[nodiscard]] Quad quadrant_sads(const PlainTile& other) const {
    return quadrant_magnitudes(minus(other));
  }

  /// Against the tiles a pixel to the left and right of `centre`.
  [[nodiscard]] SadPair sads_across(const uint8_t* centre, ptrdiff_t stride) const {
    return sads(load(centre - 1, stride), load(centre + 1, stride));
  }

  /// Against the tiles a pixel above and below `centre`.
  [[nodiscard]] SadPair sads_down(const uint8_t* centre, ptrdiff_t stride) const {
    return sads(load(centre - stride, stride), load(centre + stride, stride));
  }

  /// Moves a strip along `reference`, a pixel for each of `keys`. At each place, it lowers `least`
  /// to SAD << 16 plus that key and `shared_key`.
  static void scan_strip(const Strip& own, const uint8_t* reference, ptrdiff_t stride,
                         std::span<const StripKeys> keys, uint32_t shared_key, StripKeys& least) {
    for (int i = 0; i < kStripTiles; ++i) {
      const PlainTile tile = from([&](int x, int y) { return own[y][kSide * i + x]; });
      for (size_t step = 0; step < keys.size(); ++step) {
        const uint64_t sad = tile.sad(load(reference + kSide * i + step, stride));
        least[i] = std::min(least[i], (sad << 16) + keys[step][i] + shared_key);
      }
    }
  }

  /// Half the summed magnitudes of the 4x4 Hadamard transform of the difference, in each quadrant.
  [[nodiscard]] Quad quadrant_satds(const PlainTile& other) const {
    Values values = minus(other);
    for (const int distance : {1, 2, kSide, 2 * kSide}) {
      for (int start = 0; start < kSide * kSide; start += 2 * distance) {
        for (int i = start; i < start + distance; ++i) {
          const int difference = values[i] - values[i + distance];
          values[i] += values[i + distance];
          values[i + distance] = difference;
        }
      }
    }
    Quad sums = quadrant_magnitudes(values);
    for (int& sum : sums.of) sum /= 2;
    return sums;
  }

  [[nodiscard]] int satd(const PlainTile& other) const {
    const Quad sums = quadrant_satds(other);
    return sums.of[0] + sums.of[1] + sums.of[2] + sums.of[3];
  }

  /// Writes `width` pixels each of a whole and a horizontal phase, from two rows of luma.
  static void halve(const uint8_t* upper, const uint8_t* lower, int width, uint8_t* whole,
                    uint8_t* horizontal) {
    const auto column = [=](int x) { return (upper[x] + lower[x] + 1) >> 1; };
    for (int x = 0; x < width; ++x) {
      whole[x] = (column(2 * x) + column(2 * x + 1) + 1) >> 1;
      horizontal[x] = (column(2 * x + 1) + column(2 * x + 2) + 1) >> 1;
    }
  }

  /// Writes `width` pixels of half the size, with the [1 3 3 1] filter along both axes. `corner` is
  /// the first pixel that it reads.
  static void shrink(const uint8_t* corner, ptrdiff_t stride, int width, uint8_t* out) {
    const auto column = [=](int x) {
      return corner[x] + 3 * (corner[stride + x] + corner[2 * stride + x]) + corner[3 * stride + x];
    };
    for (int x = 0; x < width; ++x) {
      out[x] =
          (column(2 * x) + 3 * (column(2 * x + 1) + column(2 * x + 2)) + column(2 * x + 3) + 32) >>
          6;
    }
  }

  /// Of two 16x16 blocks of luma that lie side by side.
  static void sum_pair(const uint8_t* pixels, ptrdiff_t stride, BlockSums* found) {
    found[0] = found[1] = {};
    for (int y = 0; y < model::kSourceBlock; ++y) {
      for (int x = 0; x < 2 * model::kSourceBlock; ++x) {
        BlockSums& block = found[x / model::kSourceBlock];
        block.sum += pixels[y * stride + x];
        block.squares += pixels[y * stride + x] * pixels[y * stride + x];
      }
    }
  }

 private:
  using Values = std::array<int, kSide * kSide>;

  [[nodiscard]] Values minus(const PlainTile& other) const {
    Values values;
    for (size_t i = 0; i < values.size(); ++i) values[i] = pixels_[i] - other.pixels_[i];
    return values;
  }

  static Quad quadrant_magnitudes(const Values& values) {
    std::array<int, 2 * kSide> columns{};
    for (int y = 0; y < kSide; ++y) {
      for (int x = 0; x < kSide; ++x) columns[y / 4 * kSide + x] += std::abs(values[y * kSide + x]);
    }
    Quad sums{};
    for (int i = 0; i < 2 * kSide; ++i) sums.of[i / 4] += columns[i];
    return sums;
  }

  template <typename Pixel>
  static PlainTile from(Pixel pixel) {
    PlainTile tile;
    for (int y = 0; y < kSide; ++y) {
      for (int x = 0; x < kSide; ++x) tile.pixels_[y * kSide + x] = pixel(x, y);
    }
    return tile;
  }

  [[nodiscard]] int at(int x, int y) const { return pixels_[y * kSide + x]; }

  std::array<uint8_t, kSide * kSide> pixels_;
};

}  // namespace cllookahead::cpu
