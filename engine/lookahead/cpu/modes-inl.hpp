// Each block's cheapest mode between a frame's references, and the frame's totals.
#if defined(CLLOOKAHEAD_MODES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLLOOKAHEAD_MODES_INL
#undef CLLOOKAHEAD_MODES_INL
#else
#define CLLOOKAHEAD_MODES_INL
#endif

#include <hwy/highway.h>

#include "engine/lookahead/cpu/block_run-inl.hpp"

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
void offer_blends(const CostInputs& shared_inputs, int first, int y, model::Choice* choices) {
  using namespace model;
  const CostInputs inputs = shared_inputs;  // A copy, which no store can alias.
  const Level level = inputs.level;
  const BlockRun<Tile> run(inputs.frame, level, first, y);
  const uint8_t* past = inputs.past + run.offset;
  const uint8_t* future = inputs.future + run.offset;
  const auto motion_of = [&](const Match* matches) {
    return run.gather([&](int i) { return matches[run.block + i].motion; });
  };
  const auto measure = [&](const MotionLanes& forward, const MotionLanes& backward,
                           const Lanes& wanted, Lanes& satds) {
    const MatchLanes<Tile> before(past, level, forward);
    const MatchLanes<Tile> after(future, level, backward);
    run.for_each(wanted, [&](int i) {
      satds[i] = run.own[i].satd(before[i].blend(after[i], inputs.past_weight));
    });
  };

  const MotionLanes forward = motion_of(inputs.forward);
  const MotionLanes backward = motion_of(inputs.backward);
  Lanes searched{};
  run.prefetch_next_row(inputs.past, level, kPhases, forward.y[run.count / 2] / 4 + 1);
  measure(forward, backward, make_lanes([](int) { return 1; }), searched);

  // Where a mode has the vectors of the one before, it has its SATD too.
  const MotionLanes whole = motion_of(inputs.direct);
  const auto direct_at = [&](int i) {
    return direct_motion(whole[i], inputs.direct_scale, level, first + i, y);
  };
  const MotionLanes direct_forward = MotionLanes::make([&](int i) { return direct_at(i).forward; });
  const MotionLanes direct_backward =
      MotionLanes::make([&](int i) { return direct_at(i).backward; });
  Lanes direct = searched;
  run.prefetch_next_row(inputs.future, level, kPhases, backward.y[run.count / 2] / 4 + 1);
  measure(direct_forward, direct_backward, make_lanes([&](int i) {
            return direct_forward.differs(forward, i) | direct_backward.differs(backward, i);
          }),
          direct);

  Lanes still = direct;
  run.prefetch_next_row(inputs.frame, level, 1, 0);
  run.for_each(
      make_lanes([&](int i) { return (whole.x[i] | whole.y[i]) != 0 ? 1 : 0; }), [&](int i) {
        const Tile before = Tile::load(past + kBlock * i, level.stride);
        still[i] = run.own[i].satd(
            before.blend(Tile::load(future + kBlock * i, level.stride), inputs.past_weight));
      });

  for (int i = 0; i < run.count; ++i) {
    const int block = run.block + i;
    const int bits = inputs.forward[block].bits + inputs.backward[block].bits;
    Choice best = cheaper_choice(choices[block], kModeBlend, searched[i], inputs.lambda * bits);
    best = cheaper_choice(best, kModeBlendDirect, direct[i], 0);
    choices[block] = cheaper_choice(best, kModeBlendZero, still[i], 0);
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
  for (int first = 0; first < columns && inputs.direct != nullptr; first += kRunBlocks) {
    offer_blends<Tile>(inputs, first, y, choices);
  }
  add_row(inputs, y, choices, totals);
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
