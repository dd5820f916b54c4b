// Builds libx265's parameters from the properties, the caps on both sides and the plan.
#pragma once

#include "gst/encode/codec.hpp"
#include "gst/x265/caps.hpp"

namespace cllookahead::x265 {

using ParamPtr = std::unique_ptr<x265_param, void (*)(x265_param*)>;

/// With the default values.
ParamPtr allocate_param(const x265_api& api);

encode::Rates rates_of(const x265_param& param);
/// Lowers rates that would fill the buffer in less than two frames.
void set_rates(x265_param& param, encode::Rates rates);

/// Each throws ElementError for what libx265 does not know.
void load_preset(const x265_api& api, x265_param& param, const encode::Options& options);
void apply_option_string(const x265_api& api, x265_param& param, const std::string& text);

class Parameters {
 public:
  /// Throws ElementError for settings that are malformed or contradict the caps.
  explicit Parameters(const encode::CodecSetup& setup);

  /// The library for the video's bit depth.
  [[nodiscard]] const x265_api& api() const { return api_; }
  x265_param& native() { return *native_; }
  [[nodiscard]] const StreamFormat& format() const { return format_; }
  /// The longest GOP that the user allows when x265 is told to keep no limit itself; 0 for any.
  [[nodiscard]] unsigned key_int_max() const { return key_int_max_; }
  /// Empty if the plan's offsets are not to be used.
  [[nodiscard]] const std::optional<OffsetContext>& offset_context() const { return context_; }

 private:
  void describe_colours(const GstVideoCodecState& input);
  void apply_properties(const encode::Options& options);
  void replace_lookahead(const encode::PlanOutline& plan);
  void choose_level(const encode::CodecSetup& setup);

  const x265_api& api_;
  ParamPtr native_;
  StreamFormat format_;
  unsigned key_int_max_ = 0;
  std::optional<OffsetContext> context_;
};

}  // namespace cllookahead::x265
