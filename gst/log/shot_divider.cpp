#include "gst/log/shot_divider.hpp"

#include <span>
#include <utility>

namespace cllookahead {

void FrameRange::extend(const FrameRange& later) {
  if (frames == 0) {
    *this = later;
    return;
  }
  frames += later.frames;
  last_frame = later.last_frame;
  end = later.end;
  span.end = later.span.end;
  sums += later.sums;
}

std::optional<Shot> ShotDivider::add(const LogRecord& record, std::valarray<double> values) {
  const GstClLookaheadFrameInfo& info = record.frame;
  // A frame is shown until the next, whatever its duration says.
  if (record.place.follows) {
    (transition_.empty() ? shot_.span : transition_.back().span).end = record.place.span.start;
  }
  std::optional<Shot> closed;
  // A repeated frame, as from videorate, repeats its marks too.
  if (info.frame_number != last_number_) {
    if (info.frame_number < last_number_) {
      closed = finish();
    } else if (info.scene_cut) {
      closed = finish();
      if (closed) shot_.transition = "cut";
    } else if (info.transition == GST_CL_LOOKAHEAD_TRANSITION_NONE || info.transition_start) {
      closed = divide_transition();
    }
  }
  last_number_ = info.frame_number;

  FrameRange frame{.frames = 1,
                   .first_frame = info.frame_number,
                   .last_frame = info.frame_number,
                   .start = record.stream_time,
                   .span = record.place.span,
                   .sums = std::move(values)};
  if (GST_CLOCK_TIME_IS_VALID(frame.start)) {
    frame.end = frame.start + (GST_CLOCK_TIME_IS_VALID(record.duration) ? record.duration : 0);
  }
  if (info.transition == GST_CL_LOOKAHEAD_TRANSITION_NONE) {
    shot_.extend(frame);
  } else {
    transition_.push_back(std::move(frame));
    transition_kind_ = gst_cl_lookahead_transition_get_name(info.transition);
  }
  return closed;
}

std::optional<Shot> ShotDivider::finish() {
  for (const FrameRange& frame : transition_) shot_.extend(frame);
  transition_.clear();
  last_number_.reset();
  return close_shot();
}

std::optional<Shot> ShotDivider::divide_transition() {
  if (transition_.empty()) return std::nullopt;
  // An opening fade has no shot before it to share with.
  const size_t middle = shot_.frames == 0 ? 0 : transition_.size() / 2;
  for (const FrameRange& frame : std::span(transition_).first(middle)) shot_.extend(frame);
  std::optional<Shot> closed = close_shot();
  shot_.transition = transition_kind_;
  shot_.transition_frames = transition_.size();
  shot_.transition_span = {transition_.front().span.start, transition_.back().span.end};
  for (const FrameRange& frame : std::span(transition_).subspan(middle)) shot_.extend(frame);
  transition_.clear();
  return closed;
}

std::optional<Shot> ShotDivider::close_shot() {
  if (shot_.frames == 0) return std::nullopt;
  shot_.number = shots_closed_++;
  return std::exchange(shot_, {});
}

}  // namespace cllookahead
