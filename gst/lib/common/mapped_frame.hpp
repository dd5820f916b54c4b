// Maps a video buffer after checking it. gst_video_frame_map() trusts a video meta's offsets and
// strides, and reports other faults only as criticals.
#pragma once

#include <gst/video/video.h>

namespace cllookahead {

/// The crop meta's rectangle, or else the size in the caps. Throws ElementError if the buffer is
/// too short for `info`, if its video meta contradicts `info` or points outside the buffer, or if
/// its crop meta lies outside the frame.
GstVideoRectangle checked_visible_part(GstBuffer* buffer, const GstVideoInfo& info);

/// Holds no reference: the buffer must outlive it, and stays writable if it was.
class MappedFrame {
 public:
  /// The first plane has the luma. In GL, each further one is a download of its own.
  enum Planes { kAllPlanes, kFirstPlane };

  /// Throws ElementError if the buffer fails `checked_visible_part`, or cannot be mapped.
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access = GST_MAP_READ,
              Planes planes = kAllPlanes);
  ~MappedFrame();
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;

  /// Has the video meta's size, which may be larger than the caps'.
  [[nodiscard]] GstVideoFrame* get() { return &frame_; }
  [[nodiscard]] const GstVideoFrame* get() const { return &frame_; }
  [[nodiscard]] const GstVideoRectangle& visible() const { return visible_; }

 private:
  GstVideoFrame frame_ = {};
  GstVideoRectangle visible_;
  GstVideoMeta* first_plane_of_ = nullptr;  ///< Set if no other is mapped.
};

}  // namespace cllookahead
