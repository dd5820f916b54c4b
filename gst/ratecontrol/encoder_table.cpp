#include "gst/ratecontrol/encoder_table.hpp"

#include <glib.h>

namespace cllookahead::control {
namespace {

/// libx264 takes a new rate only in one pass, with a VBV buffer, and without HRD signalling.
constexpr const char* kRateOptions =
    R"((.*:)?[\s-]*((crf|qp|qp[-_]constant|bitrate|vbv[-_]maxrate|pass)\s*=.*)"
    R"(|nal[-_]hrd\s*=(?!\s*none).*|lossless\s*(=\s*(1|true|yes))?\s*(:.*)?))";
constexpr PropertyValue kX264Obstacles[] = {{"pass", "(?!cbr).*"},
                                            {"crf", "[^-].*"},
                                            {"vbv-buf-capacity", "0"},
                                            {"nal-hrd", "(?!none).*"},
                                            {"option-string", kRateOptions}};
constexpr PropertyValue kX265Obstacles[] = {
    {"qp", "[^-].*"},
    {"crf", "[^-].*"},
    {"option-string", "(.*:)?-*(crf|qp|bitrate|lossless)(=.*|:.*)?"}};
constexpr PropertyValue kOwnObstacles[] = {
    {"crf", "[^-].*"}, {"vbv-buf-capacity", "0"}, {"option-string", kRateOptions}};

/// libvpx and libaom start out with a variable rate and six seconds of buffer, which follow a new
/// rate far too late.
constexpr PropertyValue kVpxDefaults[] = {{"end-usage", "cbr"},
                                          {"buffer-size", "1000"},
                                          {"buffer-initial-size", "500"},
                                          {"buffer-optimal-size", "600"}};
/// av1enc's `max-quantizer` is 0 by default, which leaves its rate control no choice.
constexpr PropertyValue kAomDefaults[] = {{"end-usage", "cbr"},
                                          {"max-quantizer", "63"},
                                          {"buf-sz", "1000"},
                                          {"buf-initial-sz", "500"},
                                          {"buf-optimal-sz", "600"}};
constexpr PropertyValue kVpxObstacles[] = {{"end-usage", "c?q"},
                                           {"multipass-mode", "(first|last)-pass"}};
constexpr PropertyValue kOpenH264Defaults[] = {{"rate-control", "bitrate"}};
constexpr PropertyValue kOpenH264Obstacles[] = {{"rate-control", "off|buffer"}};

/// Each element has only some of these properties.
constexpr PropertyValue kHardwareDefaults[] = {{"rate-control", "cbr"}, {"rc-mode", "cbr"}};
constexpr PropertyValue kHardwareObstacles[] = {{"rate-control", "cqp|(la.)?icq"},
                                                {"rc-mode", "constqp|cqp|qvbr"}};

constexpr PropertyValue kV4l2Obstacles[] = {
    {"extra-controls",
     R"(.*(video_bitrate_mode=\(int\)2|rate_control_enable=\(\w+\)(0|false)).*)"}};

/// Set so that `tools.bench.steering crf` gives clx264enc's PSNR. AV1's steps are those of VP9.
constexpr int kVp8Quantizers[] = {0, 1, 4, 10, 21, 36, 50, 60, 63, 63};
constexpr int kVp9Quantizers[] = {0, 2, 5, 12, 25, 34, 43, 52, 60, 63};

/// None of these has been run.
constexpr KnownEncoder hardware(const char* factories, RateChange change, unsigned unit = 1000,
                                unsigned since = 0) {
  return {.factories = factories,
          .since = since,
          .unit = unit,
          .change = change,
          .defaults = kHardwareDefaults,
          .obstacles = kHardwareObstacles};
}

constexpr auto kSeamless = RateChange::kSeamless;
constexpr auto kRestarts = RateChange::kRestarts;

/// The first that fits holds. The extra bits are those that gave clx264enc's PSNR at CRF 28, at
/// fast presets.
constexpr KnownEncoder kKnownEncoders[] = {
    {.factories = "x264enc|clx264bin",
     .family = Family::kX264,
     .obstacles = kX264Obstacles,
     .extra_bits = 1.45},
    {.factories = "x265enc|clx265bin",
     .family = Family::kX265,
     .change = kRestarts,
     .obstacles = kX265Obstacles,
     .extra_bits = 0.85},
    {.factories = "clx26[45]enc", .family = Family::kOwn, .obstacles = kOwnObstacles},
    {.factories = "vp8enc",
     .family = Family::kVpx,
     .property = "target-bitrate",
     .unit = 1,
     .defaults = kVpxDefaults,
     .obstacles = kVpxObstacles,
     .extra_bits = 1.1,
     .quantizers = kVp8Quantizers},
    {.factories = "vp9enc",
     .family = Family::kVpx,
     .property = "target-bitrate",
     .unit = 1,
     .defaults = kVpxDefaults,
     .obstacles = kVpxObstacles,
     .quantizers = kVp9Quantizers},
    {.factories = "av1enc",
     .family = Family::kVpx,
     .property = "target-bitrate",
     .defaults = kAomDefaults,
     .obstacles = kVpxObstacles,
     .quantizers = kVp9Quantizers},
    {.factories = "openh264enc",
     .family = Family::kOpenH264,
     .unit = 1,
     .defaults = kOpenH264Defaults,
     .obstacles = kOpenH264Obstacles,
     .extra_bits = 1.2},
    {.factories = "svtav1enc|rav1enc", .change = RateChange::kIgnored},

    // Until 1.26, the plain names are an older implementation, which forces an IDR.
    hardware(R"(nv(cuda|d3d11|autogpu)(h26[45]|av1)(device\d+)?enc)", kSeamless, 1024),
    hardware(R"(nv(h26[45]|av1)(device\d+)?enc)", kSeamless, 1024, 26),
    hardware(R"((nv|mf|vulkan)(h26[45]|vp9)(device\d+)?enc)", kRestarts, 1024),
    // Direct3D 12 restarts when the driver would choose another level.
    hardware(
        R"((qsv|msdk|amf|d3d12|vaapi|va(renderD\d+)?)(h26[45]|vp[89]|av1)(device\d+)?(lp)?enc)",
        kRestarts),
    // From 1.26, VideoToolbox is drained for each change. Its CBR often means one frame of buffer.
    {.factories = "vtenc_h26[45]a?(_hw)?", .since = 26, .change = kRestarts},
    {.factories = "vtenc_h26[45](_hw)?"},
    {.factories = R"(v4l2(video\d+)?(h26[345]|vp[89]|mpeg4)enc)",
     .family = Family::kV4l2,
     .property = "extra-controls",
     .unit = 1,
     .obstacles = kV4l2Obstacles},
};

}  // namespace

const KnownEncoder* find_known_encoder(const std::string& factory, unsigned minor) {
  for (const KnownEncoder& known : kKnownEncoders) {
    if (minor >= known.since && matches_whole(known.factories, factory)) return &known;
  }
  return nullptr;
}

bool matches_whole(const std::string& pattern, const std::string& text) {
  return g_regex_match_simple(("^(?:" + pattern + ")$").c_str(), text.c_str(), {}, {}) != FALSE;
}

}  // namespace cllookahead::control
