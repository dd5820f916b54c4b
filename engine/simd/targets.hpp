// The Highway targets to build: AVX2, SSE4 and NEON. Include this before any Highway header.
#pragma once

// A tile is only 64 bytes, so wider vectors pay only for code that has a lane for each block.
#ifdef CLLOOKAHEAD_WITH_AVX512
#define CLLOOKAHEAD_WIDEST_X86 HWY_AVX3
#else
#define CLLOOKAHEAD_WIDEST_X86 HWY_AVX2
#endif

// Scalable vectors cannot be class members.
#define HWY_DISABLED_TARGETS                                                                    \
  ((CLLOOKAHEAD_WIDEST_X86 - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | \
   HWY_RVV)
