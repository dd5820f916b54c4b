// The stages that look at one frame: half resolution with AQ, the pyramid, and the intra cost.
#if defined(CLLOOKAHEAD_PICTURE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLLOOKAHEAD_PICTURE_INL
#undef CLLOOKAHEAD_PICTURE_INL
#else
#define CLLOOKAHEAD_PICTURE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "engine/core/luma.hpp"
#include "engine/lookahead/cpu/grid.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

template <typename Tile>
void halve_row(const uint8_t* source, int source_stride, const model::Level& level, int y,
               int aq_strength, uint8_t* frame, model::BlockStats* stats) {
  using namespace model;
  for (int row = 0; row < kSourceBlock; ++row) {
    uint8_t* whole = frame + block_offset(level, 0, y) + row / 2 * level.stride +
                     row % 2 * 2 * level.plane_bytes;
    Tile::halve(source + row * source_stride, source + (row + 1) * source_stride,
                level.columns * kBlock, whole, whole + level.plane_bytes);
  }
  for (int x = 0; x < level.columns; ++x) {
    const auto [sum, squares] = Tile::sums(source + x * kSourceBlock, source_stride);
    stats[y * level.columns + x] = block_stats(sum, squares, aq_strength);
  }
}

/// The [1 3 3 1] filter. The compiler vectorizes these loops for each target by itself.
inline void shrink(const model::Level& finer, const model::Level& level, uint8_t* frame) {
  const int width = level.columns * model::kBlock;
  const ptrdiff_t stride = finer.stride;
  std::array<uint16_t, kMaxPictureSide / 2 + 2> columns;
  for (int y = 0; y < level.rows * model::kBlock; ++y) {
    const uint8_t* top = frame + finer.origin + (2 * y - 1) * stride - 1;
    for (int x = 0; x < 2 * width + 2; ++x) {
      columns[x] = top[x] + 3 * (top[stride + x] + top[2 * stride + x]) + top[3 * stride + x];
    }
    uint8_t* out = frame + level.origin + y * level.stride;
    for (int x = 0; x < width; ++x) {
      const uint16_t* four = &columns[2 * x];
      out[x] = static_cast<uint16_t>(four[0] + 3 * (four[1] + four[2]) + four[3] + 32) >> 6;
    }
  }
}

/// The edges of a run of blocks, side by side, so that each filter is one long loop.
class Edges {
 public:
  static constexpr int kMostBlocks = 32;

  Edges(const uint8_t* pixels, ptrdiff_t stride, int blocks) : end_(kFirst + blocks * kPitch) {
    using namespace model;
    for (int start = kFirst; start < end_; start += kPitch, pixels += kBlock) {
      for (int y = 0; y < kBlock; ++y) raw_[start + kEdgeCorner - 1 - y] = pixels[y * stride - 1];
      std::memcpy(&raw_[start + kEdgeCorner], pixels - stride - 1, kEdgeLength - kEdgeCorner);
    }
    Samples smoothed{};
    smooth(raw_, smoothed);
    smooth(smoothed, three_tap_);
    for (int i = kFirst; i < end_; ++i) two_tap_[i] = (smoothed[i - 1] + smoothed[i] + 1) >> 1;
  }

  template <typename Tile, int Mode>
  [[nodiscard]] HWY_INLINE Tile predict(int block) const {
    const int start = kFirst + block * kPitch;
    return Tile::template predict<Mode>(&raw_[start], &three_tap_[start], &two_tap_[start]);
  }

 private:
  static constexpr int kPitch = 32;
  static constexpr int kFirst = 1;
  using Samples = std::array<uint8_t, kMostBlocks * kPitch + 2>;

  /// First repeats each edge's end samples, for the filter to read.
  void smooth(Samples& from, Samples& to) const {
    for (int start = kFirst; start < end_; start += kPitch) {
      from[start - 1] = from[start];
      from[start + model::kEdgeLength] = from[start + model::kEdgeLength - 1];
    }
    const int end = end_;
    for (int i = kFirst; i < end; ++i) to[i] = (from[i - 1] + 2 * from[i] + from[i + 1] + 2) >> 2;
  }

  const int end_;
  Samples raw_{};
  Samples three_tap_;
  Samples two_tap_;
};

template <typename Tile, int... Modes>
HWY_INLINE int least_satd(const Tile& own, const Edges& edges, int block, int modes,
                          std::integer_sequence<int, Modes...> /*all*/) {
  int least = INT32_MAX;
  ((least = Modes < modes ? std::min(least, own.satd(edges.predict<Tile, Modes>(block))) : least),
   ...);
  return least;
}

template <typename Tile>
void intra_row(const uint8_t* frame, const model::Level& level, int y, int modes,
               model::BlockStats* stats) {
  for (int first = 0; first < level.columns; first += Edges::kMostBlocks) {
    const int count = std::min(Edges::kMostBlocks, level.columns - first);
    const uint8_t* pixels = frame + block_offset(level, first, y);
    const Edges edges(pixels, level.stride, count);
    for (int i = 0; i < count; ++i) {
      const int least = least_satd(Tile::load(pixels + i * model::kBlock, level.stride), edges, i,
                                   modes, std::make_integer_sequence<int, model::kIntraModes>());
      stats[y * level.columns + first + i].intra_cost = least + model::kIntraPenalty;
    }
  }
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
