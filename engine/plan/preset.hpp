// The speed presets that x264 and x265 share.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace cllookahead {

/// Numbered as in x264enc's `speed-preset`.
enum class Preset {
  kUltrafast = 1,
  kSuperfast,
  kVeryfast,
  kFaster,
  kFast,
  kMedium,
  kSlow,
  kSlower,
  kVeryslow,
  kPlacebo,
};

inline constexpr std::array kPresetNames{"ultrafast", "superfast", "veryfast", "faster",
                                         "fast",      "medium",    "slow",     "slower",
                                         "veryslow",  "placebo"};

constexpr int index_of(Preset preset) { return static_cast<int>(preset) - 1; }
constexpr const char* preset_name(Preset preset) { return kPresetNames[index_of(preset)]; }
constexpr bool preset_has_mbtree(Preset preset) { return preset >= Preset::kVeryfast; }

inline std::optional<Preset> preset_named(std::string_view name) {
  const auto* found = std::ranges::find(kPresetNames, name);
  if (found == kPresetNames.end()) return std::nullopt;
  return static_cast<Preset>(found - kPresetNames.begin() + 1);
}

/// In x264.
constexpr double preset_aq_strength(Preset preset) { return preset == Preset::kUltrafast ? 0 : 1; }

}  // namespace cllookahead
