// Picks, at run time, among the forms of some routines that Highway compiled. Include this
// after foreach_target.h.
#pragma once

#include <hwy/highway.h>

#include <vector>

/// All that this processor can run, the fastest first and `plain` last. `get` names the function
/// that returns a target's routines, in each target's namespace.
#define CLLOOKAHEAD_SUPPORTED_FORMS(get, plain)                                    \
  ::cllookahead::cpu::supported_forms(&(plain), {{HWY_AVX3, HWY_CHOOSE_AVX3(get)}, \
                                                 {HWY_AVX2, HWY_CHOOSE_AVX2(get)}, \
                                                 {HWY_SSE4, HWY_CHOOSE_SSE4(get)}, \
                                                 {HWY_NEON, HWY_CHOOSE_NEON(get)}})

namespace cllookahead::cpu {

template <typename Routines>
struct Form {
  int64_t target;
  const Routines* (*get)();  ///< Null if the target was not compiled.
};

template <typename Routines>
std::vector<const Routines*> supported_forms(const Routines* plain,
                                             std::initializer_list<Form<Routines>> forms) {
  std::vector<const Routines*> supported;
  for (const auto& [target, get] : forms) {
    if (get != nullptr && (hwy::SupportedTargets() & target) != 0) supported.push_back(get());
  }
  supported.push_back(plain);
  return supported;
}

}  // namespace cllookahead::cpu
