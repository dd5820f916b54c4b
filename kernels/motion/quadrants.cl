// The tile operations that the .inc files need beyond tile.cl. The CPU back end has its own.

// One number for each 4x4 quadrant of a tile, in raster order.
typedef struct {
  int of[4];
} Quad;

static inline Tile load_quadrants(__global const uchar* const* corners, int stride) {
  Tile tile;
  FOR_EACH_ROW (y) {
    tile.rows[y] = (uint2)(load_row(corners[y / 4 * 2] + y % 4 * stride).x,
                           load_row(corners[y / 4 * 2 + 1] + y % 4 * stride).x);
  }
  return tile;
}

// Drops the first row, and adds `row` at the bottom.
static inline Tile slide_tile(Tile tile, __global const uchar* row) {
  FOR_EACH_ROW (y) tile.rows[y] = y + 1 < kBlock ? tile.rows[(y + 1) % kBlock] : load_row(row);
  return tile;
}

static inline Tile tile_from(const uchar* pixels, int stride) {
  Tile tile;
  FOR_EACH_ROW (y) tile.rows[y] = as_uint2(vload8(0, pixels + y * stride));
  return tile;
}

// To 64 aligned bytes.
static inline void store_tile(Tile tile, __global uchar* pixels) {
  FOR_EACH_ROW (y) ((__global uint2*)pixels)[y] = tile.rows[y];
}

// Any mode but DC and plane. Unlike the lookahead's, this takes `mode` at run time: it is slower,
// and compiles in a fraction of the time.
static inline Tile directional_tile(int mode, const uchar* edge, const uchar* taps) {
  uchar pixels[kBlock * kBlock];
#pragma unroll 1
  for (int i = 0; i < kBlock * kBlock; ++i) {
    const int x = i % kBlock, y = i / kBlock;
    pixels[i] = mode == kIntraVertical     ? edge[kEdgeTop + x]
                : mode == kIntraHorizontal ? edge[kEdgeCorner - 1 - y]
                                           : taps[diagonal_tap(mode, x, y)];
  }
  return tile_from(pixels, kBlock);
}

static inline int4 quadrant_sads(Tile a, Tile b) {
  uint sums[4] = {0, 0, 0, 0};
#pragma unroll
  for (int y = 0; y < kBlock; y += 2) {
    const uint4 p = (uint4)(a.rows[y], a.rows[y + 1]), q = (uint4)(b.rows[y], b.rows[y + 1]);
    sums[y / 4 * 2] = add_row_sad(p.even, q.even, sums[y / 4 * 2]);
    sums[y / 4 * 2 + 1] = add_row_sad(p.odd, q.odd, sums[y / 4 * 2 + 1]);
  }
  return (int4)(sums[0], sums[1], sums[2], sums[3]);
}

// The distortion of each quadrant if `split`, and else their sum in the first.
static inline Quad compare_tiles(Tile a, Tile b, bool hadamard, bool split) {
  const int4 each = hadamard ? quadrant_satds(a, b) : quadrant_sads(a, b);
  const Quad sums = {{split ? each.x : each.x + each.y + each.z + each.w, each.y, each.z, each.w}};
  return sums;
}
