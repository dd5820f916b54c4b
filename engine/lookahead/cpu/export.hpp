// Writes a finalized frame's block results in the form that its meta carries.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/lookahead/cpu/routines.hpp"

namespace cllookahead::cpu {

/// At full size. All zero if `motions` is null.
void export_vectors(const model::Motion* motions, int count, model::Motion* field);

/// All but the vectors.
void export_blocks(const PlannedBlocks& frame, int strength, const model::ExportLayout& layout,
                   std::byte* results);

}  // namespace cllookahead::cpu
