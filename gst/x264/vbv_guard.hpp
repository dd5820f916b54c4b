// libx264's VBV, as the guard of a stream whose bitrate RateControl keeps.
#pragma once

#include <optional>

#include "engine/plan/qp_offsets.hpp"
#include "gst/x264/libx264.hpp"

namespace cllookahead::x264 {

/// libx264 guesses a frame's size worse than the rate model does, and gives none more than half the
/// buffer. With a QP of its own, a frame is guarded only row by row. What this class assumes of
/// libx264 holds for builds 163 and 164.
class VbvGuard {
 public:
  /// Before opening. `param` has a VBV.
  static void prepare(x264_param_t& param);

  /// `param` is as libx264 has opened. Without a window, a P-frame has a use for both guards.
  VbvGuard(const x264_param_t& param, bool has_window);

  /// Gives the picture its QP, if it should have one, and makes the offsets relative to that.
  void force_qp(x264_picture_t& picture, FrameType type, std::span<float> offsets,
                const Quantizer& quantizer) const;

  /// The QP that libx264 has added to a frame. It must be asked for each one, in coding order.
  double added_qp(const x264_picture_t& coded, FrameType type, const Quantizer& quantizer);

 private:
  [[nodiscard]] bool forces_qp(FrameType type) const { return has_window_ || is_intra(type); }

  bool has_window_;
  double intra_shift_;  ///< The QP that `ipratio` amounts to.
  double crf_shift_;    ///< From a CRF to the QP at this bit depth.
  std::optional<FrameType> last_anchor_;
  double anchor_added_ = 0;
  double recent_qp_ = 0;  ///< A fading mean, and its weight.
  double recent_weight_ = 0;
};

}  // namespace cllookahead::x264
