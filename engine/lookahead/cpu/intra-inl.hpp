// The intra cost, with a vector lane for each block. A prediction is then only a choice among the
// filtered edge samples, and the transform needs no shuffle.

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "engine/core/luma.hpp"
#include "engine/core/rounding.hpp"
#include "engine/lookahead/cpu/routines.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A row of blocks, with the line above it and one block to either side. It is transposed: each
/// pixel position has an array over the blocks.
class TransposedRow {
 public:
  TransposedRow(const uint8_t* first_block, ptrdiff_t stride, int columns) {
    using model::kBlock;
    const int count = round_up(columns + 2, kStep);
    for (int y = -1; y < kBlock; ++y) {
      const uint8_t* __restrict line = first_block + y * stride - kBlock;
      for (int block = 0; block < count; ++block) {
        for (int x = 0; x < kBlock; ++x) pixels_[y + 1][x][block] = line[kBlock * block + x];
      }
      for (auto& pixel : pixels_[y + 1]) std::fill_n(&pixel[count], kStep, 0);
    }
  }

  /// Pixel (x, y) of the blocks from `first` on. It may lie in a neighbour.
  [[nodiscard]] const uint8_t* at(int first, int x, int y) const {
    return &pixels_[y + 1][x & 7][first + 1 + (x >> 3)];
  }

 private:
  static constexpr int kStep = 32;
  uint8_t pixels_[model::kBlock + 1][model::kBlock]
                 [kMaxPictureSide / model::kSourceBlock + 2 * kStep];
};

/// As many neighbouring blocks as a vector has lanes.
class IntraLanes {
  using Words = hn::CappedTag<int16_t, 32>;
  using Vector = hn::Vec<Words>;

  static constexpr int kPixels = model::kBlock * model::kBlock;
  // `samples_` holds the filtered taps in diagonal_tap's order, then the edge, DC and the plane.
  static constexpr int kEdge = 2 * model::kEdgeLength;
  static constexpr int kMean = kEdge + model::kEdgeLength;
  static constexpr int kPlane = kMean + 1;

  /// For each mode and pixel, the offset in bytes of the sample that predicts it.
  static constexpr auto sources() {
    using namespace model;
    std::array<std::array<uint16_t, kPixels>, kIntraModes> offsets{};
    for (int mode = 0; mode < kIntraModes; ++mode) {
      for (int i = 0; i < kPixels; ++i) {
        int sample = diagonal_tap(mode, i % kBlock, i / kBlock);
        if (mode == kIntraDc) sample = kMean;
        if (mode == kIntraHorizontal) sample = kEdge + kEdgeCorner - 1 - i / kBlock;
        if (mode == kIntraVertical) sample = kEdge + kEdgeTop + i % kBlock;
        if (mode == kIntraPlane) sample = kPlane + i;
        offsets[mode][i] = sample * sizeof(Vector);
      }
    }
    return offsets;
  }

 public:
  static constexpr int kCount = hn::MaxLanes(Words());

  HWY_INLINE IntraLanes(const TransposedRow& row, int first) {
    using namespace model;
    const auto pixel = [&](int x, int y) HWY_ATTR {
      return hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<uint8_t, Words>(), row.at(first, x, y)));
    };
    for (int i = 0; i < kPixels; ++i) own_[i] = pixel(i % kBlock, i / kBlock);
    Vector* edge = samples_ + kEdge;
    for (int i = 0; i < kEdgeCorner; ++i) edge[i] = pixel(-1, kEdgeCorner - 1 - i);
    for (int i = kEdgeCorner; i < kEdgeLength; ++i) edge[i] = pixel(i - kEdgeTop, -1);

    Vector smoothed[kEdgeLength];
    smooth(edge, smoothed);
    smooth(smoothed, samples_);
    for (int i = 0; i < kEdgeLength; ++i) {
      samples_[kEdgeLength + i] = rounded<1>(smoothed[max(i - 1, 0)] + smoothed[i]);
    }
    Vector sum = all(0);
    for (int i = 0; i < kBlock; ++i) sum = sum + edge[i] + edge[kEdgeTop + i];
    samples_[kMean] = rounded<4>(sum);
    fill_plane();
  }

  HWY_INLINE void store_least_satds(int modes, int16_t* satds) const {
    static constexpr auto kSources = sources();
    Vector least = all(INT16_MAX);
    for (int mode = 0; mode < modes; ++mode) {
      Vector sum = all(0);
      for (const int corner : {0, 4, 32, 36}) {
        sum = sum + quadrant_satd(own_ + corner, &kSources[mode][corner]);
      }
      least = hn::Min(least, sum);
    }
    hn::StoreU(least, Words(), satds);
  }

 private:
  static HWY_INLINE Vector all(int value) { return hn::Set(Words(), static_cast<int16_t>(value)); }

  template <int Bits>
  static HWY_INLINE Vector rounded(Vector sum) {
    return hn::ShiftRight<Bits>(sum + all(1 << (Bits - 1)));
  }

  static HWY_INLINE void smooth(const Vector* from, Vector* to) {
    using namespace model;
    for (int i = 0; i < kEdgeLength; ++i) {
      to[i] =
          rounded<2>(from[max(i - 1, 0)] + from[i] + from[i] + from[min(i + 1, kEdgeLength - 1)]);
    }
  }

  /// As `model::fit_plane`, but within 16 bits.
  HWY_INLINE void fill_plane() {
    using namespace model;
    const Vector* edge = samples_ + kEdge;
    const auto slope = [&](int sign) HWY_ATTR {
      const Vector* middle = edge + kEdgeCorner + 4 * sign;
      Vector sum = all(0);
      for (int i = 1; i <= 4; ++i) sum = sum + all(i) * (middle[sign * i] - middle[-sign * i]);
      return hn::ShiftRight<1>(sum + hn::ShiftRight<4>(sum + all(16)));
    };
    const Vector across = slope(1);
    const Vector down = slope(-1);
    Vector left = all(16) * (edge[0] + edge[kEdgeTop + 7] + all(1)) - all(3) * (across + down);
    for (int y = 0; y < kBlock; ++y, left = left + down) {
      Vector value = left;
      for (int x = 0; x < kBlock; ++x, value = value + across) {
        samples_[kPlane + y * kBlock + x] = hn::Clamp(hn::ShiftRight<5>(value), all(0), all(255));
      }
    }
  }

  /// The last Hadamard stage is skipped, as |a + b| + |a - b| = 2 max(|a|, |b|).
  [[nodiscard]] HWY_INLINE Vector quadrant_satd(const Vector* own, const uint16_t* sources) const {
    const auto* samples = reinterpret_cast<const std::byte*>(samples_);
    Vector rows[4][4];
    for (int y = 0; y < 4; ++y) {
      const auto residual = [&](int x) HWY_ATTR {
        const int i = y * model::kBlock + x;
        return own[i] - *reinterpret_cast<const Vector*>(samples + sources[i]);
      };
      const Vector left_sum = residual(0) + residual(1);
      const Vector left_difference = residual(0) - residual(1);
      const Vector right_sum = residual(2) + residual(3);
      const Vector right_difference = residual(2) - residual(3);
      rows[y][0] = left_sum + right_sum;
      rows[y][1] = left_sum - right_sum;
      rows[y][2] = left_difference + right_difference;
      rows[y][3] = left_difference - right_difference;
    }
    Vector sum = all(0);
    for (int x = 0; x < 4; ++x) {
      sum = sum + hn::Max(hn::Abs(rows[0][x] + rows[1][x]), hn::Abs(rows[2][x] + rows[3][x])) +
            hn::Max(hn::Abs(rows[0][x] - rows[1][x]), hn::Abs(rows[2][x] - rows[3][x]));
    }
    return sum;
  }

  Vector own_[kPixels];
  Vector samples_[kPlane + kPixels];
};

inline void intra_row(const uint8_t* frame, const model::Level& level, int y, int modes,
                      model::BlockStats* stats) {
  const int columns = level.columns;
  const TransposedRow row(frame + block_offset(level, 0, y), level.stride, columns);
  for (int first = 0; first < columns; first += IntraLanes::kCount) {
    std::array<int16_t, IntraLanes::kCount> satds;
    IntraLanes(row, first).store_least_satds(modes, satds.data());
    for (int i = 0; i < model::min(IntraLanes::kCount, columns - first); ++i) {
      stats[y * columns + first + i].intra_cost = satds[i] + model::kIntraPenalty;
    }
  }
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
