// Finding blocks and their matches in the pyramid, and summing over a work-group.
//
// Unless a kernel says otherwise, dimension 0 of its range counts blocks and dimension 1 jobs.

enum { kMaxGroupSize = 256 };

static inline int block_count(Level level) { return level.columns * level.rows; }

// Where a slot starts in a buffer with one entry a block.
static inline size_t slot_start(int slot, Level level) { return (size_t)slot * block_count(level); }

// The same in a buffer that has only some rows.
static inline size_t rows_start(int slot, Level level, RowSet rows) {
  return (size_t)slot * rows.count * level.columns;
}

typedef struct {
  int x;
  int y;
  int row;  // The index among the job's rows.
} Place;

static inline Place place_of(int block, Level level, RowSet rows) {
  const int row = block / level.columns;
  const Place place = {block % level.columns, rows.first + row * rows.step, row};
  return place;
}

static inline RowSet all_rows(Level level) {
  const RowSet rows = {0, level.rows, 1};
  return rows;
}

static inline size_t block_offset(int frame, int frame_bytes, Level level, int x, int y) {
  return (size_t)frame * frame_bytes + level.origin + kBlock * (y * level.stride + x);
}

// `home` is the block's own position in the reference.
static inline Tile whole_pixel_match(__global const uchar* home, Level level, Motion motion) {
  return load_tile(home + (motion.y >> 2) * level.stride + (motion.x >> 2), level.stride);
}

static inline Tile quarter_pixel_match(__global const uchar* home, Level level, Motion motion) {
  const Tile before =
      load_tile(home + half_pixel_offset(level, motion.x, motion.y, 0), level.stride);
  if (((motion.x | motion.y) & 1) == 0) return before;
  return average_tiles(
      before, load_tile(home + half_pixel_offset(level, motion.x, motion.y, 1), level.stride));
}

// Every work-item gets the sum. The group's size is a power of two, at most kMaxGroupSize.
static inline ulong group_sum(ulong value, __local ulong* scratch) {
  const int item = get_local_id(0);
  scratch[item] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
    if (item < reach) scratch[item] += scratch[item + reach];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  const ulong sum = scratch[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  return sum;
}
