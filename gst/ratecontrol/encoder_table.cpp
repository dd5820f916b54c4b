#include "gst/ratecontrol/encoder_table.hpp"

#include <glib.h>

namespace cllookahead::control {
namespace {

constexpr unsigned kBit = 1;
constexpr unsigned kKilobit = 1000;

/// libx264 takes a new rate only in one pass, with a VBV buffer, and without HRD signalling.
constexpr const char* kRateOptions =
    "(.*:)?(crf|qp|qp[-_]constant|bitrate|vbv[-_]maxrate|nal[-_]hrd(?!=none))=.*";
constexpr PropertyValue kX264Obstacles[] = {
    {"pass", "(?!cbr).*"}, {"vbv-buf-capacity", "0"}, {"option-string", kRateOptions}};
constexpr PropertyValue kX265Obstacles[] = {
    {"qp", "[^-].*"}, {"option-string", "(.*:)?(crf|qp|bitrate|lossless)(=.*|:.*)?"}};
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

constexpr auto kSeamless = RateChange::kSeamless;
constexpr auto kRestarts = RateChange::kRestarts;
constexpr auto kLoses = RateChange::kRestartsAndLoses;

/// The extra bits are those that gave clx264enc's PSNR at CRF 28, at fast presets.
constexpr KnownEncoder kKnownEncoders[] = {
    {"x264enc|clx264bin", "bitrate", kKilobit, kSeamless, {}, kX264Obstacles, true, 1.45},
    {"x265enc|clx265bin", "bitrate", kKilobit, kLoses, {}, kX265Obstacles, true, 0.85},
    {"clx26[45]enc", "bitrate", kKilobit, kSeamless, {}, kOwnObstacles, true, 1},
    {"vp8enc", "target-bitrate", kBit, kSeamless, kVpxDefaults, kVpxObstacles, false, 1.1},
    {"vp9enc", "target-bitrate", kBit, kSeamless, kVpxDefaults, kVpxObstacles, false, 1},
    {"av1enc", "target-bitrate", kKilobit, kSeamless, kAomDefaults, kVpxObstacles, false, 1},
    {"openh264enc", "bitrate", kBit, kSeamless, kOpenH264Defaults, kOpenH264Obstacles, false, 1.2},

    // These have not been run. nvh264enc and nvh265enc force an IDR in GStreamer 1.22, and Quick
    // Sync drains its encoder for each new rate.
    {"nv(cuda|d3d11|autogpu)(h26[45]|av1)(device\\d+)?enc|nvav1(device\\d+)?enc|vtenc_h26[45](_hw)"
     "?",
     "bitrate", kKilobit, kSeamless, kHardwareDefaults, kHardwareObstacles},
    {"(nv|qsv|msdk|amf|mf|vaapi|va(renderD\\d+)?)(h26[45]|vp9|av1)(device\\d+)?(lp)?enc", "bitrate",
     kKilobit, kRestarts, kHardwareDefaults, kHardwareObstacles},
};

}  // namespace

const KnownEncoder* find_known_encoder(const std::string& factory) {
  for (const KnownEncoder& known : kKnownEncoders) {
    if (matches_whole(known.factories, factory)) return &known;
  }
  return nullptr;
}

bool matches_whole(const std::string& pattern, const std::string& text) {
  return g_regex_match_simple(("^(?:" + pattern + ")$").c_str(), text.c_str(), {}, {}) != FALSE;
}

}  // namespace cllookahead::control
