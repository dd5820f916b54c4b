// Operations on 8x8 tiles of pixels, held in registers as two words a row.

typedef struct {
  uint2 rows[kBlock];
} Tile;

#define FOR_EACH_ROW(y) _Pragma("unroll") for (int y = 0; y < kBlock; ++y)

#ifdef CLLOOKAHEAD_PTX
// NVIDIA's compiler turns byte vectors into single bytes, so these spell out the word forms.

static inline uint2 load_row(__global const uchar* pixels) {
  const uint skipped = (uint)(size_t)pixels & 3;
  __global const uint* words = (__global const uint*)(pixels - skipped);
  const uint first = words[0], second = words[1], third = words[2];
  uint low, high;
  asm("prmt.b32.f4e %0, %1, %2, %3;" : "=r"(low) : "r"(first), "r"(second), "r"(skipped));
  asm("prmt.b32.f4e %0, %1, %2, %3;" : "=r"(high) : "r"(second), "r"(third), "r"(skipped));
  return (uint2)(low, high);
}

static inline uint add_row_sad(uint2 a, uint2 b, uint sum) {
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a.x), "r"(b.x));
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a.y), "r"(b.y));
  return sum;
}
#else
static inline uint2 load_row(__global const uchar* pixels) { return as_uint2(vload8(0, pixels)); }

static inline uint add_row_sad(uint2 a, uint2 b, uint sum) {
  const uint8 each =
      convert_uint8(max(as_uchar8(a), as_uchar8(b)) - min(as_uchar8(a), as_uchar8(b)));
  const uint4 pairs = each.lo + each.hi;
  return sum + pairs.x + pairs.y + pairs.z + pairs.w;
}
#endif

// The mean of each pair of bytes, rounded up.
static inline uint2 average_bytes(uint2 a, uint2 b) {
  return (a | b) - (((a ^ b) >> 1) & 0x7f7f7f7fU);
}

static inline int8 widen(uint2 row) { return convert_int8(as_uchar8(row)); }

static inline uint2 narrow(int8 row) {
  return as_uint2(convert_uchar8(clamp(row, (int8)0, (int8)255)));
}

static inline Tile load_tile(__global const uchar* pixels, int stride) {
  Tile tile;
  FOR_EACH_ROW (y) tile.rows[y] = load_row(pixels + y * stride);
  return tile;
}

// For a block of the grid, whose rows are aligned.
static inline Tile load_block(__global const uchar* pixels, int stride) {
  Tile tile;
  FOR_EACH_ROW (y) tile.rows[y] = *(__global const uint2*)(pixels + y * stride);
  return tile;
}

static inline Tile average_tiles(Tile a, Tile b) {
  FOR_EACH_ROW (y) a.rows[y] = average_bytes(a.rows[y], b.rows[y]);
  return a;
}

// `weight` is the share of `a`, out of 64. Two pixels fit in a word without carrying into each
// other.
static inline Tile blend_tiles(Tile a, Tile b, uint weight) {
  const uint mask = 0x00ff00ff;
  FOR_EACH_ROW (y) {
    const uint2 p = a.rows[y], q = b.rows[y];
    const uint2 even = (p & mask) * weight + (q & mask) * (64 - weight) + 0x00200020U;
    const uint2 odd = ((p >> 8) & mask) * weight + ((q >> 8) & mask) * (64 - weight) + 0x00200020U;
    a.rows[y] = ((even >> 6) & mask) | ((odd << 2) & ~mask);
  }
  return a;
}

static inline Tile weigh_tile(Tile tile, Weight weight) {
  FOR_EACH_ROW (y) {
    tile.rows[y] = narrow(((widen(tile.rows[y]) * weight.scale + 32) >> 6) + weight.offset);
  }
  return tile;
}

static inline int tile_sad(Tile a, Tile b) {
  uint sum = 0;
  FOR_EACH_ROW (y) sum = add_row_sad(a.rows[y], b.rows[y], sum);
  return sum;
}

static inline uint sum_of_eight(int8 values) {
  const int4 pairs = values.lo + values.hi;
  return pairs.x + pairs.y + pairs.z + pairs.w;
}

static inline PairSums tile_pair_sums(Tile own, Tile match) {
  int8 firsts = 0, seconds = 0, first_squares = 0, second_squares = 0, products = 0;
  FOR_EACH_ROW (y) {
    const int8 a = widen(own.rows[y]), b = widen(match.rows[y]);
    firsts += a;
    seconds += b;
    first_squares += a * a;
    second_squares += b * b;
    products += a * b;
  }
  const PairSums sums = {sum_of_eight(firsts), sum_of_eight(seconds), sum_of_eight(first_squares),
                         sum_of_eight(second_squares), sum_of_eight(products)};
  return sums;
}

// Half the magnitudes of a row's two 4-point transforms. The last butterfly is never computed, as
// |a + b| + |a - b| is twice the larger magnitude.
static inline int4 half_row_transform(int8 row) {
  const int8 pairs = (int8)(row.even + row.odd, row.even - row.odd);
  // Not max(pairs, -pairs): NVIDIA's optimizer loses a sign when it fuses that with the next max.
  const int8 sizes = as_int8(abs(pairs));
  return max(sizes.even, sizes.odd);
}

// Half the summed magnitudes of the 4x4 Hadamard transform of the difference, in each quadrant.
static inline int4 quadrant_satds(Tile a, Tile b) {
  int2 sums[2];
#pragma unroll
  for (int y = 0; y < kBlock; y += 4) {
    const int8 d0 = widen(a.rows[y]) - widen(b.rows[y]);
    const int8 d1 = widen(a.rows[y + 1]) - widen(b.rows[y + 1]);
    const int8 d2 = widen(a.rows[y + 2]) - widen(b.rows[y + 2]);
    const int8 d3 = widen(a.rows[y + 3]) - widen(b.rows[y + 3]);
    const int4 parts =
        half_row_transform((d0 + d1) + (d2 + d3)) + half_row_transform((d0 + d1) - (d2 + d3)) +
        half_row_transform((d0 - d1) + (d2 - d3)) + half_row_transform((d0 - d1) - (d2 - d3));
    sums[y / 4] = parts.lo + parts.hi;
  }
  return (int4)(sums[0], sums[1]);
}

static inline int tile_satd(Tile a, Tile b) {
  const int4 sums = quadrant_satds(a, b);
  return sums.x + sums.y + sums.z + sums.w;
}
