// What is known of each encoder's rate control, from its source.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace cllookahead::control {

/// What a new rate does to an encoder that is running.
enum class RateChange : uint8_t {
  kSeamless,  ///< It applies to the next frame that is coded.
  kRestarts,  ///< The encoder sends its frames on, and usually begins with a keyframe.
  kIgnored,
};

/// Each has a Driver.
enum class Family : uint8_t { kPlain, kOwn, kX264, kX265, kVpx, kOpenH264, kV4l2 };

/// A property and a value, as in a launch line.
struct PropertyValue {
  const char* name;
  const char* value;
};

struct KnownEncoder {
  /// It has their presets, and takes the plan's offsets or has MB-tree.
  [[nodiscard]] bool is_x26x() const {
    return family == Family::kOwn || family == Family::kX264 || family == Family::kX265;
  }
  /// The others give each frame the bits of its duration.
  [[nodiscard]] bool follows_timestamps() const {
    return family == Family::kVpx || family == Family::kOpenH264;
  }

  const char* factories = nullptr;  ///< A regular expression for the whole name.
  unsigned since = 0;               ///< The first minor version of GStreamer that it holds for.
  Family family = Family::kPlain;
  const char* property = "bitrate";
  unsigned unit = 1000;  ///< In bits a second.
  RateChange change = RateChange::kSeamless;
  /// Set where the user left the property at its default.
  std::span<const PropertyValue> defaults = {};
  /// With any of these the encoder would ignore its bitrate. The values are regular expressions.
  std::span<const PropertyValue> obstacles = {};
  /// The bits that it needs for a quality, over those that the model predicts.
  double extra_bits = 1;
  /// For kVpx: the quantizers that match H.264's QP 0, 6, 12 and so on.
  std::span<const int> quantizers = {};
};

/// The share of a link's buffer that an encoder's VBV may be.
inline constexpr double kBufferShare = 0.6;
/// The known encoders' buffers in milliseconds, and the share of a link's buffer that each may be.
inline constexpr std::pair<const char*, double> kEncoderBuffers[] = {
    {"vbv-buf-capacity", kBufferShare},
    {"buffer-size", 1},
    {"buffer-initial-size", 0.5},
    {"buffer-optimal-size", 0.6},
    {"buf-sz", 1},
    {"buf-initial-sz", 0.5},
    {"buf-optimal-sz", 0.6}};

/// Null if the factory is not in the table. `minor` is of the version of GStreamer.
const KnownEncoder* find_known_encoder(const std::string& factory, unsigned minor);

bool matches_whole(const std::string& pattern, const std::string& text);

}  // namespace cllookahead::control
