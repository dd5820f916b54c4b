// For plain loops that the compiler vectorizes: a second copy of them, for wider vectors.
#pragma once

#include <hwy/targets.h>

namespace cllookahead::simd {

#if HWY_ARCH_X86
template <typename Work>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(const Work& work) {
  return work();
}
#endif

/// Calls `work`, with all that it calls in this file compiled for the CPU's widest useful vectors.
template <typename Work>
auto widened(const Work& work) {
#if HWY_ARCH_X86
  static const bool has_avx2 = (hwy::SupportedTargets() & HWY_AVX2) != 0;
  if (has_avx2) return with_avx2(work);
#endif
  return work();
}

}  // namespace cllookahead::simd
