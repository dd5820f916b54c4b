// x264.h, and what libx264 derives from its parameters.
#pragma once

#include <cstdint>  // x264.h needs the fixed-width integers to be declared first.

extern "C" {
#include <x264.h>
}

#include "gst/lib/encode/options.hpp"

#include "engine/plan/x264_threads.hpp"

namespace cllookahead::x264 {

/// A VBV rate and size, in kbit, that limit nothing. libx264 takes no more.
inline constexpr int kUnlimitedVbv = 2'000'000;

/// That VBV counts as none.
inline Rates rates_of(const x264_param_t& param) {
  const int bitrate = param.rc.i_rc_method == X264_RC_ABR ? param.rc.i_bitrate : 0;
  if (param.rc.i_vbv_max_bitrate == kUnlimitedVbv && bitrate < kUnlimitedVbv) return {bitrate};
  return {bitrate, param.rc.i_vbv_max_bitrate, param.rc.i_vbv_buffer_size};
}

inline void set_rates(x264_param_t& param, const Rates& rates) {
  param.rc.i_bitrate = rates.bitrate;
  param.rc.i_vbv_max_bitrate = rates.peak;
  param.rc.i_vbv_buffer_size = rates.buffer;
}

inline bool is_lossless(const x264_param_t& param) {
  const float depth_offset = 6.0F * (param.i_bitdepth - 8);
  return param.rc.i_rc_method == X264_RC_CRF
             ? param.rc.f_rf_constant + depth_offset < 1
             : param.rc.i_rc_method == X264_RC_CQP && param.rc.i_qp_constant == 0;
}

/// Whether its rate control has tasks that RateControl cannot take over. libx264 signals a constant
/// bitrate only while it keeps that itself.
inline bool needs_own_rate_control(const x264_param_t& param) {
  return param.rc.psz_zones != nullptr || param.rc.f_rf_constant_max > 0 ||
         param.i_nal_hrd == X264_NAL_HRD_CBR;
}

inline int frame_threads(const x264_param_t& param) {
  if (param.b_sliced_threads) return 1;
  return x264_frame_threads(param.i_threads, static_cast<int>(g_get_num_processors()),
                            param.i_height);
}

/// From a CRF to the QP at this bit depth.
inline double qp_shift(const x264_param_t& param) { return 6.0 * (param.i_bitdepth - 8); }

inline bool codes_fields(const x264_param_t& param) {
  return param.b_interlaced || param.b_fake_interlaced;
}

/// In macroblocks. Where fields may be coded, rows come in pairs.
inline int columns_of(const x264_param_t& param) { return (param.i_width + 15) / 16; }
inline int rows_of(const x264_param_t& param) {
  return codes_fields(param) ? (param.i_height + 31) / 32 * 2 : (param.i_height + 15) / 16;
}

}  // namespace cllookahead::x264
