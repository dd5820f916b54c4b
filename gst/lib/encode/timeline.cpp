#include "gst/lib/encode/timeline.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

namespace cllookahead {

namespace {

constexpr GstClockTime kLongestStep = 24 * 3600 * GST_SECOND;
/// A longer step back is a break, not jitter.
constexpr GstClockTime kLongestJitter = GST_SECOND;
/// Still distinct in any container.
constexpr int64_t kSqueezedStep = GST_MSECOND;

}  // namespace

int64_t Timeline::advance(GstClockTime pts, GstClockTime duration) {
  const bool new_segment = std::exchange(in_new_segment_, false);
  const bool timed = GST_CLOCK_TIME_IS_VALID(pts) && GST_CLOCK_TIME_IS_VALID(last_pts_);
  if (timed && pts <= last_pts_ && last_pts_ - pts <= kLongestJitter && !new_segment) {
    now_ -= static_cast<int64_t>(last_pts_ - pts);
  } else {
    const GstClockTime step = timed && pts > last_pts_ ? pts - last_pts_ : duration;
    now_ += static_cast<int64_t>(std::min(step, kLongestStep));
  }
  last_pts_ = pts;
  has_ended_ = false;
  duration_ = static_cast<int64_t>(std::min(duration, kLongestStep));
  not_coded_.insert(now_);
  not_used_.insert(now_);
  return now_;
}

void Timeline::begin_encoder(int reorder_depth) {
  not_used_ = not_coded_;
  reorder_depth_ = reorder_depth;
  starting_ = true;
}

// A frame is decoded when the one that is `reorder_depth_` places earlier is shown. The first ones
// have none, so their own times are moved back. An encoder that gets few frames takes the whole
// lead too, unless it is the last: if the next one's were longer, MP4 would hide the last frame.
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
