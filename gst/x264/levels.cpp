#include "gst/x264/levels.hpp"

#include <algorithm>

namespace cllookahead::x264 {

namespace {

constexpr int kPyramidFrames = 4;  ///< That a decoder must store.

/// The tables are for the Main profile. Those above it allow more.
int scaled_for_profile(int limit, const x264_param_t& param) {
  if (is_lossless(param) || param.i_csp >= X264_CSP_I422) return limit * 4;
  if (param.i_bitdepth > 8) return limit * 3;
  const bool is_high = param.analyse.b_transform_8x8 || param.i_cqm_preset != X264_CQM_FLAT ||
                       param.i_csp == X264_CSP_I400;
  return is_high ? limit * 5 / 4 : limit;
}

int frames_to_store(const x264_param_t& param) {
  if (param.i_keyint_max == 1) return 0;
  const int bframes = is_lossless(param) ? 0 : param.i_bframe;
  const bool pyramid = bframes > 1 && param.i_bframe_pyramid != X264_B_PYRAMID_NONE;
  return std::max({param.i_frame_reference, param.i_dpb_size,
                   pyramid ? kPyramidFrames : std::min(bframes, 1) + 1});
}

bool holds_pictures(const x264_level_t& level, const x264_param_t& param) {
  const int64_t macroblocks = int64_t{columns_of(param)} * rows_of(param);
  const int64_t longest_side = std::max(columns_of(param), rows_of(param));
  return macroblocks <= level.frame_size && longest_side * longest_side <= 8 * level.frame_size &&
         macroblocks * param.i_fps_num / param.i_fps_den <= level.mbps &&
         !(codes_fields(param) && level.frame_only);
}

bool holds_rates(const x264_level_t& level, const x264_param_t& param, const Rates& rates) {
  return rates.buffer <= scaled_for_profile(level.cpb, param) &&
         std::max(rates.bitrate, rates.peak) <= scaled_for_profile(level.bitrate, param);
}

}  // namespace

const x264_level_t* find_level(const x264_param_t& param, const Rates& rates,
                               const std::vector<int>& levels) {
  // Without a buffer the rate is an average, for which libx264 leaves as much room again.
  Rates peaks = rates;
  if (rates.buffer == 0) peaks.peak = std::max(rates.peak, 2 * rates.bitrate);

  const x264_level_t* chosen = nullptr;
  for (const x264_level_t* level = x264_levels; level->level_idc != 0; ++level) {
    const bool allowed = levels.empty() || std::ranges::count(levels, level->level_idc) != 0;
    if (!allowed || !holds_pictures(*level, param)) continue;
    chosen = level;
    if (frames_to_store(param) * columns_of(param) * rows_of(param) <= level->dpb &&
        param.analyse.i_mv_range <= level->mv_range && holds_rates(*level, param, peaks)) {
      break;
    }
  }
  return chosen;
}

void apply_level(x264_param_t& param, const x264_level_t& level) {
  const int stored_frames = level.dpb / (columns_of(param) * rows_of(param));
  const int bitrate = scaled_for_profile(level.bitrate, param);
  param.i_level_idc = level.level_idc;
  param.i_frame_reference = std::min(param.i_frame_reference, stored_frames);
  param.i_dpb_size = std::min(param.i_dpb_size, stored_frames);
  if (stored_frames < kPyramidFrames) param.i_bframe_pyramid = X264_B_PYRAMID_NONE;
  param.analyse.i_mv_range = std::min<int>(param.analyse.i_mv_range, level.mv_range);
  const Rates rates = rates_of(param);
  set_rates(param, {std::min(rates.bitrate, bitrate), std::min(rates.peak, bitrate),
                    std::min(rates.buffer, scaled_for_profile(level.cpb, param))});
}

bool level_holds(const x264_param_t& param, const Rates& rates) {
  const x264_level_t* level = x264_levels;
  while (level->level_idc != param.i_level_idc) ++level;
  return holds_rates(*level, param, rates) || level[1].level_idc == 0;
}

}  // namespace cllookahead::x264
