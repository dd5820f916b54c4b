// The best H.264 luma intra mode of each block, predicted from the source pixels beside it. As in
// H.264, a mode is not tried if it needs pixels outside the picture. On a tie the lower mode wins.

enum { kH264Vertical, kH264Horizontal, kH264Dc, kH264Plane, kH264LargeModes };
enum { kH264DownLeft = 3, kH264VerticalLeft = 7, kH264HorizontalUp, kH264SmallModes };

// Room for the SIMD versions to read past the end of an edge or its taps.
enum { kEdgeRoom = 48, kTapsRoom = kEdgeLength + kEdgeRoom };

static inline bool can_predict(const Cell* cell, int size, int mode) {
  const bool small = size < kMacroblock;
  if (mode == kH264Dc) return true;
  if (mode == kH264Horizontal || mode == kH264HorizontalUp) return cell->x > 0;
  if (mode == kH264Vertical || mode == kH264VerticalLeft || (small && mode == kH264DownLeft)) {
    return cell->y > 0;
  }
  return cell->x > 0 && cell->y > 0;
}

static inline int dc_value(const Cell* cell, int size, int left_sum, int top_sum) {
  const int count = (cell->x > 0 ? size : 0) + (cell->y > 0 ? size : 0);
  const int sum = (cell->x > 0 ? left_sum : 0) + (cell->y > 0 ? top_sum : 0);
  return count > 0 ? (sum + count / 2) / count : 128;
}

// Whether the block above and to the right comes earlier in H.264's coding order.
static inline bool has_top_right(int size, int x, int y) {
  const int column = x % kMacroblock / size, row = y % kMacroblock / size;
  return row == 0 || (column + 1 < kMacroblock / size && (column & row & 1) == 0);
}

static inline void smooth(const uchar* edge, uchar* out) {
  out[0] = (3 * edge[0] + edge[1] + 2) >> 2;
  for (int i = 1; i < kEdgeLength - 1; ++i) {
    out[i] = (edge[i - 1] + 2 * edge[i] + edge[i + 1] + 2) >> 2;
  }
  out[kEdgeLength - 1] = (edge[kEdgeLength - 2] + 3 * edge[kEdgeLength - 1] + 2) >> 2;
}

// An item is a block of 8x8 or 4x4. With the ends of its edge repeated, a 4x4 block's prediction
// is the first quadrant of an 8x8 one.
static inline void small_intra_item(Setup setup, Pass pass, Buffers buffers, int item) {
  const int size = pass.size;
  const int x = item % pass.columns * size, y = item / pass.columns * size;
  const Cell cell = make_cell(setup, pass, buffers, x, y);
  const int stride = cell.planes.stride;
  MODEL_MEMORY const uchar* corner = tile_at(cell.planes, cell.frame, cell.x, cell.y) - stride - 1;
  const int top_length = has_top_right(size, x, y) ? 2 * size : size;

  uchar raw[kEdgeRoom] = {0}, smoothed[kEdgeRoom] = {0}, taps[kTapsRoom] = {0};
  for (int i = 1; i <= kBlock; ++i) raw[kEdgeCorner - i] = corner[min(i, size) * stride];
  for (int i = 0; i <= 2 * kBlock; ++i) raw[kEdgeCorner + i] = corner[min(i, top_length)];
  if (size == kBlock) smooth(raw, smoothed);
  const uchar* edge = size == kBlock ? smoothed : raw;
  smooth(edge, taps);
  taps[kEdgeLength] = edge[0];
  for (int i = 1; i < kEdgeLength; ++i) taps[kEdgeLength + i] = (edge[i - 1] + edge[i] + 1) >> 1;

  int left_sum = 0, top_sum = 0;
  for (int i = 1; i <= size; ++i) {
    left_sum += edge[kEdgeCorner - i];
    top_sum += edge[kEdgeCorner + i];
  }
  const uchar dc = dc_value(&cell, size, left_sum, top_sum);
  const uchar flat[kBlock] = {dc, dc, dc, dc, dc, dc, dc, dc};

  int best = INT_MAX;
  for (int mode = 0; mode < kH264SmallModes; ++mode) {
    if (!can_predict(&cell, size, mode)) continue;
    const int direction = mode == kH264Vertical     ? kIntraVertical
                          : mode == kH264Horizontal ? kIntraHorizontal
                                                    : kIntraDownLeft + mode - kH264DownLeft;
    const Tile prediction =
        mode == kH264Dc ? tile_from(flat, 0) : directional_tile(direction, edge, taps);
    const Quad distortions = compare_tiles(cell.own, prediction, cell.hadamard, cell.split);
    best = min(best, distortions.of[0] * 16 + mode);
  }
  buffers.results[pass.found + item] = best % 16;
  residuals_of(pass, buffers)[item] = best / 16;
}

// An item is a macroblock.
static inline void large_intra_item(Setup setup, Pass pass, Buffers buffers, int item) {
  pass.size = kMacroblock;
  const Motion place = cell_corner(setup, pass, item);
  const Cell cell = make_cell(setup, pass, buffers, place.x, place.y);
  const int stride = cell.planes.stride;
  MODEL_MEMORY const uchar* corner = tile_at(cell.planes, cell.frame, cell.x, cell.y) - stride - 1;

  int left_sum = 0, top_sum = 0, across = 0, down = 0;
  for (int i = 0; i <= kMacroblock; ++i) {
    left_sum += i > 0 ? corner[i * stride] : 0;
    top_sum += i > 0 ? corner[i] : 0;
    down += (i - 8) * corner[i * stride];
    across += (i - 8) * corner[i];
  }
  across = (5 * across + 32) >> 6;
  down = (5 * down + 32) >> 6;
  const int base =
      16 * (corner[kMacroblock * stride] + corner[kMacroblock] + 1) - 7 * (across + down);
  const int dc = dc_value(&cell, kMacroblock, left_sum, top_sum);

  int best = INT_MAX;
  for (int mode = 0; mode < kH264LargeModes; ++mode) {
    if (!can_predict(&cell, kMacroblock, mode)) continue;
    uchar pixels[kMacroblock * kMacroblock];
    for (int y = 0; y < kMacroblock; ++y) {
      const int level = mode == kH264Dc ? dc : corner[(y + 1) * stride];
      for (int x = 0; x < kMacroblock; ++x) {
        pixels[y * kMacroblock + x] = mode == kH264Vertical ? corner[x + 1]
                                      : mode == kH264Plane
                                          ? clamp((base + x * across + y * down) >> 5, 0, 255)
                                          : level;
      }
    }
    Quad distortions = {{0, 0, 0, 0}};
    for (int tile = 0; tile < 4; ++tile) {
      const uchar* part = pixels + (tile / 2 * kMacroblock + tile % 2) * kBlock;
      add_distortions(&cell, tile, tile_from(part, kMacroblock), &distortions);
    }
    best = min(best, distortions.of[0] * 16 + mode);
  }
  buffers.results[pass.found + item] = best % 16;
  residuals_of(pass, buffers)[item] = best / 16;
}
