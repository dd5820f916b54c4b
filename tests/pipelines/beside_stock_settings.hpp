// Random settings for a stock encoder, which its bin must take too.
#pragma once

#include <string>

#include "tests/pipelines/random_runs.hpp"

namespace cllookahead::test {

inline bool chance(Dice& dice, int percent) { return dice.below(100) < percent; }

int random_bitrate(Dice& dice);

/// As in a launch line. `must_be_fast` keeps to the fastest presets.
std::string random_encoder_properties(Dice& dice, bool must_be_fast);

/// Fields for the caps after the encoder, each after a comma. Often none.
std::string random_coded_fields(Dice& dice);

}  // namespace cllookahead::test
