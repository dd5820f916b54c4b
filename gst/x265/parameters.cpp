#include "gst/x265/parameters.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <string>

#include "gst/lib/common/text.hpp"

namespace cllookahead::x265 {

namespace {

using namespace encode;

constexpr int kEndlessGop = -1;
constexpr int kDefaultDupThreshold = 70;

/// In a row of fewer than four blocks, libx265's cutree writes past its memory (3.5 to 4.2).
constexpr int kLeastCutreeWidth = 3 * 16 + 1;

/// Before x265 3.6, `minVbvFullness` is the share of the buffer that may be empty.
constexpr int kBuildOf36 = 209;

double frame_rate_of(const x265_param& param) { return 1.0 * param.fpsNum / param.fpsDenom; }

void describe_picture(x265_param& param, const GstVideoInfo& video) {
  param.internalCsp = chroma_of(*video.finfo);
  // H.265 sizes are whole chroma samples.
  param.sourceWidth = GST_ROUND_UP_N(video.width, 1 << video.finfo->w_sub[1]);
  param.sourceHeight = GST_ROUND_UP_N(video.height, 1 << video.finfo->h_sub[1]);
  // libx265 wants one whole coding tree unit in the picture.
  while (std::cmp_greater(param.maxCUSize, std::min(param.sourceWidth, param.sourceHeight)))
    param.maxCUSize /= 2;
  // In a single column of them its references differ from a decoder's. Units of 16 would bar
  // level 5, and slices go wrong in two columns.
  if (param.sourceWidth == 64) {
    param.maxCUSize = std::min(param.maxCUSize, 32U);
    param.maxSlices = 1;
  }
  param.minCUSize = std::min(param.minCUSize, param.maxCUSize);
  if (param.maxCUSize == 16) {
    param.tuQTMaxInterDepth = std::min(param.tuQTMaxInterDepth, 3U);
    param.tuQTMaxIntraDepth = std::min(param.tuQTMaxIntraDepth, 3U);
  }

  // The codec packs the units itself, and leaves out what its stream format does not want.
  param.bAnnexB = 0;
  param.bRepeatHeaders = 1;
  param.bOptQpPPS = param.bOptRefListLengthPPS = 0;
}

void allow_block_qps(x265_param& param) {
  if (param.rc.aqMode != X265_AQ_NONE && param.rc.aqStrength > 0) return;
  param.rc.aqMode = X265_AQ_VARIANCE;
  param.rc.aqStrength = kNegligibleAqStrength;
}

/// Sets what the plan brings along, before `option-string` has its chance to ask for less.
void offer_plan(x265_param& param, const Options& options) {
  if (!(options.tune & kZeroLatency)) param.bframes = kMaxBFrames;
  param.keyframeMax = kEndlessGop;
  param.rc.cuTree = !param.rc.bEnableGrain;  // That tuning wants one QP everywhere.
}

/// For settings that libx265 accepts and then crashes on. The GOP's structure must be final.
void avoid_crashes(x265_param& param) {
  // At a cut just before a drain, libx265 would take leading pictures that do not exist.
  if (param.keyframeMin != param.keyframeMax) param.radl = 0;
  if (param.sourceWidth < kLeastCutreeWidth) param.rc.cuTree = 0;
  // libx265 divides by the P-frames in a refresh period, so there must be one.
  if (param.bIntraRefresh && param.keyframeMax > 0)
    param.bframes = std::min(param.bframes, param.keyframeMax - 1);
}

/// libx265's VBV does not foresee frames by the types that it is given. Once the buffer is below a
/// floor, by default its half, no size of the next frame restores it, and that frame gets QP 51. So
/// the floor goes below what one frame's time brings in, and the margin is kept outside the buffer.
void fit_buffer_to_plan(x265_param& param) {
  constexpr double kFloorFrames = 0.75;
  constexpr double kMarginFrames = 0.5;
  constexpr double kMarginShare = 0.03;
  // Percentages of the buffer. Above the second, a constant rate spends more.
  constexpr double kDefaultFloor = 50;
  constexpr double kDefaultSurplus = 80;
  constexpr double kSurplus = 50;
  const Rates rates = rates_of(param);
  // Without a lookahead it has another method, which needs no help.
  if (!rates.has_vbv() || param.lookaheadDepth == 0 || param.rc.bStatRead) return;
  if (param.minVbvFullness != kDefaultFloor || param.maxVbvFullness != kDefaultSurplus) return;

  const double frame_kbit = rates.peak / frame_rate_of(param);
  const double margin = std::max(kMarginFrames * frame_kbit, kMarginShare * rates.buffer);
  if (rates.buffer - margin > kLeastBufferedFrames * frame_kbit)
    param.rc.vbvBufferSize -= static_cast<int>(margin);
  const double floor =
      std::min(100 * kFloorFrames * frame_kbit / param.rc.vbvBufferSize, kDefaultFloor);
  param.minVbvFullness = X265_BUILD < kBuildOf36 ? 100 - floor : floor;
  param.maxVbvFullness = kSurplus;
}

}  // namespace

ParamPtr allocate_param(const x265_api& api) {
  ParamPtr param(api.param_alloc(), api.param_free);
  if (!param) throw std::bad_alloc();
  api.param_default(param.get());
  return param;
}

void load_preset(const x265_api& api, x265_param& param, const Options& options) {
  std::vector<const char*> tunes;
  if (options.psy_tune != 0) tunes.push_back(kPsyTunes[options.psy_tune]);
  if (options.tune & kFastDecode) tunes.push_back("fastdecode");
  api.param_default_preset(&param, preset_name(options.preset()),
                           tunes.empty() ? nullptr : tunes[0]);
  if (tunes.size() > 1) refuse("x265 cannot combine tune=fastdecode with a psy-tune.");
  // libx265 takes one tuning, so this one is spelled out.
  if (options.tune & kZeroLatency) {
    param.bframes = param.lookaheadDepth = param.scenecutThreshold = param.rc.cuTree = 0;
    param.bFrameAdaptive = X265_B_ADAPT_NONE;
    param.frameNumThreads = 1;
  }
  param.bOpenGOP = 0;  // A keyframe that was asked for must be an IDR.
  param.logLevel = X265_LOG_ERROR;
}

bool apply_option_string(const x265_api& api, x265_param& param, const std::string& text) {
  bool has_frame_rate = false;
  encode::apply_option_string(text, "x265", [&](const char* name, const char* value) {
    has_frame_rate |= g_str_has_suffix(name, "fps");  // libx265 also takes "--fps".
    return api.param_parse(&param, name, value);
  });
  if (param.fpsNum == 0 || param.fpsDenom == 0) refuse("option-string: fps must be above 0.");
  return has_frame_rate;
}

void load_frame_rate(x265_param& param, const GstVideoInfo& video) {
  param.fpsNum = video.fps_n != 0 ? video.fps_n : 25;
  param.fpsDenom = video.fps_n != 0 ? video.fps_d : 1;
}

void apply_rate(x265_param& param, const RateOptions& rate) {
  if (rate.crf >= 0) {
    param.rc.rateControlMode = X265_RC_CRF;
    param.rc.rfConstant = rate.crf;
  } else if (rate.bitrate > 0) {
    param.rc.rateControlMode = X265_RC_ABR;
  }
  // libx265 would settle them on opening, after they have been acted on.
  set_rates(param, with_properties(rates_of(param), rate, frame_rate_of(param)).settled());
}

Rates rates_of(const x265_param& param) {
  return {param.rc.rateControlMode == X265_RC_ABR ? param.rc.bitrate : 0, param.rc.vbvMaxBitrate,
          param.rc.vbvBufferSize};
}

double buffered_frames(const x265_param& param, const Rates& rates) {
  return rates.buffer * frame_rate_of(param) / rates.peak;
}

Rates within_buffer(const x265_param& param, Rates rates, double frames) {
  if (!rates.has_vbv()) return rates;
  const double highest = std::round(rates.buffer * frame_rate_of(param) / frames);
  rates.peak = static_cast<int>(std::clamp<double>(highest, 1, rates.peak));
  rates.bitrate = std::min(rates.bitrate, rates.peak);
  return rates;
}

void set_rates(x265_param& param, const Rates& rates) {
  param.rc.bitrate = rates.bitrate;
  param.rc.vbvMaxBitrate = rates.peak;
  param.rc.vbvBufferSize = rates.buffer;
}

Parameters::Parameters(const CodecSetup& setup)
    : api_(*x265_api_get(GST_VIDEO_INFO_COMP_DEPTH(&setup.input->info, 0))),
      native_(allocate_param(api_)),
      format_(kFormats.choose(setup.source_pad, setup.input->info)) {
  x265_param& param = native();
  load_preset(api_, param, setup.options);
  if (setup.plan) offer_plan(param, setup.options);
  if (setup.is_given_keyframes) param.keyframeMax = kEndlessGop;
  describe_colours(*setup.input);
  const GstVideoInfo& video = setup.input->info;
  load_frame_rate(param, video);
  has_own_frame_rate_ = apply_option_string(api_, param, setup.options.option_string);
  if (has_variable_rate(video) && !has_own_frame_rate_) param.bEmitVUITimingInfo = 0;
  if (param.bEnableFrameDuplication || param.dupThreshold != kDefaultDupThreshold || param.bField ||
      param.chunkStart > 0 || param.chunkEnd > 0) {
    refuse(
        "option-string: frame-dup, field and chunks do not give one coded frame for each input.");
  }
  if (param.maxCUSize != 16 && param.maxCUSize != 32 && param.maxCUSize != 64) {
    refuse("option-string: ctu must be 16, 32 or 64.");
  }
  if (param.minCUSize < 8) refuse("option-string: min-cu-size must be 8, 16 or 32.");
  describe_picture(param, video);
  apply_properties(setup.options);
  if (format_.profile.is_intra()) param.keyframeMax = 1;
  if (format_.profile.is_still_picture()) param.totalFrames = 1;
  if (setup.is_given_keyframes) param.scenecutThreshold = param.bHistBasedSceneCut = 0;
  if ((setup.plan || setup.is_given_keyframes) && param.bIntraRefresh && param.keyframeMax < 0) {
    param.keyframeMax = kDefaultRefreshFrames;
  }
  // With a longer least interval, libx265's lookahead indexes before its frames.
  if (param.keyframeMax > 0) param.keyframeMin = std::min(param.keyframeMin, param.keyframeMax);
  if (setup.keep && !setup.keep->block_qps) param.rc.cuTree = 0;
  if (setup.plan) replace_lookahead(*setup.plan, setup.options);
  if (setup.keep) {
    param.bframes = setup.keep->bframes;
    param.bBPyramid = setup.keep->b_pyramid;
    if (setup.keep->block_qps) allow_block_qps(param);
  }
  avoid_crashes(param);
  if (param.bframes > 0) param.lookaheadDepth = std::max(param.lookaheadDepth, param.bframes + 1);
  choose_level(setup);
  if (setup.plan) fit_buffer_to_plan(param);
  rates_ = rates_of(param);
  if (!offset_rules_) return;
  offset_rules_->has_b_frames = param.bframes > 0;
  offset_rules_->mode = rates_.mode();
  hand_over_bitrate();
}

// Without a VBV, each frame is given its QP. With one, that would put the library's guard out of
// action, and its own control would undo each level that the offsets bring.
void Parameters::hand_over_bitrate() {
  x265_param& param = native();
  auto& rc = param.rc;
  const bool lacks_room = rates_.has_vbv() && buffered_frames(param, rates_) < kLeastSteeredFrames;
  is_steered_ = rc.rateControlMode == X265_RC_ABR && !lacks_room && !rc.bStatRead &&
                !rc.bStatWrite && rc.zoneCount == 0 && !rc.bStrictCbr && !param.bEmitHRDSEI;
  if (!is_steered_) return;
  // The slices get this QP, which should be near that of their blocks, and leave the guard room.
  rc.rfConstant = std::clamp(RateControl::usual_level({param.sourceWidth, param.sourceHeight},
                                                      rates_, 1 / frame_rate_of(param)),
                             16.0, 32.0);
  if (!rates_.has_vbv()) return;
  rc.rateControlMode = X265_RC_CRF;
  // From 3.6 on, the guard would look ahead over types of its own and overrule the planned levels.
  // Before, the frames would only wait.
  param.lookaheadDepth = std::min(param.lookaheadDepth, param.bframes + 1);
}

void Parameters::describe_colours(const GstVideoCodecState& input) {
  x265_param& param = native();
  auto& vui = param.vui;
  const GstVideoColorimetry& colours = input.info.colorimetry;
  vui.bEnableVideoSignalTypePresentFlag = vui.bEnableColorDescriptionPresentFlag = 1;
  vui.colorPrimaries = gst_video_color_primaries_to_iso(colours.primaries);
  vui.transferCharacteristics = gst_video_transfer_function_to_iso(colours.transfer);
  vui.matrixCoeffs = gst_video_color_matrix_to_iso(colours.matrix);
  vui.bEnableVideoFullRangeFlag = colours.range == GST_VIDEO_COLOR_RANGE_0_255;
  if (format_.raw.colour_space == X265_CSP_I420) {
    vui.chromaSampleLocTypeTopField = vui.chromaSampleLocTypeBottomField =
        chroma_location(input.info.chroma_site);
    vui.bEnableChromaLocInfoPresentFlag = vui.chromaSampleLocTypeTopField != 0;
  }
  // The bitstream has 16 bits for each term.
  const int divisor = std::max(input.info.par_n, input.info.par_d) / (G_MAXUINT16 + 1) + 1;
  vui.aspectRatioIdc = X265_EXTENDED_SAR;
  vui.sarWidth = std::max(input.info.par_n / divisor, 1);
  vui.sarHeight = std::max(input.info.par_d / divisor, 1);

  if (const GstVideoMasteringDisplayInfo* display = input.mastering_display_info) {
    const auto& [red, green, blue] = display->display_primaries;
    api_.param_parse(&param, "master-display",
                     format_text("G(%u,%u)B(%u,%u)R(%u,%u)WP(%u,%u)L(%u,%u)", green.x, green.y,
                                 blue.x, blue.y, red.x, red.y, display->white_point.x,
                                 display->white_point.y, display->max_display_mastering_luminance,
                                 display->min_display_mastering_luminance)
                         .c_str());
  }
  if (const GstVideoContentLightLevel* light = input.content_light_level) {
    param.maxCLL = light->max_content_light_level;
    param.maxFALL = light->max_frame_average_light_level;
  }
}

void Parameters::enlarge_buffer(unsigned milliseconds) {
  constexpr double kMostKbitPerPixel = 0.1;  // More than any picture needs.
  x265_param& param = native();
  Rates rates = rates_of(param);
  const double frame_kbit = std::min(rates.peak / frame_rate_of(param),
                                     kMostKbitPerPixel * param.sourceWidth * param.sourceHeight);
  const double least = std::max(frame_kbit, 1 / frame_rate_of(param)) * kLeastBufferedFrames;
  if (rates.buffer + 1 < least) {  // The buffer was rounded down.
    warning_ = format_text(
        "A VBV buffer of %u ms holds less than two frames, in which x265 would ruin the keyframes. "
        "It is %.0f ms instead.",
        milliseconds, 1000 * least / rates.peak);
  }
  rates.buffer = std::max(rates.buffer, static_cast<int>(std::min(std::ceil(least), 2e6)));
  set_rates(param, within_buffer(param, rates, kLeastBufferedFrames));
}

void Parameters::apply_properties(const Options& options) {
  x265_param& param = native();
  const bool has_own_vbv = rates_of(param).has_vbv();  // That goes to libx265 as it is.
  apply_rate(param, options.rate);
  // libx265 ignores it in the other modes, but only if it is given a bitrate that it does not use.
  if (param.rc.rateControlMode != X265_RC_ABR) param.rc.bStrictCbr = 0;
  if (!has_own_vbv && rates_of(param).has_vbv()) enlarge_buffer(options.rate.vbv_buf_capacity);
  if (options.threads != 0) {
    // Without a pool, libx265 works on one thread at a time.
    api_.param_parse(
        &param, "pools",
        options.threads == 1 ? "none" : std::to_string(std::min(options.threads, 1024U)).c_str());
    if (options.threads == 1) param.frameNumThreads = 1;
  }
  if (options.key_int_max != 0)
    param.keyframeMax = static_cast<int>(std::min<unsigned>(options.key_int_max, INT_MAX));
  if (options.aud) param.bEnableAccessUnitDelimiters = 1;
}

void Parameters::replace_lookahead(const PlanOutline& plan, const Options& options) {
  x265_param& param = native();
  param.bframes = std::min<int64_t>(param.bframes, plan.bframes);
  if (!plan.b_pyramid) param.bBPyramid = 0;
  param.bFrameAdaptive = X265_B_ADAPT_NONE;
  param.scenecutThreshold = param.bHistBasedSceneCut = param.bOpenGOP = 0;
  if (!param.bIntraRefresh && param.keyframeMax >= 0) {
    key_int_max_ = std::max(param.keyframeMax, 1);
    if (key_int_max_ > 1) param.keyframeMax = kEndlessGop;
  }
  param.keyframeMin = INT_MAX;  // Or x265 turns I-frames into IDRs.

  // x265 builds no cutree over given types, yet would raise the QP as if it had.
  const bool wants_cutree = param.rc.cuTree && key_int_max_ != 1 && plan.has_offsets();
  if (wants_cutree && param.rc.hevcAq) return;  // This kind of AQ would not read the offsets.

  param.rc.cuTree = 0;
  if (param.rc.vbvBufferSize == 0 || plan.depth == 0) param.lookaheadDepth = 0;
  if (!wants_cutree || param.rc.rateControlMode == X265_RC_CQP || param.bLossless) return;

  offset_rules_ = {.tuning = x265_tuning(options.preset()),
                   .qcomp = param.rc.qCompress,
                   .ipratio = param.rc.ipFactor,
                   .stock_has_mbtree = !(options.tune & kZeroLatency),
                   .aq_strength = param.rc.aqMode != X265_AQ_NONE ? param.rc.aqStrength : 0};
  // The offsets now do what x265 otherwise does with these three, frame by frame.
  param.rc.ipFactor = 1;
  param.rc.qCompress = 1;
  param.rc.pbFactor = 1;
  allow_block_qps(param);
}

// libx265 chooses unless that would not do. A level that it is given cuts the references, and adds
// a VBV to a CRF.
void Parameters::choose_level(const CodecSetup& setup) {
  x265_param& param = native();
  LevelChoices choices = accepted_levels(format_);
  const bool is_in_caps = !choices.numbers.empty() || !choices.main_tier;
  if (choices.main_tier) choices.high_tier = choices.high_tier && param.bHighTier;
  param.bHighTier = choices.high_tier;
  const bool is_in_options = param.levelIdc > 0;
  if (is_in_options && (!is_in_caps || std::ranges::count(choices.numbers, param.levelIdc) != 0)) {
    choices.numbers = {param.levelIdc};
  }
  if (setup.keep && std::ranges::count(kH265Levels, setup.keep->level, &Level::number) != 0) {
    choices = {{setup.keep->level}, !setup.keep->high_tier, setup.keep->high_tier};
  }
  needs_high_tier_ = !choices.main_tier;
  const Rates needed = with_headroom(rates_of(param), setup.options);
  if (choices.numbers.empty() && choices.main_tier && needed == rates_of(param)) return;

  const std::optional<TieredLevel> lowest = find_level(param, {});
  const bool allows_lowest = lowest && choices.allows(*lowest->level) && !param.bLossless;
  if (param.rc.rateControlMode == X265_RC_CQP || param.bLossless) {
    if (is_in_caps && !allows_lowest)
      refuse("A constant QP or lossless coding cannot keep to the level in the downstream caps.");
  } else if (is_in_caps || is_in_options || needed != Rates{} || !allows_lowest) {
    force_level(choices, needed,
                is_in_caps ? "The level in the downstream caps" : "The H.265 level");
  }
}

void Parameters::force_level(const LevelChoices& choices, const Rates& needed, const char* asker) {
  x265_param& param = native();
  const bool large_units_fit = std::min(param.sourceWidth, param.sourceHeight) >= 32;
  std::optional<TieredLevel> chosen = find_level(param, needed, choices);
  if (!chosen && param.maxCUSize == 16 && large_units_fit) {
    param.maxCUSize = 32;  // libx265 would do so too, but after sizing its tables for 16.
    chosen = find_level(param, needed, choices);
    warning_ = "ctu=16 is not allowed from level 5 on, so 32 is used.";
  }
  if (!chosen && choices.numbers.empty() && choices.main_tier) return;  // Beyond every level.
  if (!chosen) {
    refuse(format_text("%s does not allow %dx%d video at this frame rate.%s", asker,
                       param.sourceWidth, param.sourceHeight,
                       large_units_fit ? "" : " From level 5 on, each side must be 32 or more."));
  }
  // A user's level-idc lets a CRF spend all that the high tier allows, as with libx265 alone.
  const bool keeps_tier =
      param.levelIdc > 0 && param.bHighTier && chosen->level->high_tier_rate != 0;
  param.levelIdc = chosen->level->number;
  param.bHighTier = chosen->high_tier || keeps_tier;
  needs_high_tier_ = chosen->high_tier;
  cut_references(param, *chosen->level);
  set_rates(param, chosen->cut(rates_of(param)));
}

}  // namespace cllookahead::x265
