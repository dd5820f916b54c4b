// Passes each block's worth back to the blocks it is predicted from. Integer sums do not depend on
// the order of the atomics. No job of a launch reads a frame that another writes.

__kernel void propagate(__global const PropagateJob* jobs, int first_job, Level level,
                        __global const BlockStats* stats, __global const Match* matches,
                        __global const Choice* choices, __global uint* received) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  const PropagateJob job = jobs[first_job + get_global_id(1)];
  const Choice choice = choices[slot_start(job.cost.choices, level) + block];
  const int share = reference_share(choice.mode, job.cost.past_weight, job.to_future);
  if (share == 0) return;

  const int x = block % level.columns, y = block / level.columns;
  const MotionPair pair = mode_motion(choice.mode, job.cost, matches, level, x, y);
  const Motion motion = job.to_future ? pair.backward : pair.forward;
  const uint amount =
      passed_amount(stats[slot_start(job.cost.frame, level) + block], choice,
                    received[slot_start(job.source, level) + block], job.duration, share);
  for (int corner = 0; corner < 4; ++corner) {
    const int column = x + (motion.x >> 5) + (corner & 1);
    const int row = y + (motion.y >> 5) + (corner >> 1);
    const uint part = covered_amount(amount, motion, corner & 1, corner >> 1);
    if (part > 0 && column >= 0 && column < level.columns && row >= 0 && row < level.rows) {
      atomic_add(received + slot_start(job.target, level) + row * level.columns + column, part);
    }
  }
}
