// The Highway targets to build: AVX2, SSE4 and NEON. Include this before any Highway header.
#pragma once

// A tile is only 64 bytes, so wider vectors gain nothing, and scalable ones cannot be class
// members.
#define HWY_DISABLED_TARGETS \
  (((HWY_AVX2 - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV))
