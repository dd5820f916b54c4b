#include "gst/lib/encode/session.hpp"

#include <algorithm>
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
  if (!facts.takes_types) return;
  repair_ = TypeRepair({facts.declared.bframes, facts.declared.b_pyramid, facts.key_int_max});
  if (!facts.offsets) return;
  offsets_.emplace(facts.grid, *facts.offsets);
  if (facts.steering) {
    control_.emplace(Encoding{facts.preset, facts.offsets, facts.offsets->has_b_frames},
                     facts.grid.size, facts.steering->start);
  }
}

void Session::resume(const History& history) {
  if (offsets_ && history.offsets) offsets_->resume(*history.offsets);
  if (control_ && history.control) control_->resume(*history.control);
}

bool Session::add(Job job) {
  job.duration = facts().frame_duration.value_or(job.duration);
  repair_.restart_intervals(job.options.in_bin.restarts_interval);
  if (!facts().takes_types) return add_untyped(std::move(job));
  job.starts_refresh = job.request && facts().refreshes;
  const bool forced = job.request && !job.starts_refresh;
  const std::vector<FrameType> types = repair_.push(job.plan, forced);
  waiting_.push_back(std::move(job));
  submit_waiting(types);
  // As a B-frame, the frame before a pause would be the coarsest of its run, and be seen longest.
  // Rate control would also spend the pause's bits on the run's P-frame before they have come.
  if (!waiting_.empty() && waiting_.back().before_pause) close_run();
  return repair_.is_at_keyframe();
}

bool Session::add_untyped(Job job) {
  repair_.push(job.plan, false);
  const bool is_first = submitted_ == 0;
  const bool forced = job.request || (repair_.is_at_keyframe() && !is_first);
  job.starts_refresh = forced && !is_first && facts().refreshes;
  const bool is_idr = forced && !job.starts_refresh;
  submit(std::move(job), is_idr ? std::optional(FrameType::kIdr) : std::nullopt);
  return is_idr || is_first;
}

Session::History Session::drain() {
  close_run();
  while (put_out(codec_->flush())) {
  }
  return {offsets_, control_};
}

void Session::submit_waiting(const std::vector<FrameType>& types) {
  for (auto first = types.begin(); first != types.end();) {
    const auto end = std::find_if_not(first, types.end(), is_b) + 1;
    submit_run({first, end});
    first = end;
  }
}

void Session::submit_run(std::span<const FrameType> types) {
  std::vector<double> biases(types.size());
  if (const std::optional<Steering>& steering = facts().steering; control_ && steering) {
    std::vector<RateControl::Frame> run;
    for (size_t i = 0; i < types.size(); ++i) {
      run.push_back({waiting_[i].plan, types[i], waiting_[i].duration});
    }
    biases = control_->next(run, facts().rates, steering->crf);
    for (double& level : biases) level -= steering->crf;
  }
  for (size_t i = 0; i < types.size(); ++i) {
    Job job = std::move(waiting_.front());
    waiting_.pop_front();
    submit(std::move(job), types[i], biases[i]);
  }
}

void Session::submit(Job job, std::optional<FrameType> type, double bias) {
  CodecInput input{submitted_++, job.picture.get(), job.duration, type, {}, job.starts_refresh};
  if (type && offsets_) {
    Quantizer quantizer = facts().quantizer;
    quantizer.bias = bias;
    quantizer.level += bias;
    input.qps = offsets_->next(job.plan, *type, job.duration, quantizer);
  }
  const std::optional<Packet> packet = codec_->encode(input);
  job.picture.reset();
  release_pixels(*job.frame);
  encoding_.emplace(input.number, std::move(job));
  put_out(packet);
}

bool Session::put_out(const std::optional<Packet>& packet) {
  if (!packet) return false;
  Job job = std::move(encoding_.at(packet->number));
  encoding_.erase(packet->number);
  if (control_) {
    control_->learn({8.0 * static_cast<double>(packet->bytes.size()),
                     8.0 * static_cast<double>(packet->slice_bytes), packet->guard_qp});
  }
  output_(std::move(job), *packet);
  return true;
}

}  // namespace cllookahead::encode
