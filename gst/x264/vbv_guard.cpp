#include "gst/x264/vbv_guard.hpp"

#include <algorithm>
#include <cmath>

#include "engine/plan/frame_load.hpp"
#include "engine/plan/x264_threads.hpp"

namespace cllookahead::x264 {

void VbvGuard::prepare(x264_param_t& param) {
  auto& rc = param.rc;
  // A frame may exceed libx264's own guess by the tolerance over the number of threads. That guess
  // is too poor to be held to.
  if (!param.b_sliced_threads) {
    const int threads = x264_frame_threads(
        param.i_threads, static_cast<int>(g_get_num_processors()), param.i_height);
    rc.f_rate_tolerance *= std::max(0.75F * static_cast<float>(threads), 1.0F);
  }
  // Nor may it pass halfway from that guess to an empty buffer. For a large frame libx264 lowers
  // its guess to half the buffer, but at most to a fifth. So if it starts from five times the size
  // or more, a keyframe may fill the buffer. `ipratio` does that, and reaches the first frame only
  // if `qcomp` is not 1. Under intra refresh it would also apply to the refreshed blocks.
  if (param.b_intra_refresh) return;
  rc.f_ip_factor = 7;
  rc.f_qcompress = 0.9999F;
}

VbvGuard::VbvGuard(const x264_param_t& param, bool has_window)
    : has_window_(has_window),
      intra_shift_(kQpPerOctave * std::log2(param.rc.f_ip_factor)),
      crf_shift_(qp_shift(param)) {}

void VbvGuard::force_qp(x264_picture_t& picture, FrameType type, std::span<float> offsets,
                        const Quantizer& quantizer) const {
  // A frame whose QP is below the CRF's by a rounding error would be held to libx264's guess.
  constexpr double kMargin = 0.1;
  if (!forces_qp(type)) return;
  const double qp = std::ceil(quantizer.frame_qp() + kMargin);
  picture.i_qpplus1 = static_cast<int>(qp) + 1;
  for (float& offset : offsets) offset -= static_cast<float>(qp - quantizer.frame_qp());
}

// libx264 reports how far the frame's mean QP lies above the one that it would have chosen with no
// buffer to keep.
double VbvGuard::added_qp(const x264_picture_t& coded, FrameType type, const Quantizer& quantizer) {
  constexpr double kKept = 0.95;
  const double crf_qp = quantizer.crf_qp.value_or(0);
  const double first_qp = coded.i_qpplus1 - 1;
  const double above = coded.prop.f_crf_avg + crf_shift_ - crf_qp;
  double chosen = crf_qp;
  if (is_intra(type) && last_anchor_.value_or(FrameType::kP) == FrameType::kP) {
    chosen = (last_anchor_ ? recent_qp_ : crf_qp) - intra_shift_;
  }
  recent_weight_ = kKept * recent_weight_ + 1;
  recent_qp_ += (first_qp + (is_intra(type) ? intra_shift_ : 0) - recent_qp_) / recent_weight_;
  // A B-frame starts from the QP of its references.
  if (is_b(type)) return anchor_added_ + above;
  last_anchor_ = type;
  anchor_added_ = chosen + above - (forces_qp(type) ? first_qp : quantizer.frame_qp());
  return anchor_added_;
}

}  // namespace cllookahead::x264
