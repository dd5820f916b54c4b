#include "gst/x264/parameters.hpp"

#include <algorithm>
#include <string>

#include "gst/x264/levels.hpp"
#include "gst/x264/vbv_guard.hpp"

namespace cllookahead::x264 {

namespace {

using namespace encode;

/// From this `subme` on, x264 chooses modes by rate and distortion.
constexpr int kRateDistortionSubme = 6;

/// VBV needs to see a cut coming, also at the presets that look no way ahead.
constexpr int kLeastVbvLookahead = 10;

/// Sets what the plan brings along, before `option-string` has its chance to ask for less.
void offer_plan(x264_param_t& param, const PlanOutline& plan, const Options& options) {
  if (!(options.tune & kZeroLatency)) {
    param.i_bframe = kMaxBFrames;
    param.rc.i_lookahead = std::max(param.rc.i_lookahead, kLeastVbvLookahead);
  }
  param.i_keyint_max = X264_KEYINT_MAX_INFINITE;
  if (plan.has_blocks) param.rc.b_mb_tree = 1;
}

void describe_colours(x264_param_t& param, const GstVideoCodecState& input) {
  const GstVideoColorimetry& colours = input.info.colorimetry;
  param.vui.i_colorprim = gst_video_color_primaries_to_iso(colours.primaries);
  param.vui.i_transfer = gst_video_transfer_function_to_iso(colours.transfer);
  param.vui.i_colmatrix = gst_video_color_matrix_to_iso(colours.matrix);
  param.vui.b_fullrange = colours.range == GST_VIDEO_COLOR_RANGE_0_255;
  param.vui.i_chroma_loc = chroma_location(input.info.chroma_site);

  if (const GstVideoMasteringDisplayInfo* display = input.mastering_display_info) {
    const auto& [red, green, blue] = display->display_primaries;
    param.mastering_display = {1,
                               green.x,
                               green.y,
                               blue.x,
                               blue.y,
                               red.x,
                               red.y,
                               display->white_point.x,
                               display->white_point.y,
                               display->max_display_mastering_luminance,
                               display->min_display_mastering_luminance};
  }
  if (const GstVideoContentLightLevel* light = input.content_light_level) {
    param.content_light_level = {1, light->max_content_light_level,
                                 light->max_frame_average_light_level};
  }
}

/// The arrangement's number in the frame packing SEI, or -1.
int frame_packing(const GstVideoInfo& video) {
  constexpr GstVideoMultiviewMode kArrangements[] = {
      GST_VIDEO_MULTIVIEW_MODE_CHECKERBOARD,    GST_VIDEO_MULTIVIEW_MODE_COLUMN_INTERLEAVED,
      GST_VIDEO_MULTIVIEW_MODE_ROW_INTERLEAVED, GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE,
      GST_VIDEO_MULTIVIEW_MODE_TOP_BOTTOM,      GST_VIDEO_MULTIVIEW_MODE_FRAME_BY_FRAME};
  const auto* found = std::ranges::find(kArrangements, GST_VIDEO_INFO_MULTIVIEW_MODE(&video));
  return found != std::end(kArrangements) ? static_cast<int>(found - kArrangements) : -1;
}

/// Interlaced frames that cannot be coded as fields are coded whole, and still marked.
void describe_fields(x264_param_t& param, const GstVideoInfo& video, const Profile& profile) {
  if (!GST_VIDEO_INFO_IS_INTERLACED(&video)) return;
  const int chroma_rows = GST_VIDEO_INFO_COMP_HEIGHT(&video, video.finfo->n_components - 1);
  param.b_interlaced = !g_str_equal(profile.library_name, "baseline") && chroma_rows % 2 == 0;
  param.b_pic_struct = 1;
  param.b_tff = GST_VIDEO_INFO_FIELD_ORDER(&video) != GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST;
}

void describe_picture(x264_param_t& param, const GstVideoInfo& video, const RawFormat& raw) {
  param.i_csp = raw.colour_space & X264_CSP_MASK;
  param.i_bitdepth = GST_VIDEO_INFO_COMP_DEPTH(&video, 0);
  // H.264 sizes are whole chroma samples, in each field.
  param.i_width = GST_ROUND_UP_N(video.width, 1 << video.finfo->w_sub[1]);
  param.i_height =
      GST_ROUND_UP_N(video.height, (param.b_interlaced ? 2 : 1) << video.finfo->h_sub[1]);

  param.b_vfr_input = has_variable_rate(video);
  if (video.fps_n != 0) {
    param.i_fps_num = video.fps_n;
    param.i_fps_den = video.fps_d;
  }
  param.i_timebase_num = 1;
  param.i_timebase_den = GST_SECOND;
}

void apply_rate(x264_param_t& param, const RateOptions& rate) {
  if (rate.crf >= 0) {
    param.rc.i_rc_method = X264_RC_CRF;
    param.rc.f_rf_constant = static_cast<float>(rate.crf);
  } else if (rate.bitrate > 0) {
    param.rc.i_rc_method = X264_RC_ABR;
  }
  set_rates(param, with_properties(rates_of(param), rate, 1.0 * param.i_fps_num / param.i_fps_den));
}

void apply_properties(x264_param_t& param, const Options& options) {
  apply_rate(param, options.rate);
  if (options.threads != 0) param.i_threads = static_cast<int>(options.threads);
  if (options.sliced_threads) param.b_sliced_threads = 1;
  if (options.key_int_max != 0) param.i_keyint_max = static_cast<int>(options.key_int_max);
  if (options.aud) param.b_aud = 1;
  const std::string& stats_file = options.in_bin.stats_file;
  if (!stats_file.empty()) x264_param_parse(&param, "stats", stats_file.c_str());
}

void apply_stream_format(x264_param_t& param, const StreamFormat& format) {
  param.b_annexb = format.byte_stream;
  // As in x264enc. flvmux ignores new codec data, and receivers of RTP may join late.
  param.b_repeat_headers = 1;
  if (x264_param_apply_profile(&param, format.profile.library_name) < 0) {
    refuse(std::string("The profile in the downstream caps, ") + format.profile.name +
           ", does not allow interlaced or lossless coding.");
  }
  param.b_stitchable = 1;  // Or the picture parameter set would change with the rate.
}

/// Whether the largest VBV really limits nothing. It must hold two frames' time, or libx264 grows
/// it past an int, and its fill in units of the time base must fit 63 bits. At a variable rate no
/// bound on a frame's time is known: a long one overflows, and the level limits a short one's size.
bool vbv_can_be_unlimited(const x264_param_t& param) {
  constexpr uint32_t kFinestTimeBase = 900'000'000;
  return !param.b_vfr_input && param.i_fps_num / param.i_fps_den >= 2 &&
         param.i_fps_num <= kFinestTimeBase;
}

/// Motion vector predictors take a quarter of veryfast's time, which pays only at coarse
/// quantizers, where the search gives up soonest. Faster presets have no time for them, and slower
/// ones hardly notice.
bool predictors_pay(const x264_param_t& param) {
  constexpr int kVeryfastSubme = 2;
  constexpr float kCoarseCrf = 33;
  // VBV also enforces the level's limit on a frame's size, which the finest qualities can pass.
  constexpr float kFinestCrf = 12;
  const int subme = param.analyse.i_subpel_refine;
  if (param.rc.i_rc_method != X264_RC_CRF) return subme > kVeryfastSubme;
  if (subme != kVeryfastSubme)
    return subme > kVeryfastSubme && param.rc.f_rf_constant >= kFinestCrf;
  const double seconds = static_cast<double>(param.i_fps_den) / param.i_fps_num;
  return param.rc.f_rf_constant + duration_shift(seconds) >= kCoarseCrf;
}

/// Declares the level that libx264 would choose for `rates`, before it is told of others. Returns
/// false if there is none.
bool keep_level(x264_param_t& param, const Rates& rates) {
  if (param.i_level_idc > 0) return true;
  const x264_level_t* level = find_level(param, rates);
  if (level != nullptr) param.i_level_idc = level->level_idc;
  return level != nullptr;
}

/// x264's lookahead also gives its search a motion vector predictor for each block, without which
/// B-frames lose track of fast motion. With the lookahead off, it finds them only if VBV is on.
void keep_mv_predictors(x264_param_t& param) {
  if (param.i_bframe == 0 || param.rc.i_vbv_buffer_size != 0 ||
      param.i_nal_hrd != X264_NAL_HRD_NONE || !vbv_can_be_unlimited(param) ||
      !predictors_pay(param)) {
    return;
  }
  if (!keep_level(param, rates_of(param))) return;
  param.rc.i_vbv_buffer_size = param.rc.i_vbv_max_bitrate = kUnlimitedVbv;
}

/// With frame threads, a vector reaches down only as far as the reference's thread is sure to have
/// come. libx264 chooses that lead for runs of three B-frames, and longer runs have longer vectors.
/// They also hold fewer threads up, as nothing waits for most B-frames.
void widen_thread_range(x264_param_t& param) {
  constexpr int kRowsInProgress = 24;
  const int threads = frame_threads(param);
  if (threads == 1 || param.i_bframe <= 3 || param.analyse.i_mv_range_thread > 0) return;
  const int usual = std::max(((param.i_height + kRowsInProgress) / threads - kRowsInProgress) / 2,
                             kRowsInProgress);
  param.analyse.i_mv_range_thread = usual * (param.i_bframe + 1) / 3;
}

}  // namespace

void load_preset(x264_param_t& param, const Options& options) {
  std::string tunes = options.psy_tune != 0 ? kPsyTunes[options.psy_tune] : "";
  if (options.tune & kStillImage) {
    if (!tunes.empty()) refuse("tune=stillimage cannot be combined with a psy-tune.");
    tunes = "stillimage";
  }
  if (options.tune & kFastDecode) tunes += ",fastdecode";
  if (options.tune & kZeroLatency) tunes += ",zerolatency";
  if (x264_param_default_preset(&param, preset_name(options.preset()), tunes.c_str()) < 0) {
    refuse("libx264 does not know this speed-preset, tune or psy-tune.");
  }
}

void apply_option_string(x264_param_t& param, const std::string& text) {
  encode::apply_option_string(text, "x264", [&](const char* name, const char* value) {
    return x264_param_parse(&param, name, value);
  });
}

Parameters::Parameters(const CodecSetup& setup)
    : format_(kFormats.choose(setup.source_pad, setup.input->info)),
      levels_(accepted_levels(format_)) {
  const GstVideoInfo& video = setup.input->info;
  x264_param_t& param = native();
  load_preset(param, setup.options);
  const bool preset_has_mbtree = param.rc.b_mb_tree != 0;
  if (setup.plan) offer_plan(param, *setup.plan, setup.options);
  if (setup.is_given_keyframes) param.i_keyint_max = X264_KEYINT_MAX_INFINITE;
  describe_colours(param, *setup.input);
  param.vui.i_sar_width = video.par_n;
  param.vui.i_sar_height = video.par_d;
  param.i_frame_packing = frame_packing(video);
  apply_option_string(param, setup.options.option_string);
  describe_fields(param, video, format_.profile);
  describe_picture(param, video, format_.raw);
  apply_properties(param, setup.options);
  if (format_.profile.is_intra()) param.i_keyint_max = 1;
  if (setup.is_given_keyframes) param.i_scenecut_threshold = 0;
  if ((setup.plan || setup.is_given_keyframes) && param.b_intra_refresh &&
      param.i_keyint_max == X264_KEYINT_MAX_INFINITE) {
    param.i_keyint_max = kDefaultRefreshFrames;
  }
  const int pyramid = param.i_bframe_pyramid == X264_B_PYRAMID_STRICT ? X264_B_PYRAMID_STRICT
                                                                      : X264_B_PYRAMID_NORMAL;
  if (setup.plan) replace_lookahead(*setup.plan, preset_has_mbtree);
  if (setup.keep) {
    param.i_bframe = setup.keep->bframes;
    param.i_bframe_pyramid = setup.keep->b_pyramid ? pyramid : X264_B_PYRAMID_NONE;
  }
  if (setup.plan) widen_thread_range(param);
  apply_stream_format(param, format_);
  choose_level(setup);
  rates_ = rates_of(param);
  if (!offset_rules_) return;
  offset_rules_->has_b_frames = param.i_bframe > 0;
  offset_rules_->mode = rates_.mode();
  keep_mv_predictors(param);
  hand_over_bitrate();
}

// libx264's own control would undo each level that the offsets bring. At a CRF, it only guards the
// VBV buffer.
void Parameters::hand_over_bitrate() {
  // Far enough below the coarsest QP that the guard has room.
  constexpr float kCrf = 24;
  x264_param_t& param = native();
  auto& rc = param.rc;
  is_steered_ = (rates_.bitrate > 0 || rates_.has_vbv()) && !rc.b_stat_read && !rc.b_stat_write &&
                !needs_own_rate_control(param);
  if (!is_steered_) return;
  // At a CRF, libx264 would settle them only in part.
  rates_ = rates_.settled();
  // A window would only delay the sizes that RateControl learns from.
  rc.i_lookahead = 0;
  if (rates_.has_vbv()) {
    rates_.buffer =
        std::max<int64_t>(rates_.buffer, int64_t{rates_.peak} * param.i_fps_den / param.i_fps_num);
    set_rates(param, rates_);
    VbvGuard::prepare(param);
  }
  if (rc.i_rc_method == X264_RC_CRF) return;
  keep_level(param, rates_);
  rc.i_rc_method = X264_RC_CRF;
  rc.f_rf_constant = kCrf;
}

void Parameters::release(x264_param_t* native) {
  x264_param_cleanup(native);
  delete native;
}

// With nothing to honour, libx264 chooses the level itself.
void Parameters::choose_level(const CodecSetup& setup) {
  x264_param_t& param = native();
  has_own_level_ = param.i_level_idc > 0 && levels_.empty();
  const std::vector<int> levels = setup.keep ? std::vector{setup.keep->level} : levels_;
  if (has_own_level_ || (levels.empty() && setup.options.level_bitrate == 0)) return;

  const Rates rates = with_headroom(rates_of(param), setup.options);
  // Only the levels from 2.1 to 4.1 have fields.
  if (!levels_.empty() && find_level(param, rates, levels_) == nullptr) {
    param.b_interlaced = param.b_fake_interlaced = 0;
  }
  if (const x264_level_t* level = find_level(param, rates, levels)) {
    apply_level(param, *level);
  } else if (!levels_.empty()) {
    refuse("The level in the downstream caps does not allow " + std::to_string(param.i_width) +
           "x" + std::to_string(param.i_height) + (codes_fields(param) ? " interlaced" : "") +
           " video at this frame rate.");
  }
}

void Parameters::replace_lookahead(const PlanOutline& plan, bool preset_has_mbtree) {
  x264_param_t& param = native();
  param.i_bframe = std::min<int64_t>(param.i_bframe, plan.bframes);
  if (!plan.b_pyramid) param.i_bframe_pyramid = X264_B_PYRAMID_NONE;
  param.i_bframe_adaptive = X264_B_ADAPT_NONE;
  param.i_scenecut_threshold = 0;
  param.i_keyint_min = X264_KEYINT_MAX_INFINITE;  // Or x264 turns I-frames into IDRs.
  if (!param.b_intra_refresh) {
    key_int_max_ = std::max(param.i_keyint_max, 1);
    if (key_int_max_ > 1) param.i_keyint_max = X264_KEYINT_MAX_INFINITE;
  }

  const bool wants_mbtree = param.rc.b_mb_tree && param.i_keyint_max > 1 && plan.has_offsets();
  if (wants_mbtree && !plan.has_blocks) return;  // x264 builds its own on the planned types.

  param.rc.b_mb_tree = 0;
  if (param.rc.i_vbv_buffer_size == 0 || plan.depth == 0) param.rc.i_lookahead = 0;
  if (!wants_mbtree || param.rc.i_rc_method == X264_RC_CQP) return;

  const int subme = param.analyse.i_subpel_refine;
  offset_rules_ = {.tuning = x264_tuning(subme == 0, subme >= kRateDistortionSubme),
                   .qcomp = param.rc.f_qcompress,
                   .ipratio = param.rc.f_ip_factor,
                   .stock_has_mbtree = preset_has_mbtree,
                   .aq_strength = param.rc.i_aq_mode != X264_AQ_NONE ? param.rc.f_aq_strength : 0};
  // The offsets now do what x264 otherwise does with these three, frame by frame.
  param.rc.f_ip_factor = 1;
  param.rc.f_qcompress = 1;
  param.rc.f_pb_factor = 1;
  if (param.rc.i_aq_mode == X264_AQ_NONE || param.rc.f_aq_strength <= 0) {
    param.rc.i_aq_mode = X264_AQ_VARIANCE;
    param.rc.f_aq_strength = kNegligibleAqStrength;
  }
}

}  // namespace cllookahead::x264
