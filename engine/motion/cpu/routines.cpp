// Compiles the motion kernels' own source as C++, once for each instruction set.
#include "engine/motion/cpu/routines.hpp"

#include <algorithm>
#include <climits>

#include "engine/simd/targets.hpp"

#define HWY_TARGET_INCLUDE "engine/motion/cpu/routines.cpp"
#include <hwy/foreach_target.h>

#include "engine/simd/vector_tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

using namespace model;

/// The kernels' source, over the operations that it finds in tile.cl, quadrants.cl and team.cl.
template <typename Tile>
struct MotionKernels {
  static Tile load_tile(const uchar* pixels, int stride) { return Tile::load(pixels, stride); }
  static Tile tile_from(const uchar* pixels, int stride) { return Tile::load(pixels, stride); }
  static Tile slide_tile(const Tile& tile, const uchar* row) { return tile.slid(row); }
  static Tile average_tiles(const Tile& a, const Tile& b) { return a.average(b); }
  static Tile blend_tiles(const Tile& a, const Tile& b, int weight) { return a.blend(b, weight); }
  static Tile weigh_tile(const Tile& tile, Weight weight) { return tile.weighed(weight); }
  static void store_tile(const Tile& tile, uchar* pixels) { tile.store(pixels); }
  static PairSums tile_pair_sums(const Tile& own, const Tile& match) {
    return own.pair_sums(match);
  }

  static Tile load_quadrants(const uchar* const* corners, int stride) {
    uchar pixels[kBlock * kBlock];
    for (int y = 0; y < kBlock; ++y) {
      std::memcpy(pixels + y * kBlock, corners[y / 4 * 2] + y % 4 * stride, 4);
      std::memcpy(pixels + y * kBlock + 4, corners[y / 4 * 2 + 1] + y % 4 * stride, 4);
    }
    return Tile::load(pixels, kBlock);
  }

  template <int Mode = kIntraHorizontal>
  static Tile directional_tile(int mode, const uchar* edge, const uchar* taps) {
    if constexpr (Mode < kIntraHorizontalUp) {
      constexpr int kNext = Mode == kIntraVertical ? kIntraDownLeft : Mode + 1;
      if (mode != Mode) return directional_tile<kNext>(mode, edge, taps);
    }
    return Tile::template predict<Mode>(edge, taps, taps + kEdgeLength);
  }

  static Quad compare_tiles(const Tile& a, const Tile& b, bool hadamard, bool split) {
    if (split) return hadamard ? a.quadrant_satds(b) : a.quadrant_sads(b);
    return {{hadamard ? a.satd(b) : a.sad(b)}};
  }

  /// A thread searches a cell alone.
  struct Team {
    int member = 0;
    int size = 1;
  };
  static void share_least(Team /*team*/, ulong* /*keys*/, bool /*split*/) {}

  // NOLINTBEGIN(modernize-loop-convert): OpenCL C has no other loop.
#include "kernels/motion/cell.inc"
#include "kernels/motion/check.inc"
#include "kernels/motion/intra.inc"
#include "kernels/motion/light.inc"
#include "kernels/motion/search.inc"
  // NOLINTEND(modernize-loop-convert)

  template <void (*Item)(Setup, Pass, Buffers, int)>
  static void run(const Setup& setup, const Pass& pass, uint8_t* frames, const motion::Task& task,
                  int begin, int end) {
    const Buffers buffers{frames, task.inputs.data(), task.results.data()};
    for (int item = begin; item < end; ++item) Item(setup, pass, buffers, item);
  }

  /// With the block size a constant, the search's loops unroll and its tiles stay in registers.
  template <int Size>
  [[gnu::flatten]] static void search_sized(Setup setup, Pass pass, Buffers buffers, int item) {
    pass.size = Size;
    search_item(setup, pass, buffers, item, Team());
  }

  static void search_any(Setup setup, Pass pass, Buffers buffers, int item) {
    (pass.size == 16  ? search_sized<16>
     : pass.size == 8 ? search_sized<8>
                      : search_sized<4>)(setup, pass, buffers, item);
  }

  static void interpolate_row(const Planes& planes, uint8_t* row) {
    const int stride = planes.stride;
    const uint8_t* __restrict pixels = row;
    uint8_t* __restrict horizontal = row + planes.bytes;
    uint8_t* __restrict vertical = row + 2 * planes.bytes;
    uint8_t* __restrict diagonal = row + 3 * planes.bytes;
    int16_t down[kMaxPictureSide + 2 * kMargin];
    for (int x = 0; x < stride; ++x) {
      const uint8_t* at = pixels + x;
      down[x] =
          SIX_TAPS(at[-2 * stride], at[-stride], at[0], at[stride], at[2 * stride], at[3 * stride]);
    }
    for (int x = 0; x < stride; ++x) vertical[x] = to_pixel(down[x] + 16, 5);
    for (int x = 2; x < stride - kFilterReach; ++x) {
      const uint8_t* at = pixels + x;
      horizontal[x] = to_pixel(SIX_TAPS(at[-2], at[-1], at[0], at[1], at[2], at[3]) + 16, 5);
    }
    for (int x = 2; x < stride - kFilterReach; ++x) {
      const int16_t* at = down + x;
      diagonal[x] = to_pixel((SIX_TAPS(at[-2], at[-1], at[0], at[1], at[2], at[3]) + 512) >> 10, 0);
    }
  }

  /// Taking 16 bits lets the compiler use twice the lanes.
  static uint8_t to_pixel(int16_t value, int shift) {
    return std::clamp<int16_t>(value >> shift, 0, 255);
  }

  static constexpr MotionRoutines routines(const char* name) {
    return {name,
            interpolate_row,
            {run<search_any>, run<relight_item>, run<settle_item>, run<blend_item>, run<check_item>,
             run<small_intra_item>, run<large_intra_item>}};
  }
};

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
const MotionRoutines* vector_motion_routines() {
  static const MotionRoutines routines =
      MotionKernels<VectorTile>::routines(hwy::TargetName(HWY_TARGET));
  return &routines;
}
#endif

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "engine/simd/dispatch.hpp"

namespace cllookahead::cpu {

std::vector<const MotionRoutines*> supported_motion_routines() {
  static constexpr MotionRoutines kPlain =
      HWY_NAMESPACE::MotionKernels<PlainTile>::routines("plain");
  return CLLOOKAHEAD_SUPPORTED_ROUTINES(vector_motion_routines, kPlain);
}

}  // namespace cllookahead::cpu
#endif
