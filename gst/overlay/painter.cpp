#include "gst/overlay/painter.hpp"

#include <vector>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/pointers.hpp"

namespace cllookahead {
namespace {

/// By HeatMap. For offsets, hot is where the encoder is told to spend bits.
constexpr HeatScale kHeatScales[] = {
    {},
    {"intra cost a block", 32, 2048, true},
    {"inter cost a block", 32, 2048, true},
    {"QP offset", 2, -14, false},
    {"AQ offset, QP", 6, -10, false},
    {"propagation offset, QP", 0, -12, false},
    {"residual of 64 pixels", 32, 2048, true},
};

double block_value(const GstClLookaheadBlockInfo& blocks, HeatMap map, size_t index) {
  switch (map) {
    case HeatMap::kIntraCost:
      return blocks.intra_costs[index];
    case HeatMap::kInterCost:
      return blocks.inter_costs[index];
    case HeatMap::kAqOffset:
      return blocks.aq_offsets[index];
    case HeatMap::kPropagationOffset:
      return blocks.propagation_offsets[index];
    default:
      return blocks.aq_offsets[index] + blocks.propagation_offsets[index];
  }
}

/// Stretches `shown`, the part of the analysed picture that the buffer shows, over the canvas. The
/// blocks cover `region` of that picture.
BlockGrid place_blocks(const Canvas& canvas, const auto& info, unsigned block_size,
                       const Box& region, const GstVideoRectangle& shown) {
  const double scale_x = canvas.bounds().width / shown.w;
  const double scale_y = canvas.bounds().height / shown.h;
  return {.columns = info.columns,
          .rows = info.rows,
          .block_size = block_size,
          .width = region.width,
          .height = region.height,
          .area = {(region.x - shown.x) * scale_x, (region.y - shown.y) * scale_y,
                   region.width * scale_x, region.height * scale_y}};
}

BlockGrid lookahead_grid(const Canvas& canvas, const BufferMetas& metas) {
  const GstClLookaheadBlockInfo& blocks = *metas.blocks;
  GstVideoRectangle shown;
  gst_cl_lookahead_block_info_get_visible_area(&blocks, metas.buffer, &shown);
  const Box all{0, 0, 1.0 * blocks.width, 1.0 * blocks.height};
  return place_blocks(canvas, blocks, GST_CL_LOOKAHEAD_BLOCK_SIZE, all, shown);
}

BlockGrid motion_grid(const Canvas& canvas, const BufferMetas& metas) {
  const GstClMotionInfo& field = *metas.motion;
  GstVideoRectangle shown;
  gst_cl_motion_info_get_visible_area(&field, metas.buffer, &shown);
  const Box region{1.0 * field.region_x, 1.0 * field.region_y, 1.0 * field.region_width,
                   1.0 * field.region_height};
  return place_blocks(canvas, field, field.block_size, region, shown);
}

/// False if the buffer lacks the meta that the map needs.
bool draw_heat(Canvas& canvas, const BufferMetas& metas, const OverlaySettings& settings,
               const HeatScale& scale) {
  const HeatMap map = settings.heat_map;
  if (map == HeatMap::kResidual) {
    if (!metas.motion) return false;
    const GstClMotionInfo& field = *metas.motion;
    const double to_64_pixels = 64.0 / (field.block_size * field.block_size);
    draw_heat_map(canvas, motion_grid(canvas, metas), scale, settings.heat_opacity,
                  [&](size_t index) { return field.residuals[index] * to_64_pixels; });
    return true;
  }
  if (map == HeatMap::kNone || !metas.blocks) return false;
  const GstClLookaheadBlockInfo& blocks = *metas.blocks;
  draw_heat_map(canvas, lookahead_grid(canvas, metas), scale, settings.heat_opacity,
                [&](size_t index) { return block_value(blocks, map, index); });
  return true;
}

void draw_motion(Canvas& canvas, const BufferMetas& metas, double arrow_scale) {
  // Across a cut the best match is chance, and arrows would only hide the picture.
  if (metas.frame && metas.frame->scene_cut) return;
  if (metas.motion) {
    draw_arrows(canvas, motion_grid(canvas, metas), metas.motion->motion, arrow_scale);
  } else if (metas.blocks) {
    draw_arrows(canvas, lookahead_grid(canvas, metas), metas.blocks->motion, arrow_scale);
  }
}

void blend(std::vector<uint32_t>& pixels, const GstVideoRectangle& place, GstVideoFrame& target) {
  const size_t size = pixels.size() * sizeof(uint32_t);
  const BufferPtr buffer(gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, pixels.data(), size,
                                                     0, size, nullptr, nullptr));
  gst_buffer_add_video_meta(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                            GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, place.w, place.h);
  const MiniObjectPtr<GstVideoOverlayRectangle> rectangle(
      gst_video_overlay_rectangle_new_raw(buffer.get(), place.x, place.y, place.w, place.h,
                                          GST_VIDEO_OVERLAY_FORMAT_FLAG_PREMULTIPLIED_ALPHA));
  const MiniObjectPtr<GstVideoOverlayComposition> composition(
      gst_video_overlay_composition_new(rectangle.get()));
  if (!gst_video_overlay_composition_blend(composition.get(), &target)) {
    throw ElementError(GST_STREAM_ERROR_FORMAT,
                       std::string("GStreamer cannot draw on ") + target.info.finfo->name);
  }
}

}  // namespace

void paint_overlay(GstVideoFrame& target, const GstVideoRectangle& visible,
                   const BufferMetas& metas, const OverlaySettings& settings, History& history) {
  std::vector<uint32_t> pixels(static_cast<size_t>(visible.w) * visible.h);
  Canvas canvas(pixels.data(), visible.w, visible.h);
  const HeatScale& scale = kHeatScales[static_cast<size_t>(settings.heat_map)];
  const bool has_heat = draw_heat(canvas, metas, settings, scale);
  if (settings.show_motion) draw_motion(canvas, metas, settings.arrow_scale);
  if (has_heat) draw_legend(canvas, scale);
  if (const auto& frame = metas.frame) {
    if (history.size() == kHistoryLength) history.pop_front();
    history.push_back({frame->cost, frame->frame_type, frame->scene_cut != FALSE,
                       frame->transition != GST_CL_LOOKAHEAD_TRANSITION_NONE});
    if (settings.show_frame_type) draw_frame_type(canvas, *frame);
    if (settings.show_cuts) draw_scene_marks(canvas, *frame, history);
    if (settings.show_chart) draw_chart(canvas, *frame, history);
  }

  if (const cairo_status_t status = canvas.finish(); status != CAIRO_STATUS_SUCCESS) {
    throw ElementError(GST_LIBRARY_ERROR_FAILED,
                       std::string("Cairo could not draw: ") + cairo_status_to_string(status));
  }
  blend(pixels, visible, target);
}

}  // namespace cllookahead
