// Makes a frame's four planes. Each work-item writes eight pixels of a row.

__kernel void pad_picture(Planes planes, __global const uchar* staged, int staged_stride,
                          __global uchar* frames, int frame) {
  const int at = get_global_id(0) * kBlock;
  const int y = at / planes.stride - kMargin;
  if (y >= planes.height + kMargin) return;
  const int x = at % planes.stride - kMargin;
  __global const uchar* row = staged + clamp(y, 0, planes.height - 1) * staged_stride;
  const int last = planes.width - 1 - x;
  uint2 pixels = (uint2)(row[x < 0 ? 0 : planes.width - 1] * 0x01010101U);
  if (x >= 0 && last >= 0) {
    const char8 is_inside = (char8)(0, 1, 2, 3, 4, 5, 6, 7) <= (char8)((char)min(last, 7));
    pixels = bitselect(pixels, *(__global const uint2*)(row + x), as_uint2(is_inside));
  }
  *(__global uint2*)(frames + frame + at) = pixels;
}

static inline int8 filter_across(short16 row) {
  return SIX_TAPS(convert_int8(row.s01234567), convert_int8(row.s12345678),
                  convert_int8(row.s23456789), convert_int8(row.s3456789a),
                  convert_int8(row.s456789ab), convert_int8(row.s56789abc));
}

// In the outermost columns the filter wraps into the next row. No block reaches that far.
__kernel void interpolate(Planes planes, __global uchar* frames, int frame) {
  const int at = kFilterReach * planes.stride + get_global_id(0) * kBlock;
  if (at >= (planes.height + 2 * kMargin - kFilterReach - 1) * planes.stride) return;
  __global uchar* pixels = frames + frame + at;
#define ROW(y) convert_short16(vload16(0, pixels + (y)*planes.stride - 2))
  const short16 level = ROW(0);
  const short16 down = SIX_TAPS(ROW(-2), ROW(-1), level, ROW(1), ROW(2), ROW(3));
#undef ROW
  *(__global uint2*)(pixels + planes.bytes) = narrow((filter_across(level) + 16) >> 5);
  *(__global uint2*)(pixels + 2 * planes.bytes) = narrow((convert_int8(down.s23456789) + 16) >> 5);
  *(__global uint2*)(pixels + 3 * planes.bytes) = narrow((filter_across(down) + 512) >> 10);
}
