// x264.h, which needs the fixed-width integers to be declared first.
#pragma once

#include <cstdint>

extern "C" {
#include <x264.h>
}

namespace cllookahead::x264 {

/// A VBV rate and size, in kbit, that limit nothing. libx264 takes no more.
inline constexpr int kBoundlessVbv = 2'000'000;

}  // namespace cllookahead::x264
