// Fade weights: estimated from the moments, and kept if they help at the coarsest level.

// No fade if the weights are off, when `moments` is null.
static inline Fade likely_fade(SearchJob job, __global const Moments* moments) {
  return moments ? estimate_fade(moments[job.frame], moments[job.reference]) : no_fade();
}

// For a whole work-group. `fields` has the vectors found without a weight; a strong fade misleads
// that search, so the weight is also tried with no motion.
static inline Fade chosen_fade(SearchJob job, __global const uchar* frames, int frame_bytes,
                               Level top, __global const Moments* moments,
                               __global const Motion* fields, __local ulong* scratch) {
  const Fade fade = likely_fade(job, moments);
  const int blocks = is_fade(fade) ? block_count(top) : 0;
  ulong plain = 0, weighted = 0;
  for (int block = get_local_id(0); block < blocks; block += get_local_size(0)) {
    const int x = block % top.columns, y = block / top.columns;
    const Tile own =
        load_block(frames + block_offset(job.frame, frame_bytes, top, x, y), top.stride);
    __global const uchar* home = frames + block_offset(job.reference, frame_bytes, top, x, y);
    const Tile moved =
        whole_pixel_match(home, top, fields[slot_start(get_global_id(1), top) + block]);
    plain += tile_sad(own, moved);
    weighted += min(tile_sad(own, weigh_tile(moved, fade.of_reference)),
                    tile_sad(own, weigh_tile(load_block(home, top.stride), fade.of_reference)));
  }
  plain = group_sum(plain, scratch);
  return fade_weight_wins(group_sum(weighted, scratch), plain) ? fade : no_fade();
}

// One work-group a sampled search.
__kernel void choose_fade(__global const SearchJob* jobs, int first_job,
                          __global const uchar* frames, int frame_bytes, Level top,
                          __global const Moments* moments, __global const Motion* fields,
                          __global Fade* fades) {
  __local ulong scratch[kMaxGroupSize];
  const Fade fade = chosen_fade(jobs[first_job + get_global_id(1)], frames, frame_bytes, top,
                                moments, fields, scratch);
  if (get_local_id(0) == 0) fades[get_global_id(1)] = fade;
}
