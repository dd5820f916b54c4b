// Compares blocks with their predictions. The .inc files here are compiled both as OpenCL C and,
// inside a class of the CPU back end, as C++, so the two cannot drift apart.

typedef struct {
  MODEL_MEMORY uchar* frames;
  MODEL_MEMORY const uchar* inputs;
  MODEL_MEMORY uchar* results;
} Buffers;

// What is compared in one go: a block of 16x16 or 8x8, or four of 4x4 in one tile.
typedef struct {
  Tile own;  // The first tile.
  Planes planes;
  MODEL_MEMORY const uchar* frame;
  int x;
  int y;
  int tiles;
  bool split;
  bool hadamard;
} Cell;

// A vector for each block of a cell.
typedef struct {
  Motion of[4];
} CellMotion;

// Beyond these limits a tile sees only repeated pixels, in every plane, so any vector is valid.
static inline MODEL_MEMORY const uchar* tile_at(Planes planes, MODEL_MEMORY const uchar* frame,
                                                int x, int y) {
  return frame + planes.origin + clamp(y, -12, planes.height + 2) * planes.stride +
         clamp(x, -12, planes.width + 2);
}

// `x` and `y` are in pixels from the region's corner.
static inline Cell make_cell(Setup setup, Pass pass, Buffers buffers, int x, int y) {
  Cell cell;
  cell.planes = setup.planes;
  cell.frame = buffers.frames + pass.frame;
  cell.x = setup.region_x + x;
  cell.y = setup.region_y + y;
  cell.tiles = pass.size == kMacroblock ? 4 : 1;
  cell.split = pass.size < kBlock;
  cell.hadamard = setup.hadamard != 0;
  cell.own = load_tile(tile_at(cell.planes, cell.frame, cell.x, cell.y), cell.planes.stride);
  return cell;
}

static inline bool has_block(const Cell* cell, int block) { return block == 0 || cell->split; }

static inline Tile own_tile(const Cell* cell, int tile) {
  if (tile == 0) return cell->own;
  return load_tile(
      tile_at(cell->planes, cell->frame, cell->x + tile % 2 * kBlock, cell->y + tile / 2 * kBlock),
      cell->planes.stride);
}

// One of the two half-pixel samples whose mean H.264 takes for a quarter pixel. Off the axes, they
// are the two that lie on the whole-pixel grid's lines.
static inline MODEL_MEMORY const uchar* sample_at(Planes planes, MODEL_MEMORY const uchar* frame,
                                                  int x, int y, Motion motion, int second) {
  const int across = motion.x & 3, down = motion.y & 3;
  const int half_x = (across + (second ^ ((across ^ down) >> 1) ^ 1)) >> 1;
  const int half_y = (down + second) >> 1;
  return tile_at(planes, frame, x + (motion.x >> 2), y + (motion.y >> 2)) +
         (half_x % 2 + half_y % 2 * 2) * planes.bytes + half_y / 2 * planes.stride + half_x / 2;
}

static inline Tile sample_tile(const Cell* cell, MODEL_MEMORY const uchar* frame, int tile,
                               const CellMotion* motion, int second) {
  const int x = cell->x + tile % 2 * kBlock, y = cell->y + tile / 2 * kBlock;
  if (!cell->split) {
    return load_tile(sample_at(cell->planes, frame, x, y, motion->of[0], second),
                     cell->planes.stride);
  }
  MODEL_MEMORY const uchar* corners[4];
  for (int i = 0; i < 4; ++i) {
    corners[i] =
        sample_at(cell->planes, frame, x + i % 2 * 4, y + i / 2 * 4, motion->of[i], second);
  }
  return load_quadrants(corners, cell->planes.stride);
}

static inline Tile predicted_tile(const Cell* cell, MODEL_MEMORY const uchar* frame, int tile,
                                  const CellMotion* motion) {
  int fractions = 0;
  for (int i = 0; i < 4; ++i) {
    if (has_block(cell, i)) fractions |= motion->of[i].x | motion->of[i].y;
  }
  const Tile first = sample_tile(cell, frame, tile, motion, 0);
  if ((fractions & 1) == 0) return first;
  return average_tiles(first, sample_tile(cell, frame, tile, motion, 1));
}

// Adds the distortions of one tile to those of the tiles before it.
static inline void add_distortions(const Cell* cell, int tile, Tile prediction, Quad* sums) {
  const int before = sums->of[0];
  *sums = compare_tiles(own_tile(cell, tile), prediction, cell->hadamard, cell->split);
  sums->of[0] += before;
}

// Where a block of the cell at (x, y) is in the pass's arrays; kAbsent if it is outside the region.
static inline int block_index(Pass pass, int x, int y, int block) {
  const int column = x / pass.size + block % 2, row = y / pass.size + block / 2;
  const bool exists =
      (block == 0 || pass.size < kBlock) && column < pass.columns && row < pass.rows;
  return exists ? row * pass.columns + column : kAbsent;
}

// The corner of a cell, in pixels from the region's. Those of a macroblock are numbered together,
// since they search the same windows.
static inline Motion cell_corner(Setup setup, Pass pass, int item) {
  const int macroblock = pass.size == kMacroblock ? item : item / 4;
  const int part = pass.size == kMacroblock ? 0 : item % 4;
  return make_motion(macroblock % setup.macroblock_columns * kMacroblock + part % 2 * kBlock,
                     macroblock / setup.macroblock_columns * kMacroblock + part / 2 * kBlock);
}

static inline MODEL_MEMORY uint* residuals_of(Pass pass, Buffers buffers) {
  return (MODEL_MEMORY uint*)(buffers.results + pass.residuals);
}

static inline MODEL_MEMORY const Motion* input_vectors(Buffers buffers, int offset) {
  return (MODEL_MEMORY const Motion*)(buffers.inputs + offset);
}

static inline MODEL_MEMORY Motion* found_vectors(Buffers buffers, int offset) {
  return (MODEL_MEMORY Motion*)(buffers.results + offset);
}
