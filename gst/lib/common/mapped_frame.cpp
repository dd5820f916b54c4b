#include "gst/lib/common/mapped_frame.hpp"

#include <algorithm>
#include <cstdlib>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/text.hpp"

namespace cllookahead {
namespace {

[[noreturn]] void throw_format_error(const std::string& cause, Origin origin = Origin::current()) {
  throw ElementError(GST_STREAM_ERROR_FORMAT, cause, origin);
}

struct PlaneSize {
  gint64 row_bytes = 0;
  gint64 rows = 0;
};

PlaneSize size_of_plane(const GstVideoFormatInfo* format, guint plane, const GstVideoMeta& meta) {
  PlaneSize size;
  for (guint part = 0; part < format->n_components; ++part) {
    if (format->plane[part] != plane) continue;
    const gint64 samples = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, part, meta.width);
    gint64 bytes = samples * format->pixel_stride[part];
    // Formats that pack samples across bytes have no pixel stride. v210 has six pixels in 16 bytes,
    // and the rows of the others count as taking the whole stride.
    if (bytes == 0) {
      bytes = format->format == GST_VIDEO_FORMAT_v210 ? (samples + 5) / 6 * 16
                                                      : std::abs(gint64{meta.stride[plane]});
    }
    size.row_bytes = std::max(size.row_bytes, bytes);
    size.rows =
        std::max<gint64>(size.rows, GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, part, meta.height));
  }
  return size;
}

// A plane is mapped through the one memory that holds its first byte, so all of it must lie there.
void check_plane(GstBuffer* buffer, const GstVideoFormatInfo* format, const GstVideoMeta& meta,
                 guint plane) {
  const auto [row_bytes, rows] = size_of_plane(format, plane, meta);
  const gint64 stride = meta.stride[plane];
  guint index = 0;
  guint count = 0;
  gsize start = 0;
  if (meta.offset[plane] < gst_buffer_get_size(buffer) && std::abs(stride) >= row_bytes &&
      gst_buffer_find_memory(buffer, meta.offset[plane], 1, &index, &count, &start)) {
    const gint64 first_row = start;
    const gint64 last_row = first_row + (rows - 1) * stride;
    const gint64 available = gst_buffer_peek_memory(buffer, index)->size;
    if (last_row >= 0 && std::max(first_row, last_row) + row_bytes <= available) return;
  }
  throw_format_error(
      format_text("The video meta does not fit its buffer of %zu bytes: plane %u has offset %zu "
                  "and stride %d, for %ux%u %s.",
                  gst_buffer_get_size(buffer), plane, meta.offset[plane], meta.stride[plane],
                  meta.width, meta.height, format->name));
}

void check_video_meta(GstBuffer* buffer, const GstVideoInfo& info, const GstVideoMeta& meta) {
  const auto covers = [](guint whole, gint part) {
    return whole <= G_MAXUINT16 && gint64{whole} >= part;
  };
  if (meta.format != info.finfo->format || meta.n_planes != info.finfo->n_planes ||
      !covers(meta.width, info.width) || !covers(meta.height, info.height)) {
    throw_format_error(format_text(
        "The video meta (%ux%u, %u planes) contradicts the caps (%dx%d %s).", meta.width,
        meta.height, meta.n_planes, info.width, info.height, info.finfo->name));
  }
  if (GST_VIDEO_FORMAT_INFO_IS_TILED(info.finfo)) return;  // Their strides count tiles.
  for (guint plane = 0; plane < meta.n_planes; ++plane)
    check_plane(buffer, info.finfo, meta, plane);
}

GstVideoRectangle visible_part(GstBuffer* buffer, const GstVideoInfo& info,
                               const GstVideoMeta* meta) {
  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  if (crop == nullptr || crop->width == 0 || crop->height == 0)
    return {0, 0, info.width, info.height};
  const guint width = meta != nullptr ? meta->width : info.width;
  const guint height = meta != nullptr ? meta->height : info.height;
  if (guint64{crop->x} + crop->width > width || guint64{crop->y} + crop->height > height) {
    throw_format_error(
        format_text("The crop meta (%ux%u at %u,%u) lies outside the frame of %ux%u.", crop->width,
                    crop->height, crop->x, crop->y, width, height));
  }
  return {static_cast<gint>(crop->x), static_cast<gint>(crop->y), static_cast<gint>(crop->width),
          static_cast<gint>(crop->height)};
}

}  // namespace

GstVideoRectangle checked_visible_part(GstBuffer* buffer, const GstVideoInfo& info) {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  if (meta != nullptr) {
    check_video_meta(buffer, info, *meta);
  } else if (gst_buffer_get_size(buffer) < info.size) {
    throw_format_error(format_text(
        "A buffer of %zu bytes is too short for %dx%d %s, which needs %zu.",
        gst_buffer_get_size(buffer), info.width, info.height, info.finfo->name, info.size));
  }
  return visible_part(buffer, info, meta);
}

MappedFrame::MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access,
                         Planes planes)
    : visible_(checked_visible_part(buffer, info)),
      first_plane_of_(planes == kFirstPlane ? gst_buffer_get_video_meta(buffer) : nullptr) {
  bool is_mapped = false;
  if (first_plane_of_ != nullptr) {
    frame_.info = info;
    frame_.info.width = static_cast<int>(first_plane_of_->width);
    frame_.info.height = static_cast<int>(first_plane_of_->height);
    is_mapped =
        gst_video_meta_map(first_plane_of_, 0, frame_.map, frame_.data, frame_.info.stride, access);
  } else {
    const auto flags = static_cast<GstMapFlags>(access | int{GST_VIDEO_FRAME_MAP_FLAG_NO_REF});
    is_mapped = gst_video_frame_map(&frame_, &info, buffer, flags);
  }
  if (!is_mapped) {
    throw ElementError(GST_RESOURCE_ERROR_READ, "A buffer's memory cannot be mapped.");
  }
}

MappedFrame::~MappedFrame() {
  if (first_plane_of_ != nullptr) {
    gst_video_meta_unmap(first_plane_of_, 0, frame_.map);
  } else {
    gst_video_frame_unmap(&frame_);
  }
}

}  // namespace cllookahead
