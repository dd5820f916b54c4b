// Builds libx264's parameters from the properties, the caps on both sides and the plan.
#pragma once

#include <gst/video/video.h>

#include <optional>

#include "gst/plan/quant_offsets.hpp"
#include "gst/x264/caps.hpp"
#include "gst/x264/libx264.hpp"
#include "gst/x264/options.hpp"

namespace cllookahead::x264 {

/// What must be known of a plan before the encoder opens.
struct PlanOutline {
  unsigned bframes = 0;
  bool b_pyramid = false;
  unsigned depth = 0;
  double propagation_strength = 0;
  bool has_blocks = false;  ///< A crop or flip may have dropped the block meta.
  bool operator==(const PlanOutline&) const = default;
};

class Parameters {
 public:
  /// Without a plan, x264's own lookahead stays on. Throws ElementError for settings that are
  /// malformed or contradict the caps.
  Parameters(const Options& options, const GstVideoCodecState& input, const StreamFormat& format,
             const std::optional<PlanOutline>& plan);

  x264_param_t& native() { return *native_; }
  /// The longest GOP that the user allows when x264 is told to keep no limit itself; 0 for any.
  [[nodiscard]] unsigned key_int_max() const { return key_int_max_; }
  /// Empty if the plan's offsets are not to be used.
  [[nodiscard]] const std::optional<OffsetContext>& offset_context() const { return context_; }

 private:
  static void release(x264_param_t* native);
  void replace_lookahead(const PlanOutline& plan, bool preset_has_tree);

  Owned<x264_param_t, release> native_{new x264_param_t{}};
  unsigned key_int_max_ = 0;
  std::optional<OffsetContext> context_;
};

}  // namespace cllookahead::x264
