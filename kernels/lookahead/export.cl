// Writes a finalized frame's block results in the form that its meta carries.

static inline short2 full_size_motion(__global const Match* matches, int slot, Level level,
                                      int block) {
  if (slot == kNoSlot) return 0;
  const Motion motion = matches[slot_start(slot, level) + block].motion;
  return (short2)(2 * motion.x, 2 * motion.y);
}

// Job n is frame n of the window.
__kernel void export_blocks(__global const ExportJob* jobs, int first_job, Level level,
                            __global const BlockStats* stats, __global const Match* matches,
                            __global const Choice* choices, __global const uint* propagate_in,
                            int strength, ExportLayout layout, __global uchar* results) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  const int position = first_job + get_global_id(1);
  const ExportJob job = jobs[position];
  const BlockStats own = stats[slot_start(job.cost.frame, level) + block];
  const int offset = propagation_offset(own, propagate_in[slot_start(position, level) + block],
                                        job.duration, strength);
  choices += slot_start(job.cost.choices, level);
  results += get_global_id(1) * layout.bytes;

#define RESULT(type, array) ((__global type*)(results + layout.array))[block]
  RESULT(short2, motion) = full_size_motion(matches, job.previous, level, block);
  RESULT(short2, forward_motion) = full_size_motion(matches, job.cost.forward, level, block);
  RESULT(short2, backward_motion) = full_size_motion(matches, job.cost.backward, level, block);
  RESULT(float, aq_offsets) = own.aq_offset * 0x1p-8f;
  RESULT(float, propagation_offsets) = offset * 0x1p-8f;
  RESULT(ushort, intra_costs) = own.intra_cost;
  RESULT(ushort, inter_costs) = choices[block].cost;
  RESULT(uchar, modes) = min((int)choices[block].mode, (int)kModeBlend);
  // The first work-items also sum a row each.
  if (block < level.rows) {
    uint sum = 0;
    for (int x = 0; x < level.columns; ++x) sum += choices[block * level.columns + x].cost;
    RESULT(uint, row_costs) = sum;
  }
#undef RESULT
}
