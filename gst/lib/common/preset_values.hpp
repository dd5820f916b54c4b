// The speed presets as the values of a property.
#pragma once

#include <glib-object.h>

#include "engine/plan/preset.hpp"

namespace cllookahead {

/// For an encoder's property, in which 0 leaves the library's defaults.
constexpr auto preset_values_with_none(const char* nick) {
  std::array<GEnumValue, kPresetNames.size() + 2> values{{{0, "No preset", nick}}};
  for (int number = 1; const char* name : kPresetNames) {
    values[number] = {number, name, name};
    ++number;
  }
  return values;
}

inline constexpr auto kPresetValuesWithNone = preset_values_with_none("None");
/// For a property of the type "GstClRatePreset".
inline constexpr const GEnumValue* kPresetValues = &kPresetValuesWithNone[1];

}  // namespace cllookahead
