#include "gst/lib/encode/stream.hpp"

#include <algorithm>
#include <utility>

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/common/video_info.hpp"
#include "gst/lib/neighbours/downstream.hpp"

namespace cllookahead::encode {

namespace {

/// After this many frames in a row without a plan, the library's lookahead takes over.
constexpr int kMaxFramesWithoutPlan = 16;

/// A frame that lasts this many times as long as the one before stands before a pause.
constexpr GstClockTime kPauseRatio = 4;

/// The libraries' options, and the properties of cllookahead that take their place.
constexpr std::pair<std::string_view, const char*> kPlannedOptions[] = {
    {"scenecut", "scenecut"},      {"no-scenecut", "scenecut=0"}, {"noscenecut", "scenecut=0"},
    {"min-keyint", "key-int-min"}, {"keyint-min", "key-int-min"}, {"b-adapt", "b-adapt"},
    {"no-b-adapt", "b-adapt"},     {"b-bias", "b-bias"},          {"bframe-bias", "b-bias"},
};

/// A sentence for each setting that a plan makes pointless, naming the property to set instead.
std::string settings_without_effect(const Options& options, const PlanOutline& plan,
                                    bool takes_types) {
  std::string text;
  // A bin sets a limit on the frames held, and has chosen the depth itself.
  if ((options.tune & kZeroLatency) && plan.depth > 0 && options.in_bin.most_held == G_MAXINT) {
    text = format_text(
        "tune=zerolatency cannot undo the delay of cllookahead, which holds %u frames or more: "
        "set depth=0 there. ",
        plan.depth);
  }
  apply_option_string(options.option_string, "", [&](std::string name, const char*) {
    std::ranges::replace(name, '_', '-');  // As the libraries do.
    for (const auto& [option, property] : kPlannedOptions) {
      if (name != option || (!takes_types && g_str_has_prefix(property, "b-"))) continue;
      text += format_text(
          "%s in option-string has no effect while there is a plan: set %s on cllookahead. ",
          name.c_str(), property);
    }
    return 0;
  });
  if (!text.empty()) text.pop_back();
  return text;
}

bool is_hdr(const GstVideoInfo& video) {
  return video.colorimetry.transfer == GST_VIDEO_TRANSFER_SMPTE2084 ||
         video.colorimetry.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

}  // namespace

void Stream::set_format(GstCaps* caps, const Options& options) {
  if (input_ && input_->has_caps(caps)) return;
  const auto next = std::make_shared<InputFormat>(caps);
  release_all_held();  // A failed push shows with the next frame.
  if (needs_new_headers(*next)) {
    end_session();
    reopener_.check({options, next->state(), element_->srcpad});
    reopener_.forget_headers();
    coded_ = next;
  }
  input_ = next;
  field_order_ = {};
  warn_of_kept_headers();
}

bool Stream::needs_new_headers(const InputFormat& next) const {
  if (!coded_ || (!session_ && !gst_pad_has_current_caps(element_->srcpad))) return true;
  if (is_in_pass()) return false;
  if (!has_same_frames(coded_->info(), next.info())) return true;
  // Headers for interlaced video also serve progressive frames, which are marked one by one.
  const bool gains_fields = library_.marks_fields && GST_VIDEO_INFO_IS_INTERLACED(&next.info()) &&
                            !GST_VIDEO_INFO_IS_INTERLACED(&coded_->info());
  return (gains_fields || !coded_->looks_like(next)) && !headers_are_fixed(element_->srcpad);
}

/// For the differences that converting the frames does not hide.
void Stream::warn_of_kept_headers() {
  const GstVideoInfo& coded = coded_->info();
  const GstVideoInfo& input = input_->info();
  if (!has_same_frames(coded, input)) {
    kept_headers_.post(element_, GST_STREAM_ERROR_FORMAT,
                       "A pass cannot start again for new caps, so the video keeps its first size, "
                       "format, aspect ratio and nominal frame rate.");
  } else if (coded.colorimetry.transfer != input.colorimetry.transfer &&
             (is_hdr(coded) || is_hdr(input))) {
    kept_headers_.post(element_, GST_STREAM_ERROR_FORMAT,
                       "The video changes to or from HDR, which this recording cannot declare "
                       "midway. MPEG-TS can.");
  }
}

GstFlowReturn Stream::encode(FramePtr frame, const Options& options) {
  most_held_ = (options.tune & kZeroLatency) ? 0 : options.in_bin.most_held;
  Job job = receive(std::move(frame), options);
  field_order_.observe(held_.empty() ? nullptr : held_.back().frame->input_buffer,
                       job.frame->input_buffer, input_->info());
  settle_duration(job.frame->pts);
  held_.push_back(std::move(job));
  release_held(frames_to_hold());
  return std::exchange(flow_, GST_FLOW_OK);
}

GstFlowReturn Stream::drain() {
  release_all_held();
  if (is_in_pass()) {
    session_->close_run();
  } else {
    end_session();
  }
  return std::exchange(flow_, GST_FLOW_OK);
}

GstFlowReturn Stream::finish(const Options& options) {
  timeline_.end_stream();
  if (input_ && !session_ && held_.empty() && !gst_pad_has_current_caps(element_->srcpad)) {
    begin_session(reopener_.open(setup(options, std::nullopt)), std::nullopt);
  }
  release_all_held();
  end_session();
  return std::exchange(flow_, GST_FLOW_OK);
}

void Stream::flush() {
  held_.clear();
  session_.reset();
  history_.reset();
  requests_.clear();
  unanswered_.reset();
  timeline_ = {};
  last_duration_ = GST_CLOCK_TIME_NONE;
  flow_ = GST_FLOW_OK;
}

void Stream::stop() {
  flush();
  input_ = coded_ = nullptr;
  reopener_ = {element_, library_};
  no_plan_ = no_blocks_ = no_effect_ = setting_not_kept_ = kept_headers_ = {};
}

Job Stream::receive(FramePtr frame, const Options& options) {
  Job job{.options = options};
  // At a fixed frame rate the codec ignores the buffers' durations, so they are ignored here too.
  const bool varies = has_variable_rate(input_->info());
  const bool own_duration =
      varies && frame->duration != 0 && GST_CLOCK_TIME_IS_VALID(frame->duration);
  job.duration = own_duration ? frame->duration : nominal_duration(input_->info());

  // The frame's own time has been shifted to leave room for the DTS; the segment's has not.
  const GstSegment& segment = element_->input_segment;
  if (GST_BUFFER_PTS_IS_VALID(frame->input_buffer)) {
    pts_shift_ = frame->pts - std::max(GST_BUFFER_PTS(frame->input_buffer), segment.start);
  } else {
    frame->pts = timeline_.expected_pts();
  }
  if (GST_CLOCK_TIME_IS_VALID(frame->pts)) {
    job.running_time =
        gst_segment_to_running_time(&segment, GST_FORMAT_TIME, frame->pts - pts_shift_);
  }
  job.time = timeline_.advance(frame->pts, job.duration);

  job.plan = plan_of(frame->input_buffer);
  job.request = requests_.take_due(job.running_time,
                                   job.plan ? std::optional(job.plan->number) : std::nullopt,
                                   gst_video_encoder_get_min_force_key_unit_interval(element_));
  if (job.request) requests_.note_keyframe(job.running_time);
  job.frame = std::move(frame);
  return job;
}

/// At a variable rate, only the next frame tells for how long the newest held one is seen.
void Stream::settle_duration(GstClockTime next_pts) {
  if (held_.empty() || !has_variable_rate(input_->info())) return;
  Job& job = held_.back();
  if (GST_CLOCK_TIME_IS_VALID(next_pts) && job.frame->pts < next_pts) {
    job.duration = next_pts - job.frame->pts;
  } else if (!GST_CLOCK_TIME_IS_VALID(job.frame->duration) &&
             GST_CLOCK_TIME_IS_VALID(last_duration_)) {
    job.duration = last_duration_;
  }
  job.before_pause = job.duration / kPauseRatio > std::exchange(last_duration_, job.duration);
}

int Stream::frames_to_hold() const {
  if (field_order_.is_needed()) return std::min(FieldOrderGuess::kFramesAhead, most_held_);
  return has_variable_rate(input_->info()) ? std::min(1, most_held_) : 0;
}

void Stream::release_held(int keep) {
  while (std::ssize(held_) > keep) {
    Job oldest = std::move(held_.front());
    held_.pop_front();
    add(std::move(oldest));
  }
}

void Stream::release_all_held() {
  settle_duration(GST_CLOCK_TIME_NONE);
  release_held(0);
}

void Stream::add(Job job) {
  std::optional<PlanOutline> plan = outline_of(job.plan);
  if (plan) {
    plan->only_keyframes =
        job.options.in_bin.unplanned ||
        (plan->has_offsets() && !plan->has_blocks && !library_.propagates_on_types);
  }
  prepare_session(plan, job);
  try {
    job.picture = std::make_unique<Picture>(job.frame->input_buffer, input_->info(), coded_->info(),
                                            session_->facts().picture);
    if (field_order_.says_top_first()) job.picture->fields.top_first = true;
  } catch (const ElementError&) {
    end_session();  // The good frames go out first: an application stops at the error.
    throw;
  }
  const bool was_asked_for = job.request.has_value();
  const GstClockTime running_time = job.running_time;
  if (session_->add(std::move(job)) && !was_asked_for) requests_.note_keyframe(running_time);
}

void Stream::prepare_session(const std::optional<PlanOutline>& plan, const Job& job) {
  const Options& options = job.options;
  if (session_ && !is_in_pass()) end_unfit_session(plan, job.planned());
  const bool rate_changed = std::exchange(asked_rate_, options.rate) != options.rate;
  if (!session_) {
    begin_session(reopener_.open(setup(options, plan)), plan);
    if (!options.in_bin.unplanned) warn_of_plan(plan, options);
  } else if (rate_changed) {
    const std::optional<PlanOutline> same_plan = session_->plan();
    if (auto codec = reopener_.change_rate(session_->codec(), setup(options, same_plan))) {
      end_session();
      begin_session(std::move(codec), same_plan);
    }
  }
  const std::optional<Session::History> history = std::exchange(history_, std::nullopt);
  if (history && job.planned() != FrameType::kIdr) session_->resume(*history);
}

void Stream::end_unfit_session(const std::optional<PlanOutline>& plan, FrameType planned) {
  const std::optional<PlanOutline>& own = session_->plan();
  frames_without_plan_ = own && !plan ? frames_without_plan_ + 1 : 0;
  const bool has_other_plan = plan && planned == FrameType::kIdr && !(own && own->covers(*plan));
  if (downstream_wants_other_caps()) {
    end_session();
    reopener_.forget_headers();
  } else if (has_other_plan || frames_without_plan_ > kMaxFramesWithoutPlan) {
    end_session();
  }
}

void Stream::warn_of_plan(const std::optional<PlanOutline>& plan, const Options& options) {
  if (!plan) {
    no_plan_.post(element_, GST_STREAM_ERROR_ENCODE,
                  format_text("The frames carry no lookahead meta, so %s's own lookahead is "
                              "used. Put cllookahead upstream, after any filter that drops metas.",
                              library_.name));
    return;
  }
  if (!plan->has_blocks) {
    no_blocks_.post(element_, GST_STREAM_ERROR_ENCODE,
                    format_text("The lookahead block meta is lost or no longer fits the frames, so "
                                "%s gets no QP offsets from it. Put cllookahead after any crop, "
                                "flip or change of the aspect ratio.",
                                library_.name));
  }
  if (plan->only_keyframes) return;
  const std::string advice = settings_without_effect(options, *plan, session_->facts().takes_types);
  if (!advice.empty()) no_effect_.post(element_, GST_LIBRARY_ERROR_SETTINGS, advice);
}

bool Stream::downstream_wants_other_caps() const {
  if (!gst_pad_needs_reconfigure(element_->srcpad)) return false;
  const CapsPtr accepted(gst_pad_peer_query_caps(element_->srcpad, nullptr));
  return !gst_caps_can_intersect(accepted.get(), session_->facts().caps.get());
}

CodecSetup Stream::setup(const Options& options, const std::optional<PlanOutline>& plan) const {
  const bool only_keyframes = plan && plan->only_keyframes;
  return {options, coded_->state(), element_->srcpad, only_keyframes ? std::nullopt : plan,
          only_keyframes};
}

void Stream::begin_session(std::unique_ptr<Codec> codec, const std::optional<PlanOutline>& plan) {
  const Declared& declared = codec->facts().declared;
  if (const std::string& warning = codec->facts().warning; !warning.empty()) {
    setting_not_kept_.post(element_, GST_LIBRARY_ERROR_SETTINGS, warning);
  }
  frames_without_plan_ = 0;
  timeline_.begin_encoder(declared.b_pyramid ? 2 : std::min(declared.bframes, 1));
  session_ = std::make_unique<Session>(
      std::move(codec), plan,
      [this](Job job, const Packet& packet) { send(std::move(job), packet); });
  announce();
}

void Stream::end_session() {
  if (!session_) return;
  CL_DEBUG(element_, "draining; the next frame is an IDR");
  history_ = session_->drain();
  session_.reset();
}

void Stream::announce() {
  const CodecFacts& facts = session_->facts();
  const Owned<GstVideoCodecState, gst_video_codec_state_unref> output(
      gst_video_encoder_set_output_state(element_, gst_caps_copy(facts.caps.get()),
                                         coded_->state()));
  output->info.width = facts.picture.width;
  output->info.height = facts.picture.height;

  const int for_types = facts.takes_types ? facts.declared.bframes : 0;
  const int delay = frames_to_hold() + for_types + facts.delay;
  const GstClockTime latency = delay * nominal_duration(input_->info());
  gst_video_encoder_set_latency(element_, latency, latency);
  CL_INFO(element_,
          "%s %s, with runs of %d B-frames; holds %d frames, a latency of %" GST_TIME_FORMAT,
          library_.name, facts.takes_types ? "follows the plan" : "looks ahead itself",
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
  gst_buffer_set_cl_lookahead_coded_type(frame.input_buffer, public_type(packet.type));
  CL_LOG(element_, "frame %u: planned %s, coded %s in %zu bytes", frame.system_frame_number,
         gst_cl_lookahead_frame_type_get_name(public_type(job.planned())),
         gst_cl_lookahead_frame_type_get_name(public_type(packet.type)), packet.bytes.size());

  if (job.request) unanswered_ = job.request;
  answered_ = packet.keyframe ? std::exchange(unanswered_, std::nullopt) : std::nullopt;
  const GstFlowReturn flow = gst_video_encoder_finish_frame(element_, job.frame.release());
  if (flow_ == GST_FLOW_OK) flow_ = flow;
}

}  // namespace cllookahead::encode
