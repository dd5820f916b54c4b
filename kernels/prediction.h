// H.264's intra prediction and the cost of its vectors, for all analyses. Valid as OpenCL C and as
// C++.
#ifndef CLLOOKAHEAD_KERNELS_PREDICTION_H
#define CLLOOKAHEAD_KERNELS_PREDICTION_H

#ifndef __OPENCL_VERSION__
#include "kernels/fixed_point.h"

namespace cllookahead::model {
#endif

// Intra prediction --------------------------------------------------------------------------------

enum {
  kIntraDc,
  kIntraHorizontal,
  kIntraVertical,
  kIntraPlane,
  kIntraDownLeft,
  kIntraDownRight,
  kIntraVerticalRight,
  kIntraHorizontalDown,
  kIntraVerticalLeft,
  kIntraHorizontalUp,
  kIntraModes,
};

// A block's edge runs up its left side, round the corner and along twice its top.
enum { kEdgeCorner = 8, kEdgeTop = 9, kEdgeLength = 25 };

// Where pixel (x, y) of a diagonal H.264 mode comes from. Below kEdgeLength it is the [1 2 1] mean
// around that sample of the smoothed edge; from there on, the mean of that sample and the one
// before.
MODEL_FUNCTION int diagonal_tap(int mode, int x, int y) {
  switch (mode) {
    case kIntraDownLeft:
      return kEdgeTop + x + y + 1;
    case kIntraDownRight:
      return kEdgeCorner + x - y;
    case kIntraVerticalRight:
      if (2 * x - y < -1) return kEdgeCorner + 1 + 2 * x - y;
      return kEdgeCorner + x - y / 2 + (y % 2 == 0 ? kEdgeLength + 1 : 0);
    case kIntraHorizontalDown:
      if (2 * y - x < -1) return kEdgeCorner - 1 + x - 2 * y;
      return kEdgeCorner - y + x / 2 + (x % 2 == 0 ? kEdgeLength : 0);
    case kIntraVerticalLeft:
      return kEdgeTop + 1 + x + y / 2 + (y % 2 == 0 ? kEdgeLength : 0);
    default:
      if (x + 2 * y > 13) return kEdgeLength;
      return kEdgeCorner - 2 - y - x / 2 + (x % 2 == 0 ? kEdgeLength + 1 : 0);
  }
}

// The plane mode predicts pixel (x, y) as (base + x * across + y * down) / 32.
typedef struct {
  int base;
  int across;
  int down;
} PlaneFit;

MODEL_FUNCTION PlaneFit fit_plane(const uchar* edge) {
  int across = 0;
  int down = 0;
  for (int i = 1; i <= 4; ++i) {
    across += i * (edge[kEdgeCorner + 4 + i] - edge[kEdgeCorner + 4 - i]);
    down += i * (edge[kEdgeCorner - 4 - i] - edge[kEdgeCorner - 4 + i]);
  }
  across = (17 * across + 16) >> 5;
  down = (17 * down + 16) >> 5;
  const PlaneFit plane = {16 * (edge[0] + edge[kEdgeTop + 7] + 1) - 3 * (across + down), across,
                          down};
  return plane;
}

MODEL_FUNCTION int edge_mean(const uchar* edge) {
  int sum = kBlock;
  for (int i = 0; i < kBlock; ++i) sum += edge[i] + edge[kEdgeTop + i];
  return sum >> 4;
}

// Vectors -----------------------------------------------------------------------------------------

MODEL_FUNCTION Motion make_motion(int x, int y) {
  const Motion motion = {(short)x, (short)y};
  return motion;
}

MODEL_FUNCTION bool same_motion(Motion a, Motion b) { return a.x == b.x && a.y == b.y; }

MODEL_FUNCTION Motion median_motion(Motion a, Motion b, Motion c) {
  return make_motion(median(a.x, b.x, c.x), median(a.y, b.y, c.y));
}

// The length of a signed Exp-Golomb code, less the bit that even zero takes.
MODEL_FUNCTION int difference_bits(int difference) { return 2 * bit_length(magnitude(difference)); }

MODEL_FUNCTION int motion_bits(Motion motion, Motion predictor) {
  return difference_bits(motion.x - predictor.x) + difference_bits(motion.y - predictor.y);
}

#ifndef __OPENCL_VERSION__
}  // namespace cllookahead::model
#endif
#endif
