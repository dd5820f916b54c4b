// MB-tree: passes each block's importance back to the blocks it is predicted from. Integer sums do
// not depend on the order of the atomics. No job of a launch reads a frame that another writes.

static inline uint starting_amount(ExtrapolateJob job, int block, Level level,
                                   __global const BlockStats* stats,
                                   __global const Choice* choices) {
  if (job.position == kNoSlot) return 0;
  return extrapolated_amount(stats[slot_start(job.cost.frame, level) + block],
                             choices[slot_start(job.cost.choices, level) + block], job);
}

// Dimension 1 counts the window's frames. All start at 0, but for the one that `job` names.
__kernel void start_propagation(ExtrapolateJob job, Level level, __global const BlockStats* stats,
                                __global const Choice* choices, __global uint* propagate_in) {
  const int block = get_global_id(0), position = get_global_id(1);
  if (block >= block_count(level)) return;
  propagate_in[slot_start(position, level) + block] =
      position != job.position ? 0 : starting_amount(job, block, level, stats, choices);
}

__kernel void propagate(__global const PropagateJob* jobs, int first_job, Level level,
                        __global const BlockStats* stats, __global const Match* matches,
                        __global const Choice* choices, __global uint* propagate_in) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  const PropagateJob job = jobs[first_job + get_global_id(1)];
  const Choice choice = choices[slot_start(job.cost.choices, level) + block];
  const int share = reference_share(choice.mode, job.cost.past_weight, job.to_future);
  if (share == 0) return;

  const Place at = place_of(block, level, all_rows(level));
  const int search = job.to_future ? job.cost.backward : job.cost.forward;
  const Motion motion = mode_motion(choice.mode, matches[slot_start(search, level) + block].motion);
  const uint amount =
      propagate_amount(stats[slot_start(job.cost.frame, level) + block], choice,
                       propagate_in[slot_start(job.source, level) + block], job.duration, share);
  for (int corner = 0; corner < 4; ++corner) {
    const int column = at.x + (motion.x >> 5) + (corner & 1);
    const int row = at.y + (motion.y >> 5) + (corner >> 1);
    const uint part = overlap_amount(amount, motion, corner & 1, corner >> 1);
    if (part > 0 && column >= 0 && column < level.columns && row >= 0 && row < level.rows) {
      atomic_add(propagate_in + slot_start(job.target, level) + row * level.columns + column, part);
    }
  }
}
