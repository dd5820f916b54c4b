// The search: every whole pixel in a window around each predictor, then a half- and a quarter-pixel
// step. No block depends on another.

typedef struct {
  Motion of[kMostPredictors];
  int count;
} Predictors;

// Leaves out a vector whose window would mostly repeat another's.
static inline void add_if_distinct(Predictors* found, Motion guess, int sign, int radius) {
  const Motion motion = make_motion(sign * guess.x, sign * guess.y);
  bool distinct = found->count < kMostPredictors;
  for (int i = 0; i < found->count && distinct; ++i) {
    distinct = magnitude(motion.x - found->of[i].x) > 2 * radius ||
               magnitude(motion.y - found->of[i].y) > 2 * radius;
  }
  if (distinct) found->of[found->count++] = motion;
}

// The application's, if it gave any. Else the lookahead's vector, zero, and the vectors of the
// neighbours, which the part of a macroblock that belongs to another object needs. Else zero.
static inline Predictors gather_predictors(Setup setup, Pass pass, Buffers buffers, int column,
                                           int row) {
  const int columns = setup.macroblock_columns;
  const int rows = (pass.rows * pass.size + kMacroblock - 1) / kMacroblock;
  const int macroblock = row * columns + column;
  Predictors found;
  found.count = pass.counts != kAbsent ? buffers.inputs[pass.counts + macroblock] : 0;
  for (int i = 0; i < found.count; ++i) {
    found.of[i] = input_vectors(buffers, pass.vectors)[macroblock * kMostPredictors + i];
  }
  if (found.count > 0) return found;

  for (int i = 0; i < 2; ++i) {
    const int guide = i == 0 ? pass.guide : pass.second_guide;
    if (guide == kAbsent) continue;
    add_if_distinct(&found, input_vectors(buffers, guide)[macroblock], pass.guide_sign,
                    setup.radius);
  }
  add_if_distinct(&found, make_motion(0, 0), 1, setup.radius);
  if (pass.guide == kAbsent) return found;
  for (int i = 0; i < 9; ++i) {
    const int place = (2 * i + 1) % 9;  // In a 3x3 square: the sides before the corners.
    const int neighbour = clamp(row + place / 3 - 1, 0, rows - 1) * columns +
                          clamp(column + place % 3 - 1, 0, columns - 1);
    add_if_distinct(&found, input_vectors(buffers, pass.guide)[neighbour], pass.guide_sign,
                    setup.radius);
  }
  return found;
}

// The best vectors so far. A rank is distortion plus penalty, x 256, plus the distance from the
// first predictor, which breaks ties.
typedef struct {
  Motion centre;
  CellMotion best;
  Quad ranks;
} Contest;

static inline int axis_rank(Setup setup, int offset) {
  const int distance = magnitude(offset);
  return setup.lambda * difference_bits(distance >> setup.cost_shift) * 256 + min(distance, 127);
}

static inline int motion_rank(Setup setup, const Contest* contest, Motion motion) {
  return axis_rank(setup, motion.x - contest->centre.x) +
         axis_rank(setup, motion.y - contest->centre.y);
}

static inline void enter(Setup setup, Contest* contest, int block, Motion motion, int distortion) {
  if (distortion * 256 >= contest->ranks.of[block]) return;  // Most lose without their penalty.
  const int rank = distortion * 256 + motion_rank(setup, contest, motion);
  if (rank >= contest->ranks.of[block]) return;
  contest->ranks.of[block] = rank;
  contest->best.of[block] = motion;
}

// The nearest whole pixel, held where a vector of the window cannot overflow.
static inline int window_centre(int predictor, int radius) {
  return clamp((predictor + 2) >> 2, radius - 8191, 8191 - radius);
}

// A later window leaves out what the first one covered.
static inline void search_window(Setup setup, const Cell* cell, MODEL_MEMORY const uchar* reference,
                                 Motion predictor, bool is_first, Contest* contest) {
  const int first_x = window_centre(contest->centre.x, setup.radius);
  const int first_y = window_centre(contest->centre.y, setup.radius);
  const int centre_x = window_centre(predictor.x, setup.radius);
  const int centre_y = window_centre(predictor.y, setup.radius);
  // Rows go outward from the middle, so that a good match is known early.
  for (int row = 0; row <= 2 * setup.radius; ++row) {
    const int y = centre_y + (row % 2 == 0 ? row / 2 : -(row + 1) / 2);
    bool can_win = false;
    for (int i = 0; i < 4; ++i) {
      if (has_block(cell, i)) {
        can_win |= axis_rank(setup, 4 * y - contest->centre.y) < contest->ranks.of[i];
      }
    }
    if (!can_win) continue;
    int left = centre_x - setup.radius, right = centre_x + setup.radius;
    if (!is_first && magnitude(y - first_y) <= setup.radius) {
      if (centre_x >= first_x) left = max(left, first_x + setup.radius + 1);
      if (centre_x < first_x) right = min(right, first_x - setup.radius - 1);
    }
    for (int x = left; x <= right; ++x) {
      Quad distortions = {{0, 0, 0, 0}};
      for (int tile = 0; tile < cell->tiles; ++tile) {
        add_distortions(cell, tile, whole_pixel_tile(cell, reference, tile, x, y), &distortions);
      }
      for (int i = 0; i < 4; ++i) {
        if (has_block(cell, i)) {
          enter(setup, contest, i, make_motion(4 * x, 4 * y), distortions.of[i]);
        }
      }
    }
  }
}

// Tries the eight vectors at `step` quarter pixels around each block's best.
static inline void search_around(Setup setup, const Cell* cell, MODEL_MEMORY const uchar* reference,
                                 int step, Contest* contest) {
  const CellMotion start = contest->best;
  for (int place = 0; place < 9; ++place) {
    if (place == 4) continue;
    CellMotion tried = start;
    for (int i = 0; i < 4; ++i) {
      if (!has_block(cell, i)) continue;
      tried.of[i] = make_motion(start.of[i].x + (place % 3 - 1) * step,
                                start.of[i].y + (place / 3 - 1) * step);
    }
    Quad distortions = {{0, 0, 0, 0}};
    for (int tile = 0; tile < cell->tiles; ++tile) {
      add_distortions(cell, tile, predicted_tile(cell, reference, tile, &tried), &distortions);
    }
    for (int i = 0; i < 4; ++i) {
      if (has_block(cell, i)) enter(setup, contest, i, tried.of[i], distortions.of[i]);
    }
  }
}

// An item is a cell. Without a reference, vectors and residuals are zero.
static inline void search_item(Setup setup, Pass pass, Buffers buffers, int item) {
  const Motion corner = cell_corner(pass, item);
  Contest contest = {{0, 0}, {{{0, 0}, {0, 0}, {0, 0}, {0, 0}}}, {{0, 0, 0, 0}}};
  if (pass.reference != kAbsent) {
    MODEL_MEMORY const uchar* reference = buffers.frames + pass.reference;
    const Cell cell = make_cell(setup, pass, buffers, corner.x, corner.y);
    const Predictors predictors =
        gather_predictors(setup, pass, buffers, corner.x / kMacroblock, corner.y / kMacroblock);
    const Quad unbeaten = {{INT_MAX, INT_MAX, INT_MAX, INT_MAX}};
    contest.centre = predictors.of[0];
    contest.ranks = unbeaten;
    for (int i = 0; i < predictors.count; ++i) {
      search_window(setup, &cell, reference, predictors.of[i], i == 0, &contest);
    }
    for (int step = 2; step >= setup.finest_step; step /= 2) {
      search_around(setup, &cell, reference, step, &contest);
    }
  }
  for (int i = 0; i < 4; ++i) {
    const int index = block_index(pass, corner.x, corner.y, i);
    if (index == kAbsent) continue;
    const Motion best = contest.best.of[i];
    found_vectors(buffers, pass.found)[index] = best;
    residuals_of(pass, buffers)[index] =
        (contest.ranks.of[i] - motion_rank(setup, &contest, best)) / 256;
  }
}
