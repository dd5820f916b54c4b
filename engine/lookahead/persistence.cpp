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
  steady->offsets.resize(blocks.propagation_offsets.size());
  for (int y = 0, block = 0; y < blocks.rows; ++y) {
    for (int x = 0; x < blocks.columns; ++x, ++block) {
      const int own = fixed_offset(blocks.propagation_offsets[block]);
      int offset = std::min(own, first);
      if (!is_new) {
        const Vector motion = blocks.coding_motion[block];
        const int earlier = fixed_offset(
            last_.propagation_offsets[origin(y, motion.y, blocks.rows) * blocks.columns +
                                      origin(x, motion.x, blocks.columns)]);
        offset = own + (earlier - own) * (own < earlier ? rising : falling) / kOne;
      }
      steady->offsets[block] = static_cast<float>(offset) / kOne;
    }
  }
  blocks.propagation_offsets = steady->offsets;
  blocks.owner = steady;
  last_ = blocks;
}

}  // namespace cllookahead
