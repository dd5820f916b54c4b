#include "gst/x264/vbv_guard.hpp"

#include <algorithm>
#include <cmath>

namespace cllookahead::x264 {

namespace {

/// A frame whose QP is below the CRF's by a rounding error would be held to libx264's guess.
double forced_qp(const Quantizer& quantizer) { return std::ceil(quantizer.frame_qp() + 0.1); }

}  // namespace

void VbvGuard::prepare(x264_param_t& param) {
  auto& rc = param.rc;
  // A frame may exceed libx264's own guess by the tolerance over the number of threads. That guess
  // is too poor to be held to.
  const int threads = frame_threads(param);
  rc.f_rate_tolerance =
      std::max(rc.f_rate_tolerance, 1.0F) * std::max(0.75F * static_cast<float>(threads), 1.0F);

  // A frame is also stopped halfway between that guess and the buffer's fill. So a keyframe can
  // fill the buffer only if the guess is large. libx264 caps its guess at half the fill, but never
  // cuts it below a fifth, so an `ipratio` above 5 gets past the cap. That ratio reaches the first
  // frame only if `qcomp` is not 1. Under intra refresh it would apply to the refreshed blocks too.
  if (param.b_intra_refresh) return;
  rc.f_ip_factor = 7;
  rc.f_vbv_buffer_init *= 0.96F;  // The last row of the first frame can overshoot.
  rc.f_qcompress = 0.9999F;
}

VbvGuard::VbvGuard(const x264_param_t& param, bool has_window)
    : has_window_(has_window),
      intra_shift_(kQpPerOctave * std::log2(param.rc.f_ip_factor)),
      crf_shift_(qp_shift(param)) {}

void VbvGuard::force_qp(x264_picture_t& picture, FrameType type, std::span<float> offsets,
                        const Quantizer& quantizer) const {
  if (!forces_qp(type)) return;
  const double qp = forced_qp(quantizer);
  picture.i_qpplus1 = static_cast<int>(qp) + 1;
  for (float& offset : offsets) offset -= static_cast<float>(qp - quantizer.frame_qp());
}

// libx264 reports how far the frame's mean QP lies above the one that it would have chosen with no
// buffer to keep.
double VbvGuard::added_qp(const x264_picture_t& coded, FrameType type, const Quantizer& quantizer) {
  constexpr double kKept = 0.95;
  const double crf_qp = quantizer.crf_qp.value_or(0);
  const double first_qp = forces_qp(type) ? forced_qp(quantizer) : quantizer.frame_qp();
  const double above = coded.prop.f_crf_avg + crf_shift_ - crf_qp;
  double chosen = crf_qp;
  if (is_intra(type) && last_anchor_.value_or(FrameType::kP) == FrameType::kP) {
    chosen = (last_anchor_ ? recent_qp_ : crf_qp) - intra_shift_;
  }
  recent_weight_ = kKept * recent_weight_ + 1;
  recent_qp_ += (first_qp + (is_intra(type) ? intra_shift_ : 0) - recent_qp_) / recent_weight_;
  // A B-frame starts from the QP of its references.
  if (is_b(type)) return anchor_added_ + std::max(above, 0.0);
  last_anchor_ = type;
  // For a frame whose cost is 0 it would have chosen the last QP again, which may be higher.
  anchor_added_ = std::max(chosen + above - first_qp, 0.0);
  return anchor_added_;
}

}  // namespace cllookahead::x264
