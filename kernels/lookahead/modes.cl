// Each block's cheapest mode between a frame's references, and the frame's totals.

static inline Choice cheapest_mode(CostJob job, __global const uchar* frames, int frame_bytes,
                                   Level level, RowSet rows, Place at, int intra_cost,
                                   __global const Match* matches, int lambda) {
  const int block = at.row * level.columns + at.x;
  Choice best = {intra_cost, kModeIntra};
  Match forward, backward;
  if (job.forward != kNoSlot) {
    forward = matches[rows_start(job.forward, level, rows) + block];
    best = cheaper_choice(best, kModeForward, forward.satd, lambda * forward.bits);
  }
  if (job.backward != kNoSlot) {
    backward = matches[rows_start(job.backward, level, rows) + block];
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

__kernel void choose_modes(__global const CostJob* jobs, __global const uchar* frames,
                           int frame_bytes, Level level, __global const BlockStats* stats,
                           __global const Match* matches, int lambda, __global Choice* choices) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  const CostJob job = jobs[get_global_id(1)];
  choices[slot_start(job.choices, level) + block] = cheapest_mode(
      job, frames, frame_bytes, level, all_rows(level), place_of(block, level, all_rows(level)),
      stats[slot_start(job.frame, level) + block].intra_cost, matches, lambda);
}

// `matches` starts at the block's own place in the first slot.
static inline Match counted_match(CostJob job, __global const Match* matches, Level level,
                                  RowSet rows) {
  const int search = job.forward != kNoSlot ? job.forward : job.backward;
  Match match = {{0, 0}, 0, 0};
  if (search != kNoSlot) match = matches[rows_start(search, level, rows)];
  return match;
}

static inline void add_block(Totals* sum, Choice choice, BlockStats stats, Match match) {
  sum->cost += choice.cost;
  sum->weighted_cost += aq_weighted(choice.cost, stats);
  sum->intra_blocks += choice.mode == kModeIntra;
  sum->motion += magnitude(match.motion.x) + magnitude(match.motion.y);
  sum->vector_bits += match.bits;
  sum->still_saving += still_saving(choice, stats, match.motion);
}

static inline void store_group_totals(Totals sum, __local ulong* scratch, __global Totals* totals) {
  sum.cost = group_sum(sum.cost, scratch);
  sum.weighted_cost = group_sum(sum.weighted_cost, scratch);
  sum.intra_blocks = group_sum(sum.intra_blocks, scratch);
  sum.motion = group_sum(sum.motion, scratch);
  sum.vector_bits = group_sum(sum.vector_bits, scratch);
  sum.still_saving = group_sum(sum.still_saving, scratch);
  if (get_local_id(0) == 0) *totals = sum;
}

// One work-group a job.
__kernel void sum_costs(__global const CostJob* jobs, Level level, __global const BlockStats* stats,
                        __global const Match* matches, __global const Choice* choices,
                        __global Totals* totals) {
  __local ulong scratch[kMaxGroupSize];
  const CostJob job = jobs[get_global_id(1)];
  const int border = uncounted_border(level);
  const int across = level.columns - 2 * border;
  Totals sum = {0, 0, 0, 0, 0, 0};
  const int count = across * (level.rows - 2 * border);
  for (int first = get_local_id(0); first < count; first += kLoadsAtOnce * get_local_size(0)) {
    Choice chosen[kLoadsAtOnce];
    BlockStats own[kLoadsAtOnce];
    Match match[kLoadsAtOnce];
#pragma unroll
    for (int n = 0; n < kLoadsAtOnce; ++n) {
      const int i = min(first + n * (int)get_local_size(0), count - 1);
      const int block = (i / across + border) * level.columns + i % across + border;
      chosen[n] = choices[slot_start(job.choices, level) + block];
      own[n] = stats[slot_start(job.frame, level) + block];
      match[n] = counted_match(job, matches + block, level, all_rows(level));
    }
#pragma unroll
    for (int n = 0; n < kLoadsAtOnce; ++n) {
      if (first + n * (int)get_local_size(0) < count) add_block(&sum, chosen[n], own[n], match[n]);
    }
  }
  store_group_totals(sum, scratch, totals + get_global_id(1));
}

// One work-group a job. Nothing else needs a sample's choices, so they are summed at once.
__kernel void sum_sample(__global const CostJob* jobs, int first_job, __global const uchar* frames,
                         int frame_bytes, Level level, RowSet rows,
                         __global const BlockStats* stats, __global const Match* matches,
                         int lambda, __global Totals* totals) {
  __local ulong scratch[kMaxGroupSize];
  const CostJob job = jobs[first_job + get_global_id(1)];
  const int border = uncounted_border(level);
  const int across = level.columns - 2 * border;
  Totals sum = {0, 0, 0, 0, 0, 0};
  for (int i = get_local_id(0); i < across * rows.count; i += get_local_size(0)) {
    const int block = i / across * level.columns + i % across + border;
    const Place at = place_of(block, level, rows);
    const BlockStats own = stats[slot_start(job.frame, level) + at.y * level.columns + at.x];
    const Choice choice =
        cheapest_mode(job, frames, frame_bytes, level, rows, at, own.intra_cost, matches, lambda);
    add_block(&sum, choice, own, counted_match(job, matches + block, level, rows));
  }
  store_group_totals(sum, scratch, totals + first_job + get_global_id(1));
}
