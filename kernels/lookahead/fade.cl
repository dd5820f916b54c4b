// Fade weights: estimated from the moments, and kept if they help at the coarsest level.

// One work-group a search. `fields` has the vectors found without a weight; a strong fade misleads
// that search, so the weight is also tried with no motion. If it wins, any `faded_fields` replace
// them.
__kernel void choose_fade(__global const SearchJob* jobs, __global const uchar* frames,
                          int frame_bytes, Level top, __global const Moments* moments,
                          __global Motion* fields, __global const Motion* faded_fields,
                          __global Fade* fades) {
  __local ulong scratch[kMaxGroupSize];
  const SearchJob job = jobs[get_global_id(1)];
  const Fade fade = estimate_fade(moments[job.frame], moments[job.reference]);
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
  weighted = group_sum(weighted, scratch);
  const bool wins = fade_weight_wins(weighted, plain);
  if (get_local_id(0) == 0) fades[get_global_id(1)] = wins ? fade : no_fade();
  if (!wins || !faded_fields) return;
  const size_t start = slot_start(get_global_id(1), top);
  for (int block = get_local_id(0); block < blocks; block += get_local_size(0)) {
    fields[start + block] = faded_fields[start + block];
  }
}
