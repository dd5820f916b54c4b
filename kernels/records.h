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

// How a frame's light differs from a reference's. All zero if it does not.
typedef struct {
  Weight weight;  // Gives the frame the reference's light, as far as one weight can.
  int tolerance;  // In grey levels: how far from that the light may have moved a block's mean.
} Light;

// Sums over the pixels of a block and of its match.
typedef struct {
  uint own;
  uint match;
  uint own_squares;
  uint match_squares;
  uint products;
} PairSums;

#ifndef __OPENCL_VERSION__
}  // namespace cllookahead::model
#endif
#endif
