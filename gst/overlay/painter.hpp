// Draws a buffer's lookahead results onto its pixels.
#pragma once

#include <gst/video/video.h>

#include <optional>

#include "gst/lib/meta/gstclmotionmeta.h"
#include "gst/lib/meta/plan_view.hpp"
#include "gst/overlay/panels.hpp"

namespace cllookahead {

enum class HeatMap {
  kNone,
  kIntraCost,
  kInterCost,
  kQpOffset,
  kAqOffset,
  kPropagationOffset,
  kResidual
};

struct OverlaySettings {
  HeatMap heat_map = HeatMap::kInterCost;
  double heat_opacity = 0.7;
  double arrow_scale = 2;
  bool show_motion = true;
  bool show_frame_type = true;
  bool show_cuts = true;
  bool show_chart = true;
};

/// Those of a buffer's metas that are present and well-formed.
struct BufferMetas {
  explicit BufferMetas(GstBuffer* buffer)
      : buffer(buffer),
        frame(info_of(buffer, gst_buffer_get_cl_lookahead_frame_info)),
        blocks(info_of(buffer, gst_buffer_get_cl_lookahead_block_info)),
        motion(info_of(buffer, gst_buffer_get_cl_motion_info)) {}

  GstBuffer* buffer;
  std::optional<GstClLookaheadFrameInfo> frame;
  std::optional<GstClLookaheadBlockInfo> blocks;
  std::optional<GstClMotionInfo> motion;
};

/// `target` is mapped for writing. Only `visible`, the part that a crop meta leaves, is drawn on.
/// The frame is added to `history`.
void paint_overlay(GstVideoFrame& target, const GstVideoRectangle& visible,
                   const BufferMetas& metas, const OverlaySettings& settings, History& history);

}  // namespace cllookahead
