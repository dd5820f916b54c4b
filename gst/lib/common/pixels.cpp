#include "gst/lib/common/pixels.hpp"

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

SampleLayout layout_of(const GstVideoFormatInfo* format, guint component) {
  SampleLayout layout;
  layout.step = format->pixel_stride[component];
  layout.bits = format->depth[component];
  layout.shift = layout.bits > 8 && correction_for(format) != nullptr ? 16 - layout.bits
                                                                      : format->shift[component];
  // The name decides, as some little-endian formats lack the flag. AYUV64 is in host order.
  layout.big_endian = format->format == GST_VIDEO_FORMAT_AYUV64
                          ? G_BYTE_ORDER == G_BIG_ENDIAN
                          : g_str_has_suffix(format->name, "BE");
  if (format->format == GST_VIDEO_FORMAT_v210) layout.packing = Packing::kV210;
  return layout;
}

/// One of the format's own components.
LumaView stored_view(const MappedFrame& mapped, guint component) {
  const GstVideoFrame* frame = mapped.get();
  const GstVideoRectangle& visible = mapped.visible();
  const GstVideoFormatInfo* format = frame->info.finfo;
  const int left = visible.x >> format->w_sub[component];
  const int top = visible.y >> format->h_sub[component];
  const Correction* correction = correction_for(format);
  LumaView view;
  view.layout = layout_of(format, component);
  view.stride = GST_VIDEO_FRAME_COMP_STRIDE(frame, component);
  view.data = static_cast<const uint8_t*>(frame->data[format->plane[component]]) +
              (correction != nullptr ? correction->offsets[component] : format->poffset[component]);
  return view.part(
      left, top,
      {GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, component, visible.x + visible.w) - left,
       GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, component, visible.y + visible.h) - top});
}

/// Sets the weights that make Y, U or V from RGB. Like videoconvert, it takes the matrix and range
/// that are usual for the frame's size and rounds to 256ths, so both give the same samples.
void set_rgb_weights(const GstVideoInfo& rgb, int made, SampleLayout& layout) {
  GstVideoInfo yuv;
  gst_video_info_set_format(&yuv, GST_VIDEO_FORMAT_Y444, rgb.width, rgb.height);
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
  const Range from(rgb.colorimetry.range, rgb.finfo);
  const Range to(yuv.colorimetry.range, yuv.finfo);
  const double gain = 256.0 * to.span[made] / from.span[0];

  layout.packing = Packing::kRgb;
  for (int component = 0; component < 3; ++component) {
    layout.weights[rgb.finfo->poffset[component]] = std::lround(gain * shares[component]);
  }
  // The sums are taken modulo 65536. Black cancels out of a colour difference.
  layout.bias = static_cast<int16_t>(made == GST_VIDEO_COMP_Y
                                         ? std::lround(256 * to.black[0] - gain * from.black[0])
                                         : 256 * to.black[made] + 128);
}

}  // namespace

LumaView yuv_view(const MappedFrame& frame, int component) {
  const GstVideoInfo& video = frame.get()->info;
  if (GST_VIDEO_INFO_IS_RGB(&video)) {
    LumaView view = stored_view(frame, GST_VIDEO_COMP_R);
    view.data -= video.finfo->poffset[GST_VIDEO_COMP_R];  // To the pixel's first byte.
    set_rgb_weights(video, component, view.layout);
    return view;
  }
  if (GST_VIDEO_INFO_FORMAT(&video) == GST_VIDEO_FORMAT_v210) {
    LumaView view = stored_view(frame, GST_VIDEO_COMP_Y);
    view.layout.component = component;
    return view;
  }
  if (GST_VIDEO_INFO_IS_GRAY(&video) && component != GST_VIDEO_COMP_Y) return {};
  return stored_view(frame, component);
}

}  // namespace cllookahead
