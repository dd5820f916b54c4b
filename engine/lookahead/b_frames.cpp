#include "engine/lookahead/b_frames.hpp"

#include <algorithm>
#include <iterator>

#include "engine/plan/tuning.hpp"

namespace cllookahead {
namespace {

double priced(double price, uint64_t amount) { return price * static_cast<double>(amount); }

/// How far a frame's contrast is from the nearest that its references offer without weights. The
/// intra costs stand for it.
uint64_t change_of_light(uint64_t own, uint64_t past, uint64_t future, CostKey key) {
  const uint64_t blend = (past * key.future + future * key.past) / (key.past + key.future);
  const auto from = [own](uint64_t other) { return std::max(own, other) - std::min(own, other); };
  return std::min({from(past), from(future), from(blend)});
}

/// From 0 to 1: how far the picture is both sharp and in far motion.
double risk_of_miss(const Totals& intra, const Totals& inter) {
  const auto ramp = [&](uint64_t total, double from, double to) {
    const double mean =
        static_cast<double>(total) / static_cast<double>(std::max<uint64_t>(intra.intra_blocks, 1));
    return std::clamp((mean - from) / (to - from), 0.0, 1.0);
  };
  constexpr double kUnitsPerPixel = 2;
  return ramp(intra.cost, 400, 900) * ramp(inter.motion, 4 * kUnitsPerPixel, 20 * kUnitsPerPixel);
}

CostKey sample_of(CostKey key) {
  key.sampled = true;
  return key;
}

}  // namespace

BFramePlanner::BFramePlanner(LookaheadBackEnd& back_end, const PlanSettings& settings)
    : back_end_(back_end), settings_(settings), max_length_(settings.longest_b_run() + 1) {}

int BFramePlanner::middle_of(int length) const {
  return settings_.b_pyramid && length > 2 ? length / 2 : 0;
}

CostKey BFramePlanner::key_in(int64_t anchor, int length, int position) const {
  const int middle = middle_of(length);
  const int past = position > middle && position < length ? middle : 0;
  const int future = position < middle ? middle : length;
  return {anchor + position, position - past, future - position};
}

void BFramePlanner::list_costs(int64_t frame, std::vector<CostKey>& keys) const {
  if (max_length_ == 1) return;
  keys.push_back(sample_of({frame}));
  for (int length = 1; length <= std::min<int64_t>(max_length_, frame); ++length) {
    for (int position = 1; position <= length; ++position) {
      keys.push_back(sample_of(key_in(frame - length, length, position)));
    }
  }
}

uint64_t BFramePlanner::price_of(CostKey key, bool is_b_reference) {
  const FramePrices& prices = tunings().prices;
  const auto intra_at = [&](int64_t frame) { return back_end_.cost(sample_of({frame})); };
  const Totals intra = intra_at(key.frame);
  const Totals inter = back_end_.cost(sample_of(key));
  double price = 0;
  if (key.future == 0) {
    price = priced(100, inter.cost) + priced(prices.p_block, intra.intra_blocks) +
            priced(prices.p_intra_cost, intra.cost) +
            priced(prices.p_vector_bits, inter.vector_bits);
    price *= (100 + settings_.b_bias) / 100.0;
  } else {
    const uint64_t light = change_of_light(intra.cost, intra_at(key.frame - key.past).cost,
                                           intra_at(key.frame + key.future).cost, key);
    price = priced(prices.b_cost, inter.cost) + priced(prices.b_vector_bits, inter.vector_bits) +
            priced(prices.b_motion, inter.motion) + priced(prices.b_light, light);
  }
  if (is_b_reference) {
    price += priced(prices.reference_cost, inter.cost) +
             priced(prices.reference_block, intra.intra_blocks);
  }
  price += (100 - settings_.b_bias) / 100.0 * risk_of_miss(intra, inter) *
           priced(prices.far_motion, intra.cost - std::min(inter.cost, intra.cost));
  return static_cast<uint64_t>(std::max(price, 0.0));
}

uint64_t BFramePlanner::mini_gop_cost(int64_t anchor, int length, uint64_t limit) {
  const int middle = middle_of(length);
  uint64_t sum = 0;
  const auto add = [&](int position) {
    if (sum < limit) sum += price_of(key_in(anchor, length, position), position == middle);
  };
  // Non-reference B-frames first: shorter mini-GOPs have mostly computed their costs already.
  for (int position = 1; position < length; ++position) {
    if (position != middle) add(position);
  }
  add(length);
  if (middle > 0) add(middle);
  return sum;
}

// The Viterbi algorithm: the cheapest path to each frame extends one to an earlier frame.
std::vector<int> BFramePlanner::cheapest_lengths(int64_t anchor, int frames) {
  std::vector<uint64_t> path_costs(frames + 1, UINT64_MAX - 1);
  std::vector<int> last_lengths(frames + 1);
  path_costs[0] = 0;
  for (int end = 1; end <= frames; ++end) {
    for (int length = 1; length <= std::min(max_length_, end); ++length) {
      const uint64_t before = path_costs[end - length];
      if (before > path_costs[end]) continue;
      const uint64_t spare = path_costs[end] - before;
      const uint64_t cost = mini_gop_cost(anchor + end - length, length, spare + 1);
      if (cost > spare) continue;
      path_costs[end] = before + cost;
      last_lengths[end] = length;
    }
  }
  std::vector<int> lengths;
  for (int end = frames; end > 0; end -= last_lengths[end]) lengths.push_back(last_lengths[end]);
  std::reverse(lengths.begin(), lengths.end());
  return lengths;
}

// Grows the mini-GOP until two lengths in a row cost more than the best so far plus P-frames. One
// is not enough, as lengths that split evenly around a BREF do better than their neighbours.
int BFramePlanner::greedy_length(int64_t anchor, int frames) {
  int best = 1;
  uint64_t best_cost = mini_gop_cost(anchor, 1);
  for (int length = 2; length <= std::min({max_length_, frames, best + 2}); ++length) {
    const uint64_t cost = mini_gop_cost(anchor, length);
    uint64_t filled = best_cost;
    for (int more = best; more < length; ++more) filled += mini_gop_cost(anchor + more, 1);
    if (cost > filled) continue;
    best = length;
    best_cost = cost;
  }
  return best;
}

std::vector<int> BFramePlanner::choose_lengths(int64_t anchor, int frames) {
  const BAdapt adapt = max_length_ > 1 ? settings_.b_adapt : BAdapt::kNone;
  if (adapt == BAdapt::kTrellis) return cheapest_lengths(anchor, frames);
  std::vector<int> lengths;
  for (int done = 0; done < frames; done += lengths.back()) {
    lengths.push_back(adapt == BAdapt::kFast ? greedy_length(anchor + done, frames - done)
                                             : std::min(max_length_, frames - done));
  }
  return lengths;
}

int BFramePlanner::settling_frames() const { return 2 * max_length_; }

uint64_t BFramePlanner::estimated_cost(CostKey key) {
  const CostKey known{key.frame, std::min(key.past, 1)};
  const uint64_t known_cost = back_end_.cost(known).cost;
  if (key == known) return known_cost;
  return known_cost * back_end_.cost(sample_of(key)).cost / back_end_.cost(sample_of(known)).cost;
}

void BFramePlanner::plan(std::span<PlannedFrame> run, int64_t settled_end) {
  if (run.empty()) return;
  const int64_t start = run.front().key.frame - 1;
  const int frames = static_cast<int>(run.size());
  std::vector<int> lengths;
  int kept = 0;
  while (kept < frames && run[kept].settled_length > 0 &&
         kept + run[kept].settled_length <= frames) {
    kept += lengths.emplace_back(run[kept].settled_length);
  }
  std::ranges::copy(choose_lengths(start + kept, frames - kept), std::back_inserter(lengths));
  int done = 0;
  for (const int length : lengths) {
    for (int position = 1; position <= length; ++position) {
      PlannedFrame& frame = run[done + position - 1];
      frame.key = key_in(start + done, length, position);
      frame.type = position == middle_of(length) ? FrameType::kBRef : FrameType::kB;
      if (position == length) frame.type = FrameType::kP;
      frame.settled_length = position == 1 && start + done + length < settled_end ? length : 0;
    }
    done += length;
  }
}

}  // namespace cllookahead
