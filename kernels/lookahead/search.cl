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

// What a sampled search has in place of the coarse passes: for `rows` of level 0, or for all of the
// coarsest, where the fade is chosen.
__kernel void follow(__global const SearchJob* jobs, __global const Match* steps, int slots,
                     Level base, int index, Level level, RowSet rows, __global Motion* fields) {
  const int block = get_global_id(0);
  if (block >= rows.count * level.columns) return;
  const SearchJob job = jobs[get_global_id(1)];
  const Place at = place_of(block, level, rows);
  fields[rows_start(get_global_id(1), level, rows) + block] =
      clamp_motion(followed_motion(steps, slots, job, base, index, at.x, at.y), level, at.x, at.y);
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
  Flanks across;
  Flanks down;
} Probe;

static inline int cost_of(const Probe* probe, Motion motion, Tile match) {
  return tile_sad(probe->own, match) + probe->lambda * motion_bits(motion, probe->predictor);
}

static inline int whole_pixel_cost(const Probe* probe, Motion motion) {
  return cost_of(probe, motion, whole_pixel_match(probe->home, probe->level, motion));
}

static inline void take(Probe* probe, Motion motion, int cost) {
  probe->best = motion;
  probe->cost = cost;
}

// Tries both neighbours along one axis. A step along x and then one along y reach the diagonals
// too.
static inline Flanks step_pixel(Probe* probe, int dx, int dy, bool is_final) {
  const Motion centre = probe->best;
  const Flanks flanks = {whole_pixel_cost(probe, make_motion(centre.x - dx, centre.y - dy)),
                         whole_pixel_cost(probe, make_motion(centre.x + dx, centre.y + dy))};
  const int least = min(flanks.back, flanks.on);
  if (wins(least, probe->cost, is_final)) {
    const int sign = downhill(flanks);
    take(probe, make_motion(centre.x + sign * dx, centre.y + sign * dy), least);
  }
  return flanks;
}

static inline void step_pixels(Probe* probe, bool is_final) {
#pragma unroll 1
  for (int round = 0; round < kStepRounds; ++round) {
    const int before = probe->cost;
    probe->across = step_pixel(probe, 4, 0, is_final);
    probe->down = step_pixel(probe, 0, 4, is_final);
    if (probe->cost == before) break;
  }
}

// Tries half a pixel, then a quarter, in the direction (dx, dy).
static inline void step_fraction(Probe* probe, int dx, int dy) {
  const Motion centre = probe->best;
#pragma unroll
  for (int size = 2; size > 0; --size) {
    const Motion motion = make_motion(centre.x + size * dx, centre.y + size * dy);
    const int cost = cost_of(probe, motion, quarter_pixel_match(probe->home, probe->level, motion));
    if (cost < probe->cost) take(probe, motion, cost);
  }
}

// The best start for a block. The pass before was at `source`: this level, or the next coarser
// (`shift` 1).
static inline Probe start_search(SearchJob job, __global const uchar* frames, int frame_bytes,
                                 Level level, Place at, Fade fade, int lambda,
                                 __global const Motion* source_fields, Level source, int shift,
                                 bool is_final) {
  const int x = at.x, y = at.y;
  source_fields += slot_start(get_global_id(1), source);
  Motion vectors[kCandidates];
#pragma unroll
  for (int i = 0; i < kCandidates; ++i) {
    const Motion found = source_fields[candidate_index(i, source, shift, x, at.row)];
    vectors[i] =
        i == kZeroCandidate ? make_motion(0, 0) : candidate_motion(found, shift, level, x, y);
  }
  Probe probe;
  frames += level.origin + searched_place(y, level.height) * level.stride +
            searched_place(x, level.width);
  probe.own = load_tile(frames + (size_t)job.frame * frame_bytes, level.stride);
  if (is_fade(fade)) probe.own = weigh_tile(probe.own, fade.of_block);
  probe.home = frames + (size_t)job.reference * frame_bytes;
  probe.level = level;
  probe.lambda = lambda;
  probe.predictor = median_motion(vectors[0], vectors[1], vectors[2]);
  take(&probe, vectors[0], whole_pixel_cost(&probe, vectors[0]));
#pragma unroll
  for (int i = 1; i < kCandidates; ++i) {
    if ((is_final && i >= kFinalCandidates) || same_motion(vectors[i], probe.best)) continue;
    const int cost = whole_pixel_cost(&probe, vectors[i]);
    if (is_final && i == kZeroCandidate ? !wins(probe.cost, cost, true) : cost < probe.cost) {
      take(&probe, vectors[i], cost);
    }
  }
  return probe;
}

// A pass above level 0.
__kernel void refine(__global const SearchJob* jobs, __global const uchar* frames, int frame_bytes,
                     Level level, __global const Fade* fades, int lambda, Level source, int shift,
                     __global const Motion* source_fields, __global Motion* fields) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  Probe probe = start_search(jobs[get_global_id(1)], frames, frame_bytes, level,
                             place_of(block, level, all_rows(level)), job_fade(fades), lambda,
                             source_fields, source, shift, false);
  step_pixels(&probe, false);
  fields[slot_start(get_global_id(1), level) + block] =
      make_motion(probe.best.x + estimated_fraction(probe.across, probe.cost),
                  probe.best.y + estimated_fraction(probe.down, probe.cost));
}

// The pass at level 0: whole pixels, then halves and quarters.
__kernel void refine_finely(__global const SearchJob* jobs, __global const uchar* frames,
                            int frame_bytes, Level level, RowSet rows, __global const Fade* fades,
                            int lambda, Level source, int shift,
                            __global const Motion* source_fields, __global Motion* fields) {
  const int block = get_global_id(0);
  if (block >= rows.count * level.columns) return;
  const SearchJob job = jobs[get_global_id(1)];
  Probe probe = start_search(job, frames, frame_bytes, level, place_of(block, level, rows),
                             job_fade(fades), lambda, source_fields, source, shift, true);
  if (!matches_at_once(probe.cost)) {
    step_pixels(&probe, true);
    step_fraction(&probe, downhill(probe.across), 0);
    step_fraction(&probe, 0, downhill(probe.down));
  }
  fields[rows_start(get_global_id(1), level, rows) + block] = probe.best;
}

// Scores each block's vector and its neighbours' consensus by SATD, and keeps the cheaper. That
// mends lone errors, and keeps the field smooth where noise would scatter it.
__kernel void score(__global const SearchJob* jobs, __global const uchar* frames, int frame_bytes,
                    Level level, RowSet rows, __global const Fade* fades, int lambda,
                    __global const Motion* fields, __global Match* matches) {
  const int block = get_global_id(0);
  if (block >= rows.count * level.columns) return;
  const SearchJob job = jobs[get_global_id(1)];
  const Fade fade = job_fade(fades);
  const Place at = place_of(block, level, rows);
  const int x = at.x, y = at.y;
  const Tile own =
      load_block(frames + block_offset(job.frame, frame_bytes, level, x, y), level.stride);
  __global const uchar* home = frames + block_offset(job.reference, frame_bytes, level, x, y);
  fields += rows_start(get_global_id(1), level, rows);
  const Motion consensus =
      clamp_motion(median_motion(fields[block - (x > 0)],
                                 fields[!job.sampled && y > 0 ? block - level.columns : block],
                                 fields[block + (x + 1 < level.columns)]),
                   level, x, y);

  Match best;
  int least = INT_MAX;
#pragma unroll 1
  for (Motion motion = fields[block];; motion = consensus) {
    Tile match = quarter_pixel_match(home, level, motion);
    if (is_fade(fade)) match = weigh_tile(match, fade.of_reference);
    const Match found = {motion, tile_satd(own, match), 0};
    const int cost = found.satd + lambda * motion_bits(motion, consensus);
    if (cost <= least) best = found;
    least = cost;
    if (same_motion(motion, consensus)) break;
  }
  matches[rows_start(job.matches, level, rows) + block] = best;
}

// What each vector costs to code, now that its neighbours are known. A sampled row has none above.
__kernel void price(__global const SearchJob* jobs, Level level, RowSet rows,
                    __global Match* matches) {
  const int block = get_global_id(0);
  if (block >= rows.count * level.columns) return;
  const SearchJob job = jobs[get_global_id(1)];
  const Place at = place_of(block, level, rows);
  matches += rows_start(job.matches, level, rows) + block;
  matches->bits = coded_bits(matches, level.columns, at.x, !job.sampled && at.row > 0);
}
