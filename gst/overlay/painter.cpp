#include "gst/overlay/painter.hpp"

#include <vector>

#include "gst/common/errors.hpp"
#include "gst/common/pointers.hpp"

namespace cllookahead {
namespace {

/// By HeatMap. For offsets, hot is where the encoder is told to spend bits.
constexpr HeatScale kHeatScales[] = {
    {},
    {"intra cost a block", 16, 1024, true},
    {"inter cost a block", 16, 1024, true},
    {"QP offset", 2, -14, false},
    {"AQ offset, QP", 6, -10, false},
    {"propagation offset, QP", 0, -12, false},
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

/// Stretches the part of the analysed picture that the buffer shows over the canvas.
BlockGrid place_blocks(const Canvas& canvas, const GstClLookaheadBlockInfo& blocks,
                       const GstVideoRectangle& shown) {
  const double scale_x = canvas.bounds().width / shown.w;
  const double scale_y = canvas.bounds().height / shown.h;
  return {.columns = blocks.columns,
          .rows = blocks.rows,
          .block_size = GST_CL_LOOKAHEAD_BLOCK_SIZE,
          .width = blocks.width,
          .height = blocks.height,
          .area = {-shown.x * scale_x, -shown.y * scale_y, blocks.width * scale_x,
                   blocks.height * scale_y}};
}

void draw_blocks(Canvas& canvas, const Findings& findings, const OverlaySettings& settings) {
  const GstClLookaheadBlockInfo& blocks = *findings.blocks;
  const BlockGrid grid = place_blocks(canvas, blocks, findings.shown);
  const HeatScale& scale = kHeatScales[static_cast<size_t>(settings.heat_map)];
  const bool heat = settings.heat_map != HeatMap::kNone;
  // Across a cut the best match is chance, and arrows would only hide the picture.
  const bool cut = findings.frame && findings.frame->scene_cut;

  if (heat) {
    draw_heat_map(canvas, grid, scale, settings.heat_opacity,
                  [&](size_t index) { return block_value(blocks, settings.heat_map, index); });
  }
  if (settings.show_motion && !cut) {
    draw_arrows(canvas, grid, {blocks.motion, size_t{grid.columns} * grid.rows},
                settings.arrow_scale);
  }
  if (heat) draw_legend(canvas, scale);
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

Findings::Findings(GstBuffer* buffer) {
  if (!gst_buffer_get_cl_lookahead_frame_info(buffer, &frame.emplace())) frame.reset();
  if (gst_buffer_get_cl_lookahead_block_info(buffer, &blocks.emplace())) {
    gst_cl_lookahead_block_info_get_visible_area(&*blocks, buffer, &shown);
  } else {
    blocks.reset();
  }
}

void Painter::paint(GstVideoFrame& target, const GstVideoRectangle& visible,
                    const Findings& findings, const OverlaySettings& settings) {
  std::vector<uint32_t> pixels(static_cast<size_t>(visible.w) * visible.h);
  Canvas canvas(pixels.data(), visible.w, visible.h);
  if (findings.blocks) draw_blocks(canvas, findings, settings);
  if (findings.frame) draw_panels(canvas, *findings.frame, settings);

  if (const cairo_status_t status = canvas.finish(); status != CAIRO_STATUS_SUCCESS) {
    throw ElementError(GST_LIBRARY_ERROR_FAILED,
                       std::string("Cairo could not draw: ") + cairo_status_to_string(status));
  }
  blend(pixels, visible, target);
}

void Painter::draw_panels(Canvas& canvas, const GstClLookaheadFrameInfo& frame,
                          const OverlaySettings& settings) {
  history_.add(frame);
  if (settings.show_frame_type) draw_frame_type(canvas, frame);
  if (settings.show_cuts) draw_scene_marks(canvas, frame, history_);
  if (settings.show_chart) draw_chart(canvas, frame, history_);
}

}  // namespace cllookahead
