#include "gst/stream/held_frame.hpp"

#include <algorithm>
#include <utility>

#include "gst/common/errors.hpp"
#include "gst/common/text.hpp"

namespace cllookahead {
namespace {

bool is_y412(const GstVideoFormatInfo* format) {
  return format->format == GST_VIDEO_FORMAT_Y412_LE || format->format == GST_VIDEO_FORMAT_Y412_BE;
}

SampleLayout layout_of(const GstVideoFormatInfo* format) {
  SampleLayout layout;
  layout.step = format->pixel_stride[GST_VIDEO_COMP_Y];
  layout.bits = format->depth[GST_VIDEO_COMP_Y];
  layout.shift = format->shift[GST_VIDEO_COMP_Y];
  // The name decides, as some little-endian formats lack the flag. AYUV64 is in host order.
  layout.big_endian = format->format == GST_VIDEO_FORMAT_AYUV64
                          ? G_BYTE_ORDER == G_BIG_ENDIAN
                          : g_str_has_suffix(format->name, "BE");
  // GStreamer's format table leaves out that these keep their samples in the top bits.
  if (format->format == GST_VIDEO_FORMAT_Y210 || is_y412(format)) layout.shift = 16 - layout.bits;
  return layout;
}

// The table also leaves out that a Y412 pixel starts with U.
int first_sample_offset(const GstVideoFormatInfo* format) {
  return is_y412(format) ? 2 : format->poffset[GST_VIDEO_COMP_Y];
}

}  // namespace

HeldFrame::HeldFrame(BufferPtr buffer, const GstVideoInfo& info)
    : buffer_(std::move(buffer)), mapped_(std::in_place, buffer_.get(), info) {
  const GstVideoFrame* frame = mapped_->get();
  const GstVideoRectangle& visible = mapped_->visible();
  if (std::min(visible.w, visible.h) < kMinPictureSide ||
      std::max(visible.w, visible.h) > kMaxPictureSide) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       format_text("The crop meta leaves %dx%d pixels; each side must be %d to %d.",
                                   visible.w, visible.h, kMinPictureSide, kMaxPictureSide));
  }
  crop_x = visible.x;
  crop_y = visible.y;
  whole = {frame->info.width, frame->info.height};
  luma.size = {visible.w, visible.h};
  luma.layout = layout_of(info.finfo);
  luma.stride = GST_VIDEO_FRAME_COMP_STRIDE(frame, GST_VIDEO_COMP_Y);
  luma.data = static_cast<const uint8_t*>(frame->data[0]) + first_sample_offset(info.finfo) +
              crop_y * luma.stride + crop_x * luma.layout.step;
}

GstBuffer* HeldFrame::make_writable() {
  mapped_.reset();
  buffer_.reset(gst_buffer_make_writable(buffer_.release()));
  return buffer_.get();
}

BufferPtr HeldFrame::release() {
  mapped_.reset();
  return std::move(buffer_);
}

}  // namespace cllookahead
