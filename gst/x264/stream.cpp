#include "gst/x264/stream.hpp"

#include <utility>

#include "gst/common/errors.hpp"

namespace cllookahead::x264 {

namespace {

/// A few frames without a plan are bridged. After this many, x264's own lookahead takes over.
constexpr int kLongestBridge = 16;

/// As libx264 assumes, for a stream that gives no frame rate or durations.
constexpr GstClockTime kAssumedDuration = GST_SECOND / 25;

constexpr char kNoPlan[] =
    "The frames carry no lookahead meta, so x264's own lookahead is used. Put cllookahead "
    "upstream, after any filter that drops metas.";
constexpr char kNoBlocks[] =
    "The frames have lost their lookahead block meta, so x264 finds the QP offsets itself. Put "
    "cllookahead after any crop or flip.";

int x264_type(FrameType type) {
  constexpr int kTypes[] = {X264_TYPE_IDR, X264_TYPE_I, X264_TYPE_P, X264_TYPE_BREF, X264_TYPE_B};
  return kTypes[type];
}

PlanOutline outline(const GstClLookaheadFrameInfo& plan, GstBuffer* buffer) {
  GstClLookaheadBlockInfo blocks;
  return {plan.bframes, plan.b_pyramid != FALSE, plan.depth,
          plan.propagation_strength > 0 ? plan.propagation_strength : 0,
          gst_buffer_get_cl_lookahead_block_info(buffer, &blocks) != FALSE};
}

GstClockTime nominal_duration(const GstVideoInfo& video) {
  if (video.fps_n == 0) return kAssumedDuration;
  return gst_util_uint64_scale_ceil(GST_SECOND, video.fps_d, video.fps_n);
}

/// libx264 has copied the pixels, so their buffer can go back to its pool. The base class still
/// wants the metas, for the encoded buffer.
void release_pixels(GstVideoCodecFrame& frame) {
  const BufferPtr metas(gst_buffer_new());
  gst_buffer_copy_into(metas.get(), frame.input_buffer, GST_BUFFER_COPY_META, 0, -1);
  gst_buffer_replace(&frame.input_buffer, metas.get());
}

}  // namespace

void Stream::set_format(GstVideoCodecState* input, const Options& options) {
  drain();  // A failed push shows again with the next frame.
  const Parameters checked(options, *input, choose_stream_format(element_->srcpad, input->info),
                           std::nullopt);
  input_.reset(gst_video_codec_state_ref(input));
}

GstFlowReturn Stream::encode(FramePtr frame, const Options& options) {
  GstClLookaheadFrameInfo info;
  std::optional<PlanOutline> plan;
  Job job = make_job(std::move(frame));
  if (gst_buffer_get_cl_lookahead_frame_info(job.frame->input_buffer, &info)) {
    plan = outline(info, job.frame->input_buffer);
    job.planned = info.frame_type;
  }

  if (session_ && must_reopen(plan, job.planned, options)) flow_ = drain();
  if (!session_) {
    if (!plan) warn_once(warned_of_plan_, kNoPlan);
    if (plan && !plan->has_blocks) warn_once(warned_of_blocks_, kNoBlocks);
    open(options, plan);
    requests_.note_keyframe(running_time(*job.frame));
  }
  try {
    job.picture = std::make_unique<Picture>(job.frame->input_buffer, input_->info,
                                            session_->codec.parameters());
  } catch (const ElementError&) {
    drain();  // The good frames go out first: an application stops at the error.
    throw;
  }

  const bool forced = job.request.has_value();
  if (session_->follower) {
    const auto types = session_->follower->push(plan ? &info : nullptr, forced);
    if (!types.empty() && types.back() == GST_CL_LOOKAHEAD_FRAME_IDR) {
      requests_.note_keyframe(running_time(*job.frame));
    }
    session_->waiting.push_back(std::move(job));
    submit_waiting(types);
  } else {
    if (forced) requests_.note_keyframe(running_time(*job.frame));
    submit(std::move(job), forced ? std::optional(GST_CL_LOOKAHEAD_FRAME_IDR) : std::nullopt);
  }
  return std::exchange(flow_, GST_FLOW_OK);
}

GstFlowReturn Stream::drain() {
  if (!session_) return GST_FLOW_OK;
  if (session_->follower) submit_waiting(session_->follower->close_run());
  while (session_->codec.has_delayed_frames()) send(session_->codec.encode(nullptr));
  session_.reset();
  return std::exchange(flow_, GST_FLOW_OK);
}

GstFlowReturn Stream::finish(const Options& options) {
  if (input_ && !session_ && !gst_pad_has_current_caps(element_->srcpad))
    open(options, std::nullopt);
  return drain();
}

void Stream::flush() {
  session_.reset();
  requests_.clear();
  timeline_ = {};
  expected_pts_ = GST_CLOCK_TIME_NONE;
  flow_ = GST_FLOW_OK;
}

void Stream::stop() {
  flush();
  input_.reset();
  warned_of_plan_ = warned_of_blocks_ = false;
}

Stream::Job Stream::make_job(FramePtr frame) {
  Job job;
  // With a frame rate libx264 goes by that, and so must whatever is done on its behalf.
  const bool own_duration =
      input_->info.fps_n == 0 && frame->duration != 0 && GST_CLOCK_TIME_IS_VALID(frame->duration);
  job.duration = own_duration ? frame->duration : nominal_duration(input_->info);
  if (!GST_BUFFER_PTS_IS_VALID(frame->input_buffer)) frame->pts = expected_pts_;
  if (GST_CLOCK_TIME_IS_VALID(frame->pts)) expected_pts_ = frame->pts + job.duration;
  job.time = timeline_.advance(frame->pts, job.duration);
  job.request = requests_.take_due(running_time(*frame),
                                   gst_video_encoder_get_min_force_key_unit_interval(element_));
  job.captions = Captions(frame->input_buffer);
  job.frame = std::move(frame);
  return job;
}

bool Stream::must_reopen(const std::optional<PlanOutline>& plan, FrameType planned,
                         const Options& options) {
  Session& session = *session_;
  session.frames_without_plan = session.plan && !plan ? session.frames_without_plan + 1 : 0;
  if (session.frames_without_plan > kLongestBridge) return true;
  if (planned == GST_CL_LOOKAHEAD_FRAME_IDR && plan != session.plan) return true;

  if (gst_pad_needs_reconfigure(element_->srcpad)) {
    const CapsPtr accepted(gst_pad_peer_query_caps(element_->srcpad, nullptr));
    if (!gst_caps_can_intersect(accepted.get(), session.caps.get())) return true;
  }

  if (options.rate == session.options.rate) return false;
  session.options.rate = options.rate;
  Parameters wanted(session.options, *input_, choose_stream_format(element_->srcpad, input_->info),
                    session.plan);
  return !session.codec.change_rate(wanted.native());
}

void Stream::open(const Options& options, const std::optional<PlanOutline>& plan) {
  const GstVideoInfo& video = input_->info;
  const StreamFormat format = choose_stream_format(element_->srcpad, video);
  Parameters parameters(options, *input_, format, plan);
  session_ = std::make_unique<Session>(parameters, GST_ELEMENT_CAST(element_));
  session_->options = options;
  session_->plan = plan;

  const x264_param_t& actual = session_->codec.parameters();
  if (plan) {
    session_->follower.emplace(GopLimits{
        actual.i_bframe, actual.i_bframe_pyramid != X264_B_PYRAMID_NONE, parameters.key_int_max()});
  }
  if (const auto& context = parameters.offset_context()) {
    const int rows = GST_ROUND_UP_N(actual.i_height, actual.b_interlaced ? 32 : 16) / 16;
    session_->offsets.emplace(
        OffsetGrid{video.width, video.height, GST_ROUND_UP_16(actual.i_width) / 16, rows},
        *context);
  }
  announce(format);
}

void Stream::announce(const StreamFormat& format) {
  const x264_param_t& actual = session_->codec.parameters();
  session_->caps = stream_caps(format, session_->codec.parameter_sets(), input_->info);
  const Owned<GstVideoCodecState, gst_video_codec_state_unref> output(
      gst_video_encoder_set_output_state(element_, gst_caps_copy(session_->caps.get()),
                                         input_.get()));
  output->info.width = actual.i_width;
  output->info.height = actual.i_height;

  const int delay = session_->codec.longest_delay() + (session_->follower ? actual.i_bframe : 0);
  const GstClockTime latency = delay * nominal_duration(input_->info);
  gst_video_encoder_set_latency(element_, latency, latency);

  const MiniObjectPtr<GstTagList> tags(gst_tag_list_new(
      GST_TAG_ENCODER, "x264", GST_TAG_ENCODER_VERSION, guint{X264_BUILD}, nullptr));
  for (const auto& [tag, kbit] :
       {std::pair{GST_TAG_NOMINAL_BITRATE, actual.rc.i_bitrate},
        std::pair{GST_TAG_MAXIMUM_BITRATE, actual.rc.i_vbv_max_bitrate}}) {
    if (kbit > 0 && kbit < kBoundlessVbv)
      gst_tag_list_add(tags.get(), GST_TAG_MERGE_REPLACE, tag, kbit * 1000U, nullptr);
  }
  gst_video_encoder_merge_tags(element_, tags.get(), GST_TAG_MERGE_REPLACE);

  // A failure shows with the first encoded frame, which tries again.
  gst_video_encoder_negotiate(element_);
}

void Stream::submit_waiting(const std::vector<FrameType>& types) {
  for (const FrameType type : types) {
    Job job = std::move(session_->waiting.front());
    session_->waiting.pop_front();
    submit(std::move(job), type);
  }
}

void Stream::submit(Job job, std::optional<FrameType> type) {
  x264_picture_t picture;
  x264_picture_init(&picture);
  picture.img = job.picture->image();
  picture.i_pts = job.time;
  picture.extra_sei = job.captions.messages();
  if (type) picture.i_type = x264_type(*type);
  if (type && session_->offsets) {
    const double seconds = static_cast<double>(job.duration) / GST_SECOND;
    picture.prop.quant_offsets =
        session_->offsets->next(job.frame->input_buffer, *type, job.planned, seconds).data();
  }
  const std::optional<Packet> packet = session_->codec.encode(&picture);
  job.picture.reset();
  release_pixels(*job.frame);
  const int64_t time = job.time;
  session_->encoding.emplace(time, std::move(job));
  send(packet);
}

void Stream::send(const std::optional<Packet>& packet) {
  if (!packet) return;
  Job job = std::move(session_->encoding.at(packet->pts));
  session_->encoding.erase(packet->pts);

  GstVideoCodecFrame& frame = *job.frame;
  frame.output_buffer = gst_video_encoder_allocate_output_buffer(element_, packet->bytes.size());
  gst_buffer_fill(frame.output_buffer, 0, packet->bytes.data(), packet->bytes.size());
  const GstClockTime lead = timeline_.decoding_lead(packet->pts, packet->dts);
  if (GST_CLOCK_TIME_IS_VALID(frame.pts)) frame.dts = frame.pts - std::min(lead, frame.pts);
  if (packet->keyframe) GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(&frame);

  answered_ = job.request;
  const GstFlowReturn flow = gst_video_encoder_finish_frame(element_, job.frame.release());
  if (flow_ == GST_FLOW_OK) flow_ = flow;
}

GstClockTime Stream::running_time(const GstVideoCodecFrame& frame) const {
  // The frame's own time has been shifted to leave room for the DTS; the segment's has not.
  const GstClockTime pts = GST_BUFFER_PTS(frame.input_buffer);
  if (!GST_CLOCK_TIME_IS_VALID(pts)) return GST_CLOCK_TIME_NONE;
  const GstSegment& segment = element_->input_segment;
  return gst_segment_to_running_time(&segment, GST_FORMAT_TIME, std::max(pts, segment.start));
}

void Stream::warn_once(bool& warned, const char* text) {
  if (std::exchange(warned, true)) return;
  post_report(element_, GST_MESSAGE_WARNING, GST_STREAM_ERROR, GST_STREAM_ERROR_ENCODE, text);
}

}  // namespace cllookahead::x264
