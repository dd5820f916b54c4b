// The cost model: each rule that works on single numbers, stated once for the kernels and the CPU
// back end. Valid as OpenCL C and as C++.
#ifndef CLLOOKAHEAD_KERNELS_LOOKAHEAD_MODEL_H
#define CLLOOKAHEAD_KERNELS_LOOKAHEAD_MODEL_H

#ifndef __OPENCL_VERSION__
#include "kernels/lookahead/records.h"
#include "kernels/prediction.h"

namespace cllookahead::model {
#endif

// Adaptive quantization ---------------------------------------------------------------------------

// The AC energy that gets no offset, as log2 x 256. H.264 encoders centre on about 2^14.4.
enum { kNeutralEnergy = 3693 };

// All of a block's statistics but its intra cost. `strength` is x 256.
MODEL_FUNCTION BlockStats block_stats(uint sum, uint squares, int strength) {
  const uint energy = squares - ((sum * sum) >> 8);
  const int offset = (strength * (log2_q8(max(energy, 1U)) - kNeutralEnergy) + 128) >> 8;
  const BlockStats stats = {squares, (ushort)sum, 0, (short)offset, (ushort)exp2_q8(-offset / 6)};
  return stats;
}

MODEL_FUNCTION uint aq_weighted(uint cost, BlockStats stats) {
  return (cost * stats.aq_factor + 128) >> 8;
}

// Fade weights ------------------------------------------------------------------------------------

MODEL_FUNCTION Moments frame_moments(ulong sum, ulong squares, int blocks) {
  const ulong pixels = (ulong)blocks * kSourceBlock * kSourceBlock;
  const ulong fine_mean = (sum << 16) / pixels;
  const ulong mean_square = (squares << 16) / pixels;
  const Moments moments = {mean_square - min(mean_square, (fine_mean * fine_mean) >> 16),
                           fine_mean >> 8};
  return moments;
}

// The weight that gives `from` the mean and variance of `to`. The scale stays within a factor of
// four, so that a weighted pixel fits 16 bits.
MODEL_FUNCTION Weight weight_between(Moments from, Moments to) {
  const ulong noise = 4096;  // Keeps the ratio of two flat pictures at one.
  const ulong ratio = ((to.variance + noise) << 14) / (from.variance + noise);
  const int scale = clamp((square_root((int)min(ratio, (ulong)0xfffff)) + 1) >> 1, 16, 255);
  const Weight weight = {scale, ((int)to.mean - (((int)from.mean * scale) >> 6) + 128) >> 8};
  return weight;
}

MODEL_FUNCTION Fade estimate_fade(Moments frame, Moments reference) {
  const Fade fade = {weight_between(reference, frame), weight_between(frame, reference)};
  return fade;
}

MODEL_FUNCTION Fade no_fade(void) {
  const Fade fade = {{64, 0}, {64, 0}};
  return fade;
}

MODEL_FUNCTION bool is_fade(Fade fade) {
  return fade.of_reference.scale != 64 || fade.of_reference.offset != 0;
}

// Objects that enter the picture change its moments too, so a weight must clearly win.
MODEL_FUNCTION bool fade_weight_wins(ulong weighted_sad, ulong plain_sad) {
  return weighted_sad * 8 < plain_sad * 7;
}

// Motion search -----------------------------------------------------------------------------------

enum {
  kCandidates = 6,
  kFinalCandidates = 4,  // Level 0 has three quarters of all blocks, and tries only the first ones.
  kStepRounds = 4,       // At most this many whole-pixel steps along each axis in one pass.
  kMaxVector = 1 << 14,  // Across the largest picture.
  kZeroCandidate = 3,
  kMaxNoiseMargin = 80,  // Larger costs come from texture, not from a sensor.
};

// Limits a vector of block (x, y) so that its match at least touches the picture.
MODEL_FUNCTION Motion clamp_motion(Motion motion, Level level, int x, int y) {
  const int unit = 4 * kBlock;
  return make_motion(clamp((int)motion.x, -unit * (x + 1), unit * (level.columns - x)),
                     clamp((int)motion.y, -unit * (y + 1), unit * (level.rows - y)));
}

// The pixel at which block `number` is searched, along a `side` of that many pixels. The last block
// is moved back inside: its padding repeats one line's noise, which a far vector could match by
// chance.
MODEL_FUNCTION int search_position(int number, int side) {
  return min(kBlock * number, max(side - kBlock, 0));
}

// At level 0, noise alone often makes one whole-pixel vector a tenth cheaper than another. So there
// `cost` must be below `rival` by 3/16 of itself. Coarser levels have little noise, and no margin.
MODEL_FUNCTION bool beats(int cost, int rival, bool is_final) {
  return cost + (is_final ? min((3 * cost) >> 4, (int)kMaxNoiseMargin) : 0) < rival;
}

// Early termination at level 0: a SAD of half a grey level a pixel is good enough.
MODEL_FUNCTION bool can_stop_early(int cost) { return cost <= kBlock * kBlock / 2; }

// The costs a pixel to either side of a vector, along one axis.
typedef struct {
  int minus;
  int plus;
} SideCosts;

// The direction of the cheaper side, 1 or -1. Near a match, the cost is V-shaped.
MODEL_FUNCTION int downhill(SideCosts sides) { return sides.minus > sides.plus ? 1 : -1; }

// Estimates the V's minimum without another SAD: -2, 0 or 2 quarter pixels. Half a pixel here is a
// whole pixel of the next level.
MODEL_FUNCTION int estimated_fraction(SideCosts sides, int cost) {
  const bool is_far = 2 * magnitude(sides.minus - sides.plus) > max(sides.minus, sides.plus) - cost;
  return is_far ? 2 * downhill(sides) : 0;
}

// The index in the previous pass's field of motion vector predictor `number` for block (x, y). In
// order: the block's own or its parent's vector, the two nearer neighbours, zero, and the two
// farther neighbours. `shift` is 1 if that pass was at the coarser level. Vector bits count from
// the median of the first three.
MODEL_FUNCTION int candidate_index(int number, Level source, int shift, int x, int y) {
  const int across = (2 * (x & 1) - 1) * ((number == 1) - (number == 4));
  const int down = (2 * (y & 1) - 1) * ((number == 2) - (number == 5));
  return clamp((y >> shift) + down, 0, source.rows - 1) * source.columns +
         clamp((x >> shift) + across, 0, source.columns - 1);
}

// Scales such a predictor to this level, rounds it down to whole pixels, and clamps it so that its
// match at least touches the picture.
MODEL_FUNCTION Motion candidate_motion(Motion source, int shift, Level level, int x, int y) {
  return make_motion(
      clamp(source.x * (1 + shift) & ~3, -4 * (search_position(x, level.width) + kBlock),
            4 * kBlock * (level.columns - x)),
      clamp(source.y * (1 + shift) & ~3, -4 * (search_position(y, level.height) + kBlock),
            4 * kBlock * (level.rows - y)));
}

// The starting vector of a sampled search, for block (x, y) of pyramid level `index`: the sum of
// the frame-to-frame vectors along the block's path. `steps` has those vectors for all `slots`
// frames.
MODEL_FUNCTION Motion chained_motion(MODEL_MEMORY const Match* steps, int slots, SearchJob job,
                                     Level base, int index, int x, int y) {
  const int onward = job.distance > 0 ? -1 : 1;
  const int middle = (1 << index) / 2;
  int slot = job.frame;
  int right = 0;
  int down = 0;
  for (int i = 0; i < magnitude(job.distance); ++i) {
    if (job.distance > 0) slot = slot + 1 == slots ? 0 : slot + 1;
    const int column = clamp((x << index) + middle + ((right + 16) >> 5), 0, base.columns - 1);
    const int row = clamp((y << index) + middle + ((down + 16) >> 5), 0, base.rows - 1);
    const Motion step = steps[((ulong)slot * base.rows + row) * base.columns + column].motion;
    right += onward * step.x;
    down += onward * step.y;
    if (job.distance < 0) slot = (slot == 0 ? slots : slot) - 1;
  }
  return make_motion((clamp(right >> index, -kMaxVector, kMaxVector) + 2) & ~3,
                     (clamp(down >> index, -kMaxVector, kMaxVector) + 2) & ~3);
}

// The byte offset from a block to one of the two half-pixel samples whose mean is its match at (x,
// y) quarter pixels: the one before (0) or after (1). They differ only if x or y is odd.
MODEL_FUNCTION int half_pixel_offset(Level level, int x, int y, int after) {
  const int half_x = (x + after) >> 1;
  const int half_y = (y + after) >> 1;
  return ((half_x & 1) + 2 * (half_y & 1)) * level.plane_bytes + (half_y >> 1) * level.stride +
         (half_x >> 1);
}

// The bits of the motion vector difference from the median of the left, upper and upper right
// neighbours. A row with none above it uses three from its own row, so that sampled rows cost about
// what they would in a whole picture.
MODEL_FUNCTION int mvd_bits(MODEL_MEMORY const Match* own, int columns, int x, bool has_upper) {
  const Motion left = x > 0 ? own[-1].motion : make_motion(0, 0);
  if (!has_upper) {
    return motion_bits(own->motion, median_motion(left, own[-min(x, 2)].motion,
                                                  own[x + 1 < columns ? 1 : 0].motion));
  }
  const Motion beyond = own[-columns + (x + 1 < columns ? 1 : 0)].motion;
  return motion_bits(own->motion, median_motion(left, own[-columns].motion, beyond));
}

// Mode choice and sums ----------------------------------------------------------------------------

// No block is free, and an intra block has its mode to signal.
enum { kInterPenalty = 4, kIntraPenalty = 9 };

// On a tie, the choice tried first stays.
MODEL_FUNCTION Choice cheaper_choice(Choice best, int mode, int satd, int vector_cost) {
  const int cost = satd + vector_cost + kInterPenalty;
  const Choice choice = {(ushort)min(cost, (int)best.cost),
                         (ushort)(cost < best.cost ? mode : best.mode)};
  return choice;
}

// What prediction saves in a block that stands still, as in a banner or a panel; else 0.
MODEL_FUNCTION int still_saving(Choice choice, BlockStats stats, Motion motion) {
  const int saving = stats.intra_cost - choice.cost;
  return saving & -(((motion.x | motion.y) == 0) & (saving > choice.cost + kIntraPenalty));
}

// Border blocks predict from padding, which says little about the picture.
MODEL_FUNCTION int uncounted_border(Level level) { return level.columns > 2 && level.rows > 2; }

// MB-tree propagation -----------------------------------------------------------------------------

// The duration of a frame of the window's mean length. Amounts are weights x durations.
enum { kUnitDuration = 8 };

// The cap on a block's propagate_in: far above what 250 frames add, and low enough that many capped
// blocks can add to one without overflow.
enum { kMaxPropagateIn = 1 << 26 };

// The importance of the block's own squared error: its AQ factor squared (x 256) times its
// duration. Its cost plays no part, as a quantizer leaves about the same error in a busy block as
// in a plain one.
MODEL_FUNCTION uint own_weight(BlockStats stats, int duration) {
  const uint weight = ((uint)stats.aq_factor * stats.aq_factor + 128) >> 8;
  return (uint)clamp((int)weight, 1, 0xffff) * (uint)duration;
}

// The propagate fraction, 1 - cost / intra cost, x 65536 and rounded down. It divides floats, which
// vectorizes, and corrects the result by the remainder so that every device agrees.
MODEL_FUNCTION int predicted_fraction(int cost, int intra_cost) {
  const int saved = (intra_cost - cost) << 16;
  const int near = (int)((float)saved / (float)intra_cost);
  const int remainder = saved - near * intra_cost;
  return near + (remainder >> 31) - ((intra_cost - 1 - remainder) >> 31);
}

// The amount that a block propagates to one reference, which gives `share` / 64 of its prediction.
MODEL_FUNCTION uint propagate_amount(BlockStats stats, Choice choice, uint propagate_in,
                                     int duration, int share) {
  const uint part = (uint)(predicted_fraction(choice.cost, stats.intra_cost) * share);
  const uint held = own_weight(stats, duration) + min(propagate_in, (uint)kMaxPropagateIn);
  return (uint)(((ulong)held * part + (1 << 21)) >> 22);
}

// The propagate_in of a block in the newest frame. A block that has carried over will probably go
// on doing so: with a propagate fraction f, it lasts f + f^2 + ... = f / (1 - f) frames. That sum
// is bent so that it never passes the horizon.
MODEL_FUNCTION uint extrapolated_amount(BlockStats stats, Choice choice, ExtrapolateJob job) {
  const uint saved = (uint)((stats.intra_cost - choice.cost) * job.odds);
  const uint share = (saved << 10) / (saved + (uint)(16 * choice.cost * job.horizon));
  return (uint)(((ulong)own_weight(stats, job.duration) * share * (uint)job.horizon) >> 10);
}

// The share of a block's prediction that comes from one reference, out of 64.
MODEL_FUNCTION int reference_share(int mode, int past_weight, int to_future) {
  const int blended = to_future ? 64 - past_weight : past_weight;
  const int alone = to_future ? kModeBackward : kModeForward;
  return (blended & -(mode >= kModeBlend)) | (64 & -(mode == alone));
}

// The vector of an inter mode to a reference in which `searched` is the block's match.
MODEL_FUNCTION Motion mode_motion(int mode, Motion searched) {
  return make_motion(mode == kModeBlendZero ? 0 : searched.x,
                     mode == kModeBlendZero ? 0 : searched.y);
}

// The part of `amount` for the block at (right, below), each 0 or 1, of the four that a match
// covers.
MODEL_FUNCTION uint overlap_amount(uint amount, Motion motion, int right, int below) {
  const int width = right ? motion.x & 31 : 32 - (motion.x & 31);
  const int height = below ? motion.y & 31 : 32 - (motion.y & 31);
  const uint area = (uint)(width * height);
  return (amount >> 10) * area + (((amount & 1023) * area + 512) >> 10);
}

// The MB-tree QP offset, -strength x log2(1 + propagate_in / own weight). The result and `strength`
// are both x 256.
MODEL_FUNCTION int propagation_offset(BlockStats stats, uint propagate_in, int duration,
                                      int strength) {
  if (propagate_in == 0) return 0;
  const uint own = own_weight(stats, duration);
  const int gain = log2_q8(own + min(propagate_in, (uint)kMaxPropagateIn)) - log2_q8(own);
  return -((strength * gain + 128) >> 8);
}

// Export ------------------------------------------------------------------------------------------

// Where the vectors of one of a frame's exported searches go.
MODEL_FUNCTION int motion_array(ExportLayout layout, int search) {
  if (search == kToPrevious) return layout.motion;
  return search == kToPast ? layout.forward_motion : layout.backward_motion;
}

#ifndef __OPENCL_VERSION__
}  // namespace cllookahead::model
#endif
#endif
