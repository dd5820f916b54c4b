#include "gst/lib/stream/host_picture.hpp"

#include <algorithm>

namespace cllookahead {
namespace {

LumaView copy_rows(const LumaView& plane, int rows, uint8_t* out) {
  const int width = plane.size.width;
  for (int y = 0; y < rows; ++y) {
    read_row(plane, spread_row(plane, y, rows), out + ptrdiff_t{y} * width);
  }
  return {out, width, {width, rows}};
}

}  // namespace

void HostPicture::download(GstBuffer* buffer, const GstVideoInfo& info, LumaView& luma,
                           ChromaViews* chroma) {
  const MappedFrame frame(buffer, info, GST_MAP_READ,
                          chroma != nullptr ? MappedFrame::kAllPlanes : MappedFrame::kFirstPlane);
  const LumaView mapped = yuv_view(frame, GST_VIDEO_COMP_Y);
  luma = copy_rows(mapped, mapped.size.height, allocate_luma(mapped.size));
  if (chroma == nullptr || GST_VIDEO_INFO_IS_GRAY(&info)) return;
  const auto copy_chroma = [&](int component) {
    const LumaView plane = yuv_view(frame, component);
    return copy_rows(plane, kChromaRowsRead, allocate({plane.size.width, kChromaRowsRead}));
  };
  *chroma = {copy_chroma(GST_VIDEO_COMP_U), copy_chroma(GST_VIDEO_COMP_V)};
}

LumaView HostPicture::black(Size size) {
  uint8_t* pixels = allocate(size);
  std::fill_n(pixels, ptrdiff_t{size.width} * size.height, 0);
  return {pixels, size.width, size};
}

uint8_t* HostPicture::allocate_luma(Size size) {
  if (pinned_) block_ = pinned_->take(static_cast<size_t>(size.width) * size.height);
  return block_ ? reinterpret_cast<uint8_t*>(block_->bytes.data()) : allocate(size);
}

uint8_t* HostPicture::allocate(Size size) {
  const size_t bytes = static_cast<size_t>(size.width) * size.height;
  return planes_.emplace_back(std::make_unique_for_overwrite<uint8_t[]>(bytes)).get();
}

}  // namespace cllookahead
