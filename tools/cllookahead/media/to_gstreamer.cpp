#include "tools/cllookahead/media/to_gstreamer.hpp"

extern "C" {
#include <libavutil/mastering_display_metadata.h>
}

#include <cmath>

namespace cllookahead::program {
namespace {

/// For the formats that PictureFormat chooses.
GstVideoFormat video_format_of(int pixels) {
  constexpr GstVideoFormat kFormats[3][3] = {
      {GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_Y444_10LE, GST_VIDEO_FORMAT_Y444_12LE},
      {GST_VIDEO_FORMAT_Y42B, GST_VIDEO_FORMAT_I422_10LE, GST_VIDEO_FORMAT_I422_12LE},
      {GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_I420_12LE}};
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(pixels));
  return kFormats[layout.log2_chroma_w + layout.log2_chroma_h][(layout.comp[0].depth - 8) / 2];
}

GstVideoChromaSite chroma_site_of(AVChromaLocation location) {
  switch (location) {
    case AVCHROMA_LOC_CENTER:
      return GST_VIDEO_CHROMA_SITE_JPEG;
    case AVCHROMA_LOC_TOPLEFT:
      return GST_VIDEO_CHROMA_SITE_COSITED;
    case AVCHROMA_LOC_TOP:
      return GST_VIDEO_CHROMA_SITE_V_COSITED;
    default:
      return GST_VIDEO_CHROMA_SITE_MPEG2;
  }
}

GstVideoColorimetry colorimetry_of(const PictureFormat& format) {
  const GstVideoColorMatrix matrix = gst_video_color_matrix_from_iso(format.matrix);
  // Without a matrix, GStreamer would replace all four parts by guesses.
  return {
      format.range == AVCOL_RANGE_JPEG ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235,
      matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN ? GST_VIDEO_COLOR_MATRIX_BT709 : matrix,
      gst_video_transfer_function_from_iso(format.transfer),
      gst_video_color_primaries_from_iso(format.primaries)};
}

/// From the coded stream, or else from the container. Null if neither has it.
template <typename Metadata>
const Metadata* hdr_metadata(VideoReader& reader, AVFrameSideDataType in_frame,
                             AVPacketSideDataType in_stream) {
  const AVFrameSideData* own = av_frame_get_side_data(&reader.first_frame(), in_frame);
  return reinterpret_cast<const Metadata*>(own != nullptr ? own->data
                                                          : side_data(reader.stream(), in_stream));
}

void add_hdr_metadata(VideoReader& reader, GstCaps* caps) {
  const auto* display = hdr_metadata<AVMasteringDisplayMetadata>(
      reader, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA, AV_PKT_DATA_MASTERING_DISPLAY_METADATA);
  if (display != nullptr && display->has_primaries && display->has_luminance) {
    // The units are those of SMPTE ST 2086.
    const auto point = [](const AVRational* xy) {
      return GstVideoMasteringDisplayInfoCoordinates{
          static_cast<guint16>(std::lround(50'000 * av_q2d(xy[0]))),
          static_cast<guint16>(std::lround(50'000 * av_q2d(xy[1])))};
    };
    const auto& [red, green, blue] = display->display_primaries;
    const GstVideoMasteringDisplayInfo info{
        {point(red), point(green), point(blue)},
        point(display->white_point),
        static_cast<guint32>(std::llround(10'000 * av_q2d(display->max_luminance))),
        static_cast<guint32>(std::llround(10'000 * av_q2d(display->min_luminance)))};
    gst_video_mastering_display_info_add_to_caps(&info, caps);
  }
  if (const auto* light = hdr_metadata<AVContentLightMetadata>(
          reader, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL, AV_PKT_DATA_CONTENT_LIGHT_LEVEL)) {
    const GstVideoContentLightLevel level{static_cast<guint16>(light->MaxCLL),
                                          static_cast<guint16>(light->MaxFALL)};
    gst_video_content_light_level_add_to_caps(&level, caps);
  }
}

GQuark frame_quark() { return g_quark_from_static_string("cllookahead-frame"); }

}  // namespace

CapsPtr caps_of(VideoReader& reader, const PictureFormat& format) {
  GstVideoInfo video;
  const bool has_fields = format.field_order != AV_FIELD_PROGRESSIVE;
  if (!gst_video_info_set_interlaced_format(
          &video, video_format_of(format.pixels),
          has_fields ? GST_VIDEO_INTERLACE_MODE_MIXED : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE,
          format.final_size.width, format.final_size.height)) {
    throw std::runtime_error("Its pictures are too large.");
  }
  video.fps_n = reader.frame_rate().num;
  video.fps_d = reader.frame_rate().den;
  if (format.pixel_aspect.num > 0) {
    video.par_n = format.pixel_aspect.num;
    video.par_d = format.pixel_aspect.den;
  }
  video.colorimetry = colorimetry_of(format);
  video.chroma_site = chroma_site_of(format.chroma_location);
  CapsPtr caps(gst_video_info_to_caps(&video));
  add_hdr_metadata(reader, caps.get());
  return caps;
}

BufferPtr buffer_of(FramePtr frame) {
  const GstVideoFormatInfo* layout = gst_video_format_get_info(video_format_of(frame->format));
  const GDestroyNotify free_frame = [](gpointer owned) {
    FramePtr(static_cast<AVFrame*>(owned)).reset();
  };
  BufferPtr buffer(gst_buffer_new());
  gsize offsets[GST_VIDEO_MAX_PLANES]{};
  for (guint plane = 0; plane < layout->n_planes; ++plane) {
    const gsize size = static_cast<gsize>(frame->linesize[plane]) *
                       GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(layout, plane, frame->height);
    AVFrame* owner = allocated(av_frame_clone(frame.get()));
    GstMemory* memory = gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, owner->data[plane], size,
                                               0, size, owner, free_frame);
    gst_mini_object_set_qdata(GST_MINI_OBJECT_CAST(memory), frame_quark(), owner, nullptr);
    offsets[plane] = gst_buffer_get_size(buffer.get());
    gst_buffer_append_memory(buffer.get(), memory);
  }
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, layout->format,
                                 frame->width, frame->height, layout->n_planes, offsets,
                                 frame->linesize);

  if (is_interlaced(*frame)) {
    GST_BUFFER_FLAG_SET(buffer.get(), GST_VIDEO_BUFFER_FLAG_INTERLACED);
    if (is_top_field_first(*frame)) GST_BUFFER_FLAG_SET(buffer.get(), GST_VIDEO_BUFFER_FLAG_TFF);
  }
  const AVFrameSideData* captions = av_frame_get_side_data(frame.get(), AV_FRAME_DATA_A53_CC);
  if (captions != nullptr && captions->size > 0) {
    gst_buffer_add_video_caption_meta(buffer.get(), GST_VIDEO_CAPTION_TYPE_CEA708_RAW,
                                      captions->data, captions->size);
  }
  return buffer;
}

const AVFrame& frame_of(GstBuffer* buffer) {
  return *static_cast<const AVFrame*>(gst_mini_object_get_qdata(
      GST_MINI_OBJECT_CAST(gst_buffer_peek_memory(buffer, 0)), frame_quark()));
}

}  // namespace cllookahead::program
