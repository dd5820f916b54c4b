// The speed presets that x264 and x265 share.
#pragma once

#include <glib-object.h>

#include <algorithm>
#include <array>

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

/// For a property of the type "GstClRatePreset".
inline constexpr GEnumValue kPresetValues[] = {
    {1, "ultrafast", "ultrafast"},
    {2, "superfast", "superfast"},
    {3, "veryfast", "veryfast"},
    {4, "faster", "faster"},
    {5, "fast", "fast"},
    {6, "medium", "medium"},
    {7, "slow", "slow"},
    {8, "slower", "slower"},
    {9, "veryslow", "veryslow"},
    {10, "placebo", "placebo"},
    {},
};

constexpr int index_of(Preset preset) { return static_cast<int>(preset) - 1; }
constexpr const char* preset_name(Preset preset) {
  return kPresetValues[index_of(preset)].value_nick;
}
constexpr bool preset_has_tree(Preset preset) { return preset >= Preset::kVeryfast; }

/// For an encoder's property, in which 0 leaves the library's defaults.
constexpr auto preset_values_with_none(const char* nick) {
  std::array<GEnumValue, 1 + std::size(kPresetValues)> values{{{0, "No preset", nick}}};
  std::ranges::copy(kPresetValues, values.begin() + 1);
  return values;
}

}  // namespace cllookahead
