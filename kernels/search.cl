// The hierarchical search, down to quarter pixels. A pass reads only the pass before it, so blocks
// need no order. `fields` and `fades` have one entry a job of the launch; `fades` is null until the
// weights are chosen, and stays so if they are off.

static inline Fade job_fade(__global const Fade* fades) {
  return fades ? fades[get_global_id(1)] : no_fade();
}

// One work-group a block of the coarsest level, which tries every vector within `radius` pixels.
// With `fades`, it redoes only the searches that have one.
__kernel void scan(__global const SearchJob* jobs, __global const uchar* frames, int frame_bytes,
                   Level top, __global const Fade* fades, int lambda, int radius,
                   __global Motion* fields) {
  __local uint best;
  const SearchJob job = jobs[get_global_id(1)];
  const Fade fade = job_fade(fades);
  const bool wanted = !fades || is_fade(fade);
  const int block = get_group_id(0);
  const int x = block % top.columns, y = block / top.columns;
  const Motion low = clamp_motion(make_motion(-4 * radius, -4 * radius), top, x, y);
  const Motion high = clamp_motion(make_motion(4 * radius, 4 * radius), top, x, y);
  const int across = (high.x - low.x) / 4 + 1;
  const int count = across * ((high.y - low.y) / 4 + 1);

  if (get_local_id(0) == 0) best = UINT_MAX;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (wanted) {
    Tile own = load_block(frames + block_offset(job.frame, frame_bytes, top, x, y), top.stride);
    if (is_fade(fade)) own = weigh_tile(own, fade.of_block);
    __global const uchar* home = frames + block_offset(job.reference, frame_bytes, top, x, y);
    uint least = UINT_MAX;
    for (int i = get_local_id(0); i < count; i += get_local_size(0)) {
      const Motion motion = make_motion(low.x + 4 * (i % across), low.y + 4 * (i / across));
      const int cost = tile_sad(own, whole_pixel_match(home, top, motion)) +
                       lambda * motion_bits(motion, make_motion(0, 0));
      least = min(least, (uint)cost << 16 | i);
    }
    atomic_min(&best, least);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (wanted && get_local_id(0) == 0) {
    const int i = best & 0xffff;
    fields[slot_start(get_global_id(1), top) + block] =
        make_motion(low.x + 4 * (i % across), low.y + 4 * (i / across));
  }
}

// One block's search in progress.
typedef struct {
  Tile own;
  __global const uchar* home;
  Level level;
  int lambda;
  Motion predictor;
  Motion best;
  int cost;
} Probe;

static inline void offer(Probe* probe, Motion motion, Tile match) {
  const int cost =
      tile_sad(probe->own, match) + probe->lambda * motion_bits(motion, probe->predictor);
  if (cost < probe->cost) {
    probe->cost = cost;
    probe->best = motion;
  }
}

// Tries both neighbours along x, then both along y from the winner: four SADs that also reach the
// diagonals. `size` is 4, 2 or 1 quarter pixels.
static inline void step_both_axes(Probe* probe, int size) {
#pragma unroll 1
  for (int axis = 0; axis < 2; ++axis) {
    const Motion centre = probe->best;
#pragma unroll
    for (int step = -size; step <= size; step += 2 * size) {
      const Motion motion = make_motion(centre.x + (1 - axis) * step, centre.y + axis * step);
      offer(probe, motion,
            size == 4 ? whole_pixel_match(probe->home, probe->level, motion)
                      : quarter_pixel_match(probe->home, probe->level, motion));
    }
  }
}

static inline Probe search_whole_pixels(Tile own, Fade fade, __global const uchar* home,
                                        Level level, int lambda, Candidates candidates, int count) {
  const Motion* vectors = candidates.vectors;
  Probe probe = {is_fade(fade) ? weigh_tile(own, fade.of_block) : own, home,       level,  lambda,
                 median_motion(vectors[0], vectors[1], vectors[2]),    vectors[0], INT_MAX};
#pragma unroll
  for (int i = 0; i < count; ++i) {
    if (i == 0 || !same_motion(vectors[i], probe.best)) {
      offer(&probe, vectors[i], whole_pixel_match(home, level, vectors[i]));
    }
  }
#pragma unroll 1
  for (int round = 0; round < kStepRounds; ++round) {
    const int before = probe.cost;
    step_both_axes(&probe, 4);
    if (probe.cost == before) break;
  }
  return probe;
}

// A pass above level 0. The pass before was at `source`: this level, or the next coarser (`shift`
// 1).
__kernel void refine(__global const SearchJob* jobs, __global const uchar* frames, int frame_bytes,
                     Level level, __global const Fade* fades, int lambda, Level source, int shift,
                     __global const Motion* source_fields, __global Motion* fields) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  const SearchJob job = jobs[get_global_id(1)];
  const int x = block % level.columns, y = block / level.columns;
  const Probe probe = search_whole_pixels(
      load_block(frames + block_offset(job.frame, frame_bytes, level, x, y), level.stride),
      job_fade(fades), frames + block_offset(job.reference, frame_bytes, level, x, y), level,
      lambda,
      gather_candidates(source_fields + slot_start(get_global_id(1), source), source, shift, level,
                        x, y),
      kCandidates);
  fields[slot_start(get_global_id(1), level) + block] = probe.best;
}

// The pass at level 0: whole, half and quarter pixels, then the winner's SATD.
__kernel void finish(__global const SearchJob* jobs, __global const uchar* frames, int frame_bytes,
                     Level level, __global const Fade* fades, int lambda, Level source,
                     __global const Motion* source_fields, __global Match* matches) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  const SearchJob job = jobs[get_global_id(1)];
  const Fade fade = job_fade(fades);
  const int x = block % level.columns, y = block / level.columns;
  __global const uchar* own = frames + block_offset(job.frame, frame_bytes, level, x, y);
  Probe probe = search_whole_pixels(
      load_block(own, level.stride), fade,
      frames + block_offset(job.reference, frame_bytes, level, x, y), level, lambda,
      gather_candidates(source_fields + slot_start(get_global_id(1), source), source, 1, level, x,
                        y),
      kFinalCandidates);
  step_both_axes(&probe, 2);
  step_both_axes(&probe, 1);

  Tile match = quarter_pixel_match(probe.home, level, probe.best);
  if (is_fade(fade)) {
    probe.own = load_block(own, level.stride);
    match = weigh_tile(match, fade.of_reference);
  }
  const Match found = {probe.best, tile_satd(probe.own, match), 0};
  matches[slot_start(job.matches, level) + block] = found;
}

// What each vector costs to code, now that its neighbours are known.
__kernel void price(__global const SearchJob* jobs, Level level, __global Match* matches) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  matches += slot_start(jobs[get_global_id(1)].matches, level);
  matches[block].bits =
      coded_bits(matches, level.columns, block % level.columns, block / level.columns);
}
