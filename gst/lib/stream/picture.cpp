#include "gst/lib/stream/picture.hpp"

#include <cmath>

namespace cllookahead {
namespace {

/// A family of formats for which GStreamer's table has the wrong order of samples in a pixel, and
/// may leave out that deep samples are in the top bits of their words.
struct Correction {
  const char* prefix;
  std::array<int, GST_VIDEO_MAX_COMPONENTS> offsets;
};

constexpr Correction kCorrections[] = {
    {"P01", {0, 0, 2}}, {"VYUY", {1, 2, 0}}, {"Y21", {0, 2, 6}}, {"Y412", {2, 0, 4, 6}}};

const Correction* correction_for(const GstVideoFormatInfo* format) {
  for (const Correction& correction : kCorrections) {
    if (g_str_has_prefix(format->name, correction.prefix)) return &correction;
  }
  return nullptr;
}

int offset_in_pixel(const GstVideoFormatInfo* format, guint component) {
  const Correction* correction = correction_for(format);
  return correction != nullptr ? correction->offsets[component] : format->poffset[component];
}

SampleLayout layout_of(const GstVideoFormatInfo* format, guint component) {
  SampleLayout layout;
  layout.step = format->pixel_stride[component];
  layout.bits = format->depth[component];
  layout.shift = layout.bits > 8 && correction_for(format) != nullptr ? 16 - layout.bits
                                                                      : format->shift[component];
  // The name decides, as some little-endian formats lack the flag. Two are in host order.
  const bool in_host_order =
      format->format == GST_VIDEO_FORMAT_AYUV64 || format->format == GST_VIDEO_FORMAT_ARGB64;
  layout.big_endian =
      in_host_order ? G_BYTE_ORDER == G_BIG_ENDIAN : g_str_has_suffix(format->name, "BE");
  if (format->format == GST_VIDEO_FORMAT_v210) layout.packing = Packing::kV210;
  return layout;
}

LumaView view_of(const GstVideoFrame* frame, const GstVideoRectangle& visible, guint component) {
  const GstVideoFormatInfo* format = frame->info.finfo;
  const int left = visible.x >> format->w_sub[component];
  const int top = visible.y >> format->h_sub[component];
  LumaView view;
  view.layout = layout_of(format, component);
  view.stride = GST_VIDEO_FRAME_COMP_STRIDE(frame, component);
  view.data = static_cast<const uint8_t*>(frame->data[format->plane[component]]) +
              offset_in_pixel(format, component);
  return view.part(
      left, top,
      {GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, component, visible.x + visible.w) - left,
       GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, component, visible.y + visible.h) - top});
}

/// A converter takes the matrix and range that are usual for YUV of the frame's size, and rounds
/// its weights to 256ths. With the same numbers, it makes no difference which side of it we are on.
void weigh_components(const Picture& rgb, int made, SampleLayout& layout) {
  GstVideoInfo yuv;
  gst_video_info_set_format(&yuv, GST_VIDEO_FORMAT_Y444, rgb.whole.width, rgb.whole.height);
  double red = 0;
  double blue = 0;
  gst_video_color_matrix_get_Kr_Kb(yuv.colorimetry.matrix, &red, &blue);
  std::array shares = {red, 1 - red - blue, blue};
  if (made != GST_VIDEO_COMP_Y) {
    // Blue or red, less the luma, and scaled so that its own share is a half.
    double& own = shares[made == GST_VIDEO_COMP_U ? GST_VIDEO_COMP_B : GST_VIDEO_COMP_R];
    own -= 1;
    const double scale = 0.5 / own;
    for (double& share : shares) share *= scale;
  }

  struct Range {
    Range(GstVideoColorRange range, const GstVideoFormatInfo* format) {
      gst_video_color_range_offsets(range, format, black, span);
    }
    int black[GST_VIDEO_MAX_COMPONENTS] = {};
    int span[GST_VIDEO_MAX_COMPONENTS] = {};
  };
  const Range from(rgb.colorimetry.range, rgb.format);
  const Range to(yuv.colorimetry.range, yuv.finfo);
  const double gain = 256.0 * to.span[made] / from.span[0];

  layout.packing = Packing::kRgb;
  for (int component = 0; component < 3; ++component) {
    layout.weights[rgb.format->poffset[component]] = std::lround(gain * shares[component]);
  }
  // The sums are taken modulo 65536. Black cancels out of a colour difference.
  layout.bias = static_cast<int16_t>(made == GST_VIDEO_COMP_Y
                                         ? std::lround(256 * to.black[0] - gain * from.black[0])
                                         : 256 * to.black[made] + 128);
}

LumaView yuv_component(const Picture& picture, int component) {
  LumaView view = picture.components[0];
  if (GST_VIDEO_FORMAT_INFO_IS_RGB(picture.format)) {
    view.data -= picture.format->poffset[0];  // From the red to the pixel's first byte.
    weigh_components(picture, component, view.layout);
  } else if (view.layout.packing == Packing::kV210) {
    view.layout.component = component;
  } else {
    view = picture.components[component];
  }
  return view;
}

}  // namespace

Picture::Picture(const MappedFrame& frame)
    : format(frame.get()->info.finfo),
      colorimetry(frame.get()->info.colorimetry),
      whole{frame.get()->info.width, frame.get()->info.height},
      visible(frame.visible()) {
  for (guint component = 0; component < format->n_components; ++component) {
    components[component] = view_of(frame.get(), visible, component);
  }
}

LumaView Picture::luma() const { return yuv_component(*this, GST_VIDEO_COMP_Y); }

ChromaViews Picture::chroma() const {
  return {yuv_component(*this, GST_VIDEO_COMP_U), yuv_component(*this, GST_VIDEO_COMP_V)};
}

}  // namespace cllookahead
