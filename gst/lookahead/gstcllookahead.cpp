/**
 * SECTION:element-cllookahead
 *
 * Analyses coming frames, plans their coding, and puts both on the buffers.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! cllookahead ! x264enc ! fakesink
 * ]|
 */
#include "gst/lib/common/element.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/lib/stream/gstclanalyzer.hpp"
#include "gst/lookahead/lookahead_processor.hpp"

namespace cllookahead {
namespace {

using Table = PropertyTable<LookaheadProperties>;

PropertyText text(const char* name, const char* nick, const char* blurb) {
  return {name, nick, blurb, GST_PARAM_MUTABLE_PLAYING};
}

template <typename Value>
auto in_plan(Value PlanSettings::*member) {
  return [member](LookaheadProperties& all) -> Value& { return all.engine.plan.*member; };
}

template <typename Value>
auto in_analysis(Value AnalysisSettings::*member) {
  return [member](LookaheadProperties& all) -> Value& { return all.engine.analysis.*member; };
}

void add_frame_type_properties(Table& table) {
  static constexpr GEnumValue kAdaptations[] = {
      {static_cast<int>(BAdapt::kNone), "Always the most B-frames", "none"},
      {static_cast<int>(BAdapt::kFast), "Decide one run at a time", "fast"},
      {static_cast<int>(BAdapt::kTrellis), "The cheapest path through the window", "trellis"},
      {}};
  table.add(text("depth", "Depth",
                 "Frames looked ahead (0 = no delay). Below 8 a flash may count as a cut; "
                 "transitions need 40"),
            in_plan(&PlanSettings::depth), 0, kMaxDepth);
  table.add(text("bframes", "B-frames", "The longest run of B-frames, in frames; clamped to depth"),
            in_plan(&PlanSettings::bframes), 0, kMaxBFrames);
  table.add_enum(text("b-adapt", "B-frame placement", "How the runs of B-frames are chosen"),
                 in_plan(&PlanSettings::b_adapt), "GstClLookaheadBAdapt", kAdaptations);
  table.add(
      text("b-pyramid", "B-pyramid", "Make one B-frame in each run of two or more a reference"),
      in_plan(&PlanSettings::b_pyramid));
  table.add(text("b-bias", "B-frame bias",
                 "Percentage added to a P-frame's price; higher gives more B-frames"),
            in_plan(&PlanSettings::b_bias), -90, 100);
}

void add_keyframe_properties(Table& table) {
  static constexpr GEnumValue kReasons[] = {
      {static_cast<int>(KeyframesBy::kShots), "At each change of shot", "shots"},
      {static_cast<int>(KeyframesBy::kCost), "Where one costs about as much as a P-frame", "cost"},
      {}};
  table.add_enum(text("keyframes-by", "Keyframes by",
                      "Where keyframes go beside those that are due; cost needs the fewest bits"),
                 in_plan(&PlanSettings::keyframes_by), "GstClLookaheadKeyframesBy", kReasons);
  table.add(text("scenecut", "Scene cut sensitivity",
                 "Sensitivity to cuts, on a scale to 100; higher finds more (0 = report cuts, but "
                 "give them no keyframe)"),
            in_plan(&PlanSettings::scenecut), 0, 100);
  table.add(text("transition-keyframes", "Transition keyframes",
                 "With keyframes by shots, give the end of a fade, dissolve or wipe one too"),
            in_plan(&PlanSettings::transition_keyframes));
  table.add(text("key-int-min", "Minimum keyframe interval",
                 "A cut gets no keyframe within this many frames of another; grid and forced "
                 "keyframes overrule it"),
            in_plan(&PlanSettings::key_int_min), 0, G_MAXINT);
  table.note_when_set(&LookaheadProperties::key_int_min_is_set);
  table.add(text("key-int-max", "Maximum keyframe interval",
                 "The longest distance between keyframes, in frames (0 = no limit)"),
            in_plan(&PlanSettings::key_int_max), 0, G_MAXINT);
  table.add(
      text("segment-duration", "Segment duration",
           "Put a keyframe on the first frame at or after each multiple of this running time, "
           "in nanoseconds from the first frame (0 = off)"),
      &LookaheadProperties::segment_duration, 0, G_MAXUINT64);
  table.add(text("force-key-units", "Force key units",
                 "Send a force-key-unit event before each keyframe, for stock encoders"),
            &LookaheadProperties::force_key_units);
  table.add(text("encoder-workaround", "Encoder workaround",
                 "Before GStreamer 1.24.13 and 1.26.1, put a probe on each encoder downstream, so "
                 "that it times keyframe requests correctly"),
            &LookaheadProperties::encoder_workaround);
}

void add_cost_properties(Table& table) {
  static constexpr GEnumValue kIntraModes[] = {
      {8, "Eight predictions, faster", "8"}, {10, "Ten predictions", "10"}, {}};
  table.add(
      text("search-range", "Search range",
           "The fastest motion that the search is sure to find, in pixels of the input a frame"),
      in_analysis(&AnalysisSettings::search_range), kMinSearchRange, kMaxSearchRange);
  table.add(
      text("lambda", "Lambda",
           "The cost of one bit of a motion vector, in SATD units; higher gives a smoother field"),
      in_analysis(&AnalysisSettings::lambda), 0, kMaxLambda);
  table.add_enum(
      text("intra-modes", "Intra modes", "The number of intra predictions tried a block"),
      in_analysis(&AnalysisSettings::intra_modes), "GstClLookaheadIntraModes", kIntraModes);
  table.add(text("aq-strength", "AQ strength",
                 "Adaptive quantization, in QP for each doubling of a block's energy (0 = off)"),
            in_analysis(&AnalysisSettings::aq_strength), 0.0, kMaxAqStrength);
  table.add(text("fade-weights", "Fade weights",
                 "Correct a reference's brightness and contrast where that lowers the cost"),
            in_analysis(&AnalysisSettings::fade_weights));
  table.add(text("weighted-bipred", "Weighted bi-prediction",
                 "Blend a B-frame's two references by their distance, not half and half"),
            in_analysis(&AnalysisSettings::weighted_bipred));
  table.add(
      text("propagation-strength", "Propagation strength",
           "How much a block's QP falls for each doubling of what later frames take from it, in "
           "QP (0 = off)"),
      in_analysis(&AnalysisSettings::propagation_strength), 0.0, kMaxPropagationStrength);
}

void init_class(gpointer klass, gpointer /*data*/) {
  Table table;
  add_frame_type_properties(table);
  add_keyframe_properties(table);
  add_cost_properties(table);
  table.serve(
      klass, [](GObject * object) -> auto& {
        return static_cast<LookaheadProcessor&>(processor_of(object)).stored_properties();
      });
  describe_element(klass,
                   {"cllookahead", "OpenCL video lookahead", "Filter/Analyzer/Video",
                    "Finds motion, costs and scene changes in coming frames, and plans keyframes, "
                    "frame types and QP offsets for encoders"});
}

}  // namespace

GST_ELEMENT_REGISTER_DEFINE(cllookahead, "cllookahead", GST_RANK_NONE,
                            define_analyzer<LookaheadProcessor>("GstClLookahead", init_class))

}  // namespace cllookahead
