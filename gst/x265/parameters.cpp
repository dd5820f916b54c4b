#include "gst/x265/parameters.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <string>

#include "gst/common/errors.hpp"
#include "gst/common/text.hpp"
#include "gst/encode/caps.hpp"
#include "gst/x265/tuning.hpp"

namespace cllookahead::x265 {

namespace {

using namespace encode;

constexpr int kMaxBFrames = 16;
constexpr int kEndlessGop = -1;
constexpr double kDefaultIpRatio = 1.4;
constexpr int kDefaultDupThreshold = 70;

/// libx265 ignores offsets with AQ off, and takes a strength of 0 to mean off.
constexpr double kNegligibleAqStrength = 1e-6;

/// With a VBV buffer of about one frame, libx265 codes keyframes at QP 51.
constexpr double kLeastBufferedFrames = 2;

/// Before x265 3.6, `minVbvFullness` is the share of the buffer that may be empty.
constexpr int kBuildOf36 = 209;

double frame_rate_of(const x265_param& param) { return 1.0 * param.fpsNum / param.fpsDenom; }

[[noreturn]] void refuse(const std::string& text, Origin origin = Origin::current()) {
  throw ElementError(GST_LIBRARY_ERROR_SETTINGS, text, origin);
}

void describe_picture(x265_param& param, const GstVideoInfo& video) {
  param.internalCsp = colour_space(video);
  // H.265 sizes are whole chroma samples.
  param.sourceWidth = GST_ROUND_UP_N(video.width, 1 << video.finfo->w_sub[1]);
  param.sourceHeight = GST_ROUND_UP_N(video.height, 1 << video.finfo->h_sub[1]);
  // libx265 wants one whole coding tree unit in the picture.
  while (std::cmp_greater(param.maxCUSize, std::min(param.sourceWidth, param.sourceHeight)))
    param.maxCUSize /= 2;
  param.minCUSize = std::min(param.minCUSize, param.maxCUSize);
  if (param.maxCUSize == 16) {
    param.tuQTMaxInterDepth = std::min(param.tuQTMaxInterDepth, 3U);
    param.tuQTMaxIntraDepth = std::min(param.tuQTMaxIntraDepth, 3U);
  }

  param.fpsNum = video.fps_n != 0 ? video.fps_n : 25;
  param.fpsDenom = video.fps_n != 0 ? video.fps_d : 1;
  if (has_variable_rate(video)) param.bEmitVUITimingInfo = 0;
  // The codec packs the units itself, and leaves out what its stream format does not want.
  param.bAnnexB = 0;
  param.bRepeatHeaders = 1;
  param.bOptQpPPS = param.bOptRefListLengthPPS = 0;
}

/// Sets what the plan brings along, before `option-string` has its chance to ask for less.
void offer_plan(x265_param& param, const PlanOutline& plan, const Options& options) {
  if (!(options.tune & kZeroLatency)) param.bframes = kMaxBFrames;
  param.keyframeMax = kEndlessGop;
  if (plan.has_blocks) param.rc.cuTree = 1;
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
  api.param_default_preset(&param, options.preset_name(), tunes.empty() ? nullptr : tunes[0]);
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

void apply_option_string(const x265_api& api, x265_param& param, const std::string& text) {
  encode::apply_option_string(text, "x265", [&](const char* name, const char* value) {
    return api.param_parse(&param, name, value);
  });
}

Rates rates_of(const x265_param& param) {
  return {param.rc.rateControlMode == X265_RC_ABR ? param.rc.bitrate : 0, param.rc.vbvMaxBitrate,
          param.rc.vbvBufferSize};
}

void set_rates(x265_param& param, Rates rates) {
  if (rates.has_vbv()) {
    const double highest = rates.buffer * frame_rate_of(param) / kLeastBufferedFrames;
    rates.peak = static_cast<int>(std::clamp<double>(highest, 1, rates.peak));
    rates.bitrate = std::min(rates.bitrate, rates.peak);
  }
  param.rc.bitrate = rates.bitrate;
  param.rc.vbvMaxBitrate = rates.peak;
  param.rc.vbvBufferSize = rates.buffer;
}

Parameters::Parameters(const CodecSetup& setup)
    : api_(*x265_api_get(GST_VIDEO_INFO_COMP_DEPTH(&setup.input->info, 0))),
      native_(allocate_param(api_)),
      format_(choose_stream_format(setup.source_pad, setup.input->info)) {
  x265_param& param = native();
  load_preset(api_, param, setup.options);
  if (setup.plan) offer_plan(param, *setup.plan, setup.options);
  describe_colours(*setup.input);
  apply_option_string(api_, param, setup.options.option_string);
  if (param.bEnableFrameDuplication || param.dupThreshold != kDefaultDupThreshold || param.bField ||
      param.chunkStart > 0 || param.chunkEnd > 0) {
    refuse(
        "option-string: frame-dup, field and chunks do not give one coded frame for each input.");
  }
  if (param.maxCUSize < 16) refuse("option-string: ctu must be 16, 32 or 64.");
  describe_picture(param, setup.input->info);
  apply_properties(setup.options);
  if (format_.intra_only) param.keyframeMax = 1;
  if (setup.plan) replace_lookahead(*setup.plan);
  if (setup.keep) {
    param.bframes = setup.keep->bframes;
    param.bBPyramid = setup.keep->b_pyramid;
  }
  if (param.bframes > 0) param.lookaheadDepth = std::max(param.lookaheadDepth, param.bframes + 1);
  if (context_) context_->has_b_frames = param.bframes > 0;
  choose_level(setup);
  if (setup.plan) fit_buffer_to_plan(param);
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
  if (colour_space(input.info) == X265_CSP_I420) {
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

void Parameters::apply_properties(const Options& options) {
  x265_param& param = native();
  if (options.rate.crf >= 0) {
    param.rc.rateControlMode = X265_RC_CRF;
    param.rc.rfConstant = options.rate.crf;
  } else if (options.rate.bitrate > 0) {
    param.rc.rateControlMode = X265_RC_ABR;
  }
  Rates rates = with_properties(rates_of(param), options.rate, frame_rate_of(param));
  if (rates.has_vbv()) {
    constexpr double kMostKbitAPixel = 0.1;  // More than any picture needs.
    const double frame_kbit = std::min(rates.peak / frame_rate_of(param),
                                       kMostKbitAPixel * param.sourceWidth * param.sourceHeight);
    const double least = std::max(frame_kbit, 1 / frame_rate_of(param)) * kLeastBufferedFrames;
    rates.buffer = std::max(rates.buffer, static_cast<int>(std::min(std::ceil(least), 2e6)));
  }
  set_rates(param, rates);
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

void Parameters::replace_lookahead(const PlanOutline& plan) {
  x265_param& param = native();
  param.bframes = std::min<int64_t>(param.bframes, plan.bframes);
  if (!plan.b_pyramid) param.bBPyramid = 0;
  param.bFrameAdaptive = X265_B_ADAPT_NONE;
  param.scenecutThreshold = param.bHistBasedSceneCut = param.bOpenGOP = 0;
  if (param.bIntraRefresh) {
    // The interval is that of the refresh, and must be finite.
    constexpr int kDefaultRefreshFrames = 250;
    if (param.keyframeMax < 0) param.keyframeMax = kDefaultRefreshFrames;
  } else if (param.keyframeMax >= 0) {
    key_int_max_ = std::max(param.keyframeMax, 1);
    if (key_int_max_ > 1) param.keyframeMax = kEndlessGop;
  }
  param.keyframeMin = INT_MAX;  // Or x265 turns I-frames into IDRs.

  // x265 builds no tree over given types, yet would raise the QP as if it had.
  const bool wants_tree =
      param.rc.cuTree && key_int_max_ != 1 && plan.has_offsets() && plan.has_blocks;
  if (wants_tree && param.rc.hevcAq) return;  // This kind of AQ would not read the offsets.

  param.rc.cuTree = 0;
  if (param.rc.vbvBufferSize == 0 || plan.depth == 0) param.lookaheadDepth = 0;
  if (!wants_tree || param.rc.rateControlMode == X265_RC_CQP || param.bLossless) return;

  context_ = plan.offset_context(kTuning, param.rc.qCompress);
  // The offsets now do what x265 otherwise does with these three, frame by frame.
  param.rc.ipFactor /= kDefaultIpRatio;
  param.rc.qCompress = 1;
  param.rc.pbFactor = 1;
  if (param.rc.aqMode == X265_AQ_NONE || param.rc.aqStrength <= 0) {
    param.rc.aqMode = X265_AQ_VARIANCE;
    param.rc.aqStrength = kNegligibleAqStrength;
  }
}

// A stream without rates names its level only if it must, since libx265 then adds a VBV.
void Parameters::choose_level(const CodecSetup& setup) {
  x265_param& param = native();
  LevelChoices choices = format_.levels;
  const bool named_in_caps = !choices.numbers.empty() || !choices.main_tier;
  if (param.rc.rateControlMode == X265_RC_CQP || param.bLossless) {
    if (named_in_caps)
      refuse("A constant QP or lossless coding cannot keep to the level in the downstream caps.");
    return;
  }
  if (param.levelIdc > 0 && !named_in_caps) choices.numbers = {param.levelIdc};
  choices.high_tier = choices.high_tier && param.bHighTier;
  if (setup.keep) choices = {{setup.keep->level}, !setup.keep->high_tier, setup.keep->high_tier};

  const Rates needed = with_headroom(rates_of(param), setup.options);
  const std::optional<TieredLevel> chosen = find_level(param, needed, choices);
  if (!chosen) {
    refuse(format_text("%s does not allow %dx%d video at this frame rate.",
                       named_in_caps ? "The level in the downstream caps" : "The H.265 level",
                       param.sourceWidth, param.sourceHeight));
  }
  const bool is_lowest = chosen->level == find_level(param, {}).value_or(*chosen).level;
  if (needed == Rates{} && is_lowest && !named_in_caps) return;
  param.levelIdc = chosen->level->number;
  param.bHighTier = chosen->high_tier;
  set_rates(param, chosen->cut(rates_of(param)));
}

}  // namespace cllookahead::x265
