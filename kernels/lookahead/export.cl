// Writes a finalized frame's block results in the form that its meta carries.

static inline Motion found_motion(__global const Match* matches, int slot, Level level, int block) {
  return slot != kNoSlot ? matches[slot_start(slot, level) + block].motion : make_motion(0, 0);
}

static inline short2 full_size(Motion motion) { return (short2)(2 * motion.x, 2 * motion.y); }

static inline bool follows_light(Motion motion, ExportedSearch search, int frame,
                                 __global const uchar* frames, int frame_bytes, Level level,
                                 int block) {
  if (!has_changed(search.light) || (motion.x | motion.y) == 0) return false;
  const int x = block % level.columns, y = block / level.columns;
  const Tile own = load_block(frames + block_offset(frame, frame_bytes, level, x, y), level.stride);
  __global const uchar* home = frames + block_offset(search.reference, frame_bytes, level, x, y);
  return is_only_light(search.light, tile_pair_sums(own, load_block(home, level.stride)),
                       tile_pair_sums(own, quarter_pixel_match(home, level, motion)), kTileBits);
}

// The jobs are for consecutive frames of the window, from `first_position` on. Without waves
// `propagate_in` is null, and they may be for any frames.
__kernel void export_blocks(__global const ExportJob* jobs, int first_job, int first_position,
                            __global const uchar* frames, int frame_bytes, Level level,
                            __global const BlockStats* stats, __global const Match* matches,
                            __global const Choice* choices, __global const uint* propagate_in,
                            int strength, ExportLayout layout, __global uchar* results) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  const int position = first_position + get_global_id(1);
  jobs += first_job + get_global_id(1);
  const ExportJob job = *jobs;
  const BlockStats own = stats[slot_start(job.cost.frame, level) + block];
  const uint amount = propagate_in
                          ? propagate_in[slot_start(position, level) + block]
                          : starting_amount(job.extrapolation, block, level, stats, choices);
  const int offset = propagation_offset(own, amount, job.duration, strength);
  choices += slot_start(job.cost.choices, level);
  results += get_global_id(1) * layout.bytes;

#define RESULT(type, array) ((__global type*)(results + layout.array))[block]
#pragma unroll 1
  for (int i = 0; i < kExportedSearches; ++i) {
    const ExportedSearch search = jobs->searches[i];
    Motion motion = found_motion(matches, search.matches, level, block);
    if (i != kToFuture)
      (&RESULT(short2, coding_motion))[i * block_count(level)] = full_size(motion);
    if (follows_light(motion, search, job.cost.frame, frames, frame_bytes, level, block))
      motion = make_motion(0, 0);
    ((__global short2*)(results + motion_array(layout, i)))[block] = full_size(motion);
  }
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
