// The refining passes of the motion search, and the scoring of what they find.

#include <hwy/highway.h>

#include <array>

#include "engine/core/luma.hpp"
#include "engine/lookahead/cpu/block_run-inl.hpp"
#include "engine/simd/plain_tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

/// One pass of the search for the run that starts at block `first` of a row. The final pass is
/// that at level 0.
template <typename Tile, bool IsFinal>
class RunSearch {
 public:
  RunSearch(const SearchPass& pass, int first, BlockRow row)
      : level_(pass.level),
        lambda_(pass.lambda),
        run_(pass.frame, pass.level, first, row, Places::kSearched),
        reference_(pass.reference) {
    if (!model::is_fade(pass.fade)) return;
    for (int i = 0; i < run_.count; ++i) run_.own[i] = run_.own[i].weighed(pass.fade.of_block);
  }

  [[nodiscard]] const BlockRun<Tile>& run() const { return run_; }
  [[nodiscard]] const MotionLanes& best() const { return best_; }

  void search_whole_pixels(const SourceField& source) {
    const std::array starts{candidate<0>(source), candidate<1>(source), candidate<2>(source)};
    for (int i = 0; i < kRunBlocks; ++i) {
      predictor_.x[i] = model::median(starts[0].x[i], starts[1].x[i], starts[2].x[i]);
      predictor_.y[i] = model::median(starts[0].y[i], starts[1].y[i], starts[2].y[i]);
    }
    for (const MotionLanes& start : starts) offer_start(start);
    offer_start<IsFinal>(MotionLanes{});
    if constexpr (!IsFinal) {
      offer_start(candidate<4>(source));
      offer_start(candidate<5>(source));
    }
    open_ = make_lanes([&](int i) { return IsFinal && model::can_stop_early(cost_[i]) ? 0 : 1; });
    // A block that has not moved since it last looked along an axis would see the same again.
    Lanes moved_across = open_;
    Lanes moved_down = open_;
    for (int round = 0; round < model::kStepRounds; ++round) {
      if (!step_pixel<4, 0>(across_, moved_across, moved_down)) break;
      step_pixel<0, 4>(down_, moved_down, moved_across);
    }
  }

  void search_fractions() {
    const ptrdiff_t stride = level_.stride;
    const Lanes across = make_lanes([&](int i) { return model::downhill(across_[i]); });
    const Lanes down = make_lanes([&](int i) { return model::downhill(down_[i]); });
    const Lanes whole = offsets_of(best_);
    const uint8_t* reference = reference_;
    const uint8_t* horizontal = reference + level_.plane_bytes;
    Lanes halves = make_lanes([](int) { return kUntried; });
    Lanes quarters = halves;
    const bool any = run_.for_each(open_, [&](int i) {
      const Tile half = Tile::load(horizontal + whole[i] + (across[i] >> 1), stride);
      const SadPair sads =
          run_.own[i].sads(half, half.average(Tile::load(reference + whole[i], stride)));
      halves[i] = sads.first;
      quarters[i] = sads.second;
    });
    if (!any) return;
    const MotionLanes start = best_;
    take_if_cheaper(moved(start, across, 2, 0), halves);
    take_if_cheaper(moved(start, across, 1, 0), quarters);

    const MotionLanes half_down = moved(best_, down, 0, 2);
    const MotionLanes quarter_down = moved(best_, down, 0, 1);
    const MatchLanes<Tile> half(reference, level_, run_.places, half_down);
    const MatchLanes<Tile> quarter(reference, level_, run_.places, quarter_down);
    run_.for_each(open_, [&](int i) {
      const SadPair sads = run_.own[i].sads(half[i], quarter[i]);
      halves[i] = sads.first;
      quarters[i] = sads.second;
    });
    take_if_cheaper(half_down, halves);
    take_if_cheaper(quarter_down, quarters);
  }

  void estimate_fractions() {
    for (int i = 0; i < kRunBlocks; ++i) {
      best_.x[i] += model::estimated_fraction(across_[i], cost_[i]);
      best_.y[i] += model::estimated_fraction(down_[i], cost_[i]);
    }
  }

  void store(model::Motion* field) const {
    for (int i = 0; i < run_.count; ++i) field[run_.block + i] = best_[i];
  }

 private:
  /// More than any cost, for what has not been measured.
  static constexpr int kUntried = 1 << 20;

  struct SideCostLanes {
    HWY_INLINE model::SideCosts operator[](int i) const { return {minus[i], plus[i]}; }
    Lanes minus{};
    Lanes plus{};
  };

  template <int Number>
  [[nodiscard]] MotionLanes candidate(const SourceField& shared_source) const {
    const SourceField source = shared_source;
    const Lanes indices = make_lanes([&](int i) {
      return model::candidate_index(Number, source.level, source.shift, run_.first + i, run_.index);
    });
    const MotionLanes raw = run_.gather([&](int i) { return source.motion[indices[i]]; });
    return MotionLanes::make([&](int i) {
      return model::candidate_motion(raw[i], source.shift, level_, run_.first + i, run_.y);
    });
  }

  static HWY_INLINE MotionLanes moved(const MotionLanes& from, const Lanes& signs, int dx, int dy) {
    return {make_lanes([&](int i) { return from.x[i] + signs[i] * dx; }),
            make_lanes([&](int i) { return from.y[i] + signs[i] * dy; })};
  }

  [[nodiscard]] HWY_INLINE Lanes offsets_of(const MotionLanes& motion) const {
    return make_lanes([&](int i) {
      return run_.places[i] + whole_pixel_offset(level_, motion.x[i], motion.y[i]);
    });
  }

  [[nodiscard]] HWY_INLINE int price(int i, int x, int y) const {
    return lambda_ * (model::difference_bits(x - predictor_.x[i]) +
                      model::difference_bits(y - predictor_.y[i]));
  }

  /// A favoured vector is taken unless the best so far beats it by the noise margin.
  template <bool Favoured = false>
  void take_if_cheaper(const MotionLanes& __restrict motion, const Lanes& __restrict sads) {
    for (int i = 0; i < kRunBlocks; ++i) {
      const int cost = sads[i] + price(i, motion.x[i], motion.y[i]);
      const int taken = (Favoured ? !model::beats(cost_[i], cost, true) : cost < cost_[i]) ? -1 : 0;
      best_.x[i] += (motion.x[i] - best_.x[i]) & taken;
      best_.y[i] += (motion.y[i] - best_.y[i]) & taken;
      cost_[i] += (cost - cost_[i]) & taken;
    }
  }

  template <bool Favoured = false>
  void offer_start(const MotionLanes& start) {
    const ptrdiff_t stride = level_.stride;
    const uint8_t* reference = reference_;
    const Lanes offsets = offsets_of(start);
    Lanes sads = make_lanes([](int) { return kUntried; });
    run_.for_each(make_lanes([&](int i) { return start.differs(best_, i); }), [&](int i) {
      sads[i] = run_.own[i].sad(Tile::load(reference + offsets[i], stride));
    });
    take_if_cheaper<Favoured>(start, sads);
  }

  /// Tries both neighbours along one axis, for the blocks that have moved since they last tried
  /// that axis. Returns whether there were any such blocks.
  template <int Dx, int Dy>
  bool step_pixel(SideCostLanes& __restrict sides, Lanes& __restrict moved_here,
                  const Lanes& __restrict moved_there) {
    const ptrdiff_t stride = level_.stride;
    const uint8_t* reference = reference_;
    const Lanes offsets = offsets_of(best_);
    const Lanes wanted = make_lanes([&](int i) { return moved_here[i] | moved_there[i]; });
    SideCostLanes sads;
    const bool any = run_.for_each(wanted, [&](int i) {
      const SadPair pair = Dx != 0 ? run_.own[i].sads_across(reference + offsets[i], stride)
                                   : run_.own[i].sads_down(reference + offsets[i], stride);
      sads.minus[i] = pair.first;
      sads.plus[i] = pair.second;
    });
    if (!any) return false;
    for (int i = 0; i < kRunBlocks; ++i) {
      const int x = best_.x[i];
      const int y = best_.y[i];
      sides.minus[i] += (sads.minus[i] + price(i, x - Dx, y - Dy) - sides.minus[i]) & -wanted[i];
      sides.plus[i] += (sads.plus[i] + price(i, x + Dx, y + Dy) - sides.plus[i]) & -wanted[i];
      const int least = model::min(sides.minus[i], sides.plus[i]);
      moved_here[i] = model::beats(least, cost_[i], IsFinal) ? wanted[i] : 0;
      const int direction = model::downhill(sides[i]) & -moved_here[i];
      best_.x[i] = x + direction * Dx;
      best_.y[i] = y + direction * Dy;
      cost_[i] += (least - cost_[i]) & -moved_here[i];
    }
    return true;
  }

  const model::Level level_;
  const int lambda_;
  BlockRun<Tile> run_;
  const uint8_t* const reference_;
  MotionLanes predictor_;
  /// Starts at (1/4, 0), which no whole-pixel candidate equals, so the first is always measured.
  MotionLanes best_{make_lanes([](int) { return 1; }), {}};
  Lanes cost_ = make_lanes([](int) { return kUntried; });
  Lanes open_;  ///< 0 for the blocks that stop early, and 1 for the others.
  SideCostLanes across_;
  SideCostLanes down_;
};

template <typename Tile>
void refine(const SearchPass& pass, const SourceField& source, model::Motion* field) {
  for (int y = 0; y < pass.level.rows; ++y) {
    for (int first = 0; first < pass.level.columns; first += kRunBlocks) {
      RunSearch<Tile, false> search(pass, first, row_in({0, pass.level.rows, 1}, y));
      search.search_whole_pixels(source);
      search.estimate_fractions();
      search.store(field);
    }
  }
}

template <typename Tile>
void refine_row_finely(const SearchPass& pass, const SourceField& source, BlockRow row,
                       model::Motion* field) {
  for (int first = 0; first < pass.level.columns; first += kRunBlocks) {
    RunSearch<Tile, true> search(pass, first, row);
    search.run().prefetch_next_row(pass.frame, pass.level, 1, 0);
    search.search_whole_pixels(source);
    search.run().prefetch_next_row(pass.reference, pass.level, model::kPhases,
                                   search.best().y[search.run().count / 2] / 4 + 1);
    search.search_fractions();
    search.store(field);
  }
}

/// Scores each block's vector and the median of its neighbours by SATD, and keeps the cheaper.
template <typename Tile>
void score_row(const SearchPass& shared_pass, const model::Motion* field, BlockRow at,
               model::Match* matches) {
  using namespace model;
  const SearchPass pass = shared_pass;  // A copy, which no store can alias.
  const Level level = pass.level;
  const Motion* row = field + at.index * level.columns;
  const Motion* above = at.has_upper ? row - level.columns : row;
  for (int first = 0; first < level.columns; first += kRunBlocks) {
    const BlockRun<Tile> run(pass.frame, level, first, at);
    // The run's vectors, with the one before and the one after.
    std::array<Motion, kRunBlocks + 2> around{};
    around[0] = row[max(first - 1, 0)];
    std::copy_n(row + first, run.count, &around[1]);
    around[run.count + 1] = row[min(first + run.count, level.columns - 1)];
    const MotionLanes left = MotionLanes::make([&](int i) { return around[i]; });
    const MotionLanes own = MotionLanes::make([&](int i) { return around[i + 1]; });
    const MotionLanes right = MotionLanes::make([&](int i) { return around[i + 2]; });
    const MotionLanes upper = run.gather([&](int i) { return above[first + i]; });
    const MotionLanes consensus = MotionLanes::make([&](int i) {
      return clamp_motion(median_motion(left[i], upper[i], right[i]), level, first + i, at.y);
    });

    const auto measure = [&](const MotionLanes& motion, const Lanes& wanted, Lanes& satds) {
      const MatchLanes<Tile> match(pass.reference, level, run.places, motion);
      run.for_each(wanted, [&](int i) {
        satds[i] = run.own[i].satd(is_fade(pass.fade) ? match[i].weighed(pass.fade.of_reference)
                                                      : match[i]);
      });
    };
    Lanes own_satds{};
    measure(own, make_lanes([](int) { return 1; }), own_satds);
    Lanes consensus_satds = own_satds;
    measure(consensus, make_lanes([&](int i) { return own.differs(consensus, i); }),
            consensus_satds);
    for (int i = 0; i < run.count; ++i) {
      const int taken =
          consensus_satds[i] <= own_satds[i] + pass.lambda * motion_bits(own[i], consensus[i]) ? -1
                                                                                               : 0;
      matches[run.block + i] = {
          make_motion(own.x[i] + ((consensus.x[i] - own.x[i]) & taken),
                      own.y[i] + ((consensus.y[i] - own.y[i]) & taken)),
          static_cast<uint16_t>(own_satds[i] + ((consensus_satds[i] - own_satds[i]) & taken)), 0};
    }
  }
}

inline void count_bits_row(int columns, bool has_upper, model::Match* row) {
  using namespace model;
  std::array<uint16_t, kMaxPictureSide / kSourceBlock> bits;
  // The same as mvd_bits, for the blocks that have all their neighbours, in a form that
  // vectorizes.
  const int inner_start = min(2, columns);
  const int inner_end = max(columns - 1, inner_start);
  const Match* second = has_upper ? row - columns : row;
  const int second_step = has_upper ? 0 : -2;
  for (int x = inner_start; x < inner_end; ++x) {
    bits[x] = motion_bits(
        row[x].motion,
        median_motion(row[x - 1].motion, second[x + second_step].motion, second[x + 1].motion));
  }
  for (int x = 0; x < inner_start; ++x) bits[x] = mvd_bits(row + x, columns, x, has_upper);
  for (int x = inner_end; x < columns; ++x) bits[x] = mvd_bits(row + x, columns, x, has_upper);
  for (int x = 0; x < columns; ++x) row[x].bits = bits[x];
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
