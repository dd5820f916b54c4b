// Run-time dispatch among the targets that Highway compiled. Include this after foreach_target.h.
#pragma once

#include <hwy/highway.h>

#include <vector>

/// The routines that this processor can run: the fastest first, and `plain` last. `get` names the
/// function that returns a target's routines, in each target's namespace.
#define CLLOOKAHEAD_SUPPORTED_ROUTINES(get, plain)                                   \
  ::cllookahead::cpu::supported_targets(&(plain), {{HWY_AVX3, HWY_CHOOSE_AVX3(get)}, \
                                                   {HWY_AVX2, HWY_CHOOSE_AVX2(get)}, \
                                                   {HWY_SSE4, HWY_CHOOSE_SSE4(get)}, \
                                                   {HWY_NEON, HWY_CHOOSE_NEON(get)}})

namespace cllookahead::cpu {

template <typename Routines>
struct Target {
  int64_t target;
  const Routines* (*get)();  ///< Null if the target was not compiled.
};

template <typename Routines>
std::vector<const Routines*> supported_targets(const Routines* plain,
                                               std::initializer_list<Target<Routines>> targets) {
  std::vector<const Routines*> supported;
  for (const auto& [target, get] : targets) {
    if (get != nullptr && (hwy::SupportedTargets() & target) != 0) supported.push_back(get());
  }
  supported.push_back(plain);
  return supported;
}

}  // namespace cllookahead::cpu
