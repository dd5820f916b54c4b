#include "gst/lib/encode/session.hpp"

#include <utility>

namespace cllookahead::encode {

namespace {

/// The codec has copied the pixels, so their buffer can go back to its pool. The base class still
/// wants the metas for the coded buffer, but not those that hold other buffers.
void release_pixels(GstVideoCodecFrame& frame) {
  const BufferPtr metas(gst_buffer_new());
  gst_buffer_copy_into(metas.get(), frame.input_buffer, GST_BUFFER_COPY_META, 0, -1);
  gst_buffer_foreach_meta(
      metas.get(),
      [](GstBuffer*, GstMeta** meta, gpointer) -> gboolean {
        static const GQuark kReference =
            g_quark_from_static_string(GST_META_TAG_MEMORY_REFERENCE_STR);
        if (gst_meta_api_type_has_tag((*meta)->info->api, kReference)) *meta = nullptr;
        return TRUE;
      },
      nullptr);
  gst_buffer_replace(&frame.input_buffer, metas.get());
}

}  // namespace

Session::Session(std::unique_ptr<Codec> codec, const std::optional<PlanOutline>& plan,
                 Output output)
    : codec_(std::move(codec)), plan_(plan), output_(std::move(output)) {
  const CodecFacts& facts = codec_->facts();
  if (plan && !plan->only_keyframes) {
    follower_.emplace(
        GopLimits{facts.declared.bframes, facts.declared.b_pyramid, facts.key_int_max});
  }
  if (facts.offsets) offsets_.emplace(facts.grid, *facts.offsets);
  if (facts.offsets && facts.first_qp) guide_.emplace(facts);
  if (facts.offsets && facts.blindly_capped_crf) ceiling_.emplace(facts);
}

int Session::delay() const {
  return codec_->facts().delay + (follower_ ? codec_->facts().declared.bframes : 0);
}

void Session::resume(const History& history) {
  if (offsets_ && history.offsets) offsets_->resume(*history.offsets);
  if (guide_ && history.meter) guide_->meter() = *history.meter;
}

bool Session::add(Job job) {
  if (!follower_) return add_untyped(std::move(job));
  job.starts_refresh = job.request && codec_->facts().refreshes;
  const bool forced = job.request && !job.starts_refresh;
  const std::vector<PictureType> types = follower_->push(job.plan ? &*job.plan : nullptr, forced);
  waiting_.push_back(std::move(job));
  submit_waiting(types);
  return !types.empty() && types.back() == GST_CL_LOOKAHEAD_FRAME_IDR;
}

bool Session::add_untyped(Job job) {
  const bool is_planned = keyframes_.is_keyframe(job.plan ? &*job.plan : nullptr);
  const bool is_first = submitted_ == 0;
  const bool forced = job.request || (is_planned && !is_first);
  job.starts_refresh = forced && !is_first && codec_->facts().refreshes;
  const bool is_idr = forced && !job.starts_refresh;
  submit(std::move(job), is_idr ? std::optional(GST_CL_LOOKAHEAD_FRAME_IDR) : std::nullopt);
  return is_idr || is_first;
}

void Session::restart_intervals(bool restart) {
  if (follower_) follower_->restart_intervals(restart);
}

void Session::close_run() {
  if (follower_) submit_waiting(follower_->close_run());
}

Session::History Session::drain() {
  close_run();
  while (put_out(codec_->flush())) {
  }
  return {offsets_, guide_ ? std::optional(guide_->meter()) : std::nullopt};
}

void Session::submit_waiting(const std::vector<PictureType>& types) {
  for (const PictureType type : types) {
    Job job = std::move(waiting_.front());
    waiting_.pop_front();
    submit(std::move(job), type);
  }
}

void Session::submit(Job job, std::optional<PictureType> type) {
  job.duration = codec_->facts().frame_duration.value_or(job.duration);
  CodecInput input{submitted_++, job.picture.get(), job.duration, type, {}, job.starts_refresh};
  if (type && offsets_) {
    const double seconds = static_cast<double>(job.duration) / GST_SECOND;
    if (job.plan) offsets_->set_depth(job.plan->depth);
    input.offsets = offsets_->next(job.frame->input_buffer, *type, job.planned(), seconds);
    for (float& offset : input.offsets) offset -= static_cast<float>(codec_->facts().forced_rise);
    if (guide_)
      guide_->adjust(input.offsets, job.frame->input_buffer, job.plan, *type, job.duration);
    if (ceiling_) ceiling_->adjust(input, job.frame->input_buffer, job.plan);
  }
  const std::optional<Packet> packet = codec_->encode(input);
  job.picture.reset();
  release_pixels(*job.frame);
  encoding_.emplace(input.number, std::move(job));
  put_out(packet);
}

bool Session::put_out(const std::optional<Packet>& packet) {
  if (!packet) return false;
  if (ceiling_) ceiling_->learn(*packet);
  Job job = std::move(encoding_.at(packet->number));
  encoding_.erase(packet->number);
  output_(std::move(job), *packet);
  return true;
}

}  // namespace cllookahead::encode
