// Each block's cheapest mode between a frame's references, and the frame's totals.

// A block's match in one search, with what its vector costs to code. A sampled row has none above.
static inline Match priced_match(__global const Match* matches, int search, Level level,
                                 RowSet rows, Place at, bool sampled) {
  Match match = {{0, 0}, 0, 0};
  if (search == kNoSlot) return match;
  matches += rows_start(search, level, rows) + at.row * level.columns + at.x;
  match = *matches;
  match.bits = mvd_bits(matches, level.columns, at.x, !sampled && at.row > 0);
  return match;
}

static inline Choice cheapest_mode(CostJob job, __global const uchar* frames, int frame_bytes,
                                   Level level, Place at, int intra_cost, Match forward,
                                   Match backward, int lambda) {
  Choice best = {intra_cost, kModeIntra};
  if (job.forward != kNoSlot) {
    best = cheaper_choice(best, kModeForward, forward.satd, lambda * forward.bits);
  }
  if (job.backward != kNoSlot) {
    best = cheaper_choice(best, kModeBackward, backward.satd, lambda * backward.bits);
  }
  if (job.forward == kNoSlot || job.backward == kNoSlot) return best;
  const Tile own =
      load_block(frames + block_offset(job.frame, frame_bytes, level, at.x, at.y), level.stride);
  __global const uchar* past = frames + block_offset(job.past, frame_bytes, level, at.x, at.y);
  __global const uchar* future = frames + block_offset(job.future, frame_bytes, level, at.x, at.y);
#pragma unroll 1
  for (int mode = kModeBlend; mode <= kModeBlendZero; ++mode) {
    const Tile blend = blend_tiles(
        quarter_pixel_match(past, level, mode_motion(mode, forward.motion)),
        quarter_pixel_match(future, level, mode_motion(mode, backward.motion)), job.past_weight);
    best = cheaper_choice(best, mode, tile_satd(own, blend),
                          mode == kModeBlend ? lambda * (forward.bits + backward.bits) : 0);
  }
  return best;
}

// Each work-group writes the totals of its own blocks, for the host to add up. `choices` is null
// for a sample, as nothing else needs those.
__kernel void choose_modes(__global const CostJob* jobs, int first_job,
                           __global const uchar* frames, int frame_bytes, Level level, RowSet rows,
                           __global const BlockStats* stats, __global const Match* matches,
                           int lambda, __global Choice* choices, __global GroupTotals* totals,
                           int first_total) {
  __local GroupTotals sum;
  const CostJob job = jobs[first_job + get_global_id(1)];
  const int block = get_global_id(0);
  const GroupTotals none = {0, 0, 0, 0, 0, 0};
  if (get_local_id(0) == 0) sum = none;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (block < rows.count * level.columns) {
    const Place at = place_of(block, level, rows);
    const BlockStats own = stats[slot_start(job.frame, level) + at.y * level.columns + at.x];
    const Match forward = priced_match(matches, job.forward, level, rows, at, job.sampled);
    const Match backward = priced_match(matches, job.backward, level, rows, at, job.sampled);
    const Choice choice = cheapest_mode(job, frames, frame_bytes, level, at, own.intra_cost,
                                        forward, backward, lambda);
    if (choices) choices[slot_start(job.choices, level) + block] = choice;

    const int border = uncounted_border(level);
    if (min(at.x, at.y) >= border && at.x < level.columns - border && at.y < level.rows - border) {
      const Match match = job.forward != kNoSlot ? forward : backward;
      atomic_add(&sum.cost, choice.cost);
      atomic_add(&sum.weighted_cost, aq_weighted(choice.cost, own));
      atomic_add(&sum.intra_blocks, choice.mode == kModeIntra);
      atomic_add(&sum.motion, magnitude(match.motion.x) + magnitude(match.motion.y));
      atomic_add(&sum.vector_bits, match.bits);
      atomic_add(&sum.still_saving, still_saving(choice, own, match.motion));
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    totals[first_total + get_global_id(1) * get_num_groups(0) + get_group_id(0)] = sum;
  }
}
