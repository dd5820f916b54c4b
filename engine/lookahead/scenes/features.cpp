#include "engine/lookahead/scenes/features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>
#include <tuple>

#include "engine/lookahead/geometry.hpp"
#include "engine/lookahead/scenes/tile_search.hpp"
#include "kernels/lookahead/model.h"

namespace cllookahead::scenes {
namespace {

using Observation = FeatureTracker::Observation;

/// In levels.
constexpr uint8_t kStrongChange = 12;

/// The place of the first feature of describe_prediction.
constexpr int kPredictedShare = 0;

/// Appends features. Each `floor` makes a ratio mean nothing where its terms are next to nothing.
class FeatureList {
 public:
  explicit FeatureList(std::span<int16_t> features) : next_(features.begin()) {}

  [[nodiscard]] int16_t* end() const { return std::to_address(next_); }

  void add(int value) { *next_++ = static_cast<int16_t>(value); }
  void add_share(int64_t part, int64_t whole, int floor = 0) {
    add(static_cast<int>(std::min<int64_t>(part * kOne / (whole + floor), 2 * kOne)));
  }
  void add_log(int64_t value, int floor) { add(log_of(value + floor) - log_of(floor)); }
  /// How far the first is above the second: finely while they are close, and coarsely beyond.
  void add_growth(int64_t value, int64_t base, int floor) {
    constexpr int kFinest = 16;
    const int64_t growth = std::abs(value - base) * 4 * kOne / (value + base + floor);
    add((value < base ? -1 : 1) * (log_of(growth + kFinest) - log_of(kFinest)));
  }

 private:
  static constexpr int kOne = 1024;

  /// 256 times the binary logarithm, to within 2.
  static int log_of(uint64_t value) {
    const int octave = 63 - std::countl_zero(value);
    const int rest = static_cast<int>((value << 8 >> octave) - 256);
    return 256 * octave + rest + (rest * (256 - rest) * 88 >> 16);
  }

  std::span<int16_t>::iterator next_;
};

/// A plane with `cell(i)` in each place. Short loops over bytes are what compilers vectorize best.
template <typename Cell>
Plane plane_of(const Cell& cell) {
  Plane plane;
  for (int i = 0; i < kCells; ++i) plane[i] = cell(i);
  return plane;
}

int total(const Plane& plane) {
  // Not const, so that the compiler sums as it does a distance, which is thrice as fast.
  static Plane black{};
  return distance(plane, black);
}

Plane changes_between(const Sketch& one, const Sketch& other) {
  return plane_of([&](int i) { return gap(one.cells[i], other.cells[i]); });
}

/// 255 in the cells that reach `least`, and 0 in the others.
Plane mask_of(const Plane& plane, uint8_t least) {
  return plane_of([&](int i) { return plane[i] >= least ? 255 : 0; });
}

/// Whether the picture is blank, dark, grey, or as flat in parts as a screen's.
void describe_picture(const Sketch& sketch, FeatureList& list) {
  list.add_log(sketch.brightness, 32 * kCells);
  list.add_log(sketch.contrast, kCells / 4);
  list.add_share(total(mask_of(sketch.strengths, 2)), 255 * kCells);
  constexpr int kEighth = Sketch::kCoarseCells / 8;
  list.add_log(sketch.tones[7 * kEighth] - sketch.tones[kEighth], 2);
  list.add_log(sketch.tones[5 * kEighth] - sketch.tones[3 * kEighth], 2);
  int saturation = 0;
  for (const uint8_t colour : sketch.colours) saturation += std::abs(colour - kZero);
  list.add_log(saturation, 2 * Colours::kCells);
}

/// How unlike the coarse layouts are, whatever the brightness and contrast of each.
void describe_layouts(const Sketch& from, const Sketch& to, FeatureList& list) {
  constexpr int64_t kCount = Sketch::kCoarseCells;
  const auto covariance = [](const Sketch& one, const Sketch& other) {
    const auto& [first, second] = std::tie(one.coarse, other.coarse);
    return kCount * std::inner_product(first.begin(), first.end(), second.begin(), 0) -
           int64_t{std::accumulate(first.begin(), first.end(), 0)} *
               std::accumulate(second.begin(), second.end(), 0) +
           kCount * kCount / 4;
  };
  // A square root is exactly rounded, so the same everywhere.
  const auto whole = static_cast<int64_t>(
      std::sqrt(static_cast<double>(covariance(from, from) * covariance(to, to))));
  list.add_log(std::max<int64_t>(whole - covariance(from, to), 0) * 1024 / whole, 16);
}

/// From -1 if every region's contrast is below its mean in the two others, to 1 if each is above.
/// Transitions and light act on all regions alike, and motion does not.
void describe_agreement(const Sketch& sketch, const Sketch& one, const Sketch& other,
                        FeatureList& list) {
  int sum = 0;
  int magnitude = 0;
  for (int i = 0; i < Sketch::kRegions; ++i) {
    const int excess = 2 * sketch.contrasts[i] - one.contrasts[i] - other.contrasts[i];
    sum += excess;
    magnitude += std::abs(excess);
  }
  list.add_share(sum, magnitude, kCells / 8);
}

/// How much has changed, and whether that is light or content. What stays still is left out.
void describe_change(const Sketch& from, const Sketch& to, FeatureList& list) {
  const Plane changes = changes_between(from, to);
  const Plane changed = mask_of(changes, kVisibleChange);
  const int difference = distance(from.cells, to.cells);
  list.add_log(difference, kCells / 8);
  list.add_share(total(changed), 255 * kCells);
  list.add_share(total(mask_of(changes, kStrongChange)), 255 * kCells);
  list.add_share(std::abs(to.brightness - from.brightness), difference, kCells / 8);
  list.add_log(distance(from.tones, to.tones), Sketch::kCoarseCells / 4);
  list.add_log(distance(from.colours, to.colours), Colours::kCells);
  list.add_log(distance(from.palette, to.palette), Colours::kCells / 2);
  describe_layouts(from, to, list);

  const auto where_changed = [&](const auto& cell) {
    return total(plane_of([&](int i) { return cell(i) & changed[i]; }));
  };
  const int relief = where_changed([&](int i) { return gap(from.relief[i], kZero); }) +
                     where_changed([&](int i) { return gap(to.relief[i], kZero); });
  list.add_share(where_changed([&](int i) { return gap(from.relief[i], to.relief[i]); }), relief,
                 kCells / 2);
  list.add_growth(where_changed([&](int i) { return to.strengths[i]; }),
                  where_changed([&](int i) { return from.strengths[i]; }), kCells / 2);

  // A new slide both loses and gains detail, where typing or a caption does only one.
  const int contrast = from.contrast + to.contrast;
  list.add_share(distance(from.edges, to.edges) * 2, contrast, kCells / 2);
  list.add_share(distance(from.strengths, to.strengths) - std::abs(to.contrast - from.contrast),
                 contrast, kCells / 2);
}

template <size_t kCount>
void describe_blend(const std::array<uint8_t, kCount>& from,
                    const std::array<uint8_t, kCount>& middle,
                    const std::array<uint8_t, kCount>& to, FeatureList& list) {
  std::array<uint8_t, kCount> blend;
  for (size_t i = 0; i < kCount; ++i) blend[i] = (from[i] + to[i] + 1) >> 1;
  list.add_share(distance(middle, blend) + kCount / 16, distance(from, to), kCount / 8);
}

/// The middle of a dissolve is the blend of its ends, and has less detail than they however they
/// move. In a wipe, each cell of the middle is that of one end or the other.
void describe_middle(const Observation& first, const Observation& between, const Observation& last,
                     int blocks, FeatureList& list) {
  const Sketch& from = first.sketch;
  const Sketch& middle = between.sketch;
  const Sketch& to = last.sketch;
  describe_blend(from.cells, middle.cells, to.cells, list);
  describe_blend(from.edges, middle.edges, to.edges, list);
  describe_blend(from.coarse, middle.coarse, to.coarse, list);
  describe_blend(from.colours, middle.colours, to.colours, list);
  const Plane to_nearer = plane_of([&](int i) {
    return std::min(gap(middle.cells[i], from.cells[i]), gap(middle.cells[i], to.cells[i]));
  });
  const int difference = distance(from.cells, to.cells);
  list.add_share(total(to_nearer), difference, kCells / 8);
  // Twice as far as the middle's cells lie outside the range between the ends'.
  const int detour =
      distance(from.cells, middle.cells) + distance(middle.cells, to.cells) - difference;
  list.add_log(detour * 128 / (difference + kCells / 8), 4);
  describe_agreement(middle, from, to, list);
  list.add_growth(2 * middle.spread, from.spread + to.spread, kCells);
  list.add_growth(2 * middle.contrast, from.contrast + to.contrast, kCells);
  list.add_growth(2 * between.detail, first.detail + last.detail, 8 * blocks);
}

/// How far the strongest column, and then the strongest row, stands out from the others.
void describe_lines(const Plane& across, const Plane& down, FeatureList& list) {
  std::array<uint16_t, kColumns> columns{};
  std::array<int, kRows> rows{};
  for (int y = 0; y < kRows; ++y) {
    for (int x = 0; x < kColumns; ++x) columns[x] += across[y * kColumns + x];
    rows[y] = std::accumulate(&down[y * kColumns], &down[y * kColumns] + kColumns, uint16_t{0});
  }
  list.add_share(std::ranges::max(columns), total(across) / 4, kRows);
  list.add_share(std::ranges::max(rows), total(down) / 4, kColumns);
}

/// A wipe changes a narrow band, and each time another. A slide moves a straight seam.
void describe_front(const Sketch& earliest, const Sketch& before, const Sketch& now,
                    FeatureList& list) {
  const Plane changes = changes_between(before, now);
  const Plane earlier = changes_between(earliest, before);
  describe_lines(changes, changes, list);
  list.add_share(distance(changes, earlier), total(changes) + total(earlier), kCells / 8);

  const Plane changed = mask_of(changes, kVisibleChange);
  const auto slopes = [&](int step) {
    constexpr uint8_t kSteepest = 40;  // So that a seam counts by its length.
    Plane plane{};
    for (int i = step; i < kCells - step; ++i) {
      plane[i] = std::min(gap(now.cells[i - step], now.cells[i + step]), kSteepest) & changed[i];
    }
    return plane;
  };
  Plane across = slopes(1);
  for (int i = 0; i < kCells; i += kColumns) across[i] = across[i + kColumns - 1] = 0;
  describe_lines(across, slopes(kColumns), list);
}

constexpr int kFaintTile = 4 * kTileCells;

bool is_lost(const TileMatch& match) { return 2 * match.error > match.relief + kFaintTile; }

/// How well motion explains the tiles that are not still.
void describe_matches(const TileMatches& matches, FeatureList& list) {
  TileMatch sum;
  TileMatch best{.relief = 1, .error = 1};
  int lost = 0;
  for (const TileMatch& match : matches) {
    if (8 * match.in_place < match.relief + kFaintTile) continue;
    sum.relief += match.relief;
    sum.error += match.error;
    lost += is_lost(match);
    if (int64_t{match.error} * best.relief < int64_t{best.error} * match.relief) best = match;
  }
  list.add_share(sum.error, sum.relief, kFaintTile);
  list.add_share(sum.relief > 0 ? best.error : 0, best.relief);
  list.add_share(lost, kTiles);
}

/// How fast the tiles move, and whether together.
void describe_motion(const TileMatches& matches, FeatureList& list) {
  int right = 0;
  int down = 0;
  int speed = 0;
  for (const TileMatch& match : matches) {
    right += match.right;
    down += match.down;
    speed += std::abs(match.right) + std::abs(match.down);
  }
  list.add_log(std::abs(right), 2);
  list.add_log(std::abs(down), 2);
  list.add_log(speed, 2);
}

/// The share of the detail that the back end's search predicts. It sees finer and further than the
/// tiles. The modes' fixed penalties are taken out, so that flat areas count for nothing.
void describe_prediction(const Totals& inter, int64_t detail, int blocks, FeatureList& list) {
  const auto intra_blocks = static_cast<int64_t>(inter.intra_blocks);
  const int64_t penalties =
      intra_blocks * model::kIntraPenalty + (blocks - intra_blocks) * model::kInterPenalty;
  const int64_t left = std::clamp<int64_t>(static_cast<int64_t>(inter.cost) - penalties, 0, detail);
  list.add_share(detail - left, detail, blocks);
  list.add_log((detail - left) * 1024 / (detail + blocks), 16);
  list.add_log(left * 1024 / (detail + blocks), 16);
}

int counted_blocks(const model::Level& level) {
  const int border = 2 * model::uncounted_border(level);
  return (level.columns - border) * (level.rows - border);
}

}  // namespace

FeatureTracker::FeatureTracker(LookaheadBackEnd& back_end, Size size)
    : back_end_(back_end),
      grid_(Geometry(size).base()),
      counted_blocks_(counted_blocks(grid_)),
      ring_(kLags.back() + foreseen_.size()) {}

Observation& FeatureTracker::at(int64_t frame) {
  return ring_[std::max<int64_t>(frame, 0) % std::ssize(ring_)];
}

void FeatureTracker::observe(std::span<const Glimpse> glimpses, ThreadPool& pool) {
  const int64_t first = newest_ + 1;
  // A picture with fewer blocks than cells is small enough to be read here.
  const bool is_small = block_count(grid_) < kCells;
  for (int i = 0; i < std::ssize(glimpses); ++i) {
    if (!is_small) {
      const std::span<const uint8_t> thumbnail = back_end_.thumbnail(first + i);
      foreseen_[i].thumbnail.assign(thumbnail.begin(), thumbnail.end());
    }
    const auto intra_cost = static_cast<int64_t>(back_end_.cost({first + i}).cost);
    at(first + i).detail =
        std::max<int64_t>(intra_cost - counted_blocks_ * model::kIntraPenalty, 0);
  }
  pool.run(glimpses.size(), [&](size_t i) {
    const LumaView thumbnail{
        foreseen_[i].thumbnail.data(), grid_.columns, {grid_.columns, grid_.rows}};
    at(first + static_cast<int64_t>(i))
        .sketch.draw(is_small ? glimpses[i].luma : thumbnail, glimpses[i].chroma);
  });
  for (int64_t frame = first; frame < first + std::ssize(glimpses); ++frame) {
    Observation& now = at(frame);
    now.step = distance(at(frame - 1).sketch.cells, now.sketch.cells);
    now.abrupt = 4 * now.step > 5 * at(frame - 1).step + 8 * kCells;
  }
}

void FeatureTracker::foresee(std::span<const Glimpse> glimpses, ThreadPool& pool) {
  if (newest_ + 1 < foreseen_end_) return;
  glimpses = glimpses.first(std::min(glimpses.size(), foreseen_.size()));
  observe(glimpses, pool);
  foreseen_first_ = newest_ + 1;
  foreseen_end_ = foreseen_first_ + std::ssize(glimpses);
  pool.run(glimpses.size(), [&](size_t place) {
    const int64_t frame = foreseen_first_ + static_cast<int64_t>(place);
    for (size_t i = 0; i < kLags.size(); ++i) {
      // What has changed over many frames is much the same a frame later.
      constexpr int kUpdatesPerLag = 8;
      const bool is_due = frame % std::max(kLags[i] / kUpdatesPerLag, 1) == 0;
      Features lag;
      foreseen_[place].lags[i].assign(
          lag.begin(), lag.begin() + (is_due ? describe_lag(frame, kLags[i], lag) : 0));
    }
  });
}

const Features& FeatureTracker::next(const Glimpse& glimpse) {
  ThreadPool this_thread(1);
  foresee({&glimpse, 1}, this_thread);
  ++newest_;
  const Observation& now = back(0);
  const Observation& before = back(1);
  FeatureList list(features_);

  describe_prediction(back_end_.cost({newest_, newest_ > 0 ? 1 : 0}), now.detail, counted_blocks_,
                      list);
  list.add_log(std::min(counted_blocks_, 100), 4);  // Few blocks say little.
  list.add_log(std::min<int64_t>(newest_, 4), 1);
  describe_picture(now.sketch, list);
  list.add_growth(now.detail, before.detail, 4 * counted_blocks_);
  list.add_growth(now.sketch.contrast, before.sketch.contrast, kCells / 2);
  list.add_growth(now.sketch.brightness, before.sketch.brightness, 64 * kCells);
  list.add_growth(now.sketch.spread, before.sketch.spread, kCells / 2);
  describe_agreement(now.sketch, before.sketch, before.sketch, list);
  list.add_growth(now.step, before.step, kCells / 4);
  describe_front(back(2).sketch, before.sketch, now.sketch, list);

  int16_t* start = list.end();
  for (size_t i = 0; i < kLags.size(); ++i) {
    if (const auto& lag = foreseen_[newest_ - foreseen_first_].lags[i]; !lag.empty()) {
      lag_sizes_[i] = std::ranges::copy(lag, start).out - start;
    }
    start += lag_sizes_[i];
  }
  return features_;
}

bool FeatureTracker::returns_from(int lag) {
  const Plane& now = back(0).sketch.relief;
  const TileMatches across = match_tiles<kFar>(back(lag).sketch.relief, now);
  // What the frame before matches as well is an overlay, or chance.
  const TileMatches adjacent = match_tiles<kFar>(back(1).sketch.relief, now);
  int found = 0;
  for (int i = 0; i < kTiles; ++i) {
    found += 2 * across[i].error < across[i].relief && 5 * across[i].error < 4 * adjacent[i].error;
  }
  return found > kTiles / 2;
}

bool FeatureTracker::replaces_held_picture() {
  constexpr int kUnpredicted = 1024 / 20;
  const Sketch& now = back(0).sketch;
  const Sketch& held = back(1).sketch;
  if (newest_ < 3 || !back(0).abrupt || std::max(back(1).step, back(2).step) > kCells / 4 ||
      features_[kPredictedShare] > kUnpredicted) {
    return false;
  }
  return kTiles / 2 < std::ranges::count_if(match_tiles<kNear>(held.relief, now.relief), is_lost) &&
         std::min(now.contrast, held.contrast) > 2 * kCells;
}

bool FeatureTracker::changes_tone() {
  const int tone = distance(back(0).sketch.tones, back(1).sketch.tones);
  return tone > 8 * Sketch::kCoarseCells &&
         4 * tone > 3 * distance(back(0).sketch.coarse, back(1).sketch.coarse);
}

ptrdiff_t FeatureTracker::describe_lag(int64_t frame, int lag, std::span<int16_t> features) {
  constexpr int kFurthestSearch = 8;
  const Observation& first = at(frame - lag);
  const Observation& now = at(frame);
  FeatureList list(features);
  describe_change(first.sketch, now.sketch, list);
  if (lag % 2 == 0) describe_middle(first, at(frame - lag / 2), now, counted_blocks_, list);
  if (lag <= kFurthestSearch) {
    // Two or three frames back, a search is worth its time only across what may be a flash.
    const bool moves = lag == 1 || lag >= 4 || at(frame - lag + 1).abrupt || now.abrupt;
    const TileMatches matches =
        (moves ? match_tiles<kNear> : match_tiles<Reach{}>)(first.sketch.relief, now.sketch.relief);
    describe_matches(matches, list);
    if (lag == 1) describe_motion(matches, list);
  }
  return list.end() - features.data();
}

}  // namespace cllookahead::scenes
