// The records that the lookahead's kernels and the host share. Valid as OpenCL C and as C++.
#ifndef CLLOOKAHEAD_KERNELS_LOOKAHEAD_RECORDS_H
#define CLLOOKAHEAD_KERNELS_LOOKAHEAD_RECORDS_H

#ifndef __OPENCL_VERSION__
#include "kernels/records.h"

namespace cllookahead::model {
#endif

enum {
  kLevels = 4,  // Level 0 is half resolution, and each further one halves it again.
  kPad = 16,    // A block wholly outside the picture, plus the steps taken from there.
  kNoSlot = -1,
};

// One level of a frame's pyramid. Offsets are in bytes from the start of the frame.
typedef struct {
  int columns;
  int rows;
  int width;  // Of the picture in pixels; the last blocks may reach past it.
  int height;
  int stride;
  int origin;       // The top-left pixel inside the padding.
  int plane_bytes;  // From one phase to the next.
} Level;

// The rows of blocks that a job works on: all of a level, or a sample. Its vectors are stored for
// these rows alone.
typedef struct {
  int first;
  int count;
  int step;
} RowSet;

// A pass of the search above level 0. All passes keep their vectors in one buffer.
typedef struct {
  Level level;
  Level source;  // Of the pass before: the same, or the next coarser if `shift` is 1.
  int shift;
  int source_start;
  int start;
} CoarsePass;

typedef struct {
  CoarsePass all[4];
} CoarsePasses;

typedef struct {
  uint luma_squares;
  ushort luma_sum;
  ushort intra_cost;
  short aq_offset;   // QP x 256.
  ushort aq_factor;  // 2^(-offset / 6) x 256.
} BlockStats;

typedef struct {
  ulong variance;  // x 65536.
  ulong mean;      // x 256.
} Moments;

// A fade's weight and its inverse. The search applies the inverse to the block once, instead of
// weighting every candidate. Scoring weights the reference.
typedef struct {
  Weight of_reference;
  Weight of_block;
} Fade;

typedef struct {
  Motion motion;
  ushort satd;
  ushort bits;  // To code `motion`, given its neighbours. Worked out by whoever reads it.
} Match;

enum { kModeIntra, kModeForward, kModeBackward, kModeBlend, kModeBlendZero };

typedef struct {
  ushort cost;
  ushort mode;
} Choice;

// Sums over the blocks that count: all but the border.
typedef struct {
  ulong cost;
  ulong weighted_cost;
  ulong intra_blocks;
  ulong motion;        // |x| + |y| of the vectors to the past reference, or else to the future one.
  ulong vector_bits;   // Of the same vectors: high where the field is incoherent.
  ulong still_saving;  // What prediction saves in the blocks that stand still.
} Totals;

// The same over one work-group. No block adds more than 2^24.
typedef struct {
  uint cost;
  uint weighted_cost;
  uint intra_blocks;
  uint motion;
  uint vector_bits;
  uint still_saving;
} GroupTotals;

// Jobs name frames, searches and choices by their slots. Sampled searches have slots of their own.

typedef struct {
  int frame;
  int staged;  // Where the uploaded luma is.
} FrameJob;

typedef struct {
  int frame;
  int reference;
  int matches;
  int distance;  // From the frame to its reference: negative for a past one.
  int sampled;
} SearchJob;

typedef struct {
  int frame;
  int past;
  int future;
  int forward;   // Matches in the past reference.
  int backward;  // Matches in the future reference.
  int choices;
  int past_weight;  // The past reference's share of a blend, of 64.
  int sampled;
} CostJob;

// `source` and `target` count frames from the start of the window.
typedef struct {
  CostJob cost;
  int source;
  int target;
  int to_future;
  int duration;
} PropagateJob;

// For the window's last frame, at `position`. `cost` is from the frame before.
typedef struct {
  CostJob cost;
  int position;
  int duration;
  int odds;     // x 16: the frames for each multiple of a block's cost that prediction saves.
  int horizon;  // The most frames.
} ExtrapolateJob;

// One of the fields of vectors that a frame's meta carries.
typedef struct {
  int matches;
  int reference;
  Light light;
} ExportedSearch;

enum { kToPrevious, kToPast, kToFuture, kExportedSearches };

typedef struct {
  CostJob cost;
  ExportedSearch searches[kExportedSearches];
  int duration;
  ExtrapolateJob extrapolation;  // If it is for this frame.
} ExportJob;

// Byte offsets of the arrays in one frame's exported results.
typedef struct {
  int motion;
  int forward_motion;
  int backward_motion;
  int coding_motion;
  int aq_offsets;
  int propagation_offsets;
  int row_costs;
  int intra_costs;
  int inter_costs;
  int modes;
  int bytes;
} ExportLayout;

#ifndef __OPENCL_VERSION__
inline constexpr ExtrapolateJob kNoExtrapolation{.position = kNoSlot};

template <typename TotalsOrGroupTotals = Totals>
constexpr void operator+=(Totals& sum, const TotalsOrGroupTotals& more) {
  sum.cost += more.cost;
  sum.weighted_cost += more.weighted_cost;
  sum.intra_blocks += more.intra_blocks;
  sum.motion += more.motion;
  sum.vector_bits += more.vector_bits;
  sum.still_saving += more.still_saving;
}

}  // namespace cllookahead::model
#endif
#endif
