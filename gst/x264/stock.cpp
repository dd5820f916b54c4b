// What x264enc makes of its properties. From weakest to strongest: the preset and the tunes,
// option-string, the properties that were set, and last the rate, the keyframe interval and the
// caps.
#include <algorithm>

#include "gst/lib/bin/route.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/x264/parameters.hpp"
#include "gst/x264/stock.hpp"

namespace cllookahead::x264 {

namespace {

const X264Properties kDefaults;

constexpr char kYouTubePreset[] = "Profile YouTube";

constexpr bin::Preset kStockPresets[] = {
    {"Profile Baseline", "Only the tools of the baseline profile",
     "bframes=0 cabac=false dct8x8=false"},
    {"Profile Main", "Only the tools of the main profile", "cabac=true dct8x8=false"},
    {"Profile High", "The tools of the high profile", "cabac=true dct8x8=true"},
    {kYouTubePreset, "For uploads, with a ceiling by size and frame rate",
     "pass=qual cabac=true dct8x8=true bframes=2"},
    {"Quality Low", "CRF 27", "pass=qual quantizer=27 subme=4 threads=0"},
    {"Quality Normal", "CRF 21", "pass=qual quantizer=21 me=umh subme=6 ref=3 threads=0"},
    {"Quality High", "CRF 18", "pass=qual quantizer=18 me=umh subme=6 ref=3 threads=0"},
    {"Zero Latency", "Holds no frame", "tune=zerolatency"},
};

constexpr char kProfiles444[] = "\"high-4:4:4\", \"high-4:4:4-intra\"";
constexpr char kProfiles422[] = "\"high-4:2:2\", \"high-4:2:2-intra\"";
constexpr char kProfiles420[] = "high, main, baseline, constrained-baseline";

constexpr bin::CodedFormat kCodedFormats[] = {
    {GST_VIDEO_FORMAT_Y444, kProfiles444},
    {GST_VIDEO_FORMAT_Y42B, kProfiles422},
    {GST_VIDEO_FORMAT_I420, kProfiles420},
    {GST_VIDEO_FORMAT_YV12, kProfiles420},
    {GST_VIDEO_FORMAT_NV12, kProfiles420},
    {GST_VIDEO_FORMAT_Y444_10LE, kProfiles444},
    {GST_VIDEO_FORMAT_I422_10LE, kProfiles422},
    {GST_VIDEO_FORMAT_I420_10LE, "high-10, high-10-intra"},
};

/// In kbit/s: what x264enc takes from YouTube's advice for uploads.
unsigned upload_bitrate(const GstVideoInfo& video) {
  constexpr std::pair<int, unsigned> kByPixels[] = {
      {3840 * 2160, 40'000}, {2560 * 1440, 16'000}, {1920 * 1080, 8000}, {1080 * 720, 5000}};
  const bool is_fast = video.fps_n / video.fps_d > 30;
  for (const auto& [pixels, bitrate] : kByPixels) {
    if (video.width * video.height >= pixels) return is_fast ? bitrate * 3 / 2 : bitrate;
  }
  return is_fast ? 4000 : 2500;
}

/// `crf` overrules every `pass` but those with statistics.
int pass_of(const X264Properties& properties) {
  return properties.crf >= 0 && properties.pass < kFirstPass ? kConstantQuality : properties.pass;
}

encode::RateOptions asked_rate(const X264Properties& properties, const GstVideoInfo& video) {
  const unsigned buffer = properties.vbv_buf_capacity;
  const auto bitrate = std::min<unsigned>(properties.bitrate, kUnlimitedVbv);
  const bool has_bitrate = properties.given.contains("bitrate");
  if (properties.crf >= 0) return {properties.crf, has_bitrate ? bitrate : 0, buffer};
  if (properties.pass == kConstantQuantizer) return {};
  const bool by_size = properties.preset == kYouTubePreset && !has_bitrate;
  return {properties.pass == kConstantQuality ? properties.quantizer : encode::kUnsetCrf,
          by_size ? upload_bitrate(video) : bitrate, buffer};
}

encode::RateOptions rate_of(const X264Properties& properties, const GstVideoInfo& video) {
  encode::RateOptions rate = asked_rate(properties, video);
  // x264enc rounds the buffer down to whole kbit.
  if (guint64{rate.bitrate} * rate.vbv_buf_capacity < 1000) rate.vbv_buf_capacity = 0;
  return rate;
}

/// The properties that are simply passed on, and libx264's names for them.
constexpr std::pair<const char*, const char*> kLibraryOptions[] = {
    {"qp-min", "qpmin"},
    {"qp-max", "qpmax"},
    {"qp-step", "qpstep"},
    {"ip-factor", "ipratio"},
    {"pb-factor", "pbratio"},
    {"rc-lookahead", "rc-lookahead"},
    {"mb-tree", "mbtree"},
    {"intra-refresh", "intra-refresh"},
    {"bframes", "bframes"},
    {"b-adapt", "b-adapt"},
    {"b-pyramid", "b-pyramid"},
    {"sync-lookahead", "sync-lookahead"},
    {"threads", "threads"},
    {"sliced-threads", "sliced-threads"},
    {"me", "me"},
    {"subme", "subme"},
    {"analyse", "partitions"},
    {"dct8x8", "8x8dct"},
    {"ref", "ref"},
    {"weightb", "weightb"},
    {"trellis", "trellis"},
    {"cabac", "cabac"},
    {"noise-reduction", "nr"},
    {"nal-hrd", "nal-hrd"},
    {"aud", "aud"},
    {"sps-id", "sps-id"},
};

/// ":option=value", or nothing for flags of which none is set.
std::string as_option(const X264Properties& properties, const char* name, const char* option) {
  const auto [id, spec] = X264Properties::table().find(name);
  ScopedValue value(spec->value_type);
  properties.get(id, &value);
  // With the locale's decimal mark, which the library expects.
  if (G_VALUE_HOLDS_FLOAT(&value)) return format_text(":%s=%f", option, g_value_get_float(&value));
  ScopedValue whole(G_TYPE_INT);
  g_value_transform(&value, &whole);
  const int number = g_value_get_int(&whole);
  std::string text = std::to_string(number);
  if (G_IS_PARAM_SPEC_ENUM(spec)) {
    text = g_enum_get_value(G_PARAM_SPEC_ENUM(spec)->enum_class, number)->value_nick;
  } else if (G_IS_PARAM_SPEC_FLAGS(spec)) {
    const GFlagsClass* flags = G_PARAM_SPEC_FLAGS(spec)->flags_class;
    text.clear();
    for (const GFlagsValue& flag : std::span(flags->values, flags->n_values)) {
      if (number & flag.value) text += std::string(flag.value_nick) + ",";
    }
  }
  return text.empty() ? "" : format_text(":%s=%s", option, text.c_str());
}

std::string chosen_options(const X264Properties& properties) {
  // The caps, and the properties even at their defaults, overrule these options.
  std::string options =
      bin::without_options(properties.option_string,
                           {"bitrate", "crf", "qp", "qp-constant", "vbv-maxrate", "vbv-bufsize",
                            "pass", "annexb", "interlaced", "tff", "bff", "sar", "frame-packing"});
  if (properties.insert_vui) {
    options = bin::without_options(
        options, {"colorprim", "transfer", "colormatrix", "fullrange", "chromaloc"});
  }
  for (const auto& [name, option] : kLibraryOptions) {
    if (properties.given.contains(name)) options += as_option(properties, name, option);
  }
  return options;
}

/// With neither a preset nor a tune, the defaults that the properties show are in force.
bool has_no_preset(const encode::Options& options) {
  return options.speed_preset == 0 && options.tune == 0 && options.psy_tune == 0;
}

std::string default_options(const X264Properties& properties, const encode::Options& options) {
  std::string text = "aud=1";
  if (!properties.insert_vui) {
    text += ":colorprim=undef:transfer=undef:colormatrix=undef:fullrange=off:chromaloc=0";
  }
  if (!has_no_preset(options)) return text;
  for (const auto& [name, option] : kLibraryOptions) text += as_option(kDefaults, name, option);
  return text + ":weightp=0";
}

std::string pass_options(const X264Properties& properties, const x264_param_t& param) {
  const int pass = pass_of(properties);
  if (pass == kConstantQuantizer) return format_text(":qp=%u", properties.quantizer);
  if (pass < kFirstPass) return "";
  if (pass > kFirstPass) return pass == kFirstPass + 1 ? ":pass=2" : ":pass=3";
  // The first pass only measures, so it need not be thorough.
  return format_text(
      ":pass=1:ref=1:8x8dct=0:partitions=none:me=dia:trellis=0:fast-pskip=1:subme=%d",
      std::min(param.analyse.i_subpel_refine, 2));
}

int keyframe_interval(const X264Properties& properties, const GstVideoInfo& video,
                      const x264_param_t& param) {
  constexpr int kSeconds = 10;
  gint64 frames = properties.key_int_max;
  if (frames == 0) {
    frames = video.fps_n != 0 ? gint64{kSeconds} * video.fps_n / video.fps_d : param.i_keyint_max;
  }
  return std::clamp<gint64>(frames, 1, X264_KEYINT_MAX_INFINITE);
}

const char* reason_for_library_lookahead(const X264Properties& properties,
                                         const x264_param_t& param, double buffered_frames,
                                         bool propagates) {
  if (pass_of(properties) >= kFirstPass) return "the passes share its statistics";
  if (param.b_intra_refresh) return "a plan knows nothing of intra refresh";
  if (param.i_keyint_max == 1) return "every frame is a keyframe";
  if (is_lossless(param)) return "lossless";
  if (buffered_frames > 0 &&
      (buffered_frames < kLeastSteeredFrames || !propagates || needs_own_rate_control(param))) {
    return "its own rate control must keep the buffer";
  }
  return nullptr;
}

bin::LibraryLookahead lookahead_of(const X264Properties& properties, const encode::Options& options,
                                   const x264_param_t& param, const std::string& chosen,
                                   const GstVideoInfo& video) {
  const int interval = param.i_keyint_max;
  const int frame_rate = video.fps_n != 0 ? video.fps_n / video.fps_d : 25;
  const int shortest = param.i_keyint_min != X264_KEYINT_MIN_AUTO
                           ? param.i_keyint_min
                           : std::min(interval / 10, frame_rate);
  const bool has_rate_control = pass_of(properties) != kConstantQuantizer;
  const encode::RateOptions& rate = options.rate;
  const bool has_vbv = rate.bitrate > 0 && rate.vbv_buf_capacity > 0;
  const double buffered_frames =
      rate.vbv_buf_capacity * (video.fps_n != 0 ? 1.0 * video.fps_n / video.fps_d : 25) / 1000;
  const bool propagates = has_rate_control && param.rc.f_qcompress < 1 &&
                          (param.rc.b_mb_tree || !bin::has_option(chosen, {"mbtree"}));
  bin::LibraryLookahead library{
      .key_int_max = interval != X264_KEYINT_MAX_INFINITE ? interval : 0,
      .key_int_min = std::clamp(shortest, 1, interval / 2 + 1),
      .scenecut = param.i_scenecut_threshold,
      .bframes = std::clamp(param.i_bframe, 0, std::min(16, interval - 1)),
      .has_own_bframes = bin::has_option(chosen, {"bframes"}),
      .b_pyramid = param.i_bframe_pyramid != X264_B_PYRAMID_NONE,
      .b_bias = param.i_bframe_bias,
      .fixed_b_runs =
          param.i_bframe_adaptive == X264_B_ADAPT_NONE && bin::has_option(chosen, {"b-adapt"}),
      .propagates = propagates,
      .buffered_frames = has_vbv && rate.crf < 0 ? buffered_frames : 0,
      .threads = std::max(param.i_threads, 0),
      .preset = options.preset(),
      .is_fastest = param.analyse.i_subpel_refine == 0,
      .is_instant = (properties.tune & encode::kZeroLatency) != 0,
      .option_for_less_delay = ":sync-lookahead=0",
      .needed_because = reason_for_library_lookahead(properties, param,
                                                     has_vbv ? buffered_frames : 0, propagates)};

  const int lookahead = std::clamp(param.rc.i_lookahead, 0, 250);
  const bool uses_lookahead = has_vbv || (has_rate_control && param.rc.b_mb_tree);
  library.least_window = library.bframes;
  library.window = std::max(library.bframes, uses_lookahead ? std::min(lookahead, interval) : 0);
  if (bin::has_option(chosen, {"rc-lookahead"})) library.asked_window = lookahead;
  return library;
}

/// libx264 looks no further than the keyframe interval or the buffer. x264enc keeps that window at
/// a new rate, where the bin may open the library again.
int first_lookahead(const x264_param_t& param, const encode::RateOptions& rate,
                    const GstVideoInfo& video) {
  const double frame_rate = video.fps_n != 0 ? 1.0 * video.fps_n / video.fps_d : 25;
  const guint64 kbit = guint64{rate.bitrate} * rate.vbv_buf_capacity / 1000;
  const double buffered = frame_rate * static_cast<double>(kbit) / std::max(rate.bitrate, 1U);
  return static_cast<int>(
      std::min<double>(param.rc.i_lookahead, std::max<double>(param.i_keyint_max, buffered)));
}

/// x264enc takes its peer's first choice, and reads `byte-stream` only when it has no peer.
CapsPtr first_choice(const X264Properties& properties, GstPad* source_pad) {
  CapsPtr caps(gst_caps_from_string("video/x-h264, stream-format = (string) byte-stream"));
  if (gst_caps_is_any(CapsPtr(gst_pad_peer_query_caps(source_pad, nullptr)).get()) &&
      (gst_pad_is_linked(source_pad) || properties.byte_stream)) {
    return caps;
  }
  CapsPtr first(gst_pad_peer_query_caps(source_pad, kFormats.source_caps().get()));
  if (gst_caps_is_empty(first.get())) return caps;
  first.reset(gst_caps_fixate(first.release()));
  for (const char* field : {"stream-format", "profile"}) {
    const GValue* value = gst_structure_get_value(gst_caps_get_structure(first.get(), 0), field);
    if (value != nullptr) gst_caps_set_value(caps.get(), field, value);
  }
  return caps;
}

/// The profile in `caps` is a preference, as a payloader's is. It is taken out where it withholds
/// no tools, or cannot carry the video. Returns the options that it still stands for.
std::string settle_profile(GstCaps* caps, x264_param_t& param, const GstVideoInfo& video) {
  GstStructure* fields = gst_caps_get_structure(caps, 0);
  const char* profile = gst_structure_get_string(fields, "profile");
  const bool limits_tools = profile != nullptr && !g_str_has_prefix(profile, "high") &&
                            video.finfo->depth[0] == 8 && video.finfo->h_sub[1] == 1 &&
                            !is_lossless(param);
  const bool is_baseline = limits_tools && g_str_has_suffix(profile, "baseline");
  const bool lacks_fields =
      is_baseline && (GST_VIDEO_INFO_IS_INTERLACED(&video) || param.b_fake_interlaced);
  if (is_baseline) param.i_bframe = 0;
  if (!limits_tools || lacks_fields) gst_structure_remove_field(fields, "profile");
  return lacks_fields ? ":bframes=0:cabac=0:8x8dct=0:weightp=0:cqm=flat" : "";
}

}  // namespace

bin::Translation X264Properties::translate(const GstVideoInfo& video, GstPad* source_pad) const {
  encode::Options options{.rate = rate_of(*this, video),
                          .speed_preset = speed_preset,
                          .tune = tune,
                          .psy_tune = psy_tune,
                          .key_int_max = key_int_max};
  if (options.psy_tune != 0) options.tune &= ~encode::kStillImage;  // libx264 takes only one.
  const std::string chosen = chosen_options(*this);
  options.option_string = default_options(*this, options) + ":" + chosen;
  if (given.contains("multipass-cache-file") ||
      (has_no_preset(options) && !bin::has_option(chosen, {"stats"}))) {
    options.in_bin.stats_file = multipass_cache_file;
  }

  x264_param_t param{};
  const Owned<x264_param_t, x264_param_cleanup> strings(&param);
  load_preset(param, options);
  apply_option_string(param, options.option_string);
  options.option_string = bin::without_options(options.option_string, {"keyint"});
  options.option_string += pass_options(*this, param);
  options.in_bin.may_refresh = intra_refresh;

  param.i_bitdepth = video.finfo->depth[0];
  if (pass_of(*this) == kConstantQuantizer) {
    apply_option_string(param, pass_options(*this, param));
  } else if (options.rate.crf >= 0) {
    param.rc.f_rf_constant = static_cast<float>(options.rate.crf);
  }
  CapsPtr caps = first_choice(*this, source_pad);
  options.option_string += settle_profile(caps.get(), param, video);
  const bool intra_only = kFormats.choose(source_pad, video).profile.is_intra();
  param.i_keyint_max = intra_only ? 1 : keyframe_interval(*this, video, param);
  if (param.i_keyint_max == X264_KEYINT_MAX_INFINITE) options.option_string += ":keyint=infinite";
  options.option_string +=
      format_text(":rc-lookahead=%d", first_lookahead(param, options.rate, video));
  return {options, lookahead_of(*this, options, param, chosen, video), std::move(caps)};
}

void X264Properties::overrule_caps(GstCaps* caps) const {
  constexpr const char* kModes[] = {"checkerboard", "column-interleaved", "row-interleaved",
                                    "side-by-side", "top-bottom",         "frame-by-frame"};
  if (frame_packing >= 0) {
    gst_caps_set_simple(caps, "multiview-mode", G_TYPE_STRING, kModes[frame_packing], nullptr);
  }
}

const bin::Stock kStock = {"clx264enc", kDefaults, kStockPresets, kCodedFormats, "video/x-h264"};

}  // namespace cllookahead::x264
