#include "engine/lookahead/scenes/features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>

#include "engine/lookahead/scenes/tile_search.hpp"
#include "engine/simd/wide.hpp"

namespace cllookahead::scenes {
namespace {

/// In 8-bit luma levels.
constexpr uint8_t kStrongChange = 12;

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
  list.add_log(layout_change(from, to), 16);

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
void describe_middle(const Picture& first, const Picture& between, const Picture& last,
                     FeatureList& list) {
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
  const auto detail = [](const Picture& picture) { return picture.sketch.prediction.detail; };
  list.add_growth(2 * detail(between), detail(first) + detail(last),
                  8 * last.sketch.prediction.blocks);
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

/// How well motion explains the tiles that are not still.
void describe_matches(const TileMatches& matches, FeatureList& list) {
  TileMatch sum;
  TileMatch best{.energy = 1, .error = 1};
  int lost = 0;
  for (const TileMatch& match : matches) {
    if (8 * match.in_place < match.energy + kFaintTile) continue;
    sum.energy += match.energy;
    sum.error += match.error;
    lost += match.is_lost();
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
/// tiles.
void describe_prediction(const Prediction& now, FeatureList& list) {
  list.add(now.predicted());
  list.add_log(now.predicted(), 16);
  list.add_log(1024 - now.predicted(), 16);
  list.add_log(std::min(now.blocks, 400), 4);  // Few blocks say little.
}

/// The rest of what that search has found. Still parts of the frame add nothing to these.
void describe_search(const Picture& earlier, const Picture& picture, FeatureList& list) {
  const Prediction& before = earlier.sketch.prediction;
  const Prediction& now = picture.sketch.prediction;
  const Size area = picture.signature.area.size;
  const int samples = picture.sketch.size.width * picture.sketch.size.height;
  const int blocks =
      std::max(static_cast<int>(int64_t{now.blocks} * area.width * area.height / samples), 1);
  list.add_share(area.width * area.height, samples);
  list.add_share(now.intra_blocks, blocks);
  list.add_log(std::min<int64_t>(now.residual / blocks, 1024), 8);
  list.add_growth(now.residual, before.residual, 4 * blocks);
  list.add_log(now.predicted_in_motion(), 16);
  list.add_growth(now.predicted_in_motion(), before.predicted_in_motion(), 32);
  list.add_share(now.still, now.detail, now.blocks);
  // In parts of the picture's size, so that this leaves no trace.
  const auto side = static_cast<int>(std::sqrt(blocks));
  list.add_log(4 * now.motion / blocks / side, 2);
  list.add_growth(now.motion, before.motion, blocks * side);
  list.add_log(4 * now.vector_bits / blocks, 8);
}

}  // namespace

void FeatureTracker::add(std::span<Sketch> sketches, ThreadPool& pool, const Visit& visit) {
  pictures_.add(sketches, pool, [&](int64_t first, int64_t end) {
    pool.run(end - first, [&](size_t i) {
      simd::widened([&] { describe_lags(first + static_cast<int64_t>(i), batch_[i]); });
    });
    for (int64_t number = first; number < end; ++number) {
      newest_ = number;
      simd::widened([&] { describe_newest(batch_[number - first]); });
      visit(features_);
    }
  });
}

void FeatureTracker::describe_newest(const LagFeatures& lags) {
  const Picture& now = back(0);
  const Picture& before = back(1);
  const Prediction& prediction = now.sketch.prediction;
  FeatureList list(features_);
  describe_prediction(prediction, list);
  list.add_log(std::min<int64_t>(newest_, 4), 1);
  describe_picture(now.signature, list);
  list.add_growth(prediction.detail, before.sketch.prediction.detail, 4 * prediction.blocks);
  list.add_growth(now.signature.contrast, before.signature.contrast, kCells / 2);
  list.add_growth(now.signature.brightness, before.signature.brightness, 64 * kCells);
  list.add_growth(now.signature.spread, before.signature.spread, kCells / 2);
  describe_agreement(now.signature, before.signature, before.signature, list);
  list.add_growth(now.step, before.step, kCells / 4);
  describe_wipe(back(2).signature, before.signature, now.signature, list);

  int16_t* start = list.end();
  for (size_t i = 0; i < kLags.size(); ++i) {
    if (!lags[i].empty()) lag_sizes_[i] = std::ranges::copy(lags[i], start).out - start;
    start += lag_sizes_[i];
  }

  FeatureList rest({start, features_.end()});
  describe_search(before, now, rest);
  // How long the two pictures before were held.
  rest.add_log(std::max<int64_t>(now.frame - before.frame - 1, 0), 1);
  rest.add_log(std::max<int64_t>(before.frame - back(2).frame - 1, 0), 1);
}

void FeatureTracker::describe_lags(int64_t number, LagFeatures& lags) const {
  constexpr int kMaxSearchLag = 8;
  // What has changed over many pictures is much the same a picture later.
  constexpr int kUpdatesPerLag = 8;
  const Picture& now = pictures_[number];
  for (size_t i = 0; i < kLags.size(); ++i) {
    const int lag = kLags[i];
    lags[i].clear();
    if (number % std::max(lag / kUpdatesPerLag, 1) != 0) continue;
    const Picture& first = pictures_[number - lag];
    Features features;
    FeatureList list(features);
    describe_change(first.signature, now.signature, list);
    if (lag % 2 == 0) describe_middle(first, pictures_[number - lag / 2], now, list);
    if (lag <= kMaxSearchLag) {
      // Two or three pictures back, a search is worth its time only across what may be a flash.
      const bool moves = lag == 1 || lag >= 4 || pictures_[number - lag + 1].abrupt || now.abrupt;
      const TileMatches matches =
          (moves ? match_tiles<kNear> : match_tiles<SearchRange{}>)(first.signature.normalized,
                                                                    now.signature.normalized);
      describe_matches(matches, list);
      if (lag == 1) describe_motion(matches, list);
    }
    lags[i].assign(features.data(), list.end());
  }
}

}  // namespace cllookahead::scenes
