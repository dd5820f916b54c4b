#include "gst/lib/stream/held_frame.hpp"

#include <algorithm>
#include <utility>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/text.hpp"

namespace cllookahead {

HeldFrame::HeldFrame(BufferPtr buffer, const GstVideoInfo& info, std::optional<HostPicture> picture)
    : buffer_(std::move(buffer)) {
  if (picture) {
    visible = checked_visible_part(buffer_.get(), info);
    luma.size = {visible.w, visible.h};
    download_.emplace(Download{share(buffer_.get()), info, std::move(*picture)});
  } else {
    visible = mapped_.emplace(buffer_.get(), info).visible();
    luma = yuv_view(*mapped_, GST_VIDEO_COMP_Y);
    chroma = {yuv_view(*mapped_, GST_VIDEO_COMP_U), yuv_view(*mapped_, GST_VIDEO_COMP_V)};
  }
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer_.get());
  whole_size = meta != nullptr ? Size{static_cast<int>(meta->width), static_cast<int>(meta->height)}
                               : Size{info.width, info.height};
  if (std::min(visible.w, visible.h) < kMinPictureSide ||
      std::max(visible.w, visible.h) > kMaxPictureSide) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       format_text("The crop meta leaves %dx%d pixels; each side must be %d to %d.",
                                   visible.w, visible.h, kMinPictureSide, kMaxPictureSide));
  }
}

void HeldFrame::download(LumaView& luma_read, ChromaViews* chroma_read) {
  if (!download_) return;
  const BufferPtr source = std::move(download_->source);
  try {
    download_->picture.download(source.get(), download_->info, luma_read, chroma_read);
  } catch (const ElementError&) {
    download_->failure = std::current_exception();
    luma_read = download_->picture.black(luma.size);
  }
}

void HeldFrame::replace_buffer(BufferPtr copy) {
  buffer_ = std::move(copy);
  holds_surface = false;
}

GstBuffer* HeldFrame::make_writable() {
  if (download_ && download_->failure) std::rethrow_exception(download_->failure);
  mapped_.reset();
  buffer_.reset(gst_buffer_make_writable(buffer_.release()));
  return buffer_.get();
}

BufferPtr HeldFrame::release() {
  mapped_.reset();
  return std::move(buffer_);
}

}  // namespace cllookahead
