// The refining passes of the motion search, and the scoring of what they find.

#include <hwy/highway.h>

#include <array>

#include "engine/lookahead/cpu/block_run-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

/// One pass of the search for the run that starts at block `first` of a row. The final pass is
/// that at level 0.
template <typename Tile, bool IsFinal>
class RunSearch {
  using Motions = MotionsFor<Tile>;

 public:
  RunSearch(const SearchPass& pass, int first, BlockRow row)
      : level_(pass.level),
        lambda_(pass.lambda),
        run_(pass.frame, pass.level, first, row, Places::kSearched),
        reference_(pass.reference) {
    if (!model::is_fade(pass.fade)) return;
    for (int i = 0; i < run_.count; ++i) run_.own[i] = run_.own[i].weighed(pass.fade.of_block);
  }

  [[nodiscard]] const Motions& best() const { return best_; }

  void search_whole_pixels(const SourceField& source) {
    const Motions parent = candidate(source, 0, 0);
    const Motions beside = candidate(source, 1, 0);
    const Motions above_or_below = candidate(source, 0, 1);
    predictor_ = Motions::median(parent, beside, above_or_below);
    start_from(parent);
    offer_start(beside);
    offer_start(above_or_below);
    offer_start<IsFinal>(Motions::all(0, 0));
    if constexpr (!IsFinal) {
      offer_start(candidate(source, -1, 0));
      offer_start(candidate(source, 0, -1));
    }
    open_ =
        make_lanes([&](int i) { return mask_of(!IsFinal || !model::can_stop_early(cost_[i])); });
    // A block that has not moved since it last looked along an axis would see the same again.
    Lanes moved_across = open_;
    Lanes moved_down = open_;
    for (int round = 0; round < model::kStepRounds; ++round) {
      if (!step_pixel<1, 0>(across_, moved_across, moved_down)) break;
      step_pixel<0, 1>(down_, moved_down, moved_across);
    }
  }

  void search_fractions() {
    const ptrdiff_t stride = level_.stride;
    const uint8_t* reference = reference_;
    const Lanes across = make_lanes([&](int i) { return model::downhill(across_[i]); });
    const Motions quarter_across = best_ + along<1, 0>(across);
    const Motions half_across = best_ + along<2, 0>(across);
    const Lanes wholes = best_.whole_pixel_offsets(level_, run_.places);
    const uint8_t* horizontal = reference + level_.plane_bytes;
    std::array<std::array<Tile, 2>, kRunBlocks> samples;
    Lanes halves = all_lanes(kUntried);
    Lanes quarters = all_lanes(kUntried);
    const bool any = run_.for_each(open_, [&](int i) {
      const Tile half = Tile::load(horizontal + wholes[i] + (across[i] >> 1), stride);
      const Tile whole = Tile::load(reference + wholes[i], stride);
      samples[i] = {whole, half};
      const SadPair sads = run_.own[i].sads(half, half.average(whole));
      halves[i] = sads.first;
      quarters[i] = sads.second;
    });
    if (!any) return;
    take_if_cheaper(half_across, halves);
    take_if_cheaper(quarter_across, quarters);

    // Each of the two matches is the mean of two half-pixel samples, and they have one in common.
    const Lanes down = make_lanes([&](int i) { return model::downhill(down_[i]); });
    const Motions quarter_down = best_ + along<0, 1>(down);
    const Motions half_down = best_ + along<0, 2>(down);
    const Motions ahead = along<1, 0>(make_lanes([&](int i) { return down[i] > 0 ? 1 : 0; }));
    const Motions behind = along<1, 0>(make_lanes([&](int i) { return down[i] < 0 ? 1 : 0; }));
    const Lanes shared = (half_down + ahead).half_pixel_offsets(level_, run_.places);
    const Lanes of_half = (half_down + behind).half_pixel_offsets(level_, run_.places);
    const Lanes of_quarter = (best_ + behind).half_pixel_offsets(level_, run_.places);
    run_.for_each(open_, [&](int i) {
      const Tile both = Tile::load(reference + shared[i], stride);
      const SadPair sads =
          run_.own[i].sads(both.average(Tile::load(reference + of_half[i], stride)),
                           both.average(samples[i][of_quarter[i] != wholes[i] ? 1 : 0]));
      halves[i] = sads.first;
      quarters[i] = sads.second;
    });
    take_if_cheaper(half_down, halves);
    take_if_cheaper(quarter_down, quarters);
  }

  void estimate_fractions() {
    const auto fractions = [&](const SideCostLanes& sides) HWY_ATTR {
      return make_lanes([&](int i) { return model::estimated_fraction(sides[i], cost_[i]); });
    };
    best_ = best_ + Motions::of(fractions(across_), fractions(down_));
  }

 private:
  /// More than any cost, for what has not been measured.
  static constexpr int kUntried = 1 << 20;

  struct SideCostLanes {
    HWY_INLINE model::SideCosts operator[](int i) const { return {minus[i], plus[i]}; }
    Lanes minus{};
    Lanes plus{};
  };

  /// As `model::candidate_index` and `candidate_motion`. On each axis, 1 takes the nearer neighbour
  /// and -1 the farther.
  [[nodiscard]] HWY_INLINE Motions candidate(const SourceField& source, int across,
                                             int down) const {
    const model::Motion* parents =
        source.motions.row((run_.index >> source.shift) + (run_.index % 2 != 0 ? down : -down)) +
        (run_.first >> source.shift);
    return run_.clamped(Motions::alternate(parents - across, parents + across, source.shift)
                            .whole_pixels(source.shift));
  }

  template <int Dx, int Dy>
  static HWY_INLINE Motions along(const Lanes& steps) {
    return Motions::of(make_lanes([&](int i) { return Dx * steps[i]; }),
                       make_lanes([&](int i) { return Dy * steps[i]; }));
  }

  /// A favoured vector is taken unless the best so far beats it by the noise margin.
  template <bool Favoured = false>
  HWY_INLINE void take_if_cheaper(const Motions& motions, const Lanes& sads) {
    const Lanes prices = motions.prices(predictor_, lambda_);
    Lanes taken;
    for (int i = 0; i < kRunBlocks; ++i) {
      const int cost = sads[i] + prices[i];
      taken[i] = mask_of(Favoured ? !model::beats(cost_[i], cost, true) : cost < cost_[i]);
      cost_[i] += (cost - cost_[i]) & taken[i];
    }
    best_.take(taken, motions);
  }

  /// Neighbours mostly start from the same vector, and then one load serves both.
  void start_from(const Motions& start) {
    const ptrdiff_t stride = level_.stride;
    const uint8_t* reference = reference_;
    const Lanes offsets = start.whole_pixel_offsets(level_, run_.places);
    Lanes sads{};
    for (int i = 0; i < run_.count; i += 2) {
      std::array<Tile, 2> matches;
      Tile::load_pair(reference + offsets[i], stride, matches.data());
      sads[i] = run_.own[i].sad(matches[0]);
      sads[i + 1] = run_.own[i + 1].sad(matches[1]);
    }
    Lanes apart;
    for (int i = 0; i < kRunBlocks; i += 2) {
      apart[i] = 0;
      apart[i + 1] = mask_of(offsets[i + 1] != offsets[i] + model::kBlock);
    }
    run_.for_each(apart, [&](int i) {
      sads[i] = run_.own[i].sad(Tile::load(reference + offsets[i], stride));
    });
    const Lanes prices = start.prices(predictor_, lambda_);
    cost_ = make_lanes([&](int i) { return sads[i] + prices[i]; });
    best_ = start;
  }

  template <bool Favoured = false>
  void offer_start(const Motions& start) {
    const ptrdiff_t stride = level_.stride;
    const uint8_t* reference = reference_;
    const Lanes offsets = start.whole_pixel_offsets(level_, run_.places);
    Lanes sads = all_lanes(kUntried);
    const bool any = run_.for_each(start.differ(best_), [&](int i) {
      sads[i] = run_.own[i].sad(Tile::load(reference + offsets[i], stride));
    });
    if (any) take_if_cheaper<Favoured>(start, sads);
  }

  /// Tries both neighbours along one axis, for the blocks that have moved since they last tried
  /// that axis. Returns whether there were any such blocks.
  template <int Dx, int Dy>
  bool step_pixel(SideCostLanes& __restrict sides, Lanes& __restrict moved_here,
                  const Lanes& __restrict moved_there) {
    const ptrdiff_t stride = level_.stride;
    const uint8_t* reference = reference_;
    const Lanes offsets = best_.whole_pixel_offsets(level_, run_.places);
    const Lanes wanted = make_lanes([&](int i) { return moved_here[i] | moved_there[i]; });
    SideCostLanes sads;
    const bool any = run_.for_each(wanted, [&](int i) {
      const SadPair pair = Dx != 0 ? run_.own[i].sads_across(reference + offsets[i], stride)
                                   : run_.own[i].sads_down(reference + offsets[i], stride);
      sads.minus[i] = pair.first;
      sads.plus[i] = pair.second;
    });
    if (!any) return false;
    const SideCostLanes prices{(best_ + Motions::all(-4 * Dx, -4 * Dy)).prices(predictor_, lambda_),
                               (best_ + Motions::all(4 * Dx, 4 * Dy)).prices(predictor_, lambda_)};
    Lanes directions;
    for (int i = 0; i < kRunBlocks; ++i) {
      sides.minus[i] += (sads.minus[i] + prices.minus[i] - sides.minus[i]) & wanted[i];
      sides.plus[i] += (sads.plus[i] + prices.plus[i] - sides.plus[i]) & wanted[i];
      const int least = model::min(sides.minus[i], sides.plus[i]);
      moved_here[i] = mask_of(model::beats(least, cost_[i], IsFinal)) & wanted[i];
      directions[i] = model::downhill(sides[i]) & moved_here[i];
      cost_[i] += (least - cost_[i]) & moved_here[i];
    }
    best_ = best_ + along<4 * Dx, 4 * Dy>(directions);
    return true;
  }

  const model::Level level_;
  const int lambda_;
  BlockRun<Tile> run_;
  const uint8_t* const reference_;
  Motions predictor_;
  Motions best_;
  Lanes cost_;
  Lanes open_;  ///< A mask of the blocks that do not stop early.
  SideCostLanes across_;
  SideCostLanes down_;
};

template <typename Tile>
void refine(const SearchPass& pass, const SourceField& source, MotionField& field) {
  for (int y = 0; y < pass.level.rows; ++y) {
    for (int first = 0; first < pass.level.columns; first += kRunBlocks) {
      RunSearch<Tile, false> search(pass, first, row_in({0, pass.level.rows, 1}, y));
      search.search_whole_pixels(source);
      search.estimate_fractions();
      search.best().store(field.row(y) + first);
    }
    field.repeat_ends(y);
  }
}

template <typename Tile>
void refine_row_finely(const SearchPass& pass, const SourceField& source, BlockRow row,
                       MotionField& field) {
  for (int first = 0; first < pass.level.columns; first += kRunBlocks) {
    RunSearch<Tile, true> search(pass, first, row);
    search.search_whole_pixels(source);
    search.search_fractions();
    search.best().store(field.row(row.index) + first);
  }
  field.repeat_ends(row.index);
}

/// Fills `satds` for the blocks in the mask, and calls `beside` for each.
template <typename Tile, typename Beside>
void score_run(const SearchPass& pass, const BlockRun<Tile>& run, const MotionsFor<Tile>& motions,
               const Lanes& wanted, Lanes& __restrict satds, const Beside& beside) {
  const MatchLanes<Tile> match(pass.reference, pass.level, run.places, motions);
  const bool is_fade = model::is_fade(pass.fade);
  const model::Weight weight = pass.fade.of_reference;
  run.for_each(wanted, [&](int i) {
    beside(i);
    satds[i] = run.own[i].satd(is_fade ? match[i].weighed(weight) : match[i]);
  });
}

/// Scores each block's vector and the median of its neighbours by SATD, and keeps the cheaper.
template <typename Tile>
[[gnu::flatten]] void score_row(const SearchPass& pass, const MotionField& field, BlockRow at,
                                MatchArrays matches) {
  using Motions = MotionsFor<Tile>;
  const model::Motion* row = field.row(at.index);
  const model::Motion* above = field.row(at.has_upper ? at.index - 1 : at.index);
  for (int first = 0; first < pass.level.columns; first += kRunBlocks) {
    const BlockRun<Tile> run(pass.frame, pass.level, first, at);
    Motions own = Motions::load(row + first);
    const Motions consensus =
        run.clamped(Motions::median(Motions::load(row + first - 1), Motions::load(above + first),
                                    Motions::load(row + first + 1)));
    Lanes own_satds{};
    const NextRow next_own = run.next_row(pass.frame, pass.level);
    const NextRow next_matches = run.next_row(pass.reference, pass.level, model::kPhases,
                                              row[first + run.count / 2].y / 4 + 1);
    score_run(pass, run, own, all_lanes(-1), own_satds, [&](int i) {
      next_own.prefetch(i);
      next_matches.prefetch(i);
    });
    Lanes consensus_satds = own_satds;
    score_run(pass, run, consensus, own.differ(consensus), consensus_satds, [](int) {});

    const Lanes prices = own.prices(consensus, pass.lambda);
    const Lanes taken =
        make_lanes([&](int i) { return mask_of(consensus_satds[i] <= own_satds[i] + prices[i]); });
    own.take(taken, consensus);
    own.store(matches.motions + run.block, run.count);
    for (int i = 0; i < run.count; ++i)
      matches.satds[run.block + i] =
          own_satds[i] + ((consensus_satds[i] - own_satds[i]) & taken[i]);
  }
}

/// As `model::mvd_bits`.
template <typename Motions>
void count_bits_row(int columns, bool has_upper, MatchArrays matches) {
  using model::Motion;
  // Copies of both rows, with what stands for the neighbours beyond their ends.
  using PaddedRow = std::array<Motion, kMaxPictureSide / model::kSourceBlock + kRunBlocks + 3>;
  const auto pad = [columns](const Motion* motions, PaddedRow& padded) {
    padded[0] = padded[1] = motions[0];
    std::fill_n(std::copy_n(motions, columns, &padded[2]), kRunBlocks + 1, motions[columns - 1]);
    return &padded[2];
  };
  PaddedRow own_row;
  PaddedRow other_row;
  Motion* own = pad(matches.motions, own_row);
  const Motion* other = pad(has_upper ? matches.motions - columns : matches.motions, other_row);
  own[-1] = {};
  for (int first = 0; first < columns; first += kRunBlocks) {
    const Motions predictor = Motions::median(Motions::load(own + first - 1),
                                              Motions::load(other + first - (has_upper ? 0 : 2)),
                                              Motions::load(other + first + 1));
    const Lanes bits = Motions::load(own + first).prices(predictor, 1);
    std::copy_n(bits.begin(), std::min(kRunBlocks, columns - first), matches.bits + first);
  }
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
