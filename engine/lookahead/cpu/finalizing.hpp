// The CPU's last two stages: propagation, and writing a finalized frame's block results.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/lookahead/cpu/routines.hpp"

namespace cllookahead::cpu {

/// A frame as it is planned.
struct PlannedBlocks {
  CostInputs inputs;
  const model::Choice* choices;
  const uint32_t* received;
  int duration;
};

/// Adds what `source` passes on to one of its references to `target`, that frame's received
/// amounts.
void propagate(const PlannedBlocks& source, bool to_future, uint32_t* target);

/// `previous` has the matches in the frame before, or is null.
void export_blocks(const PlannedBlocks& frame, const model::Match* previous, int strength,
                   const model::ExportLayout& layout, std::byte* results);

}  // namespace cllookahead::cpu
