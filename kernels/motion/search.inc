// The search: every whole pixel in a window around each predictor, then a half- and a quarter-pixel
// step. No block depends on another.

typedef struct {
  Motion of[kMaxPredictors];
  int count;
} Predictors;

// Leaves out a vector whose window would mostly repeat another's.
static inline void add_if_distinct(Predictors* found, Motion guess, int sign, int radius) {
  const Motion motion = make_motion(sign * guess.x, sign * guess.y);
  bool distinct = found->count < kMaxPredictors;
  for (int i = 0; i < found->count && distinct; ++i) {
    distinct = magnitude(motion.x - found->of[i].x) > 2 * radius ||
               magnitude(motion.y - found->of[i].y) > 2 * radius;
  }
  if (distinct) found->of[found->count++] = motion;
}

// A macroblock's motion vector predictors. The application's are used if it gave any. Otherwise
// they are the lookahead's vector, zero, and the lookahead's vectors of the neighbours, which help
// where a macroblock covers two objects. Without a lookahead there is only zero.
static inline Predictors gather_predictors(Setup setup, Pass pass, Buffers buffers, int column,
                                           int row) {
  const int columns = setup.macroblock_columns;
  const int rows = (pass.rows * pass.size + kMacroblock - 1) / kMacroblock;
  const int macroblock = row * columns + column;
  Predictors found;
  found.count = pass.counts != kAbsent ? buffers.inputs[pass.counts + macroblock] : 0;
  for (int i = 0; i < found.count; ++i) {
    found.of[i] = input_vectors(buffers, pass.vectors)[macroblock * kMaxPredictors + i];
  }
  if (found.count > 0) return found;

  for (int i = 0; i < 2; ++i) {
    const int coarse_vectors = i == 0 ? pass.coarse_vectors : pass.second_coarse_vectors;
    if (coarse_vectors == kAbsent) continue;
    add_if_distinct(&found, input_vectors(buffers, coarse_vectors)[macroblock], pass.coarse_sign,
                    setup.radius);
  }
  add_if_distinct(&found, make_motion(0, 0), 1, setup.radius);
  if (pass.coarse_vectors == kAbsent) return found;
  for (int i = 0; i < 9; ++i) {
    const int place = (2 * i + 1) % 9;  // In a 3x3 square: the sides before the corners.
    const int neighbour = clamp(row + place / 3 - 1, 0, rows - 1) * columns +
                          clamp(column + place % 3 - 1, 0, columns - 1);
    add_if_distinct(&found, input_vectors(buffers, pass.coarse_vectors)[neighbour],
                    pass.coarse_sign, setup.radius);
  }
  return found;
}

// The best vector so far for each block of a cell. A rank is (distortion + penalty) x 256 + the
// distance from `centre`, the first predictor. A key is rank << 32 | y << 16 | x, so the minimum
// does not depend on the order of the search.
typedef struct {
  Motion centre;
  ulong keys[4];
} CostMinima;

static inline int rank_of(ulong key) { return (int)(key >> 32); }

static inline Motion motion_of(ulong key) {
  return make_motion((int)(key & 0xffff) - 0x8000, (int)(key >> 16 & 0xffff) - 0x8000);
}

static inline int axis_rank(Setup setup, int offset) {
  const int distance = magnitude(offset);
  return setup.lambda * difference_bits(distance >> setup.cost_shift) * 256 + min(distance, 127);
}

// Keeps (x, y) if it is the best so far. `rank` has all but the penalty for `y`, added here.
static inline void try_vector(Setup setup, CostMinima* minima, int block, int x, int y, int rank) {
  if (rank > rank_of(minima->keys[block])) return;
  const ulong key = (ulong)(rank + axis_rank(setup, y - minima->centre.y)) << 32 |
                    (uint)(y + 0x8000) << 16 | (uint)(x + 0x8000);
  minima->keys[block] = min(minima->keys[block], key);
}

// The predictor in whole pixels, clamped so that no vector of its window overflows 16 bits.
static inline int window_centre(int predictor, int radius) {
  return clamp((predictor + 2) >> 2, radius - 8191, 8191 - radius);
}

// Tries the whole-pixel vectors from (x, top) to (x, bottom). Each takes only one more row of
// pixels.
static inline void search_column(Setup setup, const Cell* cell, MODEL_MEMORY const uchar* reference,
                                 int x, int top, int bottom, CostMinima* minima) {
  const int column_rank = axis_rank(setup, 4 * x - minima->centre.x);
  bool can_win = false;
  for (int i = 0; i < 4; ++i)
    can_win |= has_block(cell, i) && column_rank <= rank_of(minima->keys[i]);
  if (!can_win) return;

  int sums[2 * kMaxSearchRadius + 1];  // Of the tiles so far.
  for (int tile = 0; tile < cell->tiles; ++tile) {
    const int left = cell->x + tile % 2 * kBlock + x, upper = cell->y + tile / 2 * kBlock;
    const Tile own = own_tile(cell, tile);
    Tile match =
        load_tile(tile_at(cell->planes, reference, left, upper + top), cell->planes.stride);
    for (int y = top; y <= bottom; ++y) {
      Quad distortions = compare_tiles(own, match, cell->hadamard, cell->split);
      match = slide_tile(match, tile_at(cell->planes, reference, left, upper + y + kBlock));
      if (tile > 0) distortions.of[0] += sums[y - top];
      if (tile + 1 < cell->tiles) {
        sums[y - top] = distortions.of[0];
        continue;
      }
      for (int i = 0; i < 4; ++i) {
        if (has_block(cell, i)) {
          try_vector(setup, minima, i, 4 * x, 4 * y, distortions.of[i] * 256 + column_rank);
        }
      }
    }
  }
}

// The team's members take turns at the columns, which go outward from each window's middle so that
// a good match is known early. A later window leaves out what the first one covered.
static inline void search_windows(Setup setup, const Cell* cell,
                                  MODEL_MEMORY const uchar* reference, const Predictors* predictors,
                                  Team team, CostMinima* minima) {
  const int radius = setup.radius, side = 2 * radius + 1;
  const int first_x = window_centre(minima->centre.x, radius);
  const int first_y = window_centre(minima->centre.y, radius);
  for (int turn = team.member; turn < predictors->count * side; turn += team.size) {
    const int window = turn / side, column = turn % side;
    const int x = window_centre(predictors->of[window].x, radius) +
                  (column % 2 == 0 ? column / 2 : -(column + 1) / 2);
    const int y = window_centre(predictors->of[window].y, radius);
    const bool overlaps = window > 0 && magnitude(x - first_x) <= radius;
    const int top = overlaps && y >= first_y ? max(y, first_y + side) - radius : y - radius;
    const int bottom = overlaps && y < first_y ? min(y, first_y - side) + radius : y + radius;
    search_column(setup, cell, reference, x, top, bottom, minima);
  }
}

// Tries the eight vectors at `step` quarter pixels around each block's best.
static inline void search_around(Setup setup, const Cell* cell, MODEL_MEMORY const uchar* reference,
                                 int step, Team team, CostMinima* minima) {
  CellMotion start;
  for (int i = 0; i < 4; ++i) start.of[i] = motion_of(minima->keys[i]);
  for (int turn = team.member; turn < 8; turn += team.size) {
    const int place = turn + turn / 4;  // In a 3x3 square, without its middle.
    CellMotion tried;
    for (int i = 0; i < 4; ++i) {
      tried.of[i] = make_motion(start.of[i].x + (place % 3 - 1) * step,
                                start.of[i].y + (place / 3 - 1) * step);
    }
    Quad distortions = {{0, 0, 0, 0}};
    for (int tile = 0; tile < cell->tiles; ++tile) {
      add_distortions(cell, tile, predicted_tile(cell, reference, tile, &tried), &distortions);
    }
    for (int i = 0; i < 4; ++i) {
      if (!has_block(cell, i)) continue;
      try_vector(setup, minima, i, tried.of[i].x, tried.of[i].y,
                 distortions.of[i] * 256 + axis_rank(setup, tried.of[i].x - minima->centre.x));
    }
  }
}

// An item is a cell, and a team works on it together. Without a reference, its results are zero.
static inline void search_item(Setup setup, Pass pass, Buffers buffers, int item, Team team) {
  const Motion corner = cell_corner(setup, pass, min(item, pass.items - 1));
  const bool has_reference = pass.reference != kAbsent;
  MODEL_MEMORY const uchar* reference = buffers.frames + max(pass.reference, 0);
  const Cell cell = make_cell(setup, pass, buffers, corner.x, corner.y);
  const Predictors predictors =
      gather_predictors(setup, pass, buffers, corner.x / kMacroblock, corner.y / kMacroblock);
  ulong unbeaten = (ulong)INT_MAX << 32;  // If const, Mesa 22.3's Rusticl crashes on the kernel.
  CostMinima minima = {predictors.of[0], {unbeaten, unbeaten, unbeaten, unbeaten}};

  if (has_reference) search_windows(setup, &cell, reference, &predictors, team, &minima);
  share_least(team, minima.keys, cell.split);
  for (int step = 2; step >= setup.finest_step; step /= 2) {
    if (has_reference) search_around(setup, &cell, reference, step, team, &minima);
    share_least(team, minima.keys, cell.split);
  }

  for (int i = 0; i < 4; ++i) {
    const int index = block_index(pass, corner.x, corner.y, i);
    if (index == kAbsent || team.member > 0 || item >= pass.items) continue;
    const Motion best = motion_of(minima.keys[i]);
    const int rank = rank_of(minima.keys[i]) - axis_rank(setup, best.x - minima.centre.x) -
                     axis_rank(setup, best.y - minima.centre.y);
    found_vectors(buffers, pass.found)[index] = has_reference ? best : make_motion(0, 0);
    residuals_of(pass, buffers)[index] = has_reference ? rank / 256 : 0;
  }
}
