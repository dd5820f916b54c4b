// The properties of x265enc, and what it makes of them. From weakest to strongest: the preset and
// the tune, the properties, and option-string.
#include "gst/x265/stock.hpp"

#include <algorithm>

#include "gst/lib/bin/route.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/x265/parameters.hpp"

namespace cllookahead::x265 {

namespace {

using bin::Settings;

enum StockTune { kNoTune, kPsnr, kSsim, kGrain, kNoLatency, kEasyDecoding, kAnimation };

std::vector<bin::Property> make_stock_properties() {
  using namespace bin;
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
  std::vector<Property> properties = {
      {crf_spec()},
      {uint_spec({"bitrate", "Bitrate", "Average bitrate in kbit/s; with crf, a ceiling",
                  GST_PARAM_MUTABLE_PLAYING},
                 1, 102'400, 2048)},
      {int_spec({"qp", "Quantizer", "A constant QP for P-frames (-1 = follow the bitrate)"}, -1, 51,
                -1)},
      {int_spec({"key-int-max", "Longest keyframe interval",
                 "Most frames from one keyframe to the next (0 = 250)"},
                0, G_MAXINT, 0)},
      {enum_spec({"speed-preset", "Speed preset", "The trade of speed against compression"},
                 "GstClX265BinPreset", kPresets.data(), encode::kMediumPreset)},
      {enum_spec({"tune", "Tuning", "A tuning for a use or a kind of picture"}, "GstClX265BinTune",
                 kTunes, kSsim)},
      {string_spec({"option-string", "Option string",
                    "x265's options as \"key1=value1:key2=value2\"; they overrule the properties"},
                   "")},
      {enum_spec({"log-level", "Log level", "What libx265 writes to standard error"},
                 "GstClX265BinLogLevel", kLogLevels, X265_LOG_NONE)},
  };
  add_base_class_properties(properties);
  return properties;
}

const std::vector<bin::Property>& stock_properties() {
  static const auto properties = make_stock_properties();
  return properties;
}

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

encode::Options options_for(const Settings& settings) {
  constexpr int kPsyTuneOf[] = {0, 4, 5, 3, 0, 0, 2};  // By StockTune.
  const gint64 tune = settings.integer("tune");
  encode::Options options{.speed_preset = static_cast<int>(settings.integer("speed-preset")),
                          .psy_tune = kPsyTuneOf[tune]};
  if (tune == kNoLatency) options.tune = encode::kZeroLatency;
  if (tune == kEasyDecoding) options.tune = encode::kFastDecode;

  const std::string chosen = settings.text("option-string");
  std::string& text = options.option_string;
  // A plan closes the GOPs again.
  text = format_text("open-gop=1:log-level=%s:", settings.text("log-level").c_str());
  const bool has_own_rate = bin::mentions(chosen, {"bitrate", "crf", "qp"});
  options.rate.vbv_buf_capacity = 0;
  if (const double crf = settings.real("crf"); crf >= 0 && !has_own_rate) {
    options.rate = {.crf = crf};
    if (settings.is_set("bitrate")) options.rate.bitrate = settings.integer("bitrate");
  } else if (settings.integer("qp") >= 0) {
    text += format_text("qp=%s:", settings.text("qp").c_str());
  } else if (!has_own_rate) {
    options.rate.bitrate = settings.integer("bitrate");
  }
  if (!bin::mentions(chosen, {"keyint"})) options.key_int_max = settings.integer("key-int-max");
  text += chosen;
  return options;
}

const char* need_of_own_lookahead(const encode::Options& options, const x265_param& param) {
  if (options.tune & encode::kZeroLatency) return "tune=zerolatency";
  if (param.rc.bStatRead || param.rc.bStatWrite) return "the passes share its statistics";
  if (param.bIntraRefresh) return "a plan knows nothing of intra refresh";
  if (param.keyframeMax == 0 || param.keyframeMax == 1) return "every frame is a keyframe";
  if (param.bLossless) return "lossless";
  if (rates_of(param).has_vbv()) return "its VBV does better with its own frame types";
  return nullptr;
}

bin::OwnLookahead lookahead_of(const encode::Options& options, const x265_param& param,
                               const GstVideoInfo& video) {
  const std::string& text = options.option_string;
  const bool is_endless = param.keyframeMax < 0;  // libx265 then gives cuts no keyframe either.
  const int frame_rate = video.fps_n != 0 ? video.fps_n / video.fps_d : 25;
  const int shortest =
      param.keyframeMin != 0 ? param.keyframeMin : std::min(param.keyframeMax / 10, frame_rate);
  const int bframes = std::clamp(param.bframes, 0, X265_BFRAME_MAX);
  const bool refuses_tree =
      !param.rc.cuTree && (param.rc.bEnableGrain || bin::mentions(text, {"cutree"}));
  bin::OwnLookahead own{
      .key_int_max = is_endless ? 0 : std::max(param.keyframeMax, 1),
      .key_int_min = std::max(shortest, 1),
      .scenecut = is_endless ? 0 : param.scenecutThreshold,
      .bframes = bframes,
      .b_pyramid = param.bBPyramid != 0,
      .b_bias = param.bFrameBias,
      .fixed_b_runs = param.bFrameAdaptive == X265_B_ADAPT_NONE && bin::mentions(text, {"b-adapt"}),
      .propagates = !refuses_tree && param.rc.rateControlMode != X265_RC_CQP,
      .window = std::clamp(param.lookaheadDepth, 0, X265_LOOKAHEAD_MAX),
      .least_window = bframes > 0 ? bframes + 1 : 0,
      .vbv_window = param.rc.vbvBufferSize > 0 ? frame_rate + 1 : 0,  // It plans a second ahead.

      .indispensable_for = need_of_own_lookahead(options, param)};
  if (bin::mentions(text, {"rc-lookahead"})) own.asked_window = own.window;
  return own;
}

// x265enc writes nothing but a byte stream.
CapsPtr coded_caps(GstPad* source_pad) {
  CapsPtr wanted(gst_caps_from_string("video/x-h265, stream-format = (string) byte-stream"));
  const CapsPtr accepted(gst_pad_peer_query_caps(source_pad, nullptr));
  return gst_caps_can_intersect(accepted.get(), wanted.get()) ? std::move(wanted)
                                                              : source_template_caps();
}

bin::Translation translate(const Settings& settings, const GstVideoInfo& video,
                           GstPad* source_pad) {
  const encode::Options options = options_for(settings);
  const x265_api& api = *x265_api_get(GST_VIDEO_INFO_COMP_DEPTH(&video, 0));
  const ParamPtr param = allocate_param(api);
  load_preset(api, *param, options);
  load_frame_rate(*param, video);
  apply_option_string(api, *param, options.option_string);
  apply_rate(*param, options.rate);
  if (options.key_int_max != 0) param->keyframeMax = static_cast<int>(options.key_int_max);
  if (choose_stream_format(source_pad, video).intra_only) param->keyframeMax = 1;
  return {options, lookahead_of(options, *param, video), coded_caps(source_pad)};
}

}  // namespace

const bin::Stock kStock = {
    "clx265enc",    stock_properties, {},      kCodedFormats,
    "video/x-h265", translate,        nullptr, /*takes_lesser_formats=*/true};

}  // namespace cllookahead::x265
