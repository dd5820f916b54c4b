// The starting vectors of a sampled search.

#include <hwy/highway.h>

#include "engine/lookahead/cpu/block_run-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

/// As `model::chained_motion`, but a run's blocks take each step together, so that no block waits
/// for its own loads.
inline void chain_row(const Chain& chain, const model::Level& shared_level, int index, int y,
                      model::Motion* row) {
  using namespace model;
  const Level base = chain.base;
  const Level level = shared_level;
  const int onward = chain.onward;
  const int middle = (1 << index) / 2;
  for (int first = 0; first < level.columns; first += kRunBlocks) {
    Lanes right{};
    Lanes down{};
    for (const Motion* field : chain.steps) {
      const Lanes blocks = make_lanes([&](int i) {
        const int column = ((first + i) << index) + middle + ((right[i] + 16) >> 5);
        const int line = (y << index) + middle + ((down[i] + 16) >> 5);
        return clamp(line, 0, base.rows - 1) * base.columns + clamp(column, 0, base.columns - 1);
      });
      std::array<Motion, kRunBlocks> steps;
      for (int i = 0; i < kRunBlocks; ++i) steps[i] = field[blocks[i]];
      for (int i = 0; i < kRunBlocks; ++i) {
        right[i] += onward * steps[i].x;
        down[i] += onward * steps[i].y;
      }
    }
    const auto whole = [=](int sum) {
      return (clamp(sum >> index, -kMaxVector, kMaxVector) + 2) & ~3;
    };
    for (int i = 0; i < kRunBlocks; ++i) {
      row[first + i] =
          clamp_motion(make_motion(whole(right[i]), whole(down[i])), level, first + i, y);
    }
  }
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
