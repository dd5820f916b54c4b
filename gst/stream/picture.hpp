// A borrowed view of all that a frame shows.
#pragma once

#include <gst/video/video.h>

#include <array>

#include "engine/core/luma.hpp"
#include "gst/common/mapped_frame.hpp"

namespace cllookahead {

/// The pixels are valid as long as the frame is mapped.
struct Picture {
  explicit Picture(const MappedFrame& frame);

  [[nodiscard]] Size size() const { return {visible.w, visible.h}; }
  /// Only for YUV and grey formats.
  [[nodiscard]] const LumaView& luma() const { return components[GST_VIDEO_COMP_Y]; }

  const GstVideoFormatInfo* format;
  GstVideoColorimetry colorimetry;
  Size whole;
  GstVideoRectangle visible;  ///< The part of the whole frame that a crop meta leaves.
  /// The visible part of each of the format's components, by GST_VIDEO_COMP_*, at its own size. A
  /// format that packs samples across bytes, like v210, has a step of 0 and points to whole rows.
  std::array<LumaView, GST_VIDEO_MAX_COMPONENTS> components;
};

}  // namespace cllookahead
