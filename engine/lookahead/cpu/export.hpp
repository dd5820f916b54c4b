// Writes a finalized frame's block results in the form that its meta carries.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/lookahead/cpu/routines.hpp"

namespace cllookahead::cpu {

/// `previous` has the matches in the frame before, or is null.
void export_blocks(const PlannedBlocks& frame, const model::Match* previous, int strength,
                   const model::ExportLayout& layout, std::byte* results);

}  // namespace cllookahead::cpu
