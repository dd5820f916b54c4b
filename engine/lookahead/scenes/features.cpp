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

using FrameStats = FeatureTracker::FrameStats;

/// In 8-bit luma levels.
constexpr uint8_t kStrongChange = 12;

/// The index of describe_prediction's first feature.
constexpr int kPredictedShare = 0;

/// Appends features. Each `floor` damps a ratio or logarithm whose terms are near zero.
class FeatureList {
 public:
  explicit FeatureList(std::span<int16_t> features) : next_(features.begin()) {}

  [[nodiscard]] int16_t* end() const { return std::to_address(next_); }

  void add(int value) { *next_++ = static_cast<int16_t>(value); }
  void add_share(int64_t part, int64_t whole, int floor = 0) {
    add(static_cast<int>(std::min<int64_t>(part * kOne / (whole + floor), 2 * kOne)));
  }
  void add_log(int64_t value, int floor) { add(log_of(value + floor) - log_of(floor)); }
  /// The signed relative difference of `value` from `base`, on a logarithmic scale.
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
  // Not const, so that the compiler keeps the SAD instruction: three times as fast as a plain sum.
  static Plane black{};
  return sad(plane, black);
}

Plane changes_between(const Signature& one, const Signature& other) {
  return plane_of([&](int i) { return abs_diff(one.cells[i], other.cells[i]); });
}

/// 255 in the cells that reach `least`, and 0 in the others.
Plane mask_of(const Plane& plane, uint8_t least) {
  return plane_of([&](int i) { return plane[i] >= least ? 255 : 0; });
}

/// Whether the picture is blank, dark, grey, or as flat in parts as a screen's.
void describe_picture(const Signature& signature, FeatureList& list) {
  list.add_log(signature.brightness, 32 * kCells);
  list.add_log(signature.contrast, kCells / 4);
  list.add_share(total(mask_of(signature.strengths, 2)), 255 * kCells);
  constexpr int kEighth = Signature::kCoarseCells / 8;
  list.add_log(signature.sorted_luma[7 * kEighth] - signature.sorted_luma[kEighth], 2);
  list.add_log(signature.sorted_luma[5 * kEighth] - signature.sorted_luma[3 * kEighth], 2);
  int saturation = 0;
  for (const uint8_t colour : signature.colours) saturation += std::abs(colour - kZero);
  list.add_log(saturation, 2 * kChromaCells);
}

/// The logarithm of 1 - correlation of the coarse cells, which ignores brightness and contrast.
void describe_layouts(const Signature& from, const Signature& to, FeatureList& list) {
  constexpr int64_t kCount = Signature::kCoarseCells;
  const auto covariance = [](const Signature& one, const Signature& other) {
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
void describe_agreement(const Signature& signature, const Signature& one, const Signature& other,
                        FeatureList& list) {
  int sum = 0;
  int magnitude = 0;
  for (int i = 0; i < Signature::kRegions; ++i) {
    const int excess = 2 * signature.contrasts[i] - one.contrasts[i] - other.contrasts[i];
    sum += excess;
    magnitude += std::abs(excess);
  }
  list.add_share(sum, magnitude, kCells / 8);
}

/// How much has changed, and whether that is light or content. What stays still is left out.
void describe_change(const Signature& from, const Signature& to, FeatureList& list) {
  const Plane changes = changes_between(from, to);
  const Plane changed = mask_of(changes, kVisibleChange);
  const int difference = sad(from.cells, to.cells);
  list.add_log(difference, kCells / 8);
  list.add_share(total(changed), 255 * kCells);
  list.add_share(total(mask_of(changes, kStrongChange)), 255 * kCells);
  list.add_share(std::abs(to.brightness - from.brightness), difference, kCells / 8);
  list.add_log(sad(from.sorted_luma, to.sorted_luma), Signature::kCoarseCells / 4);
  list.add_log(sad(from.colours, to.colours), kChromaCells);
  list.add_log(sad(from.sorted_chroma, to.sorted_chroma), kChromaCells / 2);
  describe_layouts(from, to, list);

  const auto where_changed = [&](const auto& cell) {
    return total(plane_of([&](int i) { return cell(i) & changed[i]; }));
  };
  const int energy = where_changed([&](int i) { return abs_diff(from.normalized[i], kZero); }) +
                     where_changed([&](int i) { return abs_diff(to.normalized[i], kZero); });
  list.add_share(
      where_changed([&](int i) { return abs_diff(from.normalized[i], to.normalized[i]); }), energy,
      kCells / 2);
  list.add_growth(where_changed([&](int i) { return to.strengths[i]; }),
                  where_changed([&](int i) { return from.strengths[i]; }), kCells / 2);

  // A new slide both loses and gains detail, where typing or a caption does only one.
  const int contrast = from.contrast + to.contrast;
  list.add_share(sad(from.edges, to.edges) * 2, contrast, kCells / 2);
  list.add_share(sad(from.strengths, to.strengths) - std::abs(to.contrast - from.contrast),
                 contrast, kCells / 2);
}

template <size_t kCount>
void describe_blend(const std::array<uint8_t, kCount>& from,
                    const std::array<uint8_t, kCount>& middle,
                    const std::array<uint8_t, kCount>& to, FeatureList& list) {
  std::array<uint8_t, kCount> blend;
  for (size_t i = 0; i < kCount; ++i) blend[i] = (from[i] + to[i] + 1) >> 1;
  list.add_share(sad(middle, blend) + kCount / 16, sad(from, to), kCount / 8);
}

/// The middle of a dissolve is the blend of its ends, and has less detail than they however they
/// move. In a wipe, each cell of the middle is that of one end or the other.
void describe_middle(const FrameStats& first, const FrameStats& between, const FrameStats& last,
                     int blocks, FeatureList& list) {
  const Signature& from = first.signature;
  const Signature& middle = between.signature;
  const Signature& to = last.signature;
  describe_blend(from.cells, middle.cells, to.cells, list);
  describe_blend(from.edges, middle.edges, to.edges, list);
  describe_blend(from.coarse, middle.coarse, to.coarse, list);
  describe_blend(from.colours, middle.colours, to.colours, list);
  const Plane to_nearer = plane_of([&](int i) {
    return std::min(abs_diff(middle.cells[i], from.cells[i]),
                    abs_diff(middle.cells[i], to.cells[i]));
  });
  const int difference = sad(from.cells, to.cells);
  list.add_share(total(to_nearer), difference, kCells / 8);
  // Twice the summed distance by which the middle's cells lie outside the range of the two ends.
  const int detour = sad(from.cells, middle.cells) + sad(middle.cells, to.cells) - difference;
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

/// A wipe changes a narrow band, a different one each frame. A slide moves a straight seam.
void describe_wipe(const Signature& earliest, const Signature& before, const Signature& now,
                   FeatureList& list) {
  const Plane changes = changes_between(before, now);
  const Plane earlier = changes_between(earliest, before);
  describe_lines(changes, changes, list);
  list.add_share(sad(changes, earlier), total(changes) + total(earlier), kCells / 8);

  const Plane changed = mask_of(changes, kVisibleChange);
  const auto slopes = [&](int step) {
    constexpr uint8_t kMaxSlope = 40;  // So that a seam counts by its length.
    Plane plane{};
    for (int i = step; i < kCells - step; ++i) {
      plane[i] =
          std::min(abs_diff(now.cells[i - step], now.cells[i + step]), kMaxSlope) & changed[i];
    }
    return plane;
  };
  Plane across = slopes(1);
  for (int i = 0; i < kCells; i += kColumns) across[i] = across[i + kColumns - 1] = 0;
  describe_lines(across, slopes(kColumns), list);
}

constexpr int kFaintTile = 4 * kTileCells;

bool is_unmatched(const TileMatch& match) { return 2 * match.error > match.energy + kFaintTile; }

/// How well motion explains the tiles that are not still.
void describe_matches(const TileMatches& matches, FeatureList& list) {
  TileMatch sum;
  TileMatch best{.energy = 1, .error = 1};
  int lost = 0;
  for (const TileMatch& match : matches) {
    if (8 * match.in_place < match.energy + kFaintTile) continue;
    sum.energy += match.energy;
    sum.error += match.error;
    lost += is_unmatched(match);
    if (int64_t{match.error} * best.energy < int64_t{best.error} * match.energy) best = match;
  }
  list.add_share(sum.error, sum.energy, kFaintTile);
  list.add_share(sum.energy > 0 ? best.error : 0, best.energy);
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
      ring_(kLags.back() + precomputed_.size()) {}

FrameStats& FeatureTracker::at(int64_t frame) {
  return ring_[std::max<int64_t>(frame, 0) % std::ssize(ring_)];
}

void FeatureTracker::measure(std::span<const InputFrame> inputs, ThreadPool& pool) {
  const int64_t first = newest_ + 1;
  // A picture with fewer blocks than cells is small enough to be read here.
  const bool is_small = block_count(grid_) < kCells;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (!is_small) {
      const std::span<const uint8_t> thumbnail = back_end_.thumbnail(first + i);
      precomputed_[i].thumbnail.assign(thumbnail.begin(), thumbnail.end());
    }
    const auto intra_cost = static_cast<int64_t>(back_end_.cost({first + i}).cost);
    at(first + i).detail =
        std::max<int64_t>(intra_cost - counted_blocks_ * model::kIntraPenalty, 0);
  }
  pool.run(inputs.size(), [&](size_t i) {
    const LumaView thumbnail{
        precomputed_[i].thumbnail.data(), grid_.columns, {grid_.columns, grid_.rows}};
    at(first + static_cast<int64_t>(i))
        .signature.compute(is_small ? inputs[i].luma : thumbnail, inputs[i].chroma);
  });
  for (int64_t frame = first; frame < first + std::ssize(inputs); ++frame) {
    FrameStats& now = at(frame);
    now.step = sad(at(frame - 1).signature.cells, now.signature.cells);
    now.abrupt = 4 * now.step > 5 * at(frame - 1).step + 8 * kCells;
  }
}

void FeatureTracker::precompute(std::span<const InputFrame> inputs, ThreadPool& pool) {
  if (newest_ + 1 < precomputed_end_) return;
  inputs = inputs.first(std::min(inputs.size(), precomputed_.size()));
  measure(inputs, pool);
  precomputed_first_ = newest_ + 1;
  precomputed_end_ = precomputed_first_ + std::ssize(inputs);
  pool.run(inputs.size(), [&](size_t place) {
    const int64_t frame = precomputed_first_ + static_cast<int64_t>(place);
    for (size_t i = 0; i < kLags.size(); ++i) {
      // What has changed over many frames is much the same a frame later.
      constexpr int kUpdatesPerLag = 8;
      const bool is_due = frame % std::max(kLags[i] / kUpdatesPerLag, 1) == 0;
      Features lag;
      precomputed_[place].lags[i].assign(
          lag.begin(), lag.begin() + (is_due ? describe_lag(frame, kLags[i], lag) : 0));
    }
  });
}

const Features& FeatureTracker::next(const InputFrame& input) {
  ThreadPool this_thread(1);
  precompute({&input, 1}, this_thread);
  ++newest_;
  const FrameStats& now = back(0);
  const FrameStats& before = back(1);
  FeatureList list(features_);

  describe_prediction(back_end_.cost({newest_, newest_ > 0 ? 1 : 0}), now.detail, counted_blocks_,
                      list);
  list.add_log(std::min(counted_blocks_, 100), 4);  // Few blocks say little.
  list.add_log(std::min<int64_t>(newest_, 4), 1);
  describe_picture(now.signature, list);
  list.add_growth(now.detail, before.detail, 4 * counted_blocks_);
  list.add_growth(now.signature.contrast, before.signature.contrast, kCells / 2);
  list.add_growth(now.signature.brightness, before.signature.brightness, 64 * kCells);
  list.add_growth(now.signature.spread, before.signature.spread, kCells / 2);
  describe_agreement(now.signature, before.signature, before.signature, list);
  list.add_growth(now.step, before.step, kCells / 4);
  describe_wipe(back(2).signature, before.signature, now.signature, list);

  int16_t* start = list.end();
  for (size_t i = 0; i < kLags.size(); ++i) {
    if (const auto& lag = precomputed_[newest_ - precomputed_first_].lags[i]; !lag.empty()) {
      lag_sizes_[i] = std::ranges::copy(lag, start).out - start;
    }
    start += lag_sizes_[i];
  }
  return features_;
}

bool FeatureTracker::repeats_frame(int lag) {
  const Plane& now = back(0).signature.normalized;
  const TileMatches across = match_tiles<kFar>(back(lag).signature.normalized, now);
  // What the frame before matches as well is an overlay, or chance.
  const TileMatches adjacent = match_tiles<kFar>(back(1).signature.normalized, now);
  int found = 0;
  for (int i = 0; i < kTiles; ++i) {
    found += 2 * across[i].error < across[i].energy && 5 * across[i].error < 4 * adjacent[i].error;
  }
  return found > kTiles / 2;
}

bool FeatureTracker::replaces_held_picture() {
  constexpr int kUnpredicted = 1024 / 20;
  const Signature& now = back(0).signature;
  const Signature& held = back(1).signature;
  if (newest_ < 3 || !back(0).abrupt || std::max(back(1).step, back(2).step) > kCells / 4 ||
      features_[kPredictedShare] > kUnpredicted) {
    return false;
  }
  return kTiles / 2 < std::ranges::count_if(match_tiles<kNear>(held.normalized, now.normalized),
                                            is_unmatched) &&
         std::min(now.contrast, held.contrast) > 2 * kCells;
}

bool FeatureTracker::changes_histogram() {
  const int histogram_change = sad(back(0).signature.sorted_luma, back(1).signature.sorted_luma);
  return histogram_change > 8 * Signature::kCoarseCells &&
         4 * histogram_change > 3 * sad(back(0).signature.coarse, back(1).signature.coarse);
}

ptrdiff_t FeatureTracker::describe_lag(int64_t frame, int lag, std::span<int16_t> features) {
  constexpr int kMaxSearchLag = 8;
  const FrameStats& first = at(frame - lag);
  const FrameStats& now = at(frame);
  FeatureList list(features);
  describe_change(first.signature, now.signature, list);
  if (lag % 2 == 0) describe_middle(first, at(frame - lag / 2), now, counted_blocks_, list);
  if (lag <= kMaxSearchLag) {
    // Two or three frames back, a search is worth its time only across what may be a flash.
    const bool moves = lag == 1 || lag >= 4 || at(frame - lag + 1).abrupt || now.abrupt;
    const TileMatches matches =
        (moves ? match_tiles<kNear> : match_tiles<SearchRange{}>)(first.signature.normalized,
                                                                  now.signature.normalized);
    describe_matches(matches, list);
    if (lag == 1) describe_motion(matches, list);
  }
  return list.end() - features.data();
}

}  // namespace cllookahead::scenes
