// Builds libx265's parameters from the properties, the caps on both sides and the plan.
#pragma once

#include "gst/lib/encode/codec.hpp"
#include "gst/x265/caps.hpp"

namespace cllookahead::x265 {

using ParamPtr = std::unique_ptr<x265_param, void (*)(x265_param*)>;

/// With the default values.
ParamPtr allocate_param(const x265_api& api);

Rates rates_of(const x265_param& param);
void set_rates(x265_param& param, const Rates& rates);

/// With a VBV buffer of about one frame, libx265 codes keyframes at QP 51.
inline constexpr double kLeastBufferedFrames = 2;

/// The frames' time that the buffer of `rates`, which have a VBV, holds.
double buffered_frames(const x265_param& param, const Rates& rates);
/// Lowers rates that would fill their buffer in less than `frames`.
Rates within_buffer(const x265_param& param, Rates rates, double frames);

/// Each throws ElementError for what libx265 does not know.
void load_preset(const x265_api& api, x265_param& param, const encode::Options& options);
/// Returns whether `text` gives a frame rate.
bool apply_option_string(const x265_api& api, x265_param& param, const std::string& text);

/// Before `option-string`, which may overrule it.
void load_frame_rate(x265_param& param, const GstVideoInfo& video);
/// Lays the properties over the rates of `option-string`. Throws ElementError if they conflict.
void apply_rate(x265_param& param, const encode::RateOptions& rate);

class Parameters {
 public:
  /// Throws ElementError for settings that are malformed or contradict the caps.
  explicit Parameters(const encode::CodecSetup& setup);

  /// The library for the video's bit depth.
  [[nodiscard]] const x265_api& api() const { return api_; }
  x265_param& native() { return *native_; }
  [[nodiscard]] const encode::StreamFormat& format() const { return format_; }
  /// The longest GOP that the user allows when x265 is told to keep no limit itself; 0 for any.
  [[nodiscard]] unsigned key_int_max() const { return key_int_max_; }
  /// Empty if the plan's offsets are not to be used.
  [[nodiscard]] const std::optional<OffsetRules>& offset_rules() const { return offset_rules_; }
  /// As the user has asked for them, within the level.
  [[nodiscard]] const Rates& rates() const { return rates_; }
  /// Whether the bitrate is left to RateControl. Under a VBV, libx265 is given a CRF in its place.
  [[nodiscard]] bool is_steered() const { return is_steered_; }
  /// Whether `option-string` gives a frame rate, which overrules the caps.
  [[nodiscard]] bool has_own_frame_rate() const { return has_own_frame_rate_; }
  /// Whether the headers must say so even where libx265 finds the main tier enough.
  [[nodiscard]] bool needs_high_tier() const { return needs_high_tier_; }
  /// Of a setting that could not be kept, or empty.
  [[nodiscard]] const std::string& warning() const { return warning_; }

 private:
  void describe_colours(const GstVideoCodecState& input);
  void enlarge_buffer(unsigned milliseconds);
  void apply_properties(const encode::Options& options);
  void replace_lookahead(const encode::PlanOutline& plan, const encode::Options& options);
  void hand_over_bitrate();
  void choose_level(const encode::CodecSetup& setup);
  void force_level(const LevelChoices& choices, const Rates& needed, const char* asker);

  const x265_api& api_;
  ParamPtr native_;
  encode::StreamFormat format_;
  unsigned key_int_max_ = 0;
  std::optional<OffsetRules> offset_rules_;
  Rates rates_;
  bool is_steered_ = false;
  bool has_own_frame_rate_ = false;
  bool needs_high_tier_ = false;
  std::string warning_;
};

}  // namespace cllookahead::x265
