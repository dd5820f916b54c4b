// The records that the motion kernels and the host share. Valid as OpenCL C and as C++.
#ifndef CLLOOKAHEAD_KERNELS_MOTION_RECORDS_H
#define CLLOOKAHEAD_KERNELS_MOTION_RECORDS_H

#ifndef __OPENCL_VERSION__
#include "kernels/records.h"

namespace cllookahead::model {
#endif

enum {
  kMacroblock = 16,
  kMargin = 16,  // Repeated pixels around each plane.
  kMaxPredictors = 8,
  kMaxSkips = 8,
  kMaxPairs = 4,
  kMaxSearchRadius = 64,
  kTeamSize = 8,       // Work-items that search one cell, if a group has that many.
  kMotionGroup = 128,  // The most work-items in a group.
  kAbsent = -1,        // In place of an offset.
};

// A frame is four planes: the picture, then its horizontal, vertical and diagonal half pixels.
typedef struct {
  int width;
  int height;
  int stride;
  int origin;  // The top-left pixel inside the margin.
  int bytes;   // From one plane to the next.
} Planes;

// What is the same for all frames.
typedef struct {
  Planes planes;
  int region_x;
  int region_y;
  int macroblock_columns;
  int radius;
  int finest_step;  // In quarter pixels.
  int hadamard;
  int lambda;
  int cost_shift;   // From quarter pixels to the unit that the penalty counts in.
  int past_weight;  // Of 64.
} Setup;

// One kernel's work on one frame. Offsets are in bytes, and kAbsent where there is no such thing.
typedef struct {
  int items;
  int size;  // A block's side in pixels.
  int columns;
  int rows;     // With `columns`, the blocks that cover the region.
  Light light;  // Of the frame against `reference`.

  // Into the frames.
  int frame;
  int reference;
  int second_reference;
  int relit;  // One spare plane.

  // Into the inputs.
  int counts;
  int vectors;
  int coarse_vectors;  // One predictor a macroblock, from the lookahead.
  int second_coarse_vectors;
  int coarse_sign;

  // Into the results.
  int found;  // Vectors, or intra modes.
  int second_found;
  int residuals;
} Pass;

// The 6-tap filter reads this far, so a plane's outermost rows get no half pixels.
enum { kFilterReach = 3 };

// H.264's half-pixel filter, x 32.
#define SIX_TAPS(a, b, c, d, e, f) ((a) + (f) - ((b) + (e)) * (short)5 + ((c) + (d)) * (short)20)

#ifndef __OPENCL_VERSION__
}  // namespace cllookahead::model
#endif
#endif
