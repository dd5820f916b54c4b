// Turns the plan's propagation offsets into the QP offsets that libx264 takes with a picture.
#pragma once

#include <span>
#include <vector>

#include "gst/x264/plan_follower.hpp"

namespace cllookahead::x264 {

/// The encoded picture.
struct MacroblockGrid {
  int width = 0;  ///< In pixels, without padding.
  int height = 0;
  int columns = 0;
  int rows = 0;
};

/// Maps the propagation offsets of `buffer` onto its picture, which may have been scaled since.
/// Each macroblock gets the mean of what it covers. Values that no analysis gives are made
/// harmless. Empty if there is no well-formed block meta.
std::vector<float> resample_offsets(GstBuffer* buffer, const MacroblockGrid& grid);

/// The QP by which x264's CRF coarsens a frame that is seen for less time than at 25 a second.
double duration_shift(double seconds);

/// What decides how far the offsets are followed.
struct OffsetContext {
  double plan_strength = 0;  ///< The propagation strength that the plan was made with.
  unsigned plan_depth = 0;
  double qcomp_gain = 1;         ///< What x264's `qcomp` asks for, against its default.
  bool weighs_rate = false;      ///< x264 chooses modes by rate and distortion.
  bool preset_has_tree = false;  ///< Stock x264 would propagate too, at this preset and tune.
  bool has_b_frames = false;
};

class QuantOffsets {
 public:
  QuantOffsets(const MacroblockGrid& grid, const OffsetContext& context);

  /// For the next frame in display order, which is encoded as `type`. The result lasts
  /// until the next call.
  std::span<float> next(GstBuffer* buffer, FrameType type, FrameType planned, double seconds);

 private:
  MacroblockGrid grid_;
  OffsetContext context_;
  std::vector<float> last_anchor_;  ///< Of the last frame planned as I or P.
  std::vector<float> offsets_;
};

}  // namespace cllookahead::x264
