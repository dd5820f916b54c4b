/**
 * SECTION:element-clx265bin
 *
 * Takes the place of `x265enc`, with the same properties: converts, analyses and encodes.
 *
 * |[
 * gst-launch-1.0 filesrc location=input.mp4 ! decodebin ! clx265bin bitrate=300 ! h265parse ! \
 *     mp4mux ! filesink location=out.mp4
 * ]|
 */
#include <algorithm>

#include "gst/lib/bin/encoder_bin.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/x265/caps.hpp"
#include "gst/x265/parameters.hpp"

namespace cllookahead::x265 {
namespace {

enum StockTune { kNoTune, kPsnr, kSsim, kGrain, kNoLatency, kEasyDecoding, kAnimation };

/// With x265enc's defaults.
struct X265Properties : bin::StockPropertiesOf<X265Properties> {
  static const PropertyTable<X265Properties>& table();
  bin::Translation translate(const GstVideoInfo& video, GstPad* source_pad) const override;

  int qp = -1;
  int key_int_max = 0;
  int tune = kSsim;
  int log_level = X265_LOG_NONE;
};

PropertyTable<X265Properties> make_stock_properties() {
  // Launch lines may use the nicks, so the odd ones are x265enc's.
  static constexpr auto kPresets = preset_values_with_none("No preset");
  static constexpr GEnumValue kTunes[] = {{kNoTune, "No tuning", "No tunning"},
                                          {kPsnr, "PSNR", "psnr"},
                                          {kSsim, "SSIM", "ssim"},
                                          {kGrain, "Grain", "grain"},
                                          {kNoLatency, "Zero latency", "zerolatency"},
                                          {kEasyDecoding, "Fast decode", "fastdecode"},
                                          {kAnimation, "Animation", "animation"},
                                          {}};
  static constexpr GEnumValue kLogLevels[] = {{X265_LOG_NONE, "Nothing", "none"},
                                              {X265_LOG_ERROR, "Errors", "error"},
                                              {X265_LOG_WARNING, "Warnings too", "warning"},
                                              {X265_LOG_INFO, "Settings and totals too", "info"},
                                              {X265_LOG_DEBUG, "Each frame too", "debug"},
                                              {X265_LOG_FULL, "Everything", "full"},
                                              {}};
  using Self = X265Properties;
  PropertyTable<Self> table = Self::shared_table();
  table.add({"bitrate", "Bitrate", "Average bitrate in kbit/s; with crf, a ceiling",
             GST_PARAM_MUTABLE_PLAYING},
            &Self::bitrate, 1, 102'400);
  table.add({"qp", "Quantizer", "A constant QP for P-frames (-1 = follow the bitrate)"}, &Self::qp,
            -1, 51);
  table.add({"key-int-max", "Longest keyframe interval",
             "Most frames from one keyframe to the next (0 = 250)"},
            &Self::key_int_max, 0, G_MAXINT);
  table.add_enum({"speed-preset", "Speed preset", "The trade of speed against compression"},
                 &Self::speed_preset, "GstClX265BinPreset", kPresets.data());
  table.add_enum({"tune", "Tuning", "A tuning for a use or a kind of picture"}, &Self::tune,
                 "GstClX265BinTune", kTunes);
  table.add({"option-string", "Option string",
             "x265's options as \"key1=value1:key2=value2\"; they overrule the properties"},
            &Self::option_string);
  table.add_enum({"log-level", "Log level", "What libx265 writes to standard error"},
                 &Self::log_level, "GstClX265BinLogLevel", kLogLevels);
  return table;
}

const PropertyTable<X265Properties>& X265Properties::table() {
  static const auto table = make_stock_properties();
  return table;
}

const X265Properties kDefaults;

constexpr bin::CodedFormat kCodedFormats[] = {
    {GST_VIDEO_FORMAT_Y444, "main-444, main-444-intra, main-444-still-picture"},
    {GST_VIDEO_FORMAT_Y42B, "main-422-10, main-422-10-intra"},
    {GST_VIDEO_FORMAT_I420, "main, main-intra, main-still-picture"},
    {GST_VIDEO_FORMAT_Y444_10LE, "main-444-10, main-444-10-intra"},
    {GST_VIDEO_FORMAT_I422_10LE, "main-422-10, main-422-10-intra"},
    {GST_VIDEO_FORMAT_I420_10LE, "main-10, main-10-intra"},
    {GST_VIDEO_FORMAT_Y444_12LE, "main-444-12, main-444-12-intra"},
    {GST_VIDEO_FORMAT_I422_12LE, "main-422-12, main-422-12-intra"},
    {GST_VIDEO_FORMAT_I420_12LE, "main-12, main-12-intra"},
};

/// From weakest to strongest: the preset and the tune, the properties, and option-string.
encode::Options options_for(const X265Properties& properties) {
  constexpr int kPsyTuneOf[] = {0, 4, 5, 3, 0, 0, 2};  // By StockTune.
  const int tune = properties.tune;
  encode::Options options{.speed_preset = properties.speed_preset, .psy_tune = kPsyTuneOf[tune]};
  if (tune == kNoLatency) options.tune = encode::kZeroLatency;
  if (tune == kEasyDecoding) options.tune = encode::kFastDecode;

  const std::string& chosen = properties.option_string;
  std::string& text = options.option_string;
  // A plan closes the GOPs again.
  text = format_text("open-gop=1:log-level=%d:", properties.log_level);
  const bool has_own_rate = bin::has_option(chosen, {"bitrate", "crf", "qp"});
  options.rate.vbv_buf_capacity = 0;
  if (properties.crf >= 0 && !has_own_rate) {
    options.rate = {.crf = properties.crf};
    if (properties.given.contains("bitrate")) options.rate.bitrate = properties.bitrate;
  } else if (properties.qp >= 0) {
    text += format_text("qp=%d:", properties.qp);
  } else if (!has_own_rate) {
    options.rate.bitrate = properties.bitrate;
  }
  if (!bin::has_option(chosen, {"keyint"})) options.key_int_max = properties.key_int_max;
  text += chosen;
  return options;
}

const char* reason_for_library_lookahead(const x265_param& param) {
  if (param.rc.bStatRead || param.rc.bStatWrite) return "the passes share its statistics";
  if (param.bIntraRefresh) return "a plan knows nothing of intra refresh";
  if (param.keyframeMax == 0 || param.keyframeMax == 1) return "every frame is a keyframe";
  if (param.bLossless) return "lossless";
  if (rates_of(param).has_vbv()) return "its VBV does better with its own frame types";
  return nullptr;
}

bin::LibraryLookahead lookahead_of(const encode::Options& options, const x265_param& param,
                                   const GstVideoInfo& video) {
  const std::string& text = options.option_string;
  const bool is_endless = param.keyframeMax < 0;  // libx265 then gives cuts no keyframe either.
  const int frame_rate = video.fps_n != 0 ? video.fps_n / video.fps_d : 25;
  const int shortest =
      param.keyframeMin != 0 ? param.keyframeMin : std::min(param.keyframeMax / 10, frame_rate);
  const int bframes = std::clamp(param.bframes, 0, X265_BFRAME_MAX);
  const bool refuses_cutree =
      !param.rc.cuTree && (param.rc.bEnableGrain || bin::has_option(text, {"cutree"}));
  bin::LibraryLookahead library{
      .key_int_max = is_endless ? 0 : std::max(param.keyframeMax, 1),
      .key_int_min = std::max(shortest, 1),
      .scenecut = is_endless ? 0 : param.scenecutThreshold,
      .bframes = bframes,
      .has_own_bframes = bin::has_option(text, {"bframes"}),
      .b_pyramid = param.bBPyramid != 0,
      .b_bias = param.bFrameBias,
      .fixed_b_runs =
          param.bFrameAdaptive == X265_B_ADAPT_NONE && bin::has_option(text, {"b-adapt"}),
      .propagates = !refuses_cutree && param.rc.rateControlMode != X265_RC_CQP,
      .window = std::clamp(param.lookaheadDepth, 0, X265_LOOKAHEAD_MAX),
      .least_window = bframes > 0 ? bframes + 1 : 0,
      .preset = options.preset(),
      .is_instant = (options.tune & encode::kZeroLatency) != 0,
      .needed_because = reason_for_library_lookahead(param)};
  if (bin::has_option(text, {"rc-lookahead"})) library.asked_window = library.window;
  return library;
}

// x265enc writes nothing but a byte stream.
CapsPtr coded_caps(GstPad* source_pad) {
  CapsPtr wanted(gst_caps_from_string("video/x-h265, stream-format = (string) byte-stream"));
  const CapsPtr accepted(gst_pad_peer_query_caps(source_pad, nullptr));
  return gst_caps_can_intersect(accepted.get(), wanted.get()) ? std::move(wanted)
                                                              : kFormats.source_caps();
}

bin::Translation X265Properties::translate(const GstVideoInfo& video, GstPad* source_pad) const {
  const encode::Options options = options_for(*this);
  const x265_api& api = *x265_api_get(GST_VIDEO_INFO_COMP_DEPTH(&video, 0));
  const ParamPtr param = allocate_param(api);
  load_preset(api, *param, options);
  load_frame_rate(*param, video);
  apply_option_string(api, *param, options.option_string);
  apply_rate(*param, options.rate);
  if (options.key_int_max != 0) param->keyframeMax = static_cast<int>(options.key_int_max);
  if (kFormats.choose(source_pad, video).profile.is_intra()) param->keyframeMax = 1;
  return {options, lookahead_of(options, *param, video), coded_caps(source_pad)};
}

const bin::Stock kStock = {"clx265enc",   kDefaults,      {},
                           kCodedFormats, "video/x-h265", /*takes_lesser_formats=*/true};

}  // namespace

static constexpr bin::BinDefinition kBin{
    {"clx265bin", "H.265 encoder with lookahead", "Codec/Encoder/Video",
     "Takes the place of x265enc: converts, analyses and encodes with libx265"},
    kStock,
    kFormats};

// encodebin considers no lower rank, even by name.
GST_ELEMENT_REGISTER_DEFINE(clx265bin, "clx265bin", GST_RANK_MARGINAL,
                            bin::define_bin("GstClX265Bin", kBin))

}  // namespace cllookahead::x265
