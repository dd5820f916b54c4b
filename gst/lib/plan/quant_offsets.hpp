// Turns the plan's propagation offsets into the QP offsets that an encoder takes with a picture.
#pragma once

#include <span>
#include <vector>

#include "gst/lib/plan/offset_grid.hpp"
#include "gst/lib/plan/plan_follower.hpp"

namespace cllookahead {

/// A codec's constants, fitted to encodes of real video. QP values are for a plan of the default
/// propagation strength, and scale with it.
struct OffsetTuning {
  /// On the plan's offsets. In theory a step of 3 QP halves a block's error, which makes it 1.5.
  double gain = 1;
  /// How far a B-frame's offsets move toward those of the P-frame before.
  double b_frame_share = 0;
  /// Noise makes prediction look worse than it is, so the propagation undervalues what lasts.
  double intra_offset = 0;
  double p_offset = 0;
  /// Propagation only lowers QPs. Adding this back gives a CRF value its usual quality.
  double shift = 0;
  /// Added whatever the plan's depth.
  double fixed_shift = 0;
};

/// What decides how far the offsets are followed.
struct OffsetContext {
  OffsetTuning tuning;
  double plan_strength = 0;  ///< The propagation strength that the plan was made with.
  unsigned plan_depth = 0;
  double qcomp_gain = 1;  ///< What the encoder's `qcomp` asks for, against its default.
  bool has_b_frames = false;
};

/// The QP by which a CRF coarsens a frame that is seen for less time than at 25 a second.
double duration_shift(double seconds);

class QuantOffsets {
 public:
  QuantOffsets(const OffsetGrid& grid, const OffsetContext& context);

  /// For a plan whose window changes on the way.
  void set_depth(unsigned depth) { context_.plan_depth = depth; }

  /// Goes on from the frames that `earlier` has seen, if its grid is the same.
  void resume(const QuantOffsets& earlier) {
    if (earlier.grid_ == grid_) last_anchor_ = earlier.last_anchor_;
  }

  /// For the next frame in display order, which is encoded as `type`. The result lasts
  /// until the next call.
  std::span<float> next(GstBuffer* buffer, PictureType type, PictureType planned, double seconds) {
    return next(resample_offsets(buffer, grid_), type, planned, seconds);
  }
  /// The same for propagation offsets that are on the grid already; empty if the frame has none.
  std::span<float> next(std::vector<float> planned_offsets, PictureType type, PictureType planned,
                        double seconds);

 private:
  OffsetGrid grid_;
  OffsetContext context_;
  std::vector<float> last_anchor_;  ///< Of the last frame planned as I or P.
  std::vector<float> offsets_;
};

}  // namespace cllookahead
