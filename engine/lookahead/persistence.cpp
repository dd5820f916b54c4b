#include "engine/lookahead/persistence.hpp"

#include <algorithm>
#include <cmath>

#include "engine/plan/frame_costs.hpp"
#include "engine/plan/tuning.hpp"

namespace cllookahead {
namespace {

/// Offsets are whole multiples of its inverse.
constexpr int kOne = 256;

int fixed_point(double value) { return static_cast<int>(std::lround(kOne * value)); }
int fixed_offset(float offset) { return static_cast<int>(kOne * offset); }

/// The block that holds most of the match of block `number`, along an axis of `count` blocks.
int origin(int number, int quarter_pixels, int count) {
  return std::clamp(number + ((quarter_pixels + 32) >> 6), 0, count - 1);
}

std::vector<float> offsets_of_matches(const BlockResults& blocks, std::span<const float> earlier) {
  std::vector<float> offsets(earlier.size());
  for (int y = 0, block = 0; y < blocks.rows; ++y) {
    for (int x = 0; x < blocks.columns; ++x, ++block) {
      const Vector motion = blocks.coding_motion[block];
      offsets[block] = earlier[origin(y, motion.y, blocks.rows) * blocks.columns +
                               origin(x, motion.x, blocks.columns)];
    }
  }
  return offsets;
}

struct SteadyBlocks {
  std::shared_ptr<const void> others;
  std::vector<float> offsets;
};

}  // namespace

void Persistence::steady(FrameResult& result) {
  BlockResults& blocks = result.blocks;
  if (result.depth > 0 || strength_ == 0) return;
  const PersistenceTuning& tuning = tunings().persistence;
  const int first = -fixed_point(strength_ * tuning.first_worth);
  const int rising = fixed_point(tuning.rising_memory);
  const int falling = fixed_point(tuning.falling_memory);
  const bool is_new =
      !last_.owner || result.scene.cut ||
      (is_intra(result.type) && FrameCosts{result.intra_cost, result.prev_cost}.is_nearly_intra());

  const auto steady = std::make_shared<SteadyBlocks>(SteadyBlocks{blocks.owner, {}});
  std::vector<float>& offsets = steady->offsets;
  offsets = is_new ? std::vector<float>(blocks.propagation_offsets.size())
                   : offsets_of_matches(blocks, last_.propagation_offsets);
  // Apart from the look-ups, this loop vectorizes, and so has no branch to mispredict.
  for (size_t block = 0; block < offsets.size(); ++block) {
    const int own = fixed_offset(blocks.propagation_offsets[block]);
    const int gap = fixed_offset(offsets[block]) - own;
    const int offset =
        is_new ? std::min(own, first) : own + gap * (gap > 0 ? rising : falling) / kOne;
    offsets[block] = static_cast<float>(offset) / kOne;
  }
  blocks.propagation_offsets = steady->offsets;
  blocks.owner = steady;
  last_ = blocks;
}

}  // namespace cllookahead
