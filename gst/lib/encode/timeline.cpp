#include "gst/lib/encode/timeline.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

namespace cllookahead {

namespace {

/// The smallest step between decoding times that every container can store.
constexpr int64_t kSqueezedStep = GST_MSECOND;

}  // namespace

int64_t Timeline::advance(GstClockTime pts, GstClockTime duration) {
  const RepairedTime time = repair_.advance(pts, duration);
  has_ended_ = false;
  duration_ = time.interval;
  not_coded_.insert(time.stamped);
  not_used_.insert(time.stamped);
  return time.stamped;
}

void Timeline::begin_encoder(int reorder_depth) {
  not_used_ = not_coded_;
  reorder_depth_ = reorder_depth;
  starting_ = true;
}

// The nth frame in coding order is decoded at the display time of frame n - `reorder_depth_`. An
// encoder's first frames have no such frame, so they get their own times, shifted back. The shift
// is the full depth even for an encoder that gets fewer frames, unless it is the last one: if the
// next encoder's shift were longer, MP4 would hide the stream's last frame.
int64_t Timeline::natural_decoding_time() {
  if (std::exchange(starting_, false)) {
    const int known = std::min<int>(reorder_depth_, std::ssize(not_used_) - 1);
    std::vector<int64_t> first(not_used_.begin(), std::next(not_used_.begin(), known + 1));
    const int lead = has_ended_ ? known : reorder_depth_;
    while (std::ssize(first) <= lead) first.push_back(first.back() + duration_);
    for (int i = 0; i < lead; ++i) not_used_.insert(first[i] - (first.back() - first.front()));
  }
  return not_used_.extract(not_used_.begin()).value();
}

GstClockTime Timeline::decoding_lead(int64_t time) {
  // A new encoder that reorders more than the last would step back.
  const int64_t natural = natural_decoding_time();
  const int64_t rising = natural > last_decoded_ ? natural : last_decoded_ + kSqueezedStep;
  last_decoded_ = std::min(rising, *not_coded_.begin());
  not_coded_.erase(not_coded_.find(time));
  return time - last_decoded_;
}

}  // namespace cllookahead
