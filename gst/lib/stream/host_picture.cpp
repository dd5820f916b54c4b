#include "gst/lib/stream/host_picture.hpp"

#include <algorithm>

namespace cllookahead {

void HostPicture::download(GstBuffer* buffer, const GstVideoInfo& info, LumaView& luma,
                           ChromaViews* chroma) {
  const MappedFrame frame(buffer, info, GST_MAP_READ,
                          chroma != nullptr ? MappedFrame::kAllPlanes : MappedFrame::kFirstPlane);
  luma = copy_rows(yuv_view(frame, GST_VIDEO_COMP_Y), frame.visible().h);
  if (chroma == nullptr || GST_VIDEO_INFO_IS_GRAY(&info)) return;
  *chroma = {copy_rows(yuv_view(frame, GST_VIDEO_COMP_U), kChromaRowsRead),
             copy_rows(yuv_view(frame, GST_VIDEO_COMP_V), kChromaRowsRead)};
}

LumaView HostPicture::black(Size size) {
  uint8_t* pixels = allocate(size);
  std::fill_n(pixels, ptrdiff_t{size.width} * size.height, 0);
  return {pixels, size.width, size};
}

LumaView HostPicture::copy_rows(const LumaView& plane, int rows) {
  const Size size{plane.size.width, rows};
  uint8_t* pixels = allocate(size);
  for (int y = 0; y < rows; ++y) {
    read_row(plane, spread_row(plane, y, rows), pixels + ptrdiff_t{y} * size.width);
  }
  return {pixels, size.width, size};
}

uint8_t* HostPicture::allocate(Size size) {
  const size_t bytes = static_cast<size_t>(size.width) * size.height;
  return planes_.emplace_back(std::make_unique_for_overwrite<uint8_t[]>(bytes)).get();
}

}  // namespace cllookahead
