#include "engine/lookahead/cpu/export.hpp"

#include <algorithm>

#include "engine/lookahead/geometry.hpp"
#include "kernels/lookahead/model.h"

namespace cllookahead::cpu {
namespace {

using namespace model;

template <typename Item, typename Value>
void write_array(std::byte* start, int count, Value value) {
  auto* items = reinterpret_cast<Item*>(start);
  for (int i = 0; i < count; ++i) items[i] = value(i);
}

}  // namespace

void export_vectors(const Motion* motions, int count, Motion* field) {
  for (int block = 0; block < count; ++block) {
    field[block] =
        motions != nullptr ? make_motion(2 * motions[block].x, 2 * motions[block].y) : Motion{};
  }
}

void export_blocks(const PlannedBlocks& frame, int strength, const ExportLayout& layout,
                   std::byte* results) {
  const Level& level = frame.inputs.level;
  const int blocks = block_count(level);
  const StatsArrays stats = frame.inputs.stats;
  const ChoiceArrays choices = frame.choices;
  write_array<float>(results + layout.aq_offsets, blocks,
                     [&](int block) { return stats[block].aq_offset * 0x1p-8F; });
  for (int y = 0; y < level.rows; ++y) {
    const int first = y * level.columns;
    const uint32_t* amounts = frame.propagate_in + amount_index(level, 0, y);
    write_array<float>(
        results + layout.propagation_offsets + first * sizeof(float), level.columns, [&](int x) {
          return propagation_offset(stats[first + x], amounts[x], frame.duration, strength) *
                 0x1p-8F;
        });
  }
  write_array<uint16_t>(results + layout.intra_costs, blocks,
                        [&](int block) { return stats[block].intra_cost; });
  write_array<uint16_t>(results + layout.inter_costs, blocks,
                        [&](int block) { return choices[block].cost; });
  write_array<uint8_t>(results + layout.modes, blocks,
                       [&](int block) { return std::min<int>(choices[block].mode, kModeBlend); });
  write_array<uint32_t>(results + layout.row_costs, level.rows, [&](int y) {
    uint32_t sum = 0;
    for (int x = 0; x < level.columns; ++x) sum += choices[y * level.columns + x].cost;
    return sum;
  });
}

}  // namespace cllookahead::cpu
