// MB-tree propagation from the blocks of one frame to one of its references.

#include <hwy/highway.h>

#include <array>

#include "engine/lookahead/cpu/routines.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

inline void propagate_row(const PlannedBlocks& source, bool to_future, int y, uint32_t* target) {
  using namespace model;
  const Level level = source.inputs.level;
  const int past_weight = source.inputs.past_weight;
  const int duration = source.duration;
  const int first = y * level.columns;
  const StatsArrays stats = source.inputs.stats + first;
  const ChoiceArrays choices = source.choices + first;
  const Motion* searched =
      (to_future ? source.inputs.backward : source.inputs.forward).motions + first;
  const uint32_t* propagate_in = source.propagate_in + amount_index(level, 0, y);

  // One loop for both steps would run out of registers.
  using Row = std::array<uint32_t, kMaxPictureSide / kSourceBlock>;
  Row amounts;
  for (int x = 0; x < level.columns; ++x) {
    amounts[x] = propagate_amount(stats[x], choices[x], propagate_in[x], duration,
                                  reference_share(choices.modes[x], past_weight, to_future));
  }
  Row places;
  std::array<Row, 4> parts;
  for (int x = 0; x < level.columns; ++x) {
    const Motion motion = mode_motion(choices.modes[x], make_motion(searched[x].x, searched[x].y));
    places[x] = amount_index(level, clamp(x + (motion.x >> 5), -2, level.columns),
                             clamp(y + (motion.y >> 5), -2, level.rows));
    for (int corner = 0; corner < 4; ++corner)
      parts[corner][x] = overlap_amount(amounts[x], motion, corner & 1, corner >> 1);
  }
  uint32_t* below = target + amount_index(level, 0, 1) - amount_index(level, 0, 0);
  for (int x = 0; x < level.columns; ++x) {
    const size_t place = places[x];
    target[place] += parts[0][x];
    below[place] += parts[2][x];
    target[place + 1] += parts[1][x];
    below[place + 1] += parts[3][x];
  }
}

inline void propagate(const PlannedBlocks& source, bool to_future, uint32_t* target) {
  for (int y = 0; y < source.inputs.level.rows; ++y) propagate_row(source, to_future, y, target);
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
