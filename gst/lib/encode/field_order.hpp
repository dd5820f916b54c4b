// Finds the field order of interlaced video that states none, as when matroskademux has dropped it.
#pragma once

#include <gst/video/video.h>

#include <optional>

namespace cllookahead::encode {

inline bool lacks_field_order(const GstVideoInfo& video) {
  return video.interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED &&
         GST_VIDEO_INFO_FIELD_ORDER(&video) == GST_VIDEO_FIELD_ORDER_UNKNOWN;
}

/// To GStreamer, a frame without flags has its bottom field first. Only clear motion overrules
/// that.
class FieldOrderGuess {
 public:
  /// How far it should see ahead of the frame that it is asked about.
  static constexpr int kFramesAhead = 3;

  /// Call for each frame. `earlier` may be null. A buffer that holds no picture is passed over.
  void observe(GstBuffer* earlier, GstBuffer* buffer, const GstVideoInfo& video);
  /// Whether neither the caps nor any buffer's flags have told the order.
  [[nodiscard]] bool is_needed() const { return is_needed_.value_or(false); }
  [[nodiscard]] bool says_top_first() const { return is_needed() && top_first_; }

 private:
  std::optional<bool> is_needed_;  ///< Empty before the first frame.
  bool top_first_ = false;
  double top_mismatch_ = 0;  ///< Decaying sums, for each field of the later frame.
  double bottom_mismatch_ = 0;
};

}  // namespace cllookahead::encode
