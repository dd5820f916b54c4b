#include "gst/lib/encode/picture.hpp"

#include <algorithm>

#include "engine/core/size.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/encode/recolour.hpp"

namespace cllookahead::encode {

namespace {

std::vector<uint8_t> padded_copy(const Plane& plane, int pixel_bytes, Size from, Size to) {
  std::vector<uint8_t> copy(static_cast<size_t>(to.width) * to.height * pixel_bytes);
  uint8_t* out = copy.data();
  for (int y = 0; y < to.height; ++y) {
    const uint8_t* row = plane.data + ptrdiff_t{std::min(y, from.height - 1)} * plane.stride;
    out = std::copy_n(row, from.width * pixel_bytes, out);
    for (int x = from.width; x < to.width; ++x) {
      out = std::copy_n(out - pixel_bytes, pixel_bytes, out);
    }
  }
  return copy;
}

/// Whether the caps leave the fields to each buffer's flags.
bool has_flagged_fields(const GstVideoInfo& video) {
  return video.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED ||
         (GST_VIDEO_INFO_IS_INTERLACED(&video) &&
          GST_VIDEO_INFO_FIELD_ORDER(&video) == GST_VIDEO_FIELD_ORDER_UNKNOWN);
}

Fields fields_of(GstBuffer* buffer, const GstVideoInfo& video) {
  if (!has_flagged_fields(video)) {
    return {GST_VIDEO_INFO_IS_INTERLACED(&video),
            GST_VIDEO_INFO_FIELD_ORDER(&video) != GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST};
  }
  const auto has = [buffer](guint flag) { return GST_BUFFER_FLAG_IS_SET(buffer, flag) != 0; };
  const bool mixed = video.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED;
  return {!mixed || has(GST_VIDEO_BUFFER_FLAG_INTERLACED), has(GST_VIDEO_BUFFER_FLAG_TFF),
          mixed && has(GST_VIDEO_BUFFER_FLAG_RFF)};
}

std::vector<std::vector<uint8_t>> captions_of(GstBuffer* buffer) {
  constexpr size_t kTripletBytes = 3;
  constexpr size_t kMostTriplets = 31;
  std::vector<std::vector<uint8_t>> payloads;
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
    payloads.push_back(std::move(payload));
  }
  return payloads;
}

}  // namespace

Picture::Picture(GstBuffer* buffer, const GstVideoInfo& video, const GstVideoInfo& coded,
                 const PictureFormat& format)
    : fields(fields_of(buffer, video)),
      captions(captions_of(buffer)),
      frame_(buffer, video, GST_MAP_READ) {
  GstVideoRectangle visible = frame_.visible();
  if (visible.w != video.width || visible.h != video.height) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       "A frame's crop meta gives another size than its caps.");
  }
  const bool recolours = needs_recolouring(video.colorimetry, coded.colorimetry);
  if (recolours || format.layout != GST_VIDEO_INFO_FORMAT(&video) || video.width != coded.width ||
      video.height != coded.height) {
    convert(coded, format.layout);
    if (recolours) recolour(*converted_->get(), video.colorimetry, coded.colorimetry);
    visible = converted_->visible();
  }

  const GstVideoFrame* source = converted_ ? converted_->get() : frame_.get();
  const GstVideoFormatInfo* layout = source->info.finfo;
  // In the codecs' layouts, plane i has the sampling of component i.
  for (guint i = 0; i < layout->n_planes; ++i) {
    const auto plane_size = [&](int width, int height) {
      return Size{GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(layout, i, width),
                  GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(layout, i, height)};
    };
    const int pixel_bytes = layout->pixel_stride[i];
    Plane plane{static_cast<uint8_t*>(source->data[i]), GST_VIDEO_FRAME_PLANE_STRIDE(source, i)};
    plane.data += ptrdiff_t{visible.y >> layout->h_sub[i]} * plane.stride +
                  (visible.x >> layout->w_sub[i]) * pixel_bytes;

    const Size has = plane_size(visible.w, visible.h);
    const Size needs = plane_size(format.width, format.height);
    if (has != needs) {
      padded_[i] = padded_copy(plane, pixel_bytes, has, needs);
      plane = {padded_[i].data(), needs.width * pixel_bytes};
    }
    planes.push_back(plane);
  }
}

// Where only the layout changes, no sample is filtered or dithered.
void Picture::convert(const GstVideoInfo& coded, GstVideoFormat layout) {
  GstVideoFrame source = *frame_.get();
  GstVideoInfo& video = source.info;
  const GstVideoRectangle& visible = frame_.visible();
  // The converter would blur fields even at the same height, and fails on very flat ones.
  if (coded.height == visible.h || std::min(coded.height, visible.h) < 8) {
    video.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
    source.flags = GST_VIDEO_FRAME_FLAG_NONE;
  }
  GstVideoInfo wanted;
  gst_video_info_set_interlaced_format(&wanted, layout, video.interlace_mode, coded.width,
                                       coded.height);
  wanted.colorimetry = video.colorimetry;
  wanted.chroma_site = video.chroma_site;
  wanted.fps_n = video.fps_n;
  wanted.fps_d = video.fps_d;
  converted_buffer_.reset(gst_buffer_new_allocate(nullptr, wanted.size, nullptr));
  converted_.emplace(converted_buffer_.get(), wanted, GST_MAP_WRITE);
  const Owned<GstVideoConverter, gst_video_converter_free> converter(gst_video_converter_new(
      &video, &wanted,
      gst_structure_new("options", GST_VIDEO_CONVERTER_OPT_DITHER_METHOD,
                        GST_TYPE_VIDEO_DITHER_METHOD, GST_VIDEO_DITHER_NONE,
                        GST_VIDEO_CONVERTER_OPT_CHROMA_MODE, GST_TYPE_VIDEO_CHROMA_MODE,
                        GST_VIDEO_CHROMA_MODE_NONE, GST_VIDEO_CONVERTER_OPT_SRC_X, G_TYPE_INT,
                        visible.x, GST_VIDEO_CONVERTER_OPT_SRC_Y, G_TYPE_INT, visible.y,
                        GST_VIDEO_CONVERTER_OPT_SRC_WIDTH, G_TYPE_INT, visible.w,
                        GST_VIDEO_CONVERTER_OPT_SRC_HEIGHT, G_TYPE_INT, visible.h, nullptr)));
  gst_video_converter_frame(converter.get(), &source, converted_->get());
}

}  // namespace cllookahead::encode
