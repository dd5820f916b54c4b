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
  kMostPredictors = 8,
  kMostSkips = 8,
  kMostPairs = 4,
  kLargestRadius = 64,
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
  int size;  // A block's side,
  int columns;
  int rows;  // and how many blocks cover the region.

  // Into the frames.
  int frame;
  int reference;
  int second_reference;

  // Into the inputs.
  int counts;
  int vectors;
  int guide;  // One vector a macroblock, from the lookahead.
  int second_guide;
  int guide_sign;

  // Into the results.
  int found;  // Vectors, or intra modes.
  int second_found;
  int residuals;
} Pass;

// Half pixels are made for the rows of a plane but these, where the filter would leave it.
enum { kFilterReach = 3 };

// H.264's half-pixel filter, x 32.
#define SIX_TAPS(a, b, c, d, e, f) ((a) + (f) - ((b) + (e)) * (short)5 + ((c) + (d)) * (short)20)

#ifndef __OPENCL_VERSION__
}  // namespace cllookahead::model
#endif
#endif
