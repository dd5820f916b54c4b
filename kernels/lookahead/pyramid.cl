// The half-resolution planes with the AQ statistics, their padding, and the coarser levels.

static inline uint2 even_bytes(uint4 words) { return as_uint2(as_uchar16(words).even); }

static inline uint2 odd_bytes(uint4 words) { return as_uint2(as_uchar16(words).odd); }

// Seventeen source pixels, as the first, second and third of each overlapping triple.
typedef struct {
  uint2 first;
  uint2 second;
  uint2 third;
} SourceRow;

// The picture's row ends with pixel `last`, which repeats.
static inline SourceRow load_source_row(__global const uchar* pixels, int last) {
  const uchar end = pixels[min(last, (int)kSourceBlock)];
  uint4 words = *(__global const uint4*)pixels;
  if (last < kSourceBlock - 1) {
    const char16 places = (char16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    words = bitselect(words, (uint4)(end * 0x01010101U), as_uint4(places > (char16)((char)last)));
  }
  const uchar8 first = as_uchar8(even_bytes(words));
  const SourceRow row = {as_uint2(first), odd_bytes(words),
                         as_uint2((uchar8)(first.s1234, first.s567, end))};
  return row;
}

// Writes one row each of two phases, from the mean of two source rows.
static inline void store_phases(__global uchar* out, int plane_bytes, SourceRow upper,
                                SourceRow lower) {
  const uint2 middle = average_bytes(upper.second, lower.second);
  *(__global uint2*)out = average_bytes(average_bytes(upper.first, lower.first), middle);
  *(__global uint2*)(out + plane_bytes) =
      average_bytes(middle, average_bytes(upper.third, lower.third));
}

static inline uint2 repeated(uchar pixel) { return (uint2)(pixel * 0x01010101U); }

// Fills the padding beside, above and below one phase of a block at the picture's edge.
static inline void pad_block(__global uchar* pixels, Level level, int x, int y) {
  const Tile tile = load_block(pixels, level.stride);
  FOR_EACH_ROW (row) {
    const uchar8 own = as_uchar8(tile.rows[row]);
    const int first = row == 0 && y == 0 ? -kPad : row;
    const int last = row + (row == kBlock - 1 && y == level.rows - 1 ? kPad : 0);
    for (int line = first; line <= last; ++line) {
      __global uint2* out = (__global uint2*)(pixels + line * level.stride);
      if (line != row) *out = tile.rows[row];
      for (int cell = 1; cell <= kPad / kBlock; ++cell) {
        if (x == 0) out[-cell] = repeated(own.s0);
        if (x == level.columns - 1) out[cell] = repeated(own.s7);
      }
    }
  }
}

// The last pixel of each row, and the last row, repeat to the end of their block.
__kernel void halve(__global const FrameJob* jobs, int first_job, __global const uchar* staged,
                    int staged_stride, int width, int height, __global uchar* frames,
                    int frame_bytes, Level level, __global BlockStats* stats, int aq_strength) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  const FrameJob job = jobs[first_job + get_global_id(1)];
  const int x = block % level.columns, y = block / level.columns;
  __global const uchar* source =
      staged + (size_t)job.staged * staged_stride * height + x * kSourceBlock;
  __global uchar* out = frames + block_offset(job.frame, frame_bytes, level, x, y);

  const int last = width - 1 - x * kSourceBlock;
  int8 sums = 0, squares = 0;
  SourceRow upper = load_source_row(source + y * kSourceBlock * staged_stride, last);
#pragma unroll 4
  for (int row = 0; row < kSourceBlock; ++row) {
    const int next = min(y * kSourceBlock + row + 1, height - 1);
    const SourceRow lower = load_source_row(source + next * staged_stride, last);
    store_phases(out + (row >> 1) * level.stride + (row & 1) * 2 * level.plane_bytes,
                 level.plane_bytes, upper, lower);
    const int8 even = widen(upper.first), odd = widen(upper.second);
    sums += even + odd;
    squares += even * even + odd * odd;
    upper = lower;
  }
  const int8 fours = (int8)(sums.lo + sums.hi, squares.lo + squares.hi);
  const int4 twos = fours.even + fours.odd;
  stats[slot_start(job.frame, level) + block] =
      block_stats(twos.x + twos.y, twos.z + twos.w, aq_strength);

  if (x > 0 && y > 0 && x < level.columns - 1 && y < level.rows - 1) return;
#pragma unroll 1
  for (int phase = 0; phase < kPhases; ++phase)
    pad_block(out + phase * level.plane_bytes, level, x, y);
}

// The [1 3 3 1] filter keeps fine texture from aliasing into patterns that do not move with the
// picture. `corner` may be in global or local memory.
#define SHRUNK(corner, stride)                                                            \
  shrunk(convert_int4(vload4(0, corner)) + 3 * convert_int4(vload4(0, corner + stride)) + \
         3 * convert_int4(vload4(0, corner + 2 * stride)) +                               \
         convert_int4(vload4(0, corner + 3 * stride)))

static inline uchar shrunk(int4 columns) {
  return (columns.x + 3 * (columns.y + columns.z) + columns.w + 32) >> 6;
}

// A pixel at the edge also fills the padding beyond it.
static inline void store_padded(__global uchar* frame, Level level, int2 at, int2 last,
                                uchar pixel) {
  for (int y = at.y > 0 ? at.y : -kPad; y <= at.y + (at.y < last.y ? 0 : kPad); ++y) {
    for (int x = at.x > 0 ? at.x : -kPad; x <= at.x + (at.x < last.x ? 0 : kPad); ++x) {
      frame[level.origin + y * level.stride + x] = pixel;
    }
  }
}

// For a whole work-group.
static inline Moments moments_of(__global const BlockStats* stats, int count,
                                 __local ulong* scratch) {
  // One group has too few work-items to hide the wait for memory, unless each loads several blocks.
  enum { kLoadsAtOnce = 8 };
  ulong sum = 0, squares = 0;
  for (int first = get_local_id(0); first < count; first += kLoadsAtOnce * get_local_size(0)) {
#pragma unroll
    for (int n = 0; n < kLoadsAtOnce; ++n) {
      const int block = first + n * get_local_size(0);
      const BlockStats own = stats[min(block, count - 1)];
      sum += block < count ? own.luma_sum : 0;
      squares += block < count ? own.luma_squares : 0;
    }
  }
  sum = group_sum(sum, scratch);
  return frame_moments(sum, group_sum(squares, scratch), count);
}

// One work-group a block of the coarsest level, which makes that square of every level above 0. It
// also works out the margin that the next level's filter reads, as its neighbours' is not ready.
// The coarsest level has one pixel a block, and is also the host's thumbnail. A frame's first group
// adds the moments.
__kernel void shrink(__global const FrameJob* jobs, int first_job, __global uchar* frames,
                     int frame_bytes, Level base, Level first, Level second, Level top,
                     __global const BlockStats* stats, __global Moments* moments,
                     __global uchar* thumbnails) {
  __local ulong scratch[kMaxGroupSize];
  enum { kWidest = 4 * kBlock + 6 };
  __local uchar windows[2][kWidest * kWidest];
  const int slot = jobs[first_job + get_global_id(1)].frame;
  __global uchar* frame = frames + (size_t)slot * frame_bytes;
  const int2 block = (int2)((int)get_group_id(0) % top.columns, (int)get_group_id(0) / top.columns);
#pragma unroll
  for (int index = 1; index < kLevels; ++index) {
    const Level level = index == 1 ? first : index == 2 ? second : top;
    const int scale = 1 << (kLevels - 1 - index);
    const int margin = scale - 1;
    const int side = scale * kBlock + 2 * margin;
    const int2 start = block * scale * kBlock - margin;
    const int2 last = (int2)(level.columns, level.rows) * kBlock - 1;
    for (int i = get_local_id(0); i < side * side; i += get_local_size(0)) {
      const int2 place = (int2)(i % side, i / side);
      const int2 at = clamp(start + place, (int2)0, last);
      uchar pixel;
      if (index == 1) {
        pixel =
            SHRUNK(frame + base.origin + (2 * at.y - 1) * base.stride + 2 * at.x - 1, base.stride);
      } else {
        const int finer_side = 2 * side + 2;
        pixel = SHRUNK(windows[index & 1] + 2 * ((at.y - start.y) * finer_side + at.x - start.x),
                       finer_side);
      }
      windows[~index & 1][i] = pixel;
      if (min(place.x, place.y) >= margin && max(place.x, place.y) < side - margin &&
          start.x + place.x <= last.x && start.y + place.y <= last.y) {
        store_padded(frame, level, at, last, pixel);
        if (index == kLevels - 1 && at.x < base.columns && at.y < base.rows) {
          thumbnails[slot_start(get_global_id(1), base) + at.y * base.columns + at.x] = pixel;
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (get_group_id(0) > 0) return;
  const Moments own = moments_of(stats + slot_start(slot, base), block_count(base), scratch);
  if (get_local_id(0) == 0) moments[slot] = own;
}
