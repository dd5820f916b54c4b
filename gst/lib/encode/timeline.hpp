// Gives decoding times to frames that an encoder reorders, whatever the stream's timestamps do.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <set>

namespace cllookahead {

/// A clock in nanoseconds that keeps the distances between timestamps, and runs on across their
/// breaks. A frame's distance from decoding to display on it carries over to the stream.
class Timeline {
 public:
  /// The time of the next frame in display order, whose `pts` may be none. After a break it comes
  /// `duration` after the frame before.
  int64_t advance(GstClockTime pts, GstClockTime duration);

  /// The next timestamp belongs to another segment, so a step back to it is a break.
  void begin_segment() { in_new_segment_ = true; }

  /// No frame follows.
  void end_stream() { has_ended_ = true; }

  /// An encoder starts, in which up to `reorder_depth` frames overtake another. All frames of the
  /// one before have left.
  void begin_encoder(int reorder_depth);

  /// How long before its display at `time` the next frame in coding order is decoded. Decoding
  /// times rise as far as the timestamps leave room, and fall only if those force them to.
  GstClockTime decoding_lead(int64_t time);

 private:
  int64_t natural_decoding_time();

  int64_t now_ = 0;
  GstClockTime last_pts_ = GST_CLOCK_TIME_NONE;
  int64_t duration_ = 0;  ///< Of the newest frame.
  bool in_new_segment_ = false;
  std::multiset<int64_t> not_coded_;
  /// Display times that have not yet served as a decoding time.
  std::multiset<int64_t> not_used_;
  int reorder_depth_ = 0;
  bool has_ended_ = false;
  bool starting_ = false;
  int64_t last_decoded_ = INT64_MIN;
};

}  // namespace cllookahead
