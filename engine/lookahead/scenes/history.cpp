#include "engine/lookahead/scenes/history.hpp"

#include <algorithm>
#include <cstdlib>

#include "engine/lookahead/geometry.hpp"
#include "kernels/lookahead/model.h"

namespace cllookahead::scenes {
namespace {

int counted_blocks(const model::Level& level) {
  const int border = 2 * model::uncounted_border(level);
  return (level.columns - border) * (level.rows - border);
}

}  // namespace

History::History(LookaheadBackEnd& back_end, const model::Level& grid)
    : back_end_(back_end),
      columns_(grid.columns),
      blocks_(block_count(grid)),
      counted_blocks_(counted_blocks(grid)) {}

void History::extend_to(int64_t frame) {
  for (int64_t next = newest() + 1; next <= frame; ++next) {
    Observation& seen =
        frames_.emplace_back(Observation{.signature = {back_end_.thumbnail(next), columns_}});
    seen.detail =
        static_cast<int64_t>(back_end_.cost({next}).cost) - counted_blocks_ * model::kIntraPenalty;
    if (next == 0) continue;
    const Signature& before = (*this)[next - 1].signature;
    seen.step = {.predicted = predicted_share({{next, 1}, {next - 1, 0, 1}}),
                 .difference = seen.signature.difference(before),
                 .tone = std::abs(seen.signature.brightness() - before.brightness()) +
                         2 * std::abs(seen.signature.contrast() - before.contrast())};
    seen.vector_bits = static_cast<int>(back_end_.cost({next, 1}).vector_bits / counted_blocks_);
  }
}

void History::forget_before(int64_t frame) {
  for (; oldest_ < frame; ++oldest_) frames_.pop_front();
}

int History::predicted_across(int64_t from, int64_t to) const {
  return predicted_share({{to, static_cast<int>(to - from)}});
}

// The modes' fixed penalties are taken out, so that flat areas such as letterbox bars count for
// nothing either way.
int History::predicted_share(std::initializer_list<CostKey> keys) const {
  int64_t saved = 0;
  int64_t detail = counted_blocks_;
  for (const CostKey& key : keys) {
    const Totals inter = back_end_.cost(key);
    const auto intra_blocks = static_cast<int64_t>(inter.intra_blocks);
    const int64_t penalties = intra_blocks * model::kIntraPenalty +
                              (counted_blocks_ - intra_blocks) * model::kInterPenalty;
    detail += (*this)[key.frame].detail;
    saved += (*this)[key.frame].detail - (static_cast<int64_t>(inter.cost) - penalties);
  }
  return static_cast<int>(std::max<int64_t>(saved, 0) * kWhole / detail);
}

}  // namespace cllookahead::scenes
