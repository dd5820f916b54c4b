#include "gst/lib/encode/recolour.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace cllookahead::encode {

namespace {

GstVideoColorRange range_of(const GstVideoColorimetry& colours) {
  return colours.range == GST_VIDEO_COLOR_RANGE_0_255 ? colours.range
                                                      : GST_VIDEO_COLOR_RANGE_16_235;
}

/// Where a component's samples have their zero, and how many steps make one.
struct Scale {
  Scale(const GstVideoColorimetry& colours, const GstVideoFormatInfo* format) {
    gst_video_color_range_offsets(range_of(colours), format, zero, span);
  }

  int zero[GST_VIDEO_MAX_COMPONENTS] = {};
  int span[GST_VIDEO_MAX_COMPONENTS] = {};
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

/// One component's new sample as a sum of the three old ones, in fixed point.
struct Mix {
  static constexpr int kBits = 16;

  int luma = 0;
  int u = 0;
  int v = 0;
  int offset = 0;
};

std::array<Mix, 3> mixes(const GstVideoColorimetry& from, const GstVideoColorimetry& to,
                         const GstVideoFormatInfo* format) {
  const Scale before(from, format);
  const Scale after(to, format);
  const auto per_u = rematrixed(1, 0, from.matrix, to.matrix);
  const auto per_v = rematrixed(0, 1, from.matrix, to.matrix);
  std::array<Mix, 3> all;
  for (guint i = 0; i < format->n_components; ++i) {
    const auto factor = [&](double share, guint source) -> int {
      if (source >= format->n_components) return 0;
      return std::lround(std::ldexp(share * after.span[i] / before.span[source], Mix::kBits));
    };
    Mix& mix = all[i] = {factor(i == 0 ? 1 : 0, 0), factor(per_u[i], 1), factor(per_v[i], 2)};
    mix.offset = ((2 * after.zero[i] + 1) << (Mix::kBits - 1)) - mix.luma * before.zero[0] -
                 mix.u * before.zero[1] - mix.v * before.zero[2];
  }
  return all;
}

/// Works by rows, so that the compiler can vectorize the luma.
template <typename Sample>
void mix_samples(GstVideoFrame& frame, const std::array<Mix, 3> mix) {
  const GstVideoFormatInfo& format = *frame.info.finfo;
  const auto row = [&](int component, int y) {
    return reinterpret_cast<Sample*>(GST_VIDEO_FRAME_COMP_DATA(&frame, component) +
                                     ptrdiff_t{y} * GST_VIDEO_FRAME_COMP_STRIDE(&frame, component));
  };
  const int largest = (1 << format.depth[0]) - 1;
  const auto get = [=](Sample sample) -> int {
    return sizeof(Sample) == 1 ? sample : GUINT16_FROM_LE(sample) & largest;
  };
  const auto put = [=](int sum) -> Sample {
    const int value = std::clamp(sum >> Mix::kBits, 0, largest);
    return sizeof(Sample) == 1 ? value : GUINT16_TO_LE(value);
  };
  const int width = frame.info.width;
  const int chroma_width = GST_VIDEO_FRAME_COMP_WIDTH(&frame, 1);
  const ptrdiff_t chroma_step = format.pixel_stride[1] / sizeof(Sample);
  const int columns = 1 << format.w_sub[1];
  const int rows = 1 << format.h_sub[1];

  std::vector<int> from_chroma(width + 1, mix[0].offset);
  int* const added = from_chroma.data();
  for (int y = 0; y < frame.info.height; ++y) {
    if (format.n_components > 1 && y % rows == 0) {
      Sample* const us = row(1, y / rows);
      Sample* const vs = row(2, y / rows);
      for (ptrdiff_t x = 0; x < chroma_width; ++x) {
        const auto sum = [u = get(us[x * chroma_step]), v = get(vs[x * chroma_step])](Mix of) {
          return of.u * u + of.v * v + of.offset;
        };
        added[x * columns] = added[x * columns + columns - 1] = sum(mix[0]);
        us[x * chroma_step] = put(sum(mix[1]));
        vs[x * chroma_step] = put(sum(mix[2]));
      }
    }
    Sample* const luma = row(0, y);
    for (int x = 0; x < width; ++x) luma[x] = put(mix[0].luma * get(luma[x]) + added[x]);
  }
}

}  // namespace

bool needs_recolouring(const GstVideoColorimetry& from, const GstVideoColorimetry& to) {
  return from.matrix != to.matrix || range_of(from) != range_of(to);
}

void recolour(GstVideoFrame& frame, const GstVideoColorimetry& from,
              const GstVideoColorimetry& to) {
  const bool is_deep = GST_VIDEO_FRAME_COMP_DEPTH(&frame, 0) > 8;
  (is_deep ? mix_samples<guint16> : mix_samples<guint8>)(frame, mixes(from, to, frame.info.finfo));
}

}  // namespace cllookahead::encode
