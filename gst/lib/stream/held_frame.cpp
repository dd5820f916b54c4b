#include "gst/lib/stream/held_frame.hpp"

#include <algorithm>
#include <utility>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/text.hpp"

namespace cllookahead {

HeldFrame::HeldFrame(BufferPtr buffer, const GstVideoInfo& info)
    : buffer_(std::move(buffer)),
      mapped_(std::in_place, buffer_.get(), info),
      luma(yuv_view(*mapped_, GST_VIDEO_COMP_Y)),
      chroma{yuv_view(*mapped_, GST_VIDEO_COMP_U), yuv_view(*mapped_, GST_VIDEO_COMP_V)},
      whole_size{mapped_->get()->info.width, mapped_->get()->info.height},
      visible(mapped_->visible()) {
  if (std::min(visible.w, visible.h) < kMinPictureSide ||
      std::max(visible.w, visible.h) > kMaxPictureSide) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       format_text("The crop meta leaves %dx%d pixels; each side must be %d to %d.",
                                   visible.w, visible.h, kMinPictureSide, kMaxPictureSide));
  }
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
