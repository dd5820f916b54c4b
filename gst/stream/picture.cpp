#include "gst/stream/picture.hpp"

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
  return layout;
}

LumaView view_of(const GstVideoFrame* frame, const GstVideoRectangle& visible, guint component) {
  const GstVideoFormatInfo* format = frame->info.finfo;
  const int left = visible.x >> format->w_sub[component];
  const int top = visible.y >> format->h_sub[component];
  LumaView view;
  view.size = {GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, component, visible.x + visible.w) - left,
               GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, component, visible.y + visible.h) - top};
  view.layout = layout_of(format, component);
  view.stride = GST_VIDEO_FRAME_COMP_STRIDE(frame, component);
  view.data = static_cast<const uint8_t*>(frame->data[format->plane[component]]) +
              offset_in_pixel(format, component) + top * view.stride + left * view.layout.step;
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

}  // namespace cllookahead
