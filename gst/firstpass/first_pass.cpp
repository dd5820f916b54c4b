#include "gst/firstpass/first_pass.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/meta/plan_view.hpp"

namespace cllookahead {
namespace {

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

}  // namespace

FirstPass::FirstPass(const FirstPassSettings& settings)
    : settings_(with_location(settings)),
      stats_file_(settings.location),
      mbtree_file_(settings.location + ".mbtree"),
      waiting_file_(settings.location) {}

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
  BufferPtr metas = copy_plan(buffer);
  const std::optional<FramePlan> plan = plan_of(metas.get());
  if (!plan) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       "Frame " + std::to_string(stream_.frames) +
                           " has no valid " GST_CL_LOOKAHEAD_FRAME_META_NAME
                           ". Put cllookahead upstream, after any filter that drops metas.");
  }
  if (!plan->blocks) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       "Frame " + std::to_string(stream_.frames) +
                           " has no valid " GST_CL_LOOKAHEAD_BLOCK_META_NAME
                           ". Put cllookahead after any crop or flip.");
  }
  if (!coding_) {
    const SecondPass pass(settings_, video_, plan->limits);
    coding_ = std::make_unique<Coding>(
        Coding{pass, {pass.settings(), plan->limits, std::bind_front(&FirstPass::store, this)}});
    if (left_out_anchor_) coding_->stats.start_after(plan_of(left_out_anchor_.get()));
  }
  const std::optional<KeyframeRequest> request = requests_.take_due(running_time, plan->number);
  X264Stats::Frame frame{.plan = *plan,
                         .owner = std::move(metas),
                         .keyframe_requested = request && request->planned_frame != plan->number};
  if (!is_b(plan->type)) frame.weights = fades_.next(MappedFrame(buffer, video_), *plan->blocks);

  const RepairedTime time = clock_.advance(running_time, stated_duration(buffer, video_));
  if (has_frames()) end_newest(time.start, 0);
  newest_time_ = time;
  newest_ = std::move(frame);
  count_fields(buffer);
  ++stream_.frames;
}

void FirstPass::leave_out(GstBuffer* buffer) {
  const std::optional<FramePlan> plan = plan_of(buffer);
  if (!has_frames() && plan && !is_b(plan->type)) left_out_anchor_ = copy_plan(buffer);
}

void FirstPass::count_fields(const GstBuffer* buffer) {
  const bool is_mixed = GST_VIDEO_INFO_INTERLACE_MODE(&video_) == GST_VIDEO_INTERLACE_MODE_MIXED;
  if (is_mixed ? !GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED)
               : !GST_VIDEO_INFO_IS_INTERLACED(&video_)) {
    return;
  }
  ++stream_.interlaced_frames;
  stream_.bottom_first_frames +=
      is_mixed ? !GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_TFF)
               : GST_VIDEO_INFO_FIELD_ORDER(&video_) == GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST;
}

// A frame in a burst may get no tick, so that the sum stays the true running time.
void FirstPass::end_newest(GstClockTime end, int64_t least_ticks) {
  const GstClockTime start = newest_time_.start;
  newest_.duration = end - start;
  newest_.ticks = std::max(coding_->pass.ticks(end) - coding_->pass.ticks(start), least_ticks);
  coding_->stats.add(std::move(newest_));
}

void FirstPass::store(const FrameStats& stats, std::span<const uint8_t> mbtree) {
  waiting_file_.write(std::as_bytes(std::span(&stats, 1)));
  if (!mbtree.empty()) mbtree_file_.write(std::as_bytes(mbtree));
  total_.add(stats.curve);
}

FirstPass::Outcome FirstPass::finish() {
  if (!has_frames()) {
    throw ElementError(GST_STREAM_ERROR_FAILED, "The stream has no frames to write a pass for.");
  }
  stream_.duration = newest_time_.start + newest_time_.interval;
  end_newest(stream_.duration, 1);
  coding_->stats.finish();
  stream_.key_int_min = coding_->stats.key_int_min();
  const SecondPassOptions options = coding_->pass.options(stream_);
  const double crf = total_.crf_for(1000.0 * settings_.bitrate * seconds_of(stream_.duration));

  const auto write = [&](std::string_view text) {
    stats_file_.write(std::as_bytes(std::span(text)));
  };
  write(coding_->pass.header(options));
  waiting_file_.rewind();
  constexpr double kFirstFrameMargin = 0.8;  // The model can be this far below a grainy picture.
  constexpr double kMostMoved = 0.08;
  double share_of_others = 1;
  for (int64_t position = 0; position < stream_.frames; ++position) {
    FrameStats stats;
    waiting_file_.read(std::as_writable_bytes(std::span(&stats, 1)));
    // Under a VBV, x264 plans a first frame right up to the buffer's fill, and has no size yet to
    // correct the prediction by. The other frames make up for the margin.
    if (position == 0) {
      const double own = stats.curve.at(crf);
      const double others = total_.at(crf) - own;
      const double margin = std::min(kFirstFrameMargin * own, kMostMoved * others);
      stats.curve.scale(1 + margin / own);
      if (others > 0) share_of_others = 1 - margin / others;
    } else {
      stats.curve.scale(share_of_others);
    }
    write(stats.line(position, crf));
  }
  publish(mbtree_file_, stats_file_);
  return {stream_.frames, crf, options};
}

}  // namespace cllookahead
