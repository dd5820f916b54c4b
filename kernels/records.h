// The constants and records that all analyses share. Valid as OpenCL C and as C++.
#ifndef CLLOOKAHEAD_KERNELS_RECORDS_H
#define CLLOOKAHEAD_KERNELS_RECORDS_H

#ifndef __OPENCL_VERSION__
#include <cstdint>

namespace cllookahead::model {
using uchar = uint8_t;
using ushort = uint16_t;
using uint = uint32_t;
using ulong = uint64_t;
#endif

enum {
  kSourceBlock = 16,  // A block's side in input pixels.
  kBlock = 8,         // A tile's side: the same block at half resolution.
  kPhases = 4,        // Planes at whole, horizontal, vertical and diagonal half-pixel phase.
};

// In quarter pixels of the picture that is searched.
typedef struct {
  short x;
  short y;
} Motion;

// Maps a pixel p to p x scale / 64 + offset.
typedef struct {
  int scale;
  int offset;
} Weight;

#ifndef __OPENCL_VERSION__
}  // namespace cllookahead::model
#endif
#endif
