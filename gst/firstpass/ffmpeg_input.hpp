// Where FFmpeg and the x264 program get other pictures from a file than GStreamer does.
#pragma once

#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

#include "gst/lib/common/errors.hpp"

namespace cllookahead {

/// Follows one stream, and warns once of each difference.
class FfmpegInput {
 public:
  FfmpegInput(GstBaseTransform* element, bool keep_all_frames)
      : element_(element), keep_all_frames_(keep_all_frames) {}

  void check_orientation(GstEvent* tag_event);
  /// For each frame. Returns whether the statistics should leave it out.
  bool drops(const GstBuffer* buffer, const GstVideoInfo& video);

 private:
  void check_streams();
  [[nodiscard]] bool is_clipped(const GstBuffer* buffer, const GstVideoInfo& video) const;

  GstBaseTransform* element_;
  bool keep_all_frames_;
  bool has_started_ = false;  ///< Whether a frame was kept.
  WarnOnce turned_;
  WarnOnce dropped_;
  WarnOnce damaged_;
};

}  // namespace cllookahead
