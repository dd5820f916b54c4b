// The intra cost, with a vector lane for each block. A prediction is then only a choice among the
// filtered edge samples, and the transform needs no shuffle.

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>

#include "engine/lookahead/cpu/intra_quartets.hpp"
#include "engine/lookahead/cpu/routines.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// As many neighbouring blocks as a vector has lanes. The transform is linear, so its stages along
/// a row are applied to the blocks and to the predictions apart, once for all modes.
class IntraLanes {
  using Words = hn::CappedTag<int16_t, 32>;
  using Vector = hn::Vec<Words>;

 public:
  static constexpr int kCount = hn::MaxLanes(Words());

  HWY_INLINE IntraLanes(const uint8_t* first_block, ptrdiff_t stride) {
    using namespace model;
    Vector samples[IntraQuartets::kSamples];
    Vector* edge = samples + IntraQuartets::kEdge;
    Vector row[kBlock];
    for (int y = -1; y < kBlock; ++y) {
      load_row(first_block + y * stride - kBlock, row);
      edge[kEdgeCorner - 1 - y] = row[kBlock - 1];
    }
    load_row(first_block - stride, edge + kEdgeTop);
    load_row(first_block - stride + kBlock, edge + kEdgeTop + kBlock);
    for (int y = 0; y < kBlock; ++y) {
      load_row(first_block + y * stride, row);
      transform(row[0], row[1], row[2], row[3], own_[y]);
      transform(row[4], row[5], row[6], row[7], own_[kBlock + y]);
    }

    filter_edge(edge, samples);
    fill_plane(edge, samples + IntraQuartets::kPlane);
#pragma GCC unroll 128
    for (int i = 0; i < kIntraQuartets.count; ++i) {
      const auto [a, b, c, d] = kIntraQuartets.samples[i];
      transform(samples[a], samples[b], samples[c], samples[d], predicted_[i]);
    }
  }

  HWY_INLINE void store_least_costs(int modes, int16_t* costs) const {
    Vector least = all(INT16_MAX);
    for (int mode = 0; mode < modes; ++mode) {
      Vector sum = all(model::kIntraPenalty);
      for (int top = 0; top < IntraQuartets::kInBlock; top += 4) {
        sum = sum + quadrant_satd(own_ + top, &kIntraQuartets.of_mode[mode][top]);
      }
      least = hn::Min(least, sum);
    }
    hn::StoreU(least, Words(), costs);
  }

 private:
  using Quartet = Vector[4];

  static HWY_INLINE Vector all(int value) { return hn::Set(Words(), static_cast<int16_t>(value)); }

  template <int Bits>
  static HWY_INLINE Vector rounded(Vector sum) {
    return hn::ShiftRight<Bits>(sum + all(1 << (Bits - 1)));
  }

  /// A vector for each of the eight pixels in one row of the blocks.
  static HWY_INLINE void load_row(const uint8_t* pixels, Vector* row) {
    constexpr int kLow = std::endian::native == std::endian::little ? 0 : 1;
    const hn::RebindToUnsigned<Words> words;
    hn::Vec<decltype(words)> pairs[4];
    hn::LoadInterleaved4(words, reinterpret_cast<const uint16_t*>(pixels), pairs[0], pairs[1],
                         pairs[2], pairs[3]);
    for (int i = 0; i < 4; ++i) {
      row[2 * i + kLow] = hn::BitCast(Words(), pairs[i]) & all(0xff);
      row[2 * i + 1 - kLow] = hn::BitCast(Words(), hn::ShiftRight<8>(pairs[i]));
    }
  }

  static HWY_INLINE void transform(Vector a, Vector b, Vector c, Vector d, Quartet& result) {
    result[0] = (a + b) + (c + d);
    result[1] = (a + b) - (c + d);
    result[2] = (a - b) + (c - d);
    result[3] = (a - b) - (c - d);
  }

  static HWY_INLINE void smooth(const Vector* from, Vector* to) {
    using namespace model;
#pragma GCC unroll 32
    for (int i = 0; i < kEdgeLength; ++i) {
      to[i] = rounded<2>((from[max(i - 1, 0)] + from[i]) +
                         (from[i] + from[min(i + 1, kEdgeLength - 1)]));
    }
  }

  static HWY_INLINE void filter_edge(const Vector* edge, Vector* samples) {
    using namespace model;
    Vector smoothed[kEdgeLength];
    smooth(edge, smoothed);
    smooth(smoothed, samples);
#pragma GCC unroll 32
    for (int i = 0; i < kEdgeLength; ++i) {
      samples[kEdgeLength + i] = rounded<1>(smoothed[max(i - 1, 0)] + smoothed[i]);
    }
    Vector sum = all(0);
    for (int i = 0; i < kBlock; ++i) sum = sum + edge[i] + edge[kEdgeTop + i];
    samples[IntraQuartets::kMean] = rounded<4>(sum);
  }

  /// As `model::fit_plane`, but within 16 bits.
  static HWY_INLINE void fill_plane(const Vector* edge, Vector* plane) {
    using namespace model;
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
        plane[y * kBlock + x] = hn::Clamp(hn::ShiftRight<5>(value), all(0), all(255));
      }
    }
  }

  /// The last Hadamard stage is skipped, as |a + b| + |a - b| = 2 max(|a|, |b|).
  [[nodiscard]] HWY_INLINE Vector quadrant_satd(const Quartet* own, const uint8_t* numbers) const {
    Vector sum = all(0);
    for (int x = 0; x < 4; ++x) {
      Vector rows[4];
      for (int y = 0; y < 4; ++y) rows[y] = own[y][x] - predicted_[numbers[y]][x];
      sum = sum + hn::Max(hn::Abs(rows[0] + rows[1]), hn::Abs(rows[2] + rows[3])) +
            hn::Max(hn::Abs(rows[0] - rows[1]), hn::Abs(rows[2] - rows[3]));
    }
    return sum;
  }

  Quartet own_[IntraQuartets::kInBlock];
  Quartet predicted_[kIntraQuartets.count];
};

inline void intra_row(const uint8_t* frame, const model::Level& level, int y, int modes,
                      uint16_t* costs) {
  const int columns = level.columns;
  for (int first = 0; first < columns; first += IntraLanes::kCount) {
    std::array<int16_t, IntraLanes::kCount> least;
    IntraLanes(frame + block_offset(level, first, y), level.stride)
        .store_least_costs(modes, least.data());
    std::copy_n(least.begin(), std::min(IntraLanes::kCount, columns - first),
                costs + y * columns + first);
  }
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
