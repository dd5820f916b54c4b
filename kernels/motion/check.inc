// The residuals of given vectors: the application's, and the two that the searches found.

// With a second reference, the prediction is a blend of both.
static inline Quad check_cell(Setup setup, Pass pass, Buffers buffers, const Cell* cell,
                              const CellMotion* first, const CellMotion* second) {
  Quad distortions = {{0, 0, 0, 0}};
  for (int tile = 0; tile < cell->tiles; ++tile) {
    Tile prediction = predicted_tile(cell, buffers.frames + pass.reference, tile, first);
    if (pass.second_reference != kAbsent) {
      prediction = blend_tiles(
          prediction, predicted_tile(cell, buffers.frames + pass.second_reference, tile, second),
          setup.past_weight);
    }
    add_distortions(cell, tile, prediction, &distortions);
  }
  return distortions;
}

// Items count through macroblocks, then the entries of each, then the blocks of an entry.
static inline void check_item(Setup setup, Pass pass, Buffers buffers, int item) {
  const int vectors_each = pass.second_reference != kAbsent ? 2 : 1;
  const int entries = vectors_each == 2 ? kMaxPairs : kMaxSkips;
  const int blocks = pass.size == kMacroblock ? 1 : 4;
  const int block = item % blocks, entry = item / blocks % entries;
  const int macroblock = item / blocks / entries;
  uint residual = UINT_MAX;
  if (pass.reference != kAbsent && entry < buffers.inputs[pass.counts + macroblock]) {
    // Only whole tiles are checked. Saying so lets the compiler drop the code for quadrants.
    pass.size = blocks == 1 ? kMacroblock : kMacroblock / 2;
    const Motion corner = cell_corner(setup, pass, macroblock * blocks + block);
    const Cell cell = make_cell(setup, pass, buffers, corner.x, corner.y);
    MODEL_MEMORY const Motion* given = input_vectors(buffers, pass.vectors) + item * vectors_each;
    CellMotion first, second;
    for (int i = 0; i < 4; ++i) {
      first.of[i] = given[0];
      second.of[i] = given[vectors_each - 1];
    }
    residual = check_cell(setup, pass, buffers, &cell, &first, &second).of[0];
  }
  residuals_of(pass, buffers)[item] = residual;
}

// An item is a cell. Without a reference, residuals are zero.
static inline void blend_item(Setup setup, Pass pass, Buffers buffers, int item) {
  const Motion corner = cell_corner(setup, pass, item);
  Quad distortions = {{0, 0, 0, 0}};
  if (pass.reference != kAbsent) {
    CellMotion first, second;
    for (int i = 0; i < 4; ++i) {
      const int index = max(block_index(pass, corner.x, corner.y, i), 0);
      first.of[i] = found_vectors(buffers, pass.found)[index];
      second.of[i] = found_vectors(buffers, pass.second_found)[index];
    }
    const Cell cell = make_cell(setup, pass, buffers, corner.x, corner.y);
    distortions = check_cell(setup, pass, buffers, &cell, &first, &second);
  }
  for (int i = 0; i < 4; ++i) {
    const int index = block_index(pass, corner.x, corner.y, i);
    if (index != kAbsent) residuals_of(pass, buffers)[index] = distortions.of[i];
  }
}
