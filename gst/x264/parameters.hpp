// Builds libx264's parameters from the properties, the caps on both sides and the plan.
#pragma once

#include "gst/lib/encode/codec.hpp"
#include "gst/x264/caps.hpp"
#include "gst/x264/libx264.hpp"

namespace cllookahead::x264 {

/// Both throw ElementError for what libx264 does not take.
void load_preset(x264_param_t& param, const encode::Options& options);
void apply_option_string(x264_param_t& param, const std::string& text);

class Parameters {
 public:
  /// Throws ElementError for settings that are malformed or contradict the caps.
  explicit Parameters(const encode::CodecSetup& setup);

  x264_param_t& native() { return *native_; }
  [[nodiscard]] const encode::StreamFormat& format() const { return format_; }
  /// The longest GOP that the user allows when x264 is told to keep no limit itself; 0 for any.
  [[nodiscard]] unsigned key_int_max() const { return key_int_max_; }
  /// Empty if the plan's offsets are not to be used.
  [[nodiscard]] const std::optional<OffsetRules>& offset_rules() const { return offset_rules_; }
  /// As the user has asked for them, within the level.
  [[nodiscard]] const Rates& rates() const { return rates_; }
  /// Whether the rates are left to RateControl. libx264 then has a CRF, also for a bitrate.
  [[nodiscard]] bool is_steered() const { return is_steered_; }
  /// Whether `option-string` names a level, which is then declared whatever the stream needs.
  [[nodiscard]] bool has_own_level() const { return has_own_level_; }

 private:
  static void release(x264_param_t* native);
  void replace_lookahead(const encode::PlanOutline& plan, bool preset_has_mbtree);
  void choose_level(const encode::CodecSetup& setup);
  void hand_over_bitrate();

  Owned<x264_param_t, release> native_{new x264_param_t{}};
  encode::StreamFormat format_;
  std::vector<int> levels_;  ///< That downstream accepts; empty for any.
  unsigned key_int_max_ = 0;
  std::optional<OffsetRules> offset_rules_;
  Rates rates_;
  bool is_steered_ = false;
  bool has_own_level_ = false;
};

}  // namespace cllookahead::x264
