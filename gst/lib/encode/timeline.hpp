// Gives decoding times to frames that an encoder reorders, whatever the stream's timestamps do.
#pragma once

#include <cstdint>
#include <set>

#include "gst/lib/common/frame_clock.hpp"

namespace cllookahead {

/// Works on `RepairedTime::stamped`, which keeps the distances between timestamps and runs on
/// across their breaks. So a frame's PTS minus its `decoding_lead` is its DTS.
class Timeline {
 public:
  /// The time of the next frame in display order, whose `pts` may be none.
  int64_t advance(GstClockTime pts, GstClockTime duration);
  [[nodiscard]] GstClockTime expected_pts() const { return repair_.expected_timestamp(); }
  void begin_segment() { repair_.begin_segment(); }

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

  TimestampRepair repair_;
  int64_t duration_ = 0;  ///< Of the newest frame.
  std::multiset<int64_t> not_coded_;
  /// Display times that have not yet served as a decoding time.
  std::multiset<int64_t> not_used_;
  int reorder_depth_ = 0;
  bool has_ended_ = false;
  bool starting_ = false;
  int64_t last_decoded_ = INT64_MIN;
};

}  // namespace cllookahead
