// What the metas share. An `info` is of the block meta or the motion meta. It has the analysed
// picture's `width` and `height`, and its place in the frame: `crop_x`, `crop_y`, `frame_width` and
// `frame_height`.
#pragma once

#include <gst/video/video.h>

#include <algorithm>

#include "gst/lib/meta/field_lists.hpp"

namespace cllookahead {

template <FieldName Name, MetaScope Scope = MetaScope::kPicture>
const GstMetaInfo* registered() {
  static const GstMetaInfo* info = register_meta(Name.text, Scope);
  return info;
}

inline constexpr auto frame_meta = registered<GST_CL_LOOKAHEAD_FRAME_META_NAME, MetaScope::kFrame>;
inline constexpr auto block_meta = registered<GST_CL_LOOKAHEAD_BLOCK_META_NAME>;
inline constexpr auto motion_meta = registered<GST_CL_MOTION_META_NAME>;
inline constexpr auto request_meta = registered<GST_CL_MOTION_REQUEST_META_NAME>;

/// The end of a getter, which zeroes the struct if it fails.
gboolean accept_or_clear(bool is_good, auto& info) {
  if (!is_good) info = {};
  return is_good;
}

auto with_frame_size(auto info) {
  if (info.frame_width == 0) info.frame_width = info.width;
  if (info.frame_height == 0) info.frame_height = info.height;
  return info;
}

inline bool lies_within(guint corner, guint pixels, guint whole) {
  // A bound that readers may rely on. It keeps sizes and products far from overflow.
  constexpr guint kMaxSide = 1 << 16;
  return whole <= kMaxSide && pixels > 0 && pixels <= whole && corner <= whole - pixels;
}

bool lies_in_frame(const auto& info) {
  return lies_within(info.crop_x, info.width, info.frame_width) &&
         lies_within(info.crop_y, info.height, info.frame_height);
}

GstVideoRectangle visible_area(const auto& info, GstBuffer* buffer) {
  GstVideoRectangle area = {0, 0, static_cast<gint>(info.width), static_cast<gint>(info.height)};
  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  if (crop == nullptr) return area;

  const GstVideoMeta* frame = gst_buffer_get_video_meta(buffer);
  const auto map_axis = [](guint64 start, guint64 length, guint64 whole_now, guint64 whole_then,
                           gint64 corner, gint& out_start, gint& out_length) {
    if (whole_now == 0 || length == 0) return;
    const auto analysed = [&](guint64 position) {
      return static_cast<gint64>(position * whole_then / whole_now) - corner;
    };
    const gint64 first = std::clamp<gint64>(analysed(start), 0, out_length - 1);
    out_length = std::clamp<gint64>(analysed(start + length), first + 1, out_length) - first;
    out_start = first;
  };
  map_axis(crop->x, crop->width, frame != nullptr ? frame->width : info.frame_width,
           info.frame_width, info.crop_x, area.x, area.w);
  map_axis(crop->y, crop->height, frame != nullptr ? frame->height : info.frame_height,
           info.frame_height, info.crop_y, area.y, area.h);
  return area;
}

}  // namespace cllookahead
