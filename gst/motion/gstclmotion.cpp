/**
 * SECTION:element-clmotion
 *
 * Estimates each block's motion at full resolution, and puts the field on the buffers.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! clmotion block-size=8 ! fakesink
 * ]|
 */
#include <optional>

#include "engine/motion/estimator.hpp"
#include "engine/motion/task.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/lib/stream/gstclanalyzer.hpp"
#include "gst/motion/metas.hpp"

namespace cllookahead::motion {
namespace {

/// Runs the engine: reads each frame's requests, and attaches its motion field.
class MotionProcessor : public FrameProcessor {
 public:
  explicit MotionProcessor(GstElement* element) : element_(element) {}

  /// Use them under the element's object lock. A change holds from the next frame that comes in.
  MotionSettings& stored_settings() { return settings_; }

  void check_settings() const override { validate(settings()); }
  void reset() noexcept override { last_used_.reset(); }
  int open(Size size, const Resources& resources) override;
  void close() noexcept override { engine_ = std::nullopt; }
  void restart() override { engine_->reset(); }
  [[nodiscard]] int needed_delay() const override { return engine_->needed_delay(); }
  void limit_delay(int frames) override { engine_->limit_delay(frames); }
  [[nodiscard]] std::string delaying_setting() const override { return "bidirectional=true"; }
  [[nodiscard]] bool is_stale() const override { return settings() != opened_with_; }
  void check_frame(const HeldFrame& frame) const override {
    validate(engine_->layout(), request_of(frame));
  }
  void push(HeldFrame& frame) override;
  void drain() override { engine_->drain(); }
  void pop(HeldFrame& frame) override { attach_field(frame, engine_->pop(), engine_->layout()); }

 private:
  [[nodiscard]] MotionSettings settings() const { return locked_copy(element_, settings_); }

  GstElement* element_;
  MotionSettings settings_;  ///< Under the element's object lock.
  MotionSettings opened_with_;
  std::optional<Layout> last_used_;  ///< Of the last frame since a start or flush.
  std::optional<Estimator> engine_;
};

int MotionProcessor::open(Size size, const Resources& resources) {
  opened_with_ = settings();
  try {
    engine_.emplace(size, opened_with_, resources);
  } catch (const SettingsError& error) {
    if (!last_used_ || last_used_->size != size) throw;
    // Keep streaming: the application may be about to change a second property to match.
    post_warning(element_, GST_LIBRARY_ERROR_SETTINGS,
                 error.what() + std::string("; the settings before hold"));
    engine_.emplace(size, last_used_->settings, resources);
  }
  const Layout& layout = engine_->layout();
  CL_INFO(element_, "searching %dx%d pixels at %d,%d, with block-size=%d search-radius=%d",
          layout.region.width, layout.region.height, layout.region.x, layout.region.y,
          layout.settings.block_size, layout.settings.radius);
  return engine_->delay();
}

void MotionProcessor::push(HeldFrame& frame) {
  last_used_ = engine_->layout();
  std::vector<Vector> coarse_vectors = coarse_vectors_of(frame, engine_->layout());
  CL_LOG(element_, "frame %" G_GUINT64_FORMAT " is searched %s cllookahead's vectors", frame.number,
         coarse_vectors.empty() ? "without" : "from");
  engine_->push({frame.luma, std::move(coarse_vectors), request_of(frame)},
                [&frame](Input& read) { frame.download(read.luma, nullptr); });
}

using Table = PropertyTable<MotionSettings>;

constexpr auto kLive = GST_PARAM_MUTABLE_PLAYING;

template <typename Enum>
constexpr GEnumValue named(Enum value, const char* nick, const char* description) {
  return {static_cast<int>(value), description, nick};
}

constexpr GEnumValue kQuarter = named(Precision::kQuarter, "quarter", "Quarter pixels");
constexpr GEnumValue kHalf = named(Precision::kHalf, "half", "Half pixels");
constexpr GEnumValue kWhole = named(Precision::kWhole, "whole", "Whole pixels");

void add_search_properties(Table& table) {
  static constexpr GEnumValue kPrecisions[] = {kQuarter, kHalf, kWhole, {}};
  static constexpr GEnumValue kDistortions[] = {
      named(Distortion::kSad, "sad", "Sum of absolute differences"),
      named(Distortion::kHadamard, "hadamard", "The same after a 4x4 Hadamard transform, halved"),
      {}};
  // GObject would only log a value out of range and go on with the old one. This way, any wrong
  // size gets the error that lists the right ones.
  table.add({"block-size", "Block size", "The side of a block, in pixels: 16, 8 or 4", kLive},
            &MotionSettings::block_size, 0, G_MAXINT);
  table.add_enum(
      {"precision", "Precision",
       "The finest step of the search; vectors are in quarter pixels all the same", kLive},
      &MotionSettings::precision, "GstClMotionPrecision", kPrecisions);
  table.add({"search-radius", "Search radius",
             "How far the exhaustive search reaches from each predictor, in pixels", kLive},
            &MotionSettings::radius, 0, kMaxRadius);
  table.add_enum(
      {"distortion", "Distortion", "What the search minimizes and the residuals measure", kLive},
      &MotionSettings::distortion, "GstClMotionDistortionMeasure", kDistortions);
}

void add_penalty_properties(Table& table) {
  static constexpr GEnumValue kPenalties[] = {named(Penalty::kNone, "none", "No penalty"),
                                              named(Penalty::kLow, "low", "1 a bit"),
                                              named(Penalty::kNormal, "normal", "4 a bit"),
                                              named(Penalty::kHigh, "high", "16 a bit"),
                                              {}};
  static constexpr GEnumValue kPrecisions[] = {
      kQuarter, kHalf, kWhole, named(Precision::kDouble, "double", "Steps of two pixels"), {}};
  table.add_enum({"cost-penalty", "Cost penalty",
                  "What a vector pays for its distance from the first predictor, in units of "
                  "distortion; higher gives a smoother field",
                  kLive},
                 &MotionSettings::penalty, "GstClMotionCostPenalty", kPenalties);
  table.add_enum(
      {"cost-precision", "Cost precision",
       "The unit that the penalty measures distance in; less than one unit is free", kLive},
      &MotionSettings::cost_precision, "GstClMotionCostPrecision", kPrecisions);
}

void add_region_properties(Table& table) {
  const auto add = [&](const char* name, const char* nick, const char* blurb, int Region::*member) {
    table.add(
        {name, nick, blurb, kLive},
        [member](MotionSettings& settings) -> int& { return settings.region.*member; }, 0,
        kMaxPictureSide);
  };
  add("region-x", "Region x", "The left edge of the part to estimate, in pixels", &Region::x);
  add("region-y", "Region y", "The top edge of the part to estimate, in pixels", &Region::y);
  add("region-width", "Region width", "Its width in pixels (0 = to the picture's edge)",
      &Region::width);
  add("region-height", "Region height", "Its height in pixels (0 = to the picture's edge)",
      &Region::height);
}

void add_mode_properties(Table& table) {
  static constexpr GEnumValue kWeights[] = {
      named(BlendWeight::kQuarter, "quarter", "1/4"),
      named(BlendWeight::kThird, "third", "1/3"),
      named(BlendWeight::kHalf, "half", "1/2"),
      named(BlendWeight::kTwoThirds, "two-thirds", "2/3"),
      named(BlendWeight::kThreeQuarters, "three-quarters", "3/4"),
      {}};
  table.add(
      {"bidirectional", "Bidirectional",
       "Also search the frame after, and check blends of both (one more frame of delay)", kLive},
      &MotionSettings::bidirectional);
  table.add_enum({"bidirectional-weight", "Bidirectional weight",
                  "The share of the frame after in a blend", kLive},
                 &MotionSettings::weight, "GstClMotionWeight", kWeights);
  table.add({"intra", "Intra modes",
             "Also find the best H.264 luma intra mode at 16x16, 8x8 and 4x4", kLive},
            &MotionSettings::intra);
}

void init_class(gpointer klass, gpointer /*data*/) {
  Table table;
  add_search_properties(table);
  add_penalty_properties(table);
  add_region_properties(table);
  add_mode_properties(table);
  table.serve(
      klass, [](GObject * object) -> auto& {
        return static_cast<MotionProcessor&>(processor_of(object)).stored_settings();
      });
  describe_element(klass,
                   {"clmotion", "OpenCL block motion estimation", "Filter/Analyzer/Video",
                    "Finds a motion vector and a residual for each block at full resolution"});
}

}  // namespace

GST_ELEMENT_REGISTER_DEFINE(clmotion, "clmotion", GST_RANK_NONE,
                            define_analyzer<MotionProcessor>("GstClMotion", init_class))

}  // namespace cllookahead::motion
