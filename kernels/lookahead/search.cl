// The hierarchical search, down to quarter pixels. A pass reads only the pass before it, so blocks
// need no order. `fields` and `fades` have one entry a job of the launch; `fades` may be null if
// the weights are off.

static inline Fade job_fade(__global const Fade* fades) {
  return fades ? fades[get_global_id(1)] : no_fade();
}

// One work-group a block of the coarsest level, which tries every vector within `radius` pixels.
// If `moments` suggest a fade, `faded_fields` gets the best vector with its weight.
__kernel void scan(__global const SearchJob* jobs, int first_job, __global const uchar* frames,
                   int frame_bytes, Level top, __global const Moments* moments, int lambda,
                   int radius, __global Motion* fields, __global Motion* faded_fields) {
  __local uint best[2];
  __local Fade fade;
  const SearchJob job = jobs[first_job + get_global_id(1)];
  const int block = get_group_id(0);
  const int x = block % top.columns, y = block / top.columns;
  const Motion low = clamp_motion(make_motion(-4 * radius, -4 * radius), top, x, y);
  const Motion high = clamp_motion(make_motion(4 * radius, 4 * radius), top, x, y);
  const int across = (high.x - low.x) / 4 + 1;
  const int count = across * ((high.y - low.y) / 4 + 1);

  if (get_local_id(0) == 0) {
    best[0] = best[1] = UINT_MAX;
    fade = likely_fade(job, moments);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const bool fades = is_fade(fade);
  const Tile own = load_block(frames + block_offset(job.frame, frame_bytes, top, x, y), top.stride);
  Tile faded = own;
  if (fades) faded = weigh_tile(own, fade.of_block);
  __global const uchar* home = frames + block_offset(job.reference, frame_bytes, top, x, y);
  uint least = UINT_MAX, least_faded = UINT_MAX;
  for (int i = get_local_id(0); i < count; i += get_local_size(0)) {
    const Motion motion = make_motion(low.x + 4 * (i % across), low.y + 4 * (i / across));
    const Tile match = whole_pixel_match(home, top, motion);
    const uint bits = lambda * motion_bits(motion, make_motion(0, 0));
    least = min(least, (tile_sad(own, match) + bits) << 16 | i);
    if (fades) least_faded = min(least_faded, (tile_sad(faded, match) + bits) << 16 | i);
  }
  atomic_min(&best[0], least);
  if (fades) atomic_min(&best[1], least_faded);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int kind = get_local_id(0); kind < (fades ? 2 : 1); kind += get_local_size(0)) {
    const int i = best[kind] & 0xffff;
    (kind == 0 ? fields : faded_fields)[slot_start(get_global_id(1), top) + block] =
        make_motion(low.x + 4 * (i % across), low.y + 4 * (i / across));
  }
}

// Replaces the coarse passes in a sampled search. It runs on `rows` of level 0, and on all of the
// coarsest level to choose the fade weight.
__kernel void chain_vectors(__global const SearchJob* jobs, int first_job,
                            __global const Match* steps, int slots, Level base, int index,
                            Level level, RowSet rows, __global Motion* fields) {
  const int block = get_global_id(0);
  if (block >= rows.count * level.columns) return;
  const SearchJob job = jobs[first_job + get_global_id(1)];
  const Place at = place_of(block, level, rows);
  fields[rows_start(get_global_id(1), level, rows) + block] =
      clamp_motion(chained_motion(steps, slots, job, base, index, at.x, at.y), level, at.x, at.y);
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
  SideCosts across;
  SideCosts down;
} BlockSearch;

static inline int cost_of(const BlockSearch* search, Motion motion, Tile match) {
  return tile_sad(search->own, match) + search->lambda * motion_bits(motion, search->predictor);
}

static inline int whole_pixel_cost(const BlockSearch* search, Motion motion) {
  return cost_of(search, motion, whole_pixel_match(search->home, search->level, motion));
}

static inline void take(BlockSearch* search, Motion motion, int cost) {
  search->best = motion;
  search->cost = cost;
}

// Tries both neighbours along one axis. A step along x and then one along y reach the diagonals
// too.
static inline SideCosts step_pixel(BlockSearch* search, int dx, int dy, bool is_final) {
  const Motion centre = search->best;
  const SideCosts sides = {whole_pixel_cost(search, make_motion(centre.x - dx, centre.y - dy)),
                           whole_pixel_cost(search, make_motion(centre.x + dx, centre.y + dy))};
  const int least = min(sides.minus, sides.plus);
  if (beats(least, search->cost, is_final)) {
    const int sign = downhill(sides);
    take(search, make_motion(centre.x + sign * dx, centre.y + sign * dy), least);
  }
  return sides;
}

static inline void step_pixels(BlockSearch* search, bool is_final) {
#pragma unroll 1
  for (int round = 0; round < kStepRounds; ++round) {
    const int before = search->cost;
    search->across = step_pixel(search, 4, 0, is_final);
    search->down = step_pixel(search, 0, 4, is_final);
    if (search->cost == before) break;
  }
}

// Tries half a pixel, then a quarter, in the direction (dx, dy).
static inline void step_fraction(BlockSearch* search, int dx, int dy) {
  const Motion centre = search->best;
#pragma unroll
  for (int size = 2; size > 0; --size) {
    const Motion motion = make_motion(centre.x + size * dx, centre.y + size * dy);
    const int cost =
        cost_of(search, motion, quarter_pixel_match(search->home, search->level, motion));
    if (cost < search->cost) take(search, motion, cost);
  }
}

// Starts a block's search at its cheapest motion vector predictor. The predictors come from the
// pass before, at `source`: this level, or the next coarser if `shift` is 1.
static inline BlockSearch start_search(SearchJob job, __global const uchar* frames, int frame_bytes,
                                       Level level, Place at, Fade fade, int lambda,
                                       __global const Motion* source_fields, Level source,
                                       int shift, bool is_final) {
  const int x = at.x, y = at.y;
  source_fields += slot_start(get_global_id(1), source);
  Motion vectors[kCandidates];
#pragma unroll
  for (int i = 0; i < kCandidates; ++i) {
    const Motion found = source_fields[candidate_index(i, source, shift, x, at.row)];
    vectors[i] =
        i == kZeroCandidate ? make_motion(0, 0) : candidate_motion(found, shift, level, x, y);
  }
  BlockSearch search;
  frames += level.origin + search_position(y, level.height) * level.stride +
            search_position(x, level.width);
  search.own = load_tile(frames + (size_t)job.frame * frame_bytes, level.stride);
  if (is_fade(fade)) search.own = weigh_tile(search.own, fade.of_block);
  search.home = frames + (size_t)job.reference * frame_bytes;
  search.level = level;
  search.lambda = lambda;
  search.predictor = median_motion(vectors[0], vectors[1], vectors[2]);
  take(&search, vectors[0], whole_pixel_cost(&search, vectors[0]));
#pragma unroll
  for (int i = 1; i < kCandidates; ++i) {
    if ((is_final && i >= kFinalCandidates) || same_motion(vectors[i], search.best)) continue;
    const int cost = whole_pixel_cost(&search, vectors[i]);
    if (is_final && i == kZeroCandidate ? !beats(search.cost, cost, true) : cost < search.cost) {
      take(&search, vectors[i], cost);
    }
  }
  return search;
}

static inline void refine_block(SearchJob job, __global const uchar* frames, int frame_bytes,
                                Fade fade, int lambda, CoarsePass pass, int block,
                                __global const Motion* source_fields, __global Motion* fields) {
  const Level level = pass.level;
  BlockSearch search =
      start_search(job, frames, frame_bytes, level, place_of(block, level, all_rows(level)), fade,
                   lambda, source_fields, pass.source, pass.shift, false);
  step_pixels(&search, false);
  fields[pass.start + slot_start(get_global_id(1), level) + block] =
      make_motion(search.best.x + estimated_fraction(search.across, search.cost),
                  search.best.y + estimated_fraction(search.down, search.cost));
}

// One work-group a search. It chooses the fade weight, and runs the first `count` passes.
__kernel void refine_small_levels(__global const SearchJob* jobs, int first_job,
                                  __global const uchar* frames, int frame_bytes,
                                  __global const Moments* moments, int lambda, CoarsePasses passes,
                                  int count, __global const Motion* faded_fields,
                                  __global Motion* fields, __global Fade* fades) {
  __local ulong scratch[kMaxGroupSize];
  const SearchJob job = jobs[first_job + get_global_id(1)];
  const Fade fade =
      chosen_fade(job, frames, frame_bytes, passes.all[0].source, moments, fields, scratch);
  if (get_local_id(0) == 0) fades[get_global_id(1)] = fade;
  for (int index = 0; index < count; ++index) {
    const CoarsePass pass = passes.all[index];
    __global const Motion* source_fields =
        index == 0 && is_fade(fade) ? faded_fields : fields + pass.source_start;
    for (int block = get_local_id(0); block < block_count(pass.level); block += get_local_size(0)) {
      refine_block(job, frames, frame_bytes, fade, lambda, pass, block, source_fields, fields);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// One of the later passes above level 0.
__kernel void refine(__global const SearchJob* jobs, int first_job, __global const uchar* frames,
                     int frame_bytes, __global const Fade* fades, int lambda, CoarsePass pass,
                     __global Motion* fields) {
  const int block = get_global_id(0);
  if (block >= block_count(pass.level)) return;
  refine_block(jobs[first_job + get_global_id(1)], frames, frame_bytes, job_fade(fades), lambda,
               pass, block, fields + pass.source_start, fields);
}

// The pass at level 0: whole pixels, then halves and quarters.
__kernel void refine_finely(__global const SearchJob* jobs, int first_job,
                            __global const uchar* frames, int frame_bytes, Level level, RowSet rows,
                            __global const Fade* fades, int lambda, Level source, int shift,
                            __global const Motion* source_fields, int source_start,
                            __global Motion* fields) {
  const int block = get_global_id(0);
  if (block >= rows.count * level.columns) return;
  const SearchJob job = jobs[first_job + get_global_id(1)];
  BlockSearch search =
      start_search(job, frames, frame_bytes, level, place_of(block, level, rows), job_fade(fades),
                   lambda, source_fields + source_start, source, shift, true);
  if (!can_stop_early(search.cost)) {
    step_pixels(&search, true);
    step_fraction(&search, downhill(search.across), 0);
    step_fraction(&search, 0, downhill(search.down));
  }
  fields[rows_start(get_global_id(1), level, rows) + block] = search.best;
}

// Scores each block's vector and the median of its neighbours by SATD, and keeps the cheaper. That
// fixes lone errors, and keeps the field smooth where noise would scatter it.
__kernel void score(__global const SearchJob* jobs, int first_job, __global const uchar* frames,
                    int frame_bytes, Level level, RowSet rows, __global const Fade* fades,
                    int lambda, __global const Motion* fields, __global Match* matches) {
  const int block = get_global_id(0);
  if (block >= rows.count * level.columns) return;
  const SearchJob job = jobs[first_job + get_global_id(1)];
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
