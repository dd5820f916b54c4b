// Each block's cheapest mode between a frame's references, and the frame's totals.
#if defined(CLLOOKAHEAD_MODES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLLOOKAHEAD_MODES_INL
#undef CLLOOKAHEAD_MODES_INL
#else
#define CLLOOKAHEAD_MODES_INL
#endif

#include <hwy/highway.h>

#include "engine/cpu/grid.hpp"
#include "engine/cpu/search-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

inline void offer_matches(const CostInputs& inputs, const model::Match* matches, int mode, int y,
                          model::Choice* choices) {
  if (matches == nullptr) return;
  const int columns = inputs.level.columns;
  const int lambda = inputs.lambda;
  for (int block = y * columns; block < (y + 1) * columns; ++block) {
    const model::Match match = matches[block];
    choices[block] = model::cheaper_choice(choices[block], mode, match.satd, lambda * match.bits);
  }
}

template <typename Tile>
void offer_blends(const CostInputs& shared_inputs, int y, model::Choice* choices) {
  using namespace model;
  const CostInputs inputs = shared_inputs;  // A copy, which no store can alias.
  const MatchOffsets offsets(inputs.level);
  for (int x = 0; x < inputs.level.columns; ++x) {
    const int block = y * inputs.level.columns + x;
    const ptrdiff_t home = block_offset(inputs.level, x, y);
    const Tile own = Tile::load(inputs.frame + home, offsets.stride());
    Choice best = choices[block];
    for (const int mode : {kModeBlend, kModeBlendDirect}) {
      const auto [forward, backward] = mode_motion(mode, inputs, x, y);
      const Tile past =
          quarter_pixel_match<Tile>(inputs.past + home, offsets, forward.x, forward.y);
      const Tile future =
          quarter_pixel_match<Tile>(inputs.future + home, offsets, backward.x, backward.y);
      const int bits =
          mode == kModeBlend ? inputs.forward[block].bits + inputs.backward[block].bits : 0;
      best = cheaper_choice(best, mode, own.satd(past.blend(future, inputs.past_weight)),
                            inputs.lambda * bits);
    }
    const Tile still =
        Tile::load(inputs.past + home, offsets.stride())
            .blend(Tile::load(inputs.future + home, offsets.stride()), inputs.past_weight);
    choices[block] = cheaper_choice(best, kModeBlendZero, own.satd(still), 0);
  }
}

inline void add_row(const CostInputs& inputs, int y, const model::Choice* choices,
                    model::Totals& totals) {
  const int border = model::uncounted_border(inputs.level);
  if (y < border || y >= inputs.level.rows - border) return;
  const int first = y * inputs.level.columns + border;
  const int end = (y + 1) * inputs.level.columns - border;
  // One row's sums fit 32 bits, which vectorize better.
  uint32_t cost = 0;
  uint32_t weighted_cost = 0;
  uint32_t intra_blocks = 0;
  for (int block = first; block < end; ++block) {
    cost += choices[block].cost;
    weighted_cost += model::aq_weighted(choices[block].cost, inputs.stats[block]);
    intra_blocks += choices[block].mode == model::kModeIntra ? 1 : 0;
  }
  uint32_t motion = 0;
  uint32_t vector_bits = 0;
  if (const model::Match* matches = inputs.forward != nullptr ? inputs.forward : inputs.backward) {
    for (int block = first; block < end; ++block) {
      motion += std::abs(matches[block].motion.x) + std::abs(matches[block].motion.y);
      vector_bits += matches[block].bits;
    }
  }
  totals += {cost, weighted_cost, intra_blocks, motion, vector_bits};
}

template <typename Tile>
void choose_row(const CostInputs& inputs, int y, model::Choice* choices, model::Totals& totals) {
  const int columns = inputs.level.columns;
  for (int block = y * columns; block < (y + 1) * columns; ++block) {
    choices[block] = {inputs.stats[block].intra_cost, model::kModeIntra};
  }
  offer_matches(inputs, inputs.forward, model::kModeForward, y, choices);
  offer_matches(inputs, inputs.backward, model::kModeBackward, y, choices);
  if (inputs.direct != nullptr) offer_blends<Tile>(inputs, y, choices);
  add_row(inputs, y, choices, totals);
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
