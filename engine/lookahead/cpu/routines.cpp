// Compiles the stages once for each instruction set, and picks among them at run time. Each -inl
// file below is included once a target, so it has no include guard.
#include "engine/lookahead/cpu/routines.hpp"

#define CLLOOKAHEAD_WITH_AVX512
#include "engine/simd/targets.hpp"

#define HWY_TARGET_INCLUDE "engine/lookahead/cpu/routines.cpp"
#include <hwy/foreach_target.h>

#include "engine/lookahead/cpu/chain-inl.hpp"
#include "engine/lookahead/cpu/intra-inl.hpp"
#include "engine/lookahead/cpu/light-inl.hpp"
#include "engine/lookahead/cpu/modes-inl.hpp"
#include "engine/lookahead/cpu/picture-inl.hpp"
#include "engine/lookahead/cpu/propagate-inl.hpp"
#include "engine/lookahead/cpu/scan-inl.hpp"
#include "engine/lookahead/cpu/search-inl.hpp"
#include "engine/simd/vector_tile-inl.hpp"

namespace cllookahead::cpu::HWY_NAMESPACE {

template <typename Tile>
constexpr Routines routines_on(const char* name) {
  return {name,
          halve_row<Tile>,
          shrink<Tile>,
          intra_row,
          scan<Tile>,
          chain_row,
          fade_helps<Tile>,
          refine<Tile>,
          refine_row_finely<Tile>,
          score_row<Tile>,
          count_bits_row<MotionsFor<Tile>>,
          choose_row<Tile>,
          propagate,
          discount_light<Tile>};
}

const Routines* vector_routines() {
  static const Routines routines = routines_on<VectorTile>(hwy::TargetName(HWY_TARGET));
  return &routines;
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE

#if HWY_ONCE
#include "engine/simd/dispatch.hpp"

namespace cllookahead::cpu {

std::vector<const Routines*> supported_routines() {
  static constexpr Routines kPlain = HWY_NAMESPACE::routines_on<PlainTile>("plain");
  return CLLOOKAHEAD_SUPPORTED_ROUTINES(vector_routines, kPlain);
}

}  // namespace cllookahead::cpu
#endif
