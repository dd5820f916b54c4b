// Compiles the stages once for each instruction set, and picks among them at run time.
#include "engine/cpu/routines.hpp"

#include "engine/cpu/targets.hpp"

#define HWY_TARGET_INCLUDE "engine/cpu/routines.cpp"
#include <hwy/foreach_target.h>

#include "engine/cpu/modes-inl.hpp"
#include "engine/cpu/picture-inl.hpp"
#include "engine/cpu/scan-inl.hpp"
#include "engine/cpu/search-inl.hpp"
#include "engine/cpu/vector_tile-inl.hpp"

namespace cllookahead::cpu::HWY_NAMESPACE {

template <typename Tile>
constexpr Routines routines_on(const char* name) {
  return {name,
          halve_row<Tile>,
          shrink,
          intra_row<Tile>,
          scan<Tile>,
          fade_helps<Tile>,
          refine<Tile>,
          refine_row_finely<Tile>,
          score_row<Tile>,
          price_row,
          choose_row<Tile>};
}

const Routines* vector_routines() {
  static const Routines routines = routines_on<VectorTile>(hwy::TargetName(HWY_TARGET));
  return &routines;
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace cllookahead::cpu {

std::vector<const Routines*> supported_routines() {
  std::vector<const Routines*> supported;
  const auto add = [&](int64_t target, const Routines* (*routines)()) {
    if (routines != nullptr && (hwy::SupportedTargets() & target) != 0) {
      supported.push_back(routines());
    }
  };
  add(HWY_AVX2, HWY_CHOOSE_AVX2(vector_routines));
  add(HWY_SSE4, HWY_CHOOSE_SSE4(vector_routines));
  add(HWY_NEON, HWY_CHOOSE_NEON(vector_routines));
  static constexpr Routines kPlain = HWY_NAMESPACE::routines_on<PlainTile>("plain");
  supported.push_back(&kPlain);
  return supported;
}

}  // namespace cllookahead::cpu
#endif
