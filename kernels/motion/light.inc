// The passes before and after a search between frames whose light differs.

// Copies the frame's whole pixels to `pass.relit`, in the light of its reference. An item is the
// bytes of one tile.
static inline void relight_item(Setup setup, Pass pass, Buffers buffers, int item) {
  (void)setup;
  const int start = item * kBlock * kBlock;
  const Tile pixels = load_tile(buffers.frames + pass.frame + start, kBlock);
  store_tile(weigh_tile(pixels, pass.light.weight), buffers.frames + pass.relit + start);
}

// How well one set of vectors predicts a cell.
typedef struct {
  PairSums sums;
  Quad distortions;
} CellFit;

static inline CellFit fit_cell(const Cell* cell, MODEL_MEMORY const uchar* reference,
                               const CellMotion* motion) {
  CellFit fit = {{0, 0, 0, 0, 0}, {{0, 0, 0, 0}}};
  for (int tile = 0; tile < cell->tiles; ++tile) {
    const Tile prediction = predicted_tile(cell, reference, tile, motion);
    fit.sums = joined_sums(fit.sums, tile_pair_sums(own_tile(cell, tile), prediction));
    add_distortions(cell, tile, prediction, &fit.distortions);
  }
  return fit;
}

// Takes back the vectors that only follow the light, and gives the residuals of the frame as it is.
// An item is a cell: a block of 4x4 has too few pixels to be judged alone.
static inline void settle_item(Setup setup, Pass pass, Buffers buffers, int item) {
  const Motion corner = cell_corner(setup, pass, item);
  const Cell cell = make_cell(setup, pass, buffers, corner.x, corner.y);
  CellMotion motion;
  bool moves = false;
  for (int i = 0; i < 4; ++i) {
    const int index = block_index(pass, corner.x, corner.y, i);
    motion.of[i] = make_motion(0, 0);
    if (index != kAbsent) motion.of[i] = found_vectors(buffers, pass.found)[index];
    moves |= (motion.of[i].x | motion.of[i].y) != 0;
  }
  // With the found vectors, and then with none. As a loop, the comparison is compiled only once.
  CellFit moved = {{0, 0, 0, 0, 0}, {{0, 0, 0, 0}}};
  CellFit still = moved;
  for (int turn = 0; turn <= (int)moves; ++turn) {
    still = fit_cell(&cell, buffers.frames + pass.reference, &motion);
    if (turn == 0) moved = still;
    for (int i = 0; i < 4; ++i) motion.of[i] = make_motion(0, 0);
  }
  const bool is_still =
      is_only_light(pass.light, still.sums, moved.sums, kTileBits + (cell.tiles == 4 ? 2 : 0));
  for (int i = 0; i < 4; ++i) {
    const int index = block_index(pass, corner.x, corner.y, i);
    if (index == kAbsent) continue;
    if (is_still) found_vectors(buffers, pass.found)[index] = make_motion(0, 0);
    residuals_of(pass, buffers)[index] =
        is_still ? still.distortions.of[i] : moved.distortions.of[i];
  }
}
