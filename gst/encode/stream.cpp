#include "gst/encode/stream.hpp"

#include <algorithm>
#include <utility>

#include "gst/common/element.hpp"
#include "gst/common/text.hpp"
#include "gst/encode/advice.hpp"

namespace cllookahead::encode {

namespace {

/// A few frames without a plan are bridged. After this many, the library's lookahead takes over.
constexpr int kLongestBridge = 16;

/// As the libraries assume, for a stream that gives no frame rate or durations.
constexpr GstClockTime kAssumedDuration = GST_SECOND / 25;

/// A frame that lasts this many times as long as the one before stands before a pause.
constexpr GstClockTime kPauseRatio = 4;

PlanOutline outline(const GstClLookaheadFrameInfo& plan, GstBuffer* buffer) {
  GstClLookaheadBlockInfo blocks;
  return {plan.bframes, plan.b_pyramid != FALSE, plan.depth, plan.propagation_strength,
          gst_buffer_get_cl_lookahead_block_info(buffer, &blocks) != FALSE};
}

GstClockTime nominal_duration(const GstVideoInfo& video) {
  if (video.fps_n == 0) return kAssumedDuration;
  return gst_util_uint64_scale_ceil(GST_SECOND, video.fps_d, video.fps_n);
}

}  // namespace

void Stream::set_format(GstVideoCodecState* input, const Options& options) {
  drain();  // A failed push shows again with the next frame.
  reopener_.check({options, input, element_->srcpad});
  reopener_.forget_headers();
  input_.reset(gst_video_codec_state_ref(input));
  field_order_ = {};
  may_hold_ = !(options.tune & kZeroLatency) && !options.in_bin.unplanned;
}

GstFlowReturn Stream::encode(FramePtr frame, const Options& options) {
  Arrival arrival = receive(std::move(frame), options);
  const GstVideoCodecFrame& newest = *arrival.job.frame;
  field_order_.observe(held_.empty() ? nullptr : held_.back().job.frame->input_buffer,
                       newest.input_buffer, input_->info);
  settle_duration(newest.pts);
  held_.push_back(std::move(arrival));
  release_held(frames_to_hold());
  return std::exchange(flow_, GST_FLOW_OK);
}

GstFlowReturn Stream::drain() {
  settle_duration(GST_CLOCK_TIME_NONE);
  release_held(0);
  end_session();
  return std::exchange(flow_, GST_FLOW_OK);
}

GstFlowReturn Stream::finish(const Options& options) {
  if (input_ && !session_ && held_.empty() && !gst_pad_has_current_caps(element_->srcpad)) {
    begin_session(reopener_.open(setup(options, std::nullopt)), std::nullopt);
  }
  return drain();
}

void Stream::flush() {
  held_.clear();
  session_.reset();
  requests_.clear();
  timeline_ = {};
  expected_pts_ = last_duration_ = GST_CLOCK_TIME_NONE;
  flow_ = GST_FLOW_OK;
}

void Stream::stop() {
  flush();
  input_.reset();
  reopener_.reset();
  no_plan_ = no_blocks_ = no_effect_ = {};
}

Stream::Arrival Stream::receive(FramePtr frame, const Options& options) {
  Arrival arrival{.options = options};
  Job& job = arrival.job;
  // With a frame rate the codec goes by that, and so must whatever is done on its behalf.
  const bool varies = has_variable_rate(input_->info);
  const bool own_duration =
      varies && frame->duration != 0 && GST_CLOCK_TIME_IS_VALID(frame->duration);
  job.duration = own_duration ? frame->duration : nominal_duration(input_->info);

  // The frame's own time has been shifted to leave room for the DTS; the segment's has not.
  const GstSegment& segment = element_->input_segment;
  if (GST_BUFFER_PTS_IS_VALID(frame->input_buffer)) {
    pts_shift_ = frame->pts - std::max(GST_BUFFER_PTS(frame->input_buffer), segment.start);
  } else {
    frame->pts = expected_pts_;
  }
  if (GST_CLOCK_TIME_IS_VALID(frame->pts)) {
    expected_pts_ = frame->pts + job.duration;
    arrival.running_time =
        gst_segment_to_running_time(&segment, GST_FORMAT_TIME, frame->pts - pts_shift_);
  }
  job.time = timeline_.advance(frame->pts, job.duration);

  if (!gst_buffer_get_cl_lookahead_frame_info(frame->input_buffer, &job.plan.emplace())) {
    job.plan.reset();
  }
  job.request = requests_.take_due(arrival.running_time,
                                   job.plan ? std::optional(job.plan->frame_number) : std::nullopt,
                                   gst_video_encoder_get_min_force_key_unit_interval(element_));
  if (job.request) requests_.note_keyframe(arrival.running_time);
  job.frame = std::move(frame);
  return arrival;
}

/// At a variable rate, only the next frame tells for how long the newest held one is seen.
void Stream::settle_duration(GstClockTime next_pts) {
  if (held_.empty() || !has_variable_rate(input_->info)) return;
  Job& job = held_.back().job;
  if (GST_CLOCK_TIME_IS_VALID(next_pts) && job.frame->pts < next_pts) {
    job.duration = next_pts - job.frame->pts;
  } else if (!GST_CLOCK_TIME_IS_VALID(job.frame->duration) &&
             GST_CLOCK_TIME_IS_VALID(last_duration_)) {
    job.duration = last_duration_;
  }
  held_.back().before_pause =
      job.duration / kPauseRatio > std::exchange(last_duration_, job.duration);
}

int Stream::frames_to_hold() const {
  if (!may_hold_) return 0;
  if (field_order_.is_needed()) return FieldOrderGuess::kFramesAhead;
  return has_variable_rate(input_->info) ? 1 : 0;
}

void Stream::release_held(int keep) {
  while (std::ssize(held_) > keep) {
    Arrival oldest = std::move(held_.front());
    held_.pop_front();
    add(std::move(oldest));
  }
}

void Stream::add(Arrival arrival) {
  Job& job = arrival.job;
  std::optional<PlanOutline> plan;
  if (job.plan) plan = outline(*job.plan, job.frame->input_buffer);
  prepare_session(plan, job.planned(), arrival.options);
  session_->restart_intervals(arrival.options.in_bin.restarts_interval);
  try {
    job.picture = std::make_unique<Picture>(job.frame->input_buffer, input_->info,
                                            session_->codec().facts().picture);
    if (field_order_.says_top_first()) job.picture->fields.top_first = true;
  } catch (const ElementError&) {
    end_session();  // The good frames go out first: an application stops at the error.
    throw;
  }
  const bool was_asked_for = job.request.has_value();
  if (session_->add(std::move(job)) && !was_asked_for) {
    requests_.note_keyframe(arrival.running_time);
  }
  // As a B-frame it would be the coarsest picture of its run, and the one that is seen longest.
  // Rate control would also spend the pause's bits on the run's P-frame before they have come.
  if (arrival.before_pause) session_->close_run();
}

void Stream::prepare_session(const std::optional<PlanOutline>& plan, PictureType planned,
                             const Options& options) {
  frames_without_plan_ = session_ && session_->plan() && !plan ? frames_without_plan_ + 1 : 0;
  if (session_ && downstream_wants_other_caps()) {
    end_session();
    reopener_.forget_headers();
  }
  if (session_ && (frames_without_plan_ > kLongestBridge ||
                   (planned == GST_CL_LOOKAHEAD_FRAME_IDR && plan != session_->plan()))) {
    end_session();
  }

  const bool rate_changed = std::exchange(asked_rate_, options.rate) != options.rate;
  if (!session_) {
    if (!plan && !options.in_bin.unplanned) {
      no_plan_.post(
          element_, GST_STREAM_ERROR_ENCODE,
          format_text("The frames carry no lookahead meta, so %s's own lookahead is "
                      "used. Put cllookahead upstream, after any filter that drops metas.",
                      library_.name));
    } else if (plan && !plan->has_blocks) {
      no_blocks_.post(element_, GST_STREAM_ERROR_ENCODE,
                      format_text("The frames have lost their lookahead block meta, so %s gets no "
                                  "QP offsets from it. Put cllookahead after any crop or flip.",
                                  library_.name));
    }
    begin_session(reopener_.open(setup(options, plan)), plan);
    if (const std::string advice = plan ? settings_without_effect(options, *plan) : "";
        !advice.empty()) {
      no_effect_.post(element_, GST_LIBRARY_ERROR_SETTINGS, advice);
    }
  } else if (rate_changed) {
    const std::optional<PlanOutline> same_plan = session_->plan();
    if (auto codec = reopener_.change_rate(session_->codec(), setup(options, same_plan))) {
      end_session();
      begin_session(std::move(codec), same_plan);
    }
  }
}

bool Stream::downstream_wants_other_caps() const {
  if (!gst_pad_needs_reconfigure(element_->srcpad)) return false;
  const CapsPtr accepted(gst_pad_peer_query_caps(element_->srcpad, nullptr));
  return !gst_caps_can_intersect(accepted.get(), session_->codec().facts().caps.get());
}

CodecSetup Stream::setup(const Options& options, const std::optional<PlanOutline>& plan) const {
  return {options, input_.get(), element_->srcpad, plan};
}

void Stream::begin_session(std::unique_ptr<Codec> codec, const std::optional<PlanOutline>& plan) {
  const Declared& declared = codec->facts().declared;
  timeline_.begin_encoder(declared.b_pyramid ? 2 : std::min(declared.bframes, 1));
  session_ = std::make_unique<Session>(
      std::move(codec), plan,
      [this](Job job, const Packet& packet) { send(std::move(job), packet); });
  announce();
}

void Stream::end_session() {
  if (!session_) return;
  CL_DEBUG(element_, "draining; the next frame is an IDR");
  session_->drain();
  session_.reset();
}

void Stream::announce() {
  const CodecFacts& facts = session_->codec().facts();
  const Owned<GstVideoCodecState, gst_video_codec_state_unref> output(
      gst_video_encoder_set_output_state(element_, gst_caps_copy(facts.caps.get()), input_.get()));
  output->info.width = facts.picture.width;
  output->info.height = facts.picture.height;

  const int delay = session_->delay() + frames_to_hold();
  const GstClockTime latency = delay * nominal_duration(input_->info);
  gst_video_encoder_set_latency(element_, latency, latency);
  CL_INFO(element_,
          "%s %s, with runs of %d B-frames; holds %d frames, a latency of %" GST_TIME_FORMAT,
          library_.name, session_->plan() ? "follows the plan" : "looks ahead itself",
          facts.declared.bframes, delay, GST_TIME_ARGS(latency));

  const MiniObjectPtr<GstTagList> tags(gst_tag_list_new(
      GST_TAG_ENCODER, library_.name, GST_TAG_ENCODER_VERSION, library_.version, nullptr));
  for (const auto& [tag, kbit] : {std::pair{GST_TAG_NOMINAL_BITRATE, facts.rates.bitrate},
                                  std::pair{GST_TAG_MAXIMUM_BITRATE, facts.rates.peak}}) {
    if (kbit > 0) gst_tag_list_add(tags.get(), GST_TAG_MERGE_REPLACE, tag, kbit * 1000U, nullptr);
  }
  gst_video_encoder_merge_tags(element_, tags.get(), GST_TAG_MERGE_REPLACE);

  // A failure shows with the first encoded frame, which tries again.
  gst_video_encoder_negotiate(element_);
}

void Stream::send(Job job, const Packet& packet) {
  GstVideoCodecFrame& frame = *job.frame;
  frame.output_buffer = gst_video_encoder_allocate_output_buffer(element_, packet.bytes.size());
  gst_buffer_fill(frame.output_buffer, 0, packet.bytes.data(), packet.bytes.size());
  const GstClockTime lead = timeline_.decoding_lead(job.time);
  if (GST_CLOCK_TIME_IS_VALID(frame.pts)) frame.dts = frame.pts - std::min(lead, frame.pts);
  if (packet.keyframe) GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(&frame);
  // The base class copies the input's metas to the coded buffer.
  gst_buffer_set_cl_lookahead_coded_type(frame.input_buffer, packet.type);
  CL_LOG(element_, "frame %u: planned %s, coded %s in %zu bytes", frame.system_frame_number,
         gst_cl_lookahead_frame_type_get_name(job.planned()),
         gst_cl_lookahead_frame_type_get_name(packet.type), packet.bytes.size());

  answered_ = job.request;
  const GstFlowReturn flow = gst_video_encoder_finish_frame(element_, job.frame.release());
  if (flow_ == GST_FLOW_OK) flow_ = flow;
}

}  // namespace cllookahead::encode
