// Integer stand-ins for floating point, so that every device gives the same bytes. Valid as OpenCL
// C and as C++.
#ifndef CLLOOKAHEAD_KERNELS_FIXED_POINT_H
#define CLLOOKAHEAD_KERNELS_FIXED_POINT_H

#ifdef __OPENCL_VERSION__
#define MODEL_FUNCTION static inline
#define MODEL_TABLE __constant
#define MODEL_MEMORY __global
#else
#include <bit>

#include "kernels/records.h"

#define MODEL_FUNCTION constexpr
#define MODEL_TABLE inline constexpr
#define MODEL_MEMORY

namespace cllookahead::model {
// By value, unlike the standard ones, which compile to branches more often.
template <typename Number>
constexpr Number min(Number a, Number b) {
  return b < a ? b : a;
}
template <typename Number>
constexpr Number max(Number a, Number b) {
  return a < b ? b : a;
}
constexpr int as_int(float value) { return std::bit_cast<int>(value); }
constexpr int clamp(int value, int low, int high) { return min(max(value, low), high); }
constexpr int clz(uint value) { return std::countl_zero(value); }
#endif

// log2(1 + i / 32) and 2^(i / 16), x 65536.
MODEL_TABLE int kLog2Table[33] = {0,     2909,  5732,  8473,  11136, 13727, 16248, 18704, 21098,
                                  23433, 25711, 27936, 30109, 32234, 34312, 36346, 38336, 40286,
                                  42196, 44068, 45904, 47705, 49472, 51207, 52911, 54584, 56229,
                                  57845, 59434, 60997, 62534, 64047, 65536};
MODEL_TABLE int kExp2Table[17] = {65536,  68438,  71468,  74632,  77936,  81386,
                                  84990,  88752,  92682,  96785,  101070, 105545,
                                  110218, 115098, 120194, 125515, 131072};

MODEL_FUNCTION int magnitude(int value) { return value < 0 ? -value : value; }

MODEL_FUNCTION int median(int a, int b, int c) { return max(min(a, b), min(max(a, b), c)); }

// The number of bits in a value below 2^22, read from a float's exponent. Unlike a count of leading
// zeros, that conversion is a SIMD instruction on every processor.
MODEL_FUNCTION int bit_length(int value) { return (as_int((float)(2 * value + 1)) >> 23) - 127; }

// log2(value) x 256, for value >= 1.
MODEL_FUNCTION int log2_q8(uint value) {
  const int zeros = (int)clz(value);
  const uint mantissa = value << zeros;
  const int entry = (int)(mantissa >> 26) & 31;
  const int between = (int)(mantissa >> 18) & 255;
  const int rise = ((kLog2Table[entry + 1] - kLog2Table[entry]) * between) >> 8;
  return (31 - zeros) * 256 + ((kLog2Table[entry] + rise + 128) >> 8);
}

// 2^(exponent / 256) x 256, for |exponent| < 8 x 256.
MODEL_FUNCTION int exp2_q8(int exponent) {
  const int entry = (exponent >> 4) & 15;
  const int rise = ((kExp2Table[entry + 1] - kExp2Table[entry]) * (exponent & 15)) >> 4;
  const int shift = 8 - (exponent >> 8);
  return (kExp2Table[entry] + rise + (1 << (shift - 1))) >> shift;
}

// Rounded down, for value < 2^20.
MODEL_FUNCTION int square_root(int value) {
  int root = 0;
  for (int bit = 512; bit > 0; bit >>= 1) {
    if ((root + bit) * (root + bit) <= value) root += bit;
  }
  return root;
}

#ifndef __OPENCL_VERSION__
}  // namespace cllookahead::model
#endif
#endif
