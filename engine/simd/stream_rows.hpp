// Copies luma to memory that no core will read soon.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/core/luma.hpp"

namespace cllookahead::cpu {

/// Writes padded rows `first` up to `end` to memory that this core will not read. `out` is row 0;
/// it and `stride` are aligned to 64 bytes.
void stream_rows(const LumaView& luma, int first, int end, uint8_t* out, size_t stride);

}  // namespace cllookahead::cpu
