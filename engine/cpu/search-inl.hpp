// The motion search: the exhaustive scan, the test of a fade weight, and the refining passes.
#if defined(CLLOOKAHEAD_SEARCH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLLOOKAHEAD_SEARCH_INL
#undef CLLOOKAHEAD_SEARCH_INL
#else
#define CLLOOKAHEAD_SEARCH_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "engine/cpu/grid.hpp"
#include "engine/cpu/plain_tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

template <typename Tile>
HWY_INLINE Tile quarter_pixel_match(const uint8_t* home, const MatchOffsets& offsets, int x,
                                    int y) {
  const uint8_t* whole = home + offsets.whole(x, y);
  const auto& [before, after] = offsets.fraction(x, y);
  return Tile::load(whole + before, offsets.stride())
      .average(Tile::load(whole + after, offsets.stride()));
}

/// Block (x, y) as the search sees it.
template <typename Tile>
HWY_INLINE Tile searched_block(const SearchPass& pass, int x, int y) {
  const Tile own = Tile::load(pass.frame + block_offset(pass.level, x, y), pass.level.stride);
  return model::is_fade(pass.fade) ? own.weighed(pass.fade.of_block) : own;
}

template <typename Tile>
void scan(const SearchPass& pass, int radius, model::Motion* field) {
  using namespace model;
  const Level level = pass.level;
  const uint8_t* bits = bits_against(0);
  for (int y = 0; y < level.rows; ++y) {
    for (int x = 0; x < level.columns; ++x) {
      const Tile own = searched_block<Tile>(pass, x, y);
      const uint8_t* home = pass.reference + block_offset(level, x, y);
      const Motion low = clamp_motion(make_motion(-4 * radius, -4 * radius), level, x, y);
      const Motion high = clamp_motion(make_motion(4 * radius, 4 * radius), level, x, y);
      // The cost, then the row and the column, so that the first of equals wins.
      uint32_t least = UINT32_MAX;
      for (int dy = low.y; dy <= high.y; dy += 4) {
        for (int dx = low.x; dx <= high.x; dx += 4) {
          const int sad =
              own.sad(Tile::load(home + (dy >> 2) * level.stride + (dx >> 2), level.stride));
          const uint32_t cost = sad + pass.lambda * (bits[dx] + bits[dy]);
          least = std::min(least, cost << 16 | (dy - low.y) << 6 | (dx - low.x) >> 2);
        }
      }
      *field++ = make_motion(low.x + 4 * (least & 0xff), low.y + 4 * (least >> 8 & 0xff));
    }
  }
}

template <typename Tile>
bool fade_helps(const SearchPass& pass, const model::Motion* field) {
  const MatchOffsets offsets(pass.level);
  const model::Weight weight = pass.fade.of_reference;
  uint64_t plain = 0;
  uint64_t weighted = 0;
  for (int y = 0; y < pass.level.rows; ++y) {
    for (int x = 0; x < pass.level.columns; ++x, ++field) {
      const Tile own = Tile::load(pass.frame + block_offset(pass.level, x, y), offsets.stride());
      const uint8_t* home = pass.reference + block_offset(pass.level, x, y);
      const Tile moved = Tile::load(home + offsets.whole(field->x, field->y), offsets.stride());
      plain += own.sad(moved);
      weighted += std::min(own.sad(moved.weighed(weight)),
                           own.sad(Tile::load(home, offsets.stride()).weighed(weight)));
    }
  }
  return model::fade_pays(weighted, plain);
}

/// Searches a run of blocks in one row. Each step is its own loop over the run and has no branch on
/// the pixels, so the processor overlaps many blocks instead of waiting on one block's chain.
template <typename Tile>
class RunSearch {
 public:
  static constexpr int kMostBlocks = 64;

  RunSearch(const SearchPass& pass, const SourceField& source)
      : pass_(pass), source_(source), offsets_(pass.level) {}

  /// Starts on the blocks from (`first`, `y`) on, and returns how many those are.
  template <int CandidateCount>
  int search_whole_pixels(int first, int y) {
    count_ = std::min(kMostBlocks, pass_.level.columns - first);
    std::array<Probe*, kMostBlocks> moving;
    for (int i = 0; i < count_; ++i) {
      start<CandidateCount>(probes_[i], first + i, y);
      moving[i] = &probes_[i];
    }
    int count = count_;
    for (int round = 0; round < model::kStepRounds && count > 0; ++round) {
      for (int i = 0; i < count; ++i) {
        moving[i]->cost_before = moving[i]->cost;
        step<4, 0>(*moving[i]);
      }
      int kept = 0;
      for (int i = 0; i < count; ++i) {
        Probe* probe = moving[i];
        step<0, 4>(*probe);
        moving[kept] = probe;
        kept += probe->cost != probe->cost_before;
      }
      count = kept;
    }
    return count_;
  }

  void search_fractions() {
    for (int i = 0; i < count_; ++i) step<2, 0>(probes_[i]);
    for (int i = 0; i < count_; ++i) step<0, 2>(probes_[i]);
    for (int i = 0; i < count_; ++i) step<1, 0>(probes_[i]);
    for (int i = 0; i < count_; ++i) step<0, 1>(probes_[i]);
  }

  [[nodiscard]] model::Motion motion(int i) const {
    return model::make_motion(probes_[i].x, probes_[i].y);
  }

  [[nodiscard]] int satd(int i) const {
    const Probe& probe = probes_[i];
    const Tile match = quarter_pixel_match<Tile>(probe.home, offsets_, probe.x, probe.y);
    if (!model::is_fade(pass_.fade)) return probe.own.satd(match);
    return Tile::load(pass_.frame + (probe.home - pass_.reference), offsets_.stride())
        .satd(match.weighed(pass_.fade.of_reference));
  }

 private:
  struct Probe {
    Tile own;
    const uint8_t* home;
    const uint8_t* x_bits;
    const uint8_t* y_bits;
    int x;
    int y;
    int cost;
    int cost_before;
  };

  /// `Unit` is the finest fraction that the vector may have, in quarter pixels.
  template <int Unit>
  [[nodiscard]] HWY_INLINE Tile match(const Probe& probe, int x, int y) const {
    if constexpr (Unit == 1) return quarter_pixel_match<Tile>(probe.home, offsets_, x, y);
    const ptrdiff_t phase = Unit == 2 ? offsets_.fraction(x, y)[0] : 0;
    return Tile::load(probe.home + offsets_.whole(x, y) + phase, offsets_.stride());
  }

  [[nodiscard]] HWY_INLINE int price(const Probe& probe, int x, int y) const {
    return pass_.lambda * (probe.x_bits[x] + probe.y_bits[y]);
  }

  template <int CandidateCount>
  HWY_INLINE void start(Probe& probe, int x, int y) const {
    using namespace model;
    const Candidates candidates =
        gather_candidates(source_.motion, source_.level, source_.shift, pass_.level, x, y);
    const Motion* vectors = candidates.vectors;
    const Motion predictor = median_motion(vectors[0], vectors[1], vectors[2]);
    probe.own = searched_block<Tile>(pass_, x, y);
    probe.home = pass_.reference + block_offset(pass_.level, x, y);
    probe.x_bits = bits_against(predictor.x);
    probe.y_bits = bits_against(predictor.y);
    int least = INT32_MAX;  // The cost, then the candidate's number.
    for (int i = 0; i < CandidateCount; i += 2) {
      const Motion a = vectors[i];
      const Motion b = vectors[i + 1];
      const SadPair sads = probe.own.sads(match<4>(probe, a.x, a.y), match<4>(probe, b.x, b.y));
      least = std::min(least, (sads.first + price(probe, a.x, a.y)) * 8 + i);
      least = std::min(least, (sads.second + price(probe, b.x, b.y)) * 8 + i + 1);
    }
    probe.x = vectors[least & 7].x;
    probe.y = vectors[least & 7].y;
    probe.cost = least >> 3;
  }

  /// Moves to the better of the two neighbours along one axis, if it beats staying.
  template <int Dx, int Dy>
  HWY_INLINE void step(Probe& probe) const {
    const int x = probe.x;
    const int y = probe.y;
    const SadPair sads = probe.own.sads(match<Dx + Dy>(probe, x - Dx, y - Dy),
                                        match<Dx + Dy>(probe, x + Dx, y + Dy));
    // The low bits break ties in the order stay, back, on; and give the direction.
    const int back = (sads.first + price(probe, x - Dx, y - Dy)) * 4 + 1;
    const int on = (sads.second + price(probe, x + Dx, y + Dy)) * 4 + 2;
    const int least = std::min(probe.cost * 4, std::min(back, on));
    const int direction = (least >> 1 & 1) - (least & 1);
    probe.x = x + direction * Dx;
    probe.y = y + direction * Dy;
    probe.cost = least >> 2;
  }

  const SearchPass pass_;
  const SourceField source_;
  const MatchOffsets offsets_;
  int count_ = 0;
  std::array<Probe, kMostBlocks> probes_;
};

template <typename Tile>
void refine(const SearchPass& pass, const SourceField& source, model::Motion* field) {
  RunSearch<Tile> search(pass, source);
  for (int y = 0; y < pass.level.rows; ++y) {
    for (int first = 0; first < pass.level.columns; first += search.kMostBlocks) {
      const int count = search.template search_whole_pixels<model::kCandidates>(first, y);
      for (int i = 0; i < count; ++i) *field++ = search.motion(i);
    }
  }
}

template <typename Tile>
void finish_row(const SearchPass& pass, const SourceField& source, int y, model::Match* matches) {
  RunSearch<Tile> search(pass, source);
  matches += y * pass.level.columns;
  for (int first = 0; first < pass.level.columns; first += search.kMostBlocks) {
    const int count = search.template search_whole_pixels<model::kFinalCandidates>(first, y);
    search.search_fractions();
    for (int i = 0; i < count; ++i) {
      *matches++ = {search.motion(i), static_cast<uint16_t>(search.satd(i)), 0};
    }
  }
}

inline void price_row(const model::Level& level, int y, model::Match* matches) {
  const int columns = level.columns;
  for (int x = 0; x < columns; ++x) {
    matches[y * columns + x].bits = model::coded_bits(matches, columns, x, y);
  }
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
