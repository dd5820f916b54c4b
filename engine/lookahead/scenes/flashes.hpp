// Tells a flash from a cut by the old picture's return.
#pragma once

#include <cstdint>

#include "engine/lookahead/scenes/history.hpp"

namespace cllookahead::scenes {

inline constexpr int kLongestFlash = 3;

/// The length of the flash that starts on `frame`, up to `longest`; 0 if none does. The back end
/// must still have the frame before.
int flash_length(const History& history, int64_t frame, int longest);

}  // namespace cllookahead::scenes
