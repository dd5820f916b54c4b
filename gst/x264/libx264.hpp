// x264.h, which needs the fixed-width integers to be declared first.
#pragma once

#include <cstdint>

extern "C" {
#include <x264.h>
}
