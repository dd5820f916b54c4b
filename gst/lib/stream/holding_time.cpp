#include "gst/lib/stream/holding_time.hpp"

namespace cllookahead {

bool HoldingTime::configure(int delay, const GstVideoInfo& info) {
  const bool keeps_measurement = variable_rate_ && has_variable_rate(info) && delay == delay_;
  if (keeps_measurement) return false;
  delay_ = delay;
  variable_rate_ = has_variable_rate(info);
  measured_ = false;
  const GstClockTime latency = nominal_duration(info, delay);
  return latency_.exchange(latency) != latency;
}

bool HoldingTime::observe(const FrameTime& oldest, const FrameTime& newest, int held) {
  if (!variable_rate_ || delay_ == 0) return false;
  GstClockTime estimate = 0;
  if (held == 1) {
    estimate = newest.duration > 0 ? gst_util_uint64_scale(newest.interval, delay_, 1) : 0;
  } else if (GST_CLOCK_TIME_IS_VALID(newest.running_time) &&
             oldest.running_time < newest.running_time) {
    estimate =
        gst_util_uint64_scale_ceil(newest.running_time - oldest.running_time, delay_, held - 1);
  }
  if (estimate == 0 || !GST_CLOCK_TIME_IS_VALID(estimate)) return false;

  // Every change makes the pipeline reconfigure, so guesses follow only large errors, and once the
  // line has been full the latency only grows.
  const bool full = held > delay_;
  const bool changes = measured_ ? estimate > latency_ && full
                       : full    ? estimate != latency_
                                 : !within_a_tenth(estimate, latency_);
  measured_ = measured_ || full;
  if (changes) latency_ = estimate;
  return changes;
}

}  // namespace cllookahead
