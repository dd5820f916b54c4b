#include "gst/ratecontrol/controlled_stream.hpp"

#include <algorithm>

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/common/video_info.hpp"
#include "gst/lib/neighbours/upstream.hpp"

namespace cllookahead::control {
namespace {

/// Properties are set one by one, so they may contradict each other for this long while playing.
constexpr double kGraceSeconds = 1;
/// Upstream's latency and duration are queried once in this much video.
constexpr double kQuerySeconds = 2;

GstClockTime clock_time_of(double seconds) {
  return std::llround(std::max(seconds, 0.0) * GST_SECOND);
}

PadPtr encoder_pad(GstElement* encoder, const char* name) {
  PadPtr pad(gst_element_get_static_pad(encoder, name));
  if (pad) return pad;
  throw ElementError(GST_CORE_ERROR_PAD, format_text("The encoder has no pad \"%s\".", name));
}

}  // namespace

GstPadProbeReturn ControlledStream::watch(GstPad* pad, GstPadProbeInfo* info, gpointer stream) {
  auto& self = *static_cast<ControlledStream*>(stream);
  const bool is_input = GST_PAD_IS_SINK(pad);
  const bool went_well = guarded(self.element_, false, [&] {
    if (GST_IS_BUFFER(info->data)) {
      if (!is_input) info->data = self.with_ordered_dts(GST_BUFFER(info->data));
      is_input ? self.frame_in(GST_BUFFER(info->data)) : self.frame_out(GST_BUFFER(info->data));
    } else if (GST_IS_EVENT(info->data)) {
      is_input ? self.event_in(GST_EVENT(info->data)) : self.event_out(GST_EVENT(info->data));
    } else if (!is_input) {
      // A sink pad takes a list apart, and comes here again with each buffer.
      GstBufferList* list = GST_PAD_PROBE_INFO_BUFFER_LIST(info);
      for (guint i = 0; i < gst_buffer_list_length(list); ++i) {
        self.frame_out(gst_buffer_list_get(list, i));
      }
    }
    return true;
  });
  if (went_well) return GST_PAD_PROBE_OK;
  self.leave_pool();
  gst_mini_object_unref(GST_MINI_OBJECT_CAST(info->data));
  GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_ERROR;
  return GST_PAD_PROBE_HANDLED;
}

ControlledStream::ControlledStream(GstElement* element, GstElement* encoder,
                                   std::shared_ptr<SharedPool> pool,
                                   std::function<Snapshot()> read_settings)
    : element_(element),
      read_settings_(std::move(read_settings)),
      accepted_(read_settings_()),
      encoder_(encoder, accepted_.settings),
      reader_(element, encoder_.encoding(), encoder_.extra_bits()) {
  if (pool) {
    const PoolChannel::Status status = channel_.emplace(std::move(pool)).status();
    known_backlog_ = status.largest_backlog;
    encoder_.fit_buffer(status.link.buffer);
  }
  if (const std::string conflict = conflict_in(accepted_.settings); !conflict.empty()) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS, conflict);
  }
  gst_segment_init(&input_segment_, GST_FORMAT_TIME);
  gst_segment_init(&output_segment_, GST_FORMAT_TIME);
  constexpr int kTypes = GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH;
  input_.emplace(encoder_pad(encoder_.element(), "sink").get(), kTypes, watch, this);
  output_.emplace(encoder_pad(encoder_.element(), "src").get(), kTypes, watch, this);
}

void ControlledStream::leave_pool() {
  if (channel_) channel_->leave();
}

std::string ControlledStream::conflict_in(const RateControlSettings& settings) {
  std::string conflict = contradiction_in(settings);
  if (!conflict.empty() || !channel_) return conflict;
  channel_->set_minimum(kBitsPerKilobit * settings.min_bitrate);
  const PoolChannel::Status pool = channel_->status();
  if (pool.link.rate <= 0) {
    return format_text("The pool \"%s\" has no rate. Set \"pool-bitrate\" on one of its channels.",
                       settings.pool.c_str());
  }
  if (pool.minimums <= pool.link.rate) return {};
  return format_text(
      "The channels' \"min-bitrate\" values add up to %.0f kbit/s, above \"pool-bitrate\" of %.0f "
      "kbit/s in the pool \"%s\".",
      pool.minimums / kBitsPerKilobit, pool.link.rate / kBitsPerKilobit, settings.pool.c_str());
}

void ControlledStream::follow_settings(double time) {
  Snapshot latest = read_settings_();
  if (latest.revision == accepted_.revision) return;
  latest.settings.pool = accepted_.settings.pool;
  if (const std::string conflict = conflict_in(latest.settings); !conflict.empty()) {
    conflict_since_ = conflict_since_.value_or(time);
    if (time - *conflict_since_ < kGraceSeconds) return;
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS, conflict);
  }
  conflict_since_.reset();
  const std::lock_guard lock(mutex_);
  accepted_ = std::move(latest);
}

Goal ControlledStream::present_goal() {
  Goal goal = goal_of(accepted_.settings);
  goal.by_quality = goal.crf && encoder_.keeps_quality(goal);
  if (goal.crf && !goal.by_quality) goal.crf = *goal.crf + reader_.crf_shift();
  if (channel_) goal.equal_share = channel_->status().equal_share();

  const double wanted = goal.crf ? goal.limits.most : goal.average;
  encoder_.make_room_for(std::max(wanted, goal.equal_share));
  const auto [least, most] = encoder_.limits();
  if (wanted > 0 && wanted < kEndless && (wanted < least || wanted > most)) {
    held_by_level_.post(
        element_, GST_LIBRARY_ERROR_SETTINGS,
        format_text("The level in the recording's headers holds the rate to %.0f kbit/s. MPEG-TS "
                    "and RTP can change the level.",
                    std::clamp(wanted, least, most) / kBitsPerKilobit));
  }
  if (goal.by_quality) return goal;
  goal.limits = {std::clamp(goal.limits.least, least, most),
                 std::clamp(goal.limits.most, least, most)};
  if (goal.average > 0) goal.average = std::clamp(goal.average, least, most);
  return goal;
}

void ControlledStream::open_encoder() {
  follow_settings(0);
  const Goal goal = present_goal();
  const GstVideoInfo& video = reader_.video();
  const double pixels = static_cast<double>(video.width) * video.height;
  const double frame_seconds = seconds_of(nominal_duration(video));
  const auto [least, most] = goal.limits;

  double first = std::max(goal.average, goal.equal_share);
  if (goal.crf) first = Demand::typical(pixels, frame_seconds).rate_at(*goal.crf);
  first = std::clamp(std::max(first, encoder_.least_first_rate(video)), least, most);
  const Link link = channel_ ? channel_->status().link : Link{kEndless, 0};
  const double pixel_rate = pixels / frame_seconds;
  const double usual = std::min((channel_ ? 3 : 2) * first, link.rate);
  // Room for an encoder that falls short, and for rates that are raised later.
  constexpr double kAmpleBitsPerPixel = 0.4;
  const double ample = std::max(1.5 * (channel_ ? link.rate : AverageRate::kPeak * first),
                                kAmpleBitsPerPixel * pixel_rate);
  encoder_.open({.first = {goal.by_quality, goal.by_quality ? most : first, goal.crf.value_or(0)},
                 .frame_seconds = frame_seconds,
                 .link_seconds = link.buffer,
                 .pixel_rate = pixel_rate,
                 .usual_peak = std::min(usual, most),
                 .ample_peak = most < kEndless ? most : ample});
  has_opened_ = true;
}

void ControlledStream::start_over() {
  reader_.reset();
  next_query_.reset();
  conflict_since_.reset();
  if (channel_) channel_->rejoin();
  const std::lock_guard lock(mutex_);
  steering_.reset();
  is_draining_ = false;
}

void ControlledStream::event_in(GstEvent* event) {
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS: {
      GstCaps* caps = nullptr;
      gst_event_parse_caps(event, &caps);
      const GstVideoInfo before = reader_.video();
      if (!reader_.set_caps(caps)) break;
      if (before.width == 0 || !has_same_frames(before, reader_.video())) open_encoder();
      break;
    }
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment(event, &input_segment_);
      next_query_.reset();
      break;
    case GST_EVENT_FLUSH_START:
      leave_pool();
      break;
    case GST_EVENT_FLUSH_STOP:
      leave_pool();
      start_over();
      if (reader_.video().width > 0 && !encoder_.restarts()) open_encoder();
      break;
    case GST_EVENT_STREAM_START:
      if (is_draining_) start_over();
      break;
    case GST_EVENT_EOS: {
      std::unique_lock lock(mutex_);
      is_draining_ = true;
      lock.unlock();
      encoder_.finish();
      break;
    }
    default:
      break;
  }
}

/// Finds whether the stream is live and, for an average, when it ends.
void ControlledStream::ask_upstream() {
  const std::optional<GstClockTime> latency = channel_ ? live_latency(input_->pad()) : std::nullopt;

  double remaining = kEndless;
  gint64 duration = -1;
  if (goal_of(accepted_.settings).average > 0 && input_segment_.rate == 1 &&
      gst_pad_peer_query_duration(input_->pad(), GST_FORMAT_TIME, &duration) && duration > 0 &&
      reader_.stream_time() < static_cast<GstClockTime>(duration)) {
    remaining = seconds_of(duration - reader_.stream_time());
  }
  // Live channels of different pipelines are compared by clock time, not running time.
  const double base_time = latency ? seconds_of(gst_element_get_base_time(element_)) : 0;

  const std::lock_guard lock(mutex_);
  if (!steering_) base_time_ = base_time;
  live_latency_ = latency ? std::optional(std::min(seconds_of(*latency), 60.0)) : std::nullopt;
  remaining_ = remaining;
}

void ControlledStream::frame_in(GstBuffer* buffer) {
  if (reader_.video().width == 0) return;
  std::optional<SeenFrame> frame =
      reader_.read(buffer, input_segment_, goal_of(accepted_.settings).crf.has_value());
  if (!frame) return;
  follow_settings(frame->time);
  if (frame->time >= next_query_.value_or(frame->time)) {
    next_query_ = frame->time + kQuerySeconds;
    ask_upstream();
  }
  const std::optional<EncoderTraits> traits =
      steering_ ? std::nullopt
                : std::optional(encoder_.traits(reader_.video(), reader_.planned_gop()));
  const Goal goal = present_goal();

  std::unique_lock lock(mutex_);
  if (traits) steering_.emplace(*traits);
  shift_ = reader_.shift() + base_time_;
  frame->time += base_time_;
  goal_ = goal;
  planned_qp_ = reader_.planned_qp();
  frame->follows_opening = std::exchange(has_opened_, false);
  remaining_ = std::max(remaining_ - frame->demand.seconds, 0.0);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): made above if there was none.
  if (auto decision = steering_->frame_in(*frame, goal_)) decide(std::move(*decision), lock);
}

void ControlledStream::decide(Steering::Decision decision, std::unique_lock<std::mutex>& lock) {
  const Demand next = decision.report.outlook.front().demand;
  double target = 0;
  if (channel_) {
    decision.report.live_latency = live_latency_;
    lock.unlock();
    target = channel_->claim(std::move(decision.report));
    lock.lock();
  } else if (decision.can_change && steering_) {
    target = steering_->target_for(decision, goal_, remaining_);
  }
  if (!decision.can_change || target <= 0 || !steering_) return;
  Order order = steering_->aim_at(target, next, goal_);
  order.is_draining = is_draining_;
  const double planned_qp = planned_qp_;
  lock.unlock();
  CL_LOG(element_, "aiming at %.1f kbit/s with a setting of %.1f and CRF %.1f",
         target / kBitsPerKilobit, order.rate / kBitsPerKilobit, order.crf);
  encoder_.follow(order, planned_qp);
}

GstBuffer* ControlledStream::with_ordered_dts(GstBuffer* buffer) {
  if (!encoder_.restarts()) return buffer;
  const std::lock_guard lock(mutex_);
  const GstClockTime dts = decoding_times_.next(GST_BUFFER_PTS(buffer), GST_BUFFER_DTS(buffer));
  if (dts == GST_BUFFER_DTS(buffer)) return buffer;
  buffer = gst_buffer_make_writable(buffer);
  GST_BUFFER_DTS(buffer) = dts;
  return buffer;
}

void ControlledStream::frame_out(GstBuffer* buffer) {
  std::unique_lock lock(mutex_);
  if (!steering_) return;
  // Headers, slices and hidden frames come in buffers of their own.
  const bool is_marked = GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_MARKER);
  marks_frames_ = marks_frames_ || is_marked;
  const bool is_whole =
      is_marked || !(marks_frames_ || GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_HEADER));

  std::optional<double> decoding_time;
  if (output_segment_.format == GST_FORMAT_TIME) {
    const GstClockTime running_time =
        gst_segment_to_running_time(&output_segment_, GST_FORMAT_TIME, GST_BUFFER_DTS(buffer));
    if (GST_CLOCK_TIME_IS_VALID(running_time) && shift_ == base_time_) {
      decoding_time = seconds_of(running_time) + shift_;
    }
  }
  const double bits = 8.0 * static_cast<double>(gst_buffer_get_size(buffer));
  const Steering::Coded coded = steering_->frame_out(bits, is_whole, decoding_time, goal_);
  if (channel_) channel_->book(coded.time, coded.seconds, bits);

  if (const auto lapse = steering_->lapse(); lapse && !std::exchange(has_complained_, true)) {
    lock.unlock();
    post_warning(element_, GST_STREAM_ERROR_ENCODE, encoder_.complaint(*lapse));
    lock.lock();
    if (!steering_) return;
  }

  const unsigned interval = accepted_.settings.message_interval;
  const double period = interval > 0 ? interval / 1000.0 : 1;
  // After a frame of more than two periods, even an empty tally would seem due.
  if (steering_->tally.demand.seconds > std::max(period - coded.seconds / 2, 0.0)) {
    report(lock, std::exchange(steering_->tally, {}));
  }
  if (!is_draining_ || !steering_) return;
  if (auto decision = steering_->while_draining(goal_)) decide(std::move(*decision), lock);
}

void ControlledStream::event_out(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    const std::lock_guard lock(mutex_);
    gst_event_copy_segment(event, &output_segment_);
    decoding_times_ = {};
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    leave_pool();
  }
}

void ControlledStream::report(std::unique_lock<std::mutex>& lock, const Tally& tally) {
  const RateControlSettings settings = accepted_.settings;
  const double running_time = tally.time - shift_;
  const double seconds = tally.demand.seconds;
  lock.unlock();
  const double crf = tally.demand.crf_for_rate(tally.bits / tally.demand.seconds);
  StructurePtr fields(
      gst_structure_new("clratecontrol", "running-time", G_TYPE_UINT64, clock_time_of(running_time),
                        "duration", G_TYPE_UINT64, clock_time_of(seconds), "bitrate", G_TYPE_DOUBLE,
                        tally.bits / seconds / kBitsPerKilobit, "target-bitrate", G_TYPE_DOUBLE,
                        tally.target_bits / seconds / kBitsPerKilobit, "crf", G_TYPE_DOUBLE, crf,
                        "psnr", G_TYPE_DOUBLE, tally.demand.psnr_at(crf), nullptr));
  if (channel_) {
    const PoolChannel::Status pool = channel_->status();
    gst_structure_set(fields.get(), "pool", G_TYPE_STRING, settings.pool.c_str(), "pool-backlog",
                      G_TYPE_UINT64, clock_time_of(pool.backlog), nullptr);
    if (pool.largest_backlog > std::max(pool.link.buffer, known_backlog_)) {
      overflow_.post(element_, GST_STREAM_ERROR_ENCODE,
                     format_text("The pool \"%s\" needed %.0f ms of buffer, more than "
                                 "\"pool-buffer\": its encoders overshoot their rates.",
                                 settings.pool.c_str(), 1000 * pool.largest_backlog));
    }
  }
  if (settings.message_interval > 0) {
    gst_element_post_message(element_,
                             gst_message_new_element(GST_OBJECT(element_), fields.release()));
  }
  lock.lock();
}

}  // namespace cllookahead::control
