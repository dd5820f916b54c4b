// A run of neighbouring blocks in one row, worked on together.
//
// Vectors, costs and addresses are kept one array a quantity, with a lane for each block, so that
// the compiler vectorizes all the bookkeeping. The loops over pixels then hold nothing else, and
// have no branch that depends on the picture.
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

#include "engine/lookahead/cpu/routines.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

inline constexpr int kRunBlocks = 32;

/// Lanes past the end of a short run hold harmless values, and no pixels are read for them.
using Lanes = std::array<int, kRunBlocks>;

template <typename Value>
HWY_INLINE Lanes make_lanes(const Value& value) {
  Lanes lanes;
  for (int i = 0; i < kRunBlocks; ++i) lanes[i] = value(i);
  return lanes;
}

struct MotionLanes {
  template <typename Value>
  static HWY_INLINE MotionLanes make(const Value& value) {
    MotionLanes lanes;
    for (int i = 0; i < kRunBlocks; ++i) {
      const model::Motion motion = value(i);
      lanes.x[i] = motion.x;
      lanes.y[i] = motion.y;
    }
    return lanes;
  }

  HWY_INLINE model::Motion operator[](int i) const { return model::make_motion(x[i], y[i]); }
  [[nodiscard]] HWY_INLINE int differs(const MotionLanes& other, int i) const {
    return ((x[i] ^ other.x[i]) | (y[i] ^ other.y[i])) != 0 ? 1 : 0;
  }

  Lanes x;
  Lanes y;
};

/// Whether blocks are on the coding grid, or moved inside the picture by `model::search_position`.
enum class Places : uint8_t { kCoded, kSearched };

template <typename Tile>
struct BlockRun {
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
    const int start = level.origin + model::search_position(y, height) * level.stride;
    for (int i = 0; i < kRunBlocks; ++i)
      places[i] = start + model::search_position(first + i, width);
    const ptrdiff_t stride = level.stride;
    for (int i = 0; i < count; ++i) own[i] = Tile::load(frame + places[i], stride);
  }

  /// `value(i)` is asked only for the blocks that exist.
  template <typename Value>
  [[nodiscard]] HWY_INLINE MotionLanes gather(const Value& value) const {
    std::array<model::Motion, kRunBlocks> motions{};
    for (int i = 0; i < count; ++i) motions[i] = value(i);
    return MotionLanes::make([&](int i) { return motions[i]; });
  }

  /// Calls `action(i)` for each block whose lane in `wanted` is positive, and returns whether there
  /// are any.
  template <typename Action>
  HWY_INLINE bool for_each(const Lanes& wanted, const Action& action) const {
    const hwy::HWY_NAMESPACE::CappedTag<int32_t, 8> lanes;
    uint64_t chosen = 0;
    for (size_t i = 0; i < kRunBlocks; i += MaxLanes(lanes)) {
      std::array<uint8_t, 8> bits{};
      StoreMaskBits(lanes, Gt(LoadU(lanes, &wanted[i]), Zero(lanes)), bits.data());
      chosen |= uint64_t{bits[0]} << i;
    }
    chosen &= (uint64_t{1} << count) - 1;
    for (uint64_t rest = chosen; rest != 0; rest &= rest - 1) action(std::countr_zero(rest));
    return chosen != 0;
  }

  /// Prefetches the next row of blocks in `planes` planes. The hardware prefetcher misses reads
  /// that hop between eight rows, though those rows are contiguous.
  HWY_INLINE void prefetch_next_row(const uint8_t* frame, const model::Level& level, int planes,
                                    int rows_down) const {
    const int row = model::clamp(model::kBlock * next + rows_down, 0, model::kBlock * level.rows);
    const uint8_t* start = frame + level.origin + row * level.stride + 64 * first;
    const int lines =
        first + count < level.columns ? count : count + 2 * model::kPad / model::kBlock;
    for (int plane = 0; plane < planes; ++plane) {
      for (int line = 0; line < lines; ++line)
        __builtin_prefetch(start + plane * level.plane_bytes + 64 * line, 0, 2);
    }
  }

  const int first;
  const int y;
  const int index;
  const int next;
  const int count;
  const int block;  ///< The first one's index in the job's arrays.
  Lanes places;     ///< Each block's byte offset in a frame's pyramid.
  std::array<Tile, kRunBlocks> own;
};

/// Where a run's matches lie in a reference.
template <typename Tile>
class MatchLanes {
 public:
  HWY_INLINE MatchLanes(const uint8_t* reference, const model::Level& level, const Lanes& places,
                        const MotionLanes& motion)
      : reference_(reference), stride_(level.stride) {
    const model::Level own_level = level;
    for (int i = 0; i < kRunBlocks; ++i) {
      before_[i] = places[i] + model::half_pixel_offset(own_level, motion.x[i], motion.y[i], 0);
      after_[i] = places[i] + model::half_pixel_offset(own_level, motion.x[i], motion.y[i], 1);
    }
  }

  HWY_INLINE Tile operator[](int i) const {
    return Tile::load(reference_ + before_[i], stride_)
        .average(Tile::load(reference_ + after_[i], stride_));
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
