#include "gst/encode/recolour.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace cllookahead::encode {

namespace {

GstVideoColorRange range_of(const GstVideoColorimetry& colours) {
  return colours.range == GST_VIDEO_COLOR_RANGE_0_255 ? colours.range
                                                      : GST_VIDEO_COLOR_RANGE_16_235;
}

/// A frame's samples as luma from 0 to 1, and chroma from -0.5 to 0.5.
class Samples {
 public:
  Samples(const GstVideoFrame& frame, const GstVideoColorimetry& colours)
      : frame_(frame), largest_((1 << GST_VIDEO_FRAME_COMP_DEPTH(&frame, 0)) - 1) {
    gst_video_color_range_offsets(range_of(colours), frame.info.finfo, zero_, span_);
  }

  [[nodiscard]] double get(int component, int x, int y) const {
    const guint8* sample = at(component, x, y);
    const int value = largest_ > G_MAXUINT8 ? GST_READ_UINT16_LE(sample) : *sample;
    return static_cast<double>(value - zero_[component]) / span_[component];
  }

  void set(int component, int x, int y, double level) const {
    const long value =
        std::clamp<long>(std::lround(level * span_[component]) + zero_[component], 0, largest_);
    guint8* sample = at(component, x, y);
    sample[0] = value & G_MAXUINT8;
    if (largest_ > G_MAXUINT8) sample[1] = value >> 8;
  }

 private:
  [[nodiscard]] guint8* at(int component, int x, int y) const {
    return GST_VIDEO_FRAME_COMP_DATA(&frame_, component) +
           ptrdiff_t{y} * GST_VIDEO_FRAME_COMP_STRIDE(&frame_, component) +
           ptrdiff_t{x} * GST_VIDEO_FRAME_COMP_PSTRIDE(&frame_, component);
  }

  const GstVideoFrame& frame_;
  int largest_;
  int zero_[GST_VIDEO_MAX_COMPONENTS] = {};
  int span_[GST_VIDEO_MAX_COMPONENTS] = {};
};

/// What the chroma (u, v) under `from` adds to the luma under `to`, and the chroma there.
std::array<double, 3> rematrixed(double u, double v, GstVideoColorMatrix from,
                                 GstVideoColorMatrix to) {
  double kr[2] = {};
  double kb[2] = {};
  if (!gst_video_color_matrix_get_Kr_Kb(from, &kr[0], &kb[0]) ||
      !gst_video_color_matrix_get_Kr_Kb(to, &kr[1], &kb[1])) {
    return {0, u, v};
  }
  const double red = 2 * (1 - kr[0]) * v;
  const double blue = 2 * (1 - kb[0]) * u;
  const double green = -(kr[0] * red + kb[0] * blue) / (1 - kr[0] - kb[0]);
  const double luma = kr[1] * red + kb[1] * blue + (1 - kr[1] - kb[1]) * green;
  return {luma, (blue - luma) / (2 * (1 - kb[1])), (red - luma) / (2 * (1 - kr[1]))};
}

}  // namespace

bool needs_recolouring(const GstVideoColorimetry& from, const GstVideoColorimetry& to) {
  return from.matrix != to.matrix || range_of(from) != range_of(to);
}

void recolour(GstVideoFrame& frame, const GstVideoColorimetry& from,
              const GstVideoColorimetry& to) {
  const Samples before(frame, from);
  const Samples after(frame, to);
  const GstVideoFormatInfo& format = *frame.info.finfo;
  const bool has_chroma = format.n_components > 1;
  const auto per_u = rematrixed(1, 0, from.matrix, to.matrix);
  const auto per_v = rematrixed(0, 1, from.matrix, to.matrix);
  const int columns = 1 << format.w_sub[1];
  const int rows = 1 << format.h_sub[1];

  for (int top = 0; top < frame.info.height; top += rows) {
    for (int left = 0; left < frame.info.width; left += columns) {
      double added = 0;
      if (has_chroma) {
        const double u = before.get(1, left / columns, top / rows);
        const double v = before.get(2, left / columns, top / rows);
        added = u * per_u[0] + v * per_v[0];
        for (const int i : {1, 2})
          after.set(i, left / columns, top / rows, u * per_u[i] + v * per_v[i]);
      }
      for (int y = top; y < std::min(top + rows, frame.info.height); ++y) {
        for (int x = left; x < std::min(left + columns, frame.info.width); ++x) {
          after.set(0, x, y, before.get(0, x, y) + added);
        }
      }
    }
  }
}

}  // namespace cllookahead::encode
