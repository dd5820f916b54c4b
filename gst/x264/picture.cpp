#include "gst/x264/picture.hpp"

#include <algorithm>

#include "gst/common/errors.hpp"
#include "gst/x264/caps.hpp"

namespace cllookahead::x264 {

namespace {

struct Plane {
  const uint8_t* data;
  ptrdiff_t stride;
  int pixel_bytes;
  int width;
  int height;
};

std::vector<uint8_t> padded_copy(const Plane& plane, int width, int height) {
  std::vector<uint8_t> copy(static_cast<size_t>(width) * height * plane.pixel_bytes);
  uint8_t* out = copy.data();
  for (int y = 0; y < height; ++y) {
    const uint8_t* row = plane.data + std::min(y, plane.height - 1) * plane.stride;
    out = std::copy_n(row, plane.width * plane.pixel_bytes, out);
    for (int x = plane.width; x < width; ++x) {
      out = std::copy_n(out - plane.pixel_bytes, plane.pixel_bytes, out);
    }
  }
  return copy;
}

}  // namespace

Picture::Picture(GstBuffer* buffer, const GstVideoInfo& video, const x264_param_t& encoder)
    : frame_(buffer, video, GST_MAP_READ) {
  const GstVideoRectangle& visible = frame_.visible();
  if (visible.w != video.width || visible.h != video.height) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       "A frame's crop meta gives another size than its caps.");
  }
  const GstVideoFormatInfo* format = video.finfo;
  image_.i_csp = colour_space(video);
  image_.i_plane = static_cast<int>(format->n_planes);
  // In these formats, plane i has the sampling of component i.
  for (int i = 0; i < image_.i_plane; ++i) {
    const auto across = [&](int width) {
      return GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, i, width);
    };
    const auto down = [&](int height) {
      return GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, i, height);
    };
    const int pixel_bytes = format->pixel_stride[i];
    image_.i_stride[i] = GST_VIDEO_FRAME_PLANE_STRIDE(frame_.get(), i);
    image_.plane[i] = static_cast<uint8_t*>(GST_VIDEO_FRAME_PLANE_DATA(frame_.get(), i)) +
                      ptrdiff_t{visible.y >> format->h_sub[i]} * image_.i_stride[i] +
                      (visible.x >> format->w_sub[i]) * pixel_bytes;

    const Plane plane{image_.plane[i], image_.i_stride[i], pixel_bytes, across(video.width),
                      down(video.height)};
    const int width = across(encoder.i_width);
    const int height = down(encoder.i_height);
    if (width == plane.width && height == plane.height) continue;
    padded_[i] = padded_copy(plane, width, height);
    image_.plane[i] = padded_[i].data();
    image_.i_stride[i] = width * pixel_bytes;
  }
}

Captions::Captions(GstBuffer* buffer) {
  constexpr int kRegisteredUserData = 4;
  constexpr size_t kTripletBytes = 3;
  constexpr size_t kMostTriplets = 31;
  gpointer position = nullptr;
  while (const GstMeta* meta =
             gst_buffer_iterate_meta_filtered(buffer, &position, GST_VIDEO_CAPTION_META_API_TYPE)) {
    const auto& caption = *reinterpret_cast<const GstVideoCaptionMeta*>(meta);
    if (caption.caption_type != GST_VIDEO_CAPTION_TYPE_CEA708_RAW) continue;
    const size_t triplets = std::min(caption.size / kTripletBytes, kMostTriplets);
    // Country, provider, identifier, "captions", "process this many triplets" and a reserved byte.
    std::vector<uint8_t> payload{
        0xb5, 0x00, 0x31, 'G', 'A', '9', '4', 0x03, static_cast<uint8_t>(0x40 | triplets), 0xff};
    std::copy_n(caption.data, triplets * kTripletBytes, std::back_inserter(payload));
    payload.push_back(0xff);
    messages_.push_back({static_cast<int>(payload.size()), kRegisteredUserData, payload.data()});
    payloads_.push_back(std::move(payload));
  }
}

}  // namespace cllookahead::x264
