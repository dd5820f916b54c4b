// Measures a buffer's chroma for the rate model.
#pragma once

#include <utility>

#include "engine/plan/colour.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/formats.hpp"
#include "gst/lib/common/pixels.hpp"
#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

class ColourReader {
 public:
  /// For each frame in display order. The model can do without pixels, so those that cannot be
  /// read count as ordinary colour.
  ColourLoad next(GstBuffer* buffer, const GstVideoInfo& video, FrameType type) try {
    if (!is_readable(GST_VIDEO_INFO_FORMAT(&video))) return {};
    const MappedFrame frame(buffer, video);
    return meter_.next(yuv_view(frame, GST_VIDEO_COMP_Y),
                       {yuv_view(frame, GST_VIDEO_COMP_U), yuv_view(frame, GST_VIDEO_COMP_V)},
                       type);
  } catch (const ElementError&) {
    return {};
  }

 private:
  bool is_readable(GstVideoFormat format) {
    if (std::exchange(format_, format) != format) {
      const CapsPtr own(gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING,
                                            gst_video_format_to_string(format), nullptr));
      const CapsPtr known(gst_caps_from_string(CLLOOKAHEAD_VIDEO_CAPS));
      is_readable_ = gst_caps_can_intersect(own.get(), known.get());
    }
    return is_readable_;
  }

  ColourMeter meter_;
  GstVideoFormat format_ = GST_VIDEO_FORMAT_UNKNOWN;
  bool is_readable_ = false;
};

}  // namespace cllookahead
