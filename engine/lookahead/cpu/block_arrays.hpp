// The model's records for the blocks of a picture, with an array for each member. Loops over whole
// records would spend most of their time on shuffles.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/lookahead/records.h"

namespace cllookahead::cpu {

struct StatsArrays {
  constexpr StatsArrays operator+(ptrdiff_t blocks) const {
    return {intra_costs + blocks, aq_offsets + blocks, aq_factors + blocks};
  }
  constexpr model::BlockStats operator[](ptrdiff_t block) const {
    return {.intra_cost = intra_costs[block],
            .aq_offset = aq_offsets[block],
            .aq_factor = aq_factors[block]};
  }

  uint16_t* intra_costs;
  int16_t* aq_offsets;
  uint16_t* aq_factors;
};

/// All null for a missing reference.
struct MatchArrays {
  [[nodiscard]] constexpr bool exist() const { return motions != nullptr; }
  constexpr MatchArrays operator+(ptrdiff_t blocks) const {
    return {motions + blocks, satds + blocks, bits + blocks};
  }

  model::Motion* motions = nullptr;
  uint16_t* satds = nullptr;
  uint16_t* bits = nullptr;
};

struct ChoiceArrays {
  constexpr ChoiceArrays operator+(ptrdiff_t blocks) const {
    return {costs + blocks, modes + blocks};
  }
  constexpr model::Choice operator[](ptrdiff_t block) const { return {costs[block], modes[block]}; }
  constexpr void set(ptrdiff_t block, model::Choice choice) const {
    costs[block] = choice.cost;
    modes[block] = choice.mode;
  }

  uint16_t* costs;
  uint16_t* modes;
};

}  // namespace cllookahead::cpu
