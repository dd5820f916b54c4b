// A device waits for this code on every frame. So it works on short arrays in loops that vectorize,
// and never sorts.
#include "engine/light/light_sample.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace cllookahead {
namespace {

constexpr int kRunPixels = 16;
constexpr int kRunsAcross = 16;

/// One number a run, in sixteenths of a grey level.
class RunValues {
 public:
  /// In place of a value that is to be left out.
  static constexpr int kSkipped = std::numeric_limits<int16_t>::max();

  RunValues(int count, const auto& value) : count_(count) {
    for (int i = 0; i < count; ++i) values_[i] = static_cast<int16_t>(value(i));
  }

  int operator[](int i) const { return values_[i]; }
  [[nodiscard]] int size() const { return count_; }
  [[nodiscard]] int sum() const {
    return std::accumulate(values_.data(), values_.data() + count_, 0);
  }
  [[nodiscard]] int median() const { return quantile(4); }

  /// The mean, with outliers pulled in. A moving object would shift the plain mean, and a pan
  /// scatters the values so that their median is unsteady.
  [[nodiscard]] int centre() const {
    const int middle = median();
    const RunValues distances(count_, [&](int i) {
      return values_[i] == kSkipped ? kSkipped : std::abs(values_[i] - middle);
    });
    const int reach = 3 * distances.median();
    const RunValues pulled(count_, [&](int i) {
      return values_[i] == kSkipped ? 0 : std::clamp(values_[i] - middle, -reach, reach);
    });
    return middle + pulled.sum() / count_below(kSkipped);
  }

  /// Found bit by bit. Some value must not be skipped.
  [[nodiscard]] int quantile(int eighths) const {
    const int kept = count_below(kSkipped);
    int found = std::numeric_limits<int16_t>::min();
    for (int step = 1 << 15; step > 0; step /= 2) {
      if (count_below(static_cast<int16_t>(found + step)) <= kept * eighths / 8) found += step;
    }
    return found;
  }

 private:
  [[nodiscard]] int count_below(int16_t limit) const {
    int16_t below = 0;
    for (int i = 0; i < count_; ++i) below += values_[i] < limit ? 1 : 0;
    return below;
  }

  std::array<int16_t, LightSample::kMaxRuns> values_;
  int count_;
};

/// Noise and motion make a run brighter or darker as if by the toss of a coin. Light moves most
/// runs the same way, or neighbours if it is uneven, or the bright runs against the dark ones.
bool light_differs(const RunValues& levels, const RunValues& changes) {
  const int count = changes.size();
  constexpr int kSlight = kRunPixels / 8;  // This much misleads no search.
  const RunValues ways(count, [&](int i) {
    return static_cast<int>(changes[i] > kSlight) - static_cast<int>(changes[i] < -kSlight);
  });
  const int middle = levels.sum() / count;
  const int brighter = ways.sum();
  const int changed = RunValues(count, [&](int i) { return ways[i] * ways[i]; }).sum();
  const int alike = RunValues(count - 1, [&](int i) { return ways[i] * ways[i + 1]; }).sum();
  const int by_level =
      RunValues(count, [&](int i) { return ways[i] * (levels[i] > middle ? 1 : -1); }).sum();
  // Four to six standard deviations of such tosses.
  return brighter * brighter > 25 * changed || alike * std::abs(alike) > 16 * count ||
         by_level * by_level > 36 * count;
}

/// The slope, x 64, of the line through the centres of the darker and the brighter half.
int fit_scale(const RunValues& levels, const RunValues& changes) {
  const int middle = levels.median();
  const auto rise = [&](const RunValues& values) {
    // Runs at the middle are in both halves, so that neither is empty.
    const auto centre_of_half = [&](int side) {
      const RunValues half(values.size(), [&](int i) {
        const int value = values[i];
        return side * (levels[i] - middle) >= 0 ? value : RunValues::kSkipped;
      });
      return half.centre();
    };
    return centre_of_half(1) - centre_of_half(-1);
  };
  const int level = rise(levels);
  const int change = rise(changes);
  constexpr int kFlat = 4 * kRunPixels;  // Keeps the scale of a flat picture at one.
  const int own = std::max(level + change, 0) + kFlat;
  const int reference = std::max(level - change, 0) + kFlat;
  return std::clamp((64 * reference + own / 2) / own, 16, 255);
}

}  // namespace

LightSample::LightSample(const LumaView& luma) {
  const int width = luma.size.width;
  const int height = luma.size.height;
  const int across = std::min(width / kRunPixels, kRunsAcross);
  count_ = std::min(across * height, kMaxRuns);
  std::array<int, kMaxRuns> xs;
  std::array<int, kMaxRuns> ys;
  const auto run_at = [&](int i) { return luma.part(xs[i], ys[i], {kRunPixels, 1}); };
  for (int i = 0; i < count_; ++i) {
    xs[i] = i < across ? (2 * i + 1) * (width - kRunPixels) / (2 * across) : xs[i - across];
    // Each run lies a little lower than the last, so that no pattern of rows can hide from them.
    ys[i] = (2 * i + 1) * height / (2 * count_);
    // Nearly every run misses the cache, so they are all asked for before the first is read.
    __builtin_prefetch(run_at(i).data);
  }
  for (int i = 0; i < count_; ++i) {
    std::array<uint8_t, kRunPixels> converted;
    if (!luma.is_plain()) read_row(run_at(i), 0, converted.data());
    const uint8_t* pixels = luma.is_plain() ? run_at(i).data : converted.data();
    sums_[i] = static_cast<int16_t>(std::accumulate(pixels, pixels + kRunPixels, 0));
  }
}

model::Light LightSample::against(const LightSample& reference) const {
  if (count_ == 0) return {};
  // Dividing the runs by one frame alone would make any motion look like a loss of contrast.
  const RunValues levels(count_, [&](int i) { return sums_[i] + reference.sums_[i]; });
  const RunValues changes(count_, [&](int i) { return sums_[i] - reference.sums_[i]; });
  if (!light_differs(levels, changes)) return {};

  const int scale = fit_scale(levels, changes);
  const RunValues offsets(
      count_, [&](int i) { return reference.sums_[i] - ((sums_[i] * scale + 32) >> 6); });
  static_assert(kRunPixels == 1 << 4);
  const model::Weight weight{scale, (offsets.centre() + kRunPixels / 2) >> 4};

  const RunValues sizes(count_, [&](int i) { return std::abs(changes[i]); });
  const RunValues misses(count_,
                         [&](int i) { return std::abs(offsets[i] - kRunPixels * weight.offset); });
  const int usual = sizes.median();
  const bool helps = 8 * misses.median() < 7 * usual;
  if (!helps) {
    // No one weight suits uneven light, but that is smooth. What is neither comes from a fast pan.
    const RunValues steps(count_ - 1, [&](int i) { return std::abs(changes[i + 1] - changes[i]); });
    if (steps.median() > std::max(usual, 2 * kRunPixels)) return {};
  }
  return {.weight = helps ? weight : model::Weight{64, 0},
          .tolerance = 4 + 2 * sizes.quantile(7) / kRunPixels};
}

}  // namespace cllookahead
