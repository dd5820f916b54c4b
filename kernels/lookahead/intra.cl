// The intra cost: the least SATD over predictions from the neighbouring source pixels.

static inline void smooth_edge(const uchar* edge, uchar* out) {
#pragma unroll
  for (int i = 0; i < kEdgeLength; ++i) {
    out[i] = (edge[max(i - 1, 0)] + 2 * edge[i] + edge[min(i + 1, kEdgeLength - 1)] + 2) >> 2;
  }
}

// With `mode` known at compile time, every index is a constant and the arrays stay in registers.
static inline Tile predict_intra(int mode, const uchar* edge, const uchar* taps) {
  const PlaneFit plane = fit_plane(edge);
  Tile tile;
  FOR_EACH_ROW (y) {
    if (mode == kIntraDc) {
      tile.rows[y] = edge_mean(edge) * 0x01010101U;
    } else if (mode == kIntraHorizontal) {
      tile.rows[y] = edge[kEdgeCorner - 1 - y] * 0x01010101U;
    } else if (mode == kIntraPlane) {
      const int8 x = (int8)(0, 1, 2, 3, 4, 5, 6, 7);
      tile.rows[y] = narrow((plane.base + x * plane.across + y * plane.down) >> 5);
    } else {
#define PIXEL(x) (mode == kIntraVertical ? edge[kEdgeTop + x] : taps[diagonal_tap(mode, x, y)])
      tile.rows[y] = as_uint2(
          (uchar8)(PIXEL(0), PIXEL(1), PIXEL(2), PIXEL(3), PIXEL(4), PIXEL(5), PIXEL(6), PIXEL(7)));
#undef PIXEL
    }
  }
  return tile;
}

__kernel void intra(__global const FrameJob* jobs, int first_job, __global const uchar* frames,
                    int frame_bytes, Level level, __global BlockStats* stats, int modes) {
  const int block = get_global_id(0);
  if (block >= block_count(level)) return;
  const int frame = jobs[first_job + get_global_id(1)].frame;
  __global const uchar* pixels =
      frames +
      block_offset(frame, frame_bytes, level, block % level.columns, block / level.columns);

  uchar edge[kEdgeLength], smoothed[kEdgeLength], taps[2 * kEdgeLength];
#pragma unroll
  for (int i = 0; i < kEdgeLength; ++i) {
    edge[i] = i < kEdgeCorner ? pixels[(kEdgeCorner - 1 - i) * level.stride - 1]
                              : pixels[i - kEdgeTop - level.stride];
  }
  smooth_edge(edge, smoothed);
  smooth_edge(smoothed, taps);
#pragma unroll
  for (int i = 0; i < kEdgeLength; ++i) {
    taps[kEdgeLength + i] = (smoothed[max(i - 1, 0)] + smoothed[i] + 1) >> 1;
  }

  const Tile own = load_block(pixels, level.stride);
  int least = INT_MAX;
#pragma unroll
  for (int mode = 0; mode < kIntraModes; ++mode) {
    if (mode < modes) least = min(least, tile_satd(own, predict_intra(mode, edge, taps)));
  }
  stats[slot_start(frame, level) + block].intra_cost = least + kIntraPenalty;
}
