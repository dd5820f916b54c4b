/**
 * SECTION:element-cllookaheadoverlay
 *
 * Draws what `cllookahead` found onto the video: a heat map, motion arrows, the frame type, scene
 * marks and a chart of past and coming costs.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! cllookahead ! cllookaheadoverlay ! \
 *     videoconvert ! autovideosink
 * ]|
 */
#include <gst/video/gstvideofilter.h>

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/formats.hpp"
#include "gst/lib/common/mapped_frame.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/overlay/painter.hpp"

namespace cllookahead {
namespace {

struct OverlayState {
  explicit OverlayState(GstVideoFilter* element) {
    gst_base_transform_set_in_place(&element->element, TRUE);
    // A dropped frame would also drop its part of the plan.
    gst_base_transform_set_qos_enabled(&element->element, FALSE);
  }

  OverlaySettings settings;  ///< Under the object lock.
  History history;
  WarnOnce missing_meta;
};

using OverlayElement = Subclass<GstVideoFilter, GstVideoFilterClass, OverlayState>;

constexpr GEnumValue kHeatMaps[] = {
    {0, "No heat map", "none"},
    {1, "Cost of each block without a reference", "intra-cost"},
    {2, "Cost of each block as planned", "inter-cost"},
    {3, "QP offset: AQ and propagation together", "qp-offset"},
    {4, "QP offset from adaptive quantization", "aq-offset"},
    {5, "QP offset from propagation", "propagation-offset"},
    {6, "Residual of each block that clmotion matched", "residual"},
    {},
};

// What cllookahead takes, and RGB of any size, as a scaler may make of it for a screen.
constexpr const char* kCaps =
    CLLOOKAHEAD_VIDEO_CAPS "; " GST_VIDEO_CAPS_MAKE("{ " CLLOOKAHEAD_RGB_FORMATS " }");

OverlayState& state_of(gpointer element) { return OverlayElement::state_of(element); }

PropertyTable<OverlaySettings> make_properties() {
  PropertyTable<OverlaySettings> table;
  constexpr auto kLive = GST_PARAM_MUTABLE_PLAYING;
  table.add_enum({"heat-map", "Heat map", "What colours each block, with a legend", kLive},
                 &OverlaySettings::heat_map, "GstClLookaheadOverlayHeatMap", kHeatMaps);
  table.add(
      {"heat-opacity", "Heat map opacity",
       "How far the hottest blocks hide the picture, from 0 (not at all) to 1 (fully)", kLive},
      &OverlaySettings::heat_opacity, 0, 1);
  table.add({"show-motion", "Show motion",
             "Draw arrows the way that the content moved since the frame before", kLive},
            &OverlaySettings::show_motion);
  table.add({"arrow-scale", "Arrow scale",
             "Length of an arrow, as a multiple of the distance moved in one frame", kLive},
            &OverlaySettings::arrow_scale, 0, 64);
  table.add(
      {"show-frame-type", "Show frame type", "Draw the frame's planned type and number", kLive},
      &OverlaySettings::show_frame_type);
  table.add({"show-cuts", "Show cuts", "Mark cuts, transitions and flashes", kLive},
            &OverlaySettings::show_cuts);
  table.add(
      {"show-chart", "Show chart", "Draw a strip that charts past and coming frame costs", kLive},
      &OverlaySettings::show_chart);
  return table;
}

/// A warning about a missing meta, or null. clmotion's meta alone is enough to draw.
const char* what_is_missing(const BufferMetas& metas, const OverlaySettings& settings) {
  if (metas.motion) return nullptr;
  if (!metas.frame) {
    return "Buffers without a valid " GST_CL_LOOKAHEAD_FRAME_META_NAME
           " get no panels. Is cllookahead upstream?";
  }
  if (settings.heat_map == HeatMap::kResidual) {
    return "Buffers without a valid " GST_CL_MOTION_META_NAME
           " get no map of residuals. Is clmotion upstream?";
  }
  if (!metas.blocks && (settings.show_motion || settings.heat_map != HeatMap::kNone)) {
    return "Buffers without a valid " GST_CL_LOOKAHEAD_BLOCK_META_NAME
           " get no heat map or arrows. A crop or a flip drops it.";
  }
  return nullptr;
}

gboolean set_info(GstVideoFilter* element, GstCaps*, GstVideoInfo* info, GstCaps*, GstVideoInfo*) {
  CL_INFO(element, "drawing on %dx%d %s", info->width, info->height, info->finfo->name);
  return TRUE;
}

GstFlowReturn transform_ip(GstBaseTransform* element, GstBuffer* buffer) {
  return guarded(element, GST_FLOW_ERROR, [&] {
    OverlayState& state = state_of(element);
    const OverlaySettings settings = locked_copy(element, state.settings);
    const BufferMetas metas(buffer);
    CL_LOG(element, "the frame at %" GST_TIME_FORMAT " has these metas:%s%s%s",
           GST_TIME_ARGS(GST_BUFFER_PTS(buffer)), metas.frame ? " frame" : "",
           metas.blocks ? " block" : "", metas.motion ? " motion" : "");
    if (const char* missing = what_is_missing(metas, settings)) {
      state.missing_meta.post(element, GST_STREAM_ERROR_FORMAT, missing);
    }
    if (metas.frame || metas.blocks || metas.motion) {
      MappedFrame frame(buffer, GST_VIDEO_FILTER(element)->in_info, GST_MAP_READWRITE);
      paint_overlay(*frame.get(), frame.visible(), metas, settings, state.history);
    }
    return GST_FLOW_OK;
  });
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START ||
      GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
    CL_DEBUG(element, "clearing the chart for %s", GST_EVENT_TYPE_NAME(event));
    state_of(element).history.clear();
  }
  return GST_BASE_TRANSFORM_CLASS(OverlayElement::parent_class())->sink_event(element, event);
}

gboolean start(GstBaseTransform* element) {
  state_of(element).missing_meta = {};
  return TRUE;
}

void init_class(GstVideoFilterClass* klass) {
  make_properties().serve(
      klass, [](GObject * object) -> auto& { return state_of(object).settings; });

  describe_element(
      klass, {"cllookaheadoverlay", "Lookahead overlay", "Filter/Editor/Video",
              "Draws the motion, costs, QP offsets, frame types and cuts that cllookahead found"});
  add_pad_templates(klass, kCaps);

  klass->set_info = set_info;
  // GstVideoFilter's own transform_ip only warns of a buffer that is too short, and lets it pass.
  GstBaseTransformClass* transform = GST_BASE_TRANSFORM_CLASS(klass);
  transform->start = start;
  transform->transform_ip = transform_ip;
  transform->sink_event = sink_event;
}

}  // namespace

GST_ELEMENT_REGISTER_DEFINE(cllookaheadoverlay, "cllookaheadoverlay", GST_RANK_NONE,
                            OverlayElement::define<init_class>(GST_TYPE_VIDEO_FILTER,
                                                               "GstClLookaheadOverlay"))

}  // namespace cllookahead
