// Maps a video buffer after checking it. gst_video_frame_map() trusts a video meta's offsets and
// strides, and reports other faults only as criticals.
#pragma once

#include <gst/video/video.h>

namespace cllookahead {

/// Holds no reference: the buffer must outlive it, and stays writable if it was.
class MappedFrame {
 public:
  /// Throws ElementError if the buffer is too short for `info`, if its video meta contradicts
  /// `info` or points outside the buffer, or if its crop meta lies outside the frame.
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access = GST_MAP_READ);
  ~MappedFrame() { gst_video_frame_unmap(&frame_); }
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;

  /// Has the video meta's size, which may be larger than the caps'.
  [[nodiscard]] GstVideoFrame* get() { return &frame_; }
  [[nodiscard]] const GstVideoFrame* get() const { return &frame_; }
  /// The crop meta's rectangle, or else the size in the caps.
  [[nodiscard]] const GstVideoRectangle& visible() const { return visible_; }

 private:
  GstVideoFrame frame_;
  GstVideoRectangle visible_;
};

}  // namespace cllookahead
