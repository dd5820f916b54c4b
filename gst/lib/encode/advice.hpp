// Finds the settings that a plan makes pointless, so that the user can be told.
#pragma once

#include "gst/lib/encode/codec.hpp"

namespace cllookahead::encode {

/// A sentence for each, naming the property to set instead. Empty if there is none.
std::string settings_without_effect(const Options& options, const PlanOutline& plan);

}  // namespace cllookahead::encode
