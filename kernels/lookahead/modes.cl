// Each block's cheapest mode between a frame's references, and the frame's totals.

// The vectors behind one of the inter modes.
static inline MotionPair mode_motion(int mode, CostJob job, __global const Match* matches,
                                     Level level, int x, int y) {
  const int block = y * level.columns + x;
  if (mode == kModeBlendDirect) {
    return direct_motion(matches[slot_start(job.direct, level) + block].motion, job.direct_scale,
                         level, x, y);
  }
  MotionPair pair = {{0, 0}, {0, 0}};
  if (mode == kModeForward || mode == kModeBlend) {
    pair.forward = matches[slot_start(job.forward, level) + block].motion;
  }
  if (mode == kModeBackward || mode == kModeBlend) {
    pair.backward = matches[slot_start(job.backward, level) + block].motion;
  }
  return pair;
}

__kernel void choose_modes(__global const CostJob* jobs, __global const uchar* frames,
                           int frame_bytes, Level level, __global const BlockStats* stats,
                           __global const Match* matches, int lambda, __global Choice* choices) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  const CostJob job = jobs[get_global_id(1)];
  Choice best = {stats[slot_start(job.frame, level) + block].intra_cost, kModeIntra};
  int both_vectors = 0;
  if (job.forward != kNoSlot) {
    const Match match = matches[slot_start(job.forward, level) + block];
    best = cheaper_choice(best, kModeForward, match.satd, lambda * match.bits);
    both_vectors += lambda * match.bits;
  }
  if (job.backward != kNoSlot) {
    const Match match = matches[slot_start(job.backward, level) + block];
    best = cheaper_choice(best, kModeBackward, match.satd, lambda * match.bits);
    both_vectors += lambda * match.bits;
  }
  if (job.direct != kNoSlot) {
    const int x = block % level.columns, y = block / level.columns;
    const Tile own =
        load_block(frames + block_offset(job.frame, frame_bytes, level, x, y), level.stride);
    __global const uchar* past = frames + block_offset(job.past, frame_bytes, level, x, y);
    __global const uchar* future = frames + block_offset(job.future, frame_bytes, level, x, y);
#pragma unroll 1
    for (int mode = kModeBlend; mode <= kModeBlendZero; ++mode) {
      const MotionPair pair = mode_motion(mode, job, matches, level, x, y);
      const Tile blend =
          blend_tiles(quarter_pixel_match(past, level, pair.forward),
                      quarter_pixel_match(future, level, pair.backward), job.past_weight);
      best =
          cheaper_choice(best, mode, tile_satd(own, blend), mode == kModeBlend ? both_vectors : 0);
    }
  }
  choices[slot_start(job.choices, level) + block] = best;
}

// One work-group a job.
__kernel void sum_costs(__global const CostJob* jobs, Level level, __global const BlockStats* stats,
                        __global const Match* matches, __global const Choice* choices,
                        __global Totals* totals) {
  __local ulong scratch[kLargestGroup];
  const CostJob job = jobs[get_global_id(1)];
  const int search = job.forward != kNoSlot ? job.forward : job.backward;
  const int border = uncounted_border(level);
  const int across = level.columns - 2 * border;
  Totals sum = {0, 0, 0, 0, 0};
  for (int i = get_local_id(0); i < across * (level.rows - 2 * border); i += get_local_size(0)) {
    const int block = (i / across + border) * level.columns + i % across + border;
    const Choice choice = choices[slot_start(job.choices, level) + block];
    sum.cost += choice.cost;
    sum.weighted_cost += aq_weighted(choice.cost, stats[slot_start(job.frame, level) + block]);
    sum.intra_blocks += choice.mode == kModeIntra;
    if (search != kNoSlot) {
      const Match match = matches[slot_start(search, level) + block];
      sum.motion += magnitude(match.motion.x) + magnitude(match.motion.y);
      sum.vector_bits += match.bits;
    }
  }
  sum.cost = group_sum(sum.cost, scratch);
  sum.weighted_cost = group_sum(sum.weighted_cost, scratch);
  sum.intra_blocks = group_sum(sum.intra_blocks, scratch);
  sum.motion = group_sum(sum.motion, scratch);
  sum.vector_bits = group_sum(sum.vector_bits, scratch);
  if (get_local_id(0) == 0) totals[get_global_id(1)] = sum;
}
