// A run of neighbouring blocks in one row, worked on together.
//
// Vectors, costs and addresses are kept one array a quantity, with a lane for each block, so that
// all the bookkeeping is vectorized. The loops over pixels then hold nothing else.
#if defined(CLLOOKAHEAD_BLOCK_RUN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLLOOKAHEAD_BLOCK_RUN_INL
#undef CLLOOKAHEAD_BLOCK_RUN_INL
#else
#define CLLOOKAHEAD_BLOCK_RUN_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>

#include "engine/lookahead/cpu/next_row.hpp"
#include "engine/lookahead/cpu/vector_motions-inl.hpp"
#include "engine/simd/plain_tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

template <typename Tile>
using MotionsFor = std::conditional_t<std::is_same_v<Tile, PlainTile>, PlainMotions, VectorMotions>;

template <typename Value>
HWY_INLINE Lanes make_lanes(const Value& value) {
  Lanes lanes;
  for (int i = 0; i < kRunBlocks; ++i) lanes[i] = value(i);
  return lanes;
}

HWY_INLINE Lanes all_lanes(int value) {
  return make_lanes([=](int) { return value; });
}

/// Whether blocks are on the coding grid, or moved inside the picture by `model::search_position`.
enum class Places : uint8_t { kCoded, kSearched };

template <typename Tile>
struct BlockRun {
  using Motions = MotionsFor<Tile>;

  HWY_INLINE BlockRun(const uint8_t* frame, const model::Level& level, int first, BlockRow row,
                      Places kind = Places::kCoded)
      : first(first),
        y(row.y),
        index(row.index),
        next(row.next),
        count(std::min(kRunBlocks, level.columns - first)),
        block(index * level.columns + first) {
    const bool inside = kind == Places::kSearched;
    const int width = inside ? level.width : model::kBlock * level.columns;
    const int height = inside ? level.height : model::kBlock * level.rows;
    const int top = model::search_position(y, height);
    const Lanes lefts = make_lanes([&](int i) { return model::search_position(first + i, width); });
    const int start = level.origin + top * level.stride;
    places = make_lanes([&](int i) { return start + lefts[i]; });
    const int columns = level.columns;
    lowest = Motions::of(make_lanes([&](int i) { return -4 * (lefts[i] + model::kBlock); }),
                         all_lanes(-4 * (top + model::kBlock)));
    highest =
        Motions::of(make_lanes([&](int i) { return 4 * model::kBlock * (columns - first - i); }),
                    all_lanes(4 * model::kBlock * (level.rows - y)));

    const ptrdiff_t stride = level.stride;
    for (int i = 0; i < count; i += 2) Tile::load_pair(frame + places[i], stride, &own[i]);
    if (inside) own[count - 1] = Tile::load(frame + places[count - 1], stride);
  }

  /// So that each match at least touches the picture.
  [[nodiscard]] HWY_INLINE Motions clamped(const Motions& motions) const {
    return motions.clamped(lowest, highest);
  }

  /// Calls `action(i)` for each block in the mask, and returns whether there are any.
  template <typename Action>
  HWY_INLINE bool for_each(const Lanes& wanted, const Action& action) const {
    const hwy::HWY_NAMESPACE::CappedTag<int32_t, 8> lanes;
    uint64_t chosen = 0;
    for (size_t i = 0; i < kRunBlocks; i += MaxLanes(lanes)) {
      std::array<uint8_t, 8> bits{};
      StoreMaskBits(lanes, Lt(LoadU(lanes, &wanted[i]), Zero(lanes)), bits.data());
      chosen |= uint64_t{bits[0]} << i;
    }
    chosen &= (uint64_t{1} << count) - 1;
    for (uint64_t rest = chosen; rest != 0; rest &= rest - 1) action(std::countr_zero(rest));
    return chosen != 0;
  }

  [[nodiscard]] HWY_INLINE NextRow next_row(const uint8_t* frame, const model::Level& level,
                                            int planes = 1, int rows_down = 0) const {
    return {frame, level, model::kBlock * next + rows_down, first, count, planes};
  }

  const int first;
  const int y;
  const int index;
  const int next;
  const int count;
  const int block;  ///< The first one's index in the job's arrays.
  Lanes places;     ///< Each block's byte offset in a frame's pyramid.
  Motions lowest;
  Motions highest;
  std::array<Tile, kRunBlocks> own;
};

/// Where a run's matches lie in a reference.
template <typename Tile>
class MatchLanes {
 public:
  HWY_INLINE MatchLanes(const uint8_t* reference, const model::Level& level, const Lanes& places,
                        const MotionsFor<Tile>& motions)
      : reference_(reference),
        stride_(level.stride),
        before_(motions.half_pixel_offsets(level, places)),
        after_((motions + MotionsFor<Tile>::all(1, 1)).half_pixel_offsets(level, places)) {}

  HWY_INLINE Tile operator[](int i) const {
    const Tile before = Tile::load(reference_ + before_[i], stride_);
    return before_[i] == after_[i] ? before
                                   : before.average(Tile::load(reference_ + after_[i], stride_));
  }

 private:
  const uint8_t* reference_;
  ptrdiff_t stride_;
  Lanes before_;
  Lanes after_;
};

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
