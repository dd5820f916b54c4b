// A borrowed view of all that a frame shows.
#pragma once

#include <gst/video/video.h>

#include <array>

#include "engine/core/luma.hpp"
#include "gst/lib/common/mapped_frame.hpp"

namespace cllookahead {

/// The pixels are valid as long as the frame is mapped.
struct Picture {
  explicit Picture(const MappedFrame& frame);

  [[nodiscard]] Size size() const { return {visible.w, visible.h}; }
  /// For the formats of formats.hpp. Of RGB, it is the luma that videoconvert would make.
  [[nodiscard]] LumaView luma() const;
  /// Likewise. Of RGB and v210, they have the luma's size.
  [[nodiscard]] ChromaViews chroma() const;

  const GstVideoFormatInfo* format;
  GstVideoColorimetry colorimetry;
  Size whole;
  GstVideoRectangle visible;  ///< The part of the whole frame that a crop meta leaves.
  /// The visible part of each of the format's components, by GST_VIDEO_COMP_*, at its own size. Of
  /// v210, only the luma can be read.
  std::array<LumaView, GST_VIDEO_MAX_COMPONENTS> components;
};

}  // namespace cllookahead
