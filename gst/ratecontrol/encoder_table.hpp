// What is known of each encoder's rate control, from its source.
#pragma once

#include <span>
#include <string>
#include <utility>

namespace cllookahead::control {

/// What a new rate does to an encoder that is running.
enum class RateChange {
  kSeamless,          ///< It applies to the next frame that is coded.
  kRestarts,          ///< The encoder sends its frames on, and begins with a keyframe.
  kRestartsAndLoses,  ///< The same, but the frames inside are lost unless it is drained first.
};

/// A property and a value, as in a launch line.
struct PropertyValue {
  const char* name;
  const char* value;
};

struct KnownEncoder {
  const char* factories;  ///< A regular expression for the whole name.
  const char* property;
  unsigned unit;  ///< In bits a second.
  RateChange change = RateChange::kSeamless;
  /// Set where the user left the property at its default.
  std::span<const PropertyValue> defaults = {};
  /// With any of these the encoder would ignore its bitrate. The values are regular expressions.
  std::span<const PropertyValue> obstacles = {};
  /// It is x264 or x265: it has their presets, and takes the plan's offsets or has MB-tree.
  bool is_x26x = false;
  /// The bits that it needs for a quality, over those that the model predicts.
  double extra_bits = 1;
};

/// The known encoders' buffers in milliseconds, and the share of a link's buffer that each may be.
inline constexpr std::pair<const char*, double> kEncoderBuffers[] = {
    {"vbv-buf-capacity", 0.6},    {"buffer-size", 1}, {"buffer-initial-size", 0.5},
    {"buffer-optimal-size", 0.6}, {"buf-sz", 1},      {"buf-initial-sz", 0.5},
    {"buf-optimal-sz", 0.6}};

/// Null if the factory is not in the table.
const KnownEncoder* find_known_encoder(const std::string& factory);

bool matches_whole(const std::string& pattern, const std::string& text);

}  // namespace cllookahead::control
