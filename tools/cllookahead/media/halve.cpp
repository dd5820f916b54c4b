#include "tools/cllookahead/media/halve.hpp"

namespace cllookahead::program {
namespace {

template <typename Pixel>
void halve_plane(const AVFrame& from, AVFrame& to, int plane, int width, int height) {
  for (ptrdiff_t y = 0; y < height; ++y) {
    const uint8_t* pair = from.data[plane] + 2 * y * from.linesize[plane];
    const auto* top = reinterpret_cast<const Pixel*>(pair);
    const auto* bottom = reinterpret_cast<const Pixel*>(pair + from.linesize[plane]);
    auto* row = reinterpret_cast<Pixel*>(to.data[plane] + y * to.linesize[plane]);
    for (ptrdiff_t x = 0; x < width; ++x) {
      row[x] = (top[2 * x] + top[2 * x + 1] + bottom[2 * x] + bottom[2 * x + 1] + 2) / 4;
    }
  }
}

}  // namespace

FramePtr halved(const AVFrame& frame) {
  FramePtr half = new_frame();
  half->format = frame.format;
  half->width = halved_side(frame.width);
  half->height = halved_side(frame.height);
  check(av_frame_get_buffer(half.get(), 0), "Could not halve a frame");
  check(av_frame_copy_props(half.get(), &frame), "Could not halve a frame");
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  const auto halve = layout.comp[0].depth > 8 ? halve_plane<uint16_t> : halve_plane<uint8_t>;
  halve(frame, *half, 0, half->width, half->height);
  for (const int plane : {1, 2}) {
    halve(frame, *half, plane, half->width >> layout.log2_chroma_w,
          half->height >> layout.log2_chroma_h);
  }
  return half;
}

}  // namespace cllookahead::program
