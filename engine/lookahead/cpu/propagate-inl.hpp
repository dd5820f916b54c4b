// MB-tree propagation from the blocks of one frame to one of its references.

#include <hwy/highway.h>

#include "engine/lookahead/cpu/block_run-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

inline void propagate_run(const PlannedBlocks& source, bool to_future, int first, int y,
                          uint32_t* target) {
  using namespace model;
  const int columns = source.inputs.level.columns;
  const int rows = source.inputs.level.rows;
  const int past_weight = source.inputs.past_weight;
  const int duration = source.duration;
  const int count = min(kRunBlocks, columns - first);
  const int block = y * columns + first;
  const BlockStats* stats = source.inputs.stats + block;
  const Choice* choices = source.choices + block;
  const Match* matches = (to_future ? source.inputs.backward : source.inputs.forward) + block;
  const uint32_t* propagate_in = source.propagate_in + block;

  Lanes intra_costs;
  Lanes aq_factors;
  std::array<Motion, kRunBlocks> searched;
  for (int i = 0; i < count; ++i) {
    intra_costs[i] = stats[i].intra_cost;
    aq_factors[i] = stats[i].aq_factor;
    searched[i] = matches[i].motion;
  }
  // A part that falls outside the picture is added as zero to the nearest block.
  std::array<Lanes, 4> places;
  std::array<std::array<uint32_t, kRunBlocks>, 4> parts;
  for (int i = 0; i < count; ++i) {
    const BlockStats own{.intra_cost = static_cast<uint16_t>(intra_costs[i]),
                         .aq_factor = static_cast<uint16_t>(aq_factors[i])};
    const Choice choice{choices[i].cost, choices[i].mode};
    const uint32_t amount = propagate_amount(own, choice, propagate_in[i], duration,
                                             reference_share(choice.mode, past_weight, to_future));
    const Motion motion = mode_motion(choice.mode, make_motion(searched[i].x, searched[i].y));
    for (int corner = 0; corner < 4; ++corner) {
      const int column = first + i + (motion.x >> 5) + (corner & 1);
      const int row = y + (motion.y >> 5) + (corner >> 1);
      const int nearest_column = clamp(column, 0, columns - 1);
      const int nearest_row = clamp(row, 0, rows - 1);
      const uint32_t inside = ((column ^ nearest_column) | (row ^ nearest_row)) == 0 ? ~0U : 0;
      places[corner][i] = nearest_row * columns + nearest_column;
      parts[corner][i] = overlap_amount(amount, motion, corner & 1, corner >> 1) & inside;
    }
  }
  for (int corner = 0; corner < 4; ++corner) {
    for (int i = 0; i < count; ++i) target[places[corner][i]] += parts[corner][i];
  }
}

inline void propagate(const PlannedBlocks& source, bool to_future, uint32_t* target) {
  const model::Level& level = source.inputs.level;
  for (int y = 0; y < level.rows; ++y) {
    for (int first = 0; first < level.columns; first += kRunBlocks) {
      propagate_run(source, to_future, first, y, target);
    }
  }
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
