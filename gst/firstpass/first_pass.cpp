#include "gst/firstpass/first_pass.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/text.hpp"

namespace cllookahead {
namespace {

double in_seconds(GstClockTime time) { return static_cast<double>(time) / GST_SECOND; }

const FirstPassSettings& with_location(const FirstPassSettings& settings) {
  if (settings.location.empty()) {
    throw ElementError(GST_RESOURCE_ERROR_NOT_FOUND, "Set \"location\" to the file to write.");
  }
  return settings;
}

/// Other metas may hold on to a buffer of a pool.
BufferPtr copy_plan(GstBuffer* buffer) {
  BufferPtr copy(gst_buffer_new());
  GstMetaTransformCopy whole{FALSE, 0, static_cast<gsize>(-1)};
  for (gpointer meta : std::initializer_list<gpointer>{
           gst_buffer_get_custom_meta(buffer, GST_CL_LOOKAHEAD_FRAME_META_NAME),
           gst_buffer_get_custom_meta(buffer, GST_CL_LOOKAHEAD_BLOCK_META_NAME),
           gst_buffer_get_video_crop_meta(buffer)}) {
    if (auto* own = static_cast<GstMeta*>(meta)) {
      own->info->transform_func(copy.get(), own, buffer, _gst_meta_transform_copy, &whole);
    }
  }
  return copy;
}

Encoding second_pass_encoding(const SecondPass& pass, Preset preset) {
  Encoding encoding = Encoding::clx264enc(preset);
  // Only references are in the tree, so the other B-frames cannot be made any finer.
  encoding.tuning->b_frame_share = 0;
  if (!pass.has_tree()) encoding.tuning.reset();
  encoding.has_b_frames = pass.limits().bframes > 0;
  return encoding;
}

/// The second pass finds the level of the QPs itself.
OffsetContext without_level(const Encoding& encoding, const GstClLookaheadFrameInfo& plan) {
  OffsetContext context = encoding.offset_context(plan);
  context.tuning.shift = context.tuning.fixed_shift = 0;
  return context;
}

}  // namespace

FirstPass::Coding::Coding(const SecondPass& second_pass, Preset preset,
                          const GstClLookaheadFrameInfo& plan)
    : pass(second_pass),
      encoding(second_pass_encoding(pass, preset)),
      follower(pass.limits()),
      offsets(pass.grid(), without_level(encoding, plan)),
      meter(encoding) {}

FirstPass::FirstPass(const FirstPassSettings& settings)
    : settings_(with_location(settings)), files_(settings.location) {}

void FirstPass::set_format(const GstVideoInfo& video) {
  if (has_frames() && (video.width != video_.width || video.height != video_.height)) {
    throw ElementError(
        GST_STREAM_ERROR_FORMAT,
        format_text("The picture size changes from %dx%d to %dx%d, and a second pass has only one. "
                    "Scale to one size first.",
                    video_.width, video_.height, video.width, video.height));
  }
  video_ = video;
}

void FirstPass::add(GstBuffer* buffer, GstClockTime running_time) {
  Frame frame{.metas = copy_plan(buffer), .position = frames_};
  if (!gst_buffer_get_cl_lookahead_frame_info(frame.metas.get(), &frame.plan)) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       "Frame " + std::to_string(frames_) +
                           " has no valid " GST_CL_LOOKAHEAD_FRAME_META_NAME
                           ". Put cllookahead upstream, after any filter that drops metas.");
  }
  GstClLookaheadBlockInfo blocks;
  if (!gst_buffer_get_cl_lookahead_block_info(buffer, &blocks)) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       "Frame " + std::to_string(frames_) +
                           " has no valid " GST_CL_LOOKAHEAD_BLOCK_META_NAME
                           ". Put cllookahead after any crop or flip.");
  }
  if (!coding_) {
    coding_ = std::make_unique<Coding>(SecondPass(settings_, video_, frame.plan),
                                       settings_.speed_preset, frame.plan);
  }
  frame.keyframe_requested = requests_.take_due(running_time, frame.plan.frame_number).has_value();
  if (!is_b(frame.plan.frame_type)) {
    frame.weights = fades_.next(MappedFrame(buffer, video_), buffer, blocks);
  }

  frame.start = place_in_time(buffer);
  ++frames_;
  if (newest_) follow(std::move(*newest_), frame.start);
  newest_ = std::move(frame);
}

FirstPass::Outcome FirstPass::finish() {
  if (!newest_) {
    throw ElementError(GST_STREAM_ERROR_FAILED, "The stream has no frames to write a pass for.");
  }
  const GstClockTime end = newest_->start + last_duration_;
  follow(std::move(*newest_), end);
  write_run(coding_->follower.close_run());
  const SecondPassOptions options = coding_->pass.options(is_regular_);
  const double bits = 1000.0 * settings_.bitrate * in_seconds(end);
  return {frames_, files_.finish(coding_->pass.header(options), bits), options};
}

GstClockTime FirstPass::place_in_time(GstBuffer* buffer) {
  const bool has_rate = video_.fps_n > 0;
  const auto time_of = [&](int64_t frames) {
    return gst_util_uint64_scale_ceil(frames * GST_SECOND, video_.fps_d, video_.fps_n);
  };
  const GstClockTime nominal = has_rate ? time_of(1) : kNeutralDuration;
  // Where timestamps are missing or do not rise, the frame before lasts as long as it claims.
  constexpr GstClockTime kLongestFrame = 3600 * GST_SECOND;
  const GstClockTime pts = GST_BUFFER_PTS(buffer);
  const bool follows = GST_CLOCK_TIME_IS_VALID(pts) && last_pts_ < pts;
  const GstClockTime step = std::min(follows ? pts - last_pts_ : last_duration_, kLongestFrame);
  const GstClockTime start = newest_ ? newest_->start + step : 0;
  last_pts_ = pts;
  const GstClockTime duration = GST_BUFFER_DURATION(buffer);
  last_duration_ = GST_CLOCK_TIME_IS_VALID(duration) && duration > 0 ? duration : nominal;

  if (has_rate &&
      std::abs(in_seconds(start) - in_seconds(time_of(frames_))) > in_seconds(nominal) / 2) {
    is_regular_ = false;
  }
  return start;
}

void FirstPass::follow(Frame frame, GstClockTime end) {
  frame.end = end;
  GstClLookaheadFrameInfo plan = frame.plan;
  // Under a shorter limit than the plan's, an IDR that only ends the plan's interval is not due.
  if (plan.frame_type == GST_CL_LOOKAHEAD_FRAME_IDR) {
    const guint64 interval =
        plan.frame_number - std::exchange(last_planned_idr_, plan.frame_number);
    if (interval == plan.key_int_max && interval > coding_->pass.limits().key_int_max &&
        !plan.scene_cut) {
      plan.frame_type = GST_CL_LOOKAHEAD_FRAME_P;
      frame.keyframe_requested = false;
    }
  }
  const bool forced = frame.keyframe_requested;
  run_.push_back(std::move(frame));
  write_run(coding_->follower.push(&plan, forced));
}

void FirstPass::write_run(const std::vector<PictureType>& types) {
  struct Entry {
    FrameStats stats;
    std::vector<float> offsets;
  };
  std::vector<Entry> entries;
  for (size_t i = 0; i < types.size(); ++i) {
    Entry entry{describe(run_[i], types[i]), tree_offsets(run_[i], types[i])};
    if (!entry.offsets.empty()) {
      entry.stats.mean_offset = std::reduce(entry.offsets.begin(), entry.offsets.end()) /
                                static_cast<float>(entry.offsets.size());
    }
    entries.push_back(std::move(entry));
    if (is_b(types[i])) continue;

    // Coding order: the frame that ends the run, then its B-reference, then the other B-frames.
    std::ranges::stable_sort(entries, {}, [](const Entry& each) { return each.stats.type; });
    for (const Entry& each : entries) files_.add(each.stats, each.offsets);
    entries.clear();
  }
  run_.erase(run_.begin(), run_.begin() + std::ssize(types));
}

FrameStats FirstPass::describe(const Frame& frame, PictureType type) {
  const SecondPass& pass = coding_->pass;
  const FrameLoad load =
      coding_->meter.next(frame.metas.get(), frame.end - frame.start, type).value_or(FrameLoad{});
  const int blocks = static_cast<int>(pass.grid().blocks());

  FrameStats stats{.position = frame.position,
                   .type = type,
                   .ticks = std::max<int64_t>(pass.ticks(frame.end) - pass.ticks(frame.start), 1),
                   .qp_above_crf = load.base_qp + static_cast<float>(pass.depth_qp()),
                   .intra_blocks = static_cast<int>(load.intra_share * static_cast<float>(blocks)),
                   .curve = RateCurve(load, {video_.width, video_.height})};
  stats.inter_blocks = blocks - stats.intra_blocks;
  // With a tree, x264 drops its `pbratio` but keeps its `ipratio`.
  if (!pass.has_tree() || is_intra(type)) stats.qp_above_crf += type_qp(type);

  // Weights hold only against the frame that they were estimated from.
  if (type == GST_CL_LOOKAHEAD_FRAME_P && weights_source_ == last_anchor_) {
    stats.weights = frame.weights;
  }
  if (!is_b(frame.plan.frame_type)) weights_source_ = frame.position;
  if (!is_b(type)) last_anchor_ = frame.position;
  return stats;
}

std::vector<float> FirstPass::tree_offsets(const Frame& frame, PictureType type) {
  if (!coding_->pass.has_tree() || type == GST_CL_LOOKAHEAD_FRAME_B) return {};
  // In place of the second pass's own AQ, which it leaves to the tree for these frames.
  std::vector<float> offsets = resample_offsets(frame.metas.get(), coding_->pass.grid(),
                                                &GstClLookaheadBlockInfo::aq_offsets);
  const std::span<const float> planned = coding_->offsets.next(
      frame.metas.get(), type, frame.plan.frame_type, in_seconds(kNeutralDuration));
  const float undone = is_intra(type) ? -type_qp(type) : 0;
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += planned[i] + undone;
  return offsets;
}

}  // namespace cllookahead
