#include "gst/firstpass/fade_weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "gst/lib/common/pixels.hpp"

namespace cllookahead {
namespace {

constexpr int kPatchesPerSide = 16;
constexpr int kPatchWidth = 8;
constexpr int kPatchHeight = 2;  // Each row is a cache miss.

/// H.264's range for a scale and an offset.
constexpr int kMinWeight = -128;
constexpr int kMaxWeight = 127;

/// A weight must save this share of the patches' differences, or it may only have fitted noise.
constexpr double kMinSaving = 0.04;

struct Point {
  int x;
  int y;
};

/// The mean of one patch in the reference, and of its match in the new frame.
struct Match {
  double before;
  double now;
};

/// Measures patches of Y, U or V.
class PatchReader {
 public:
  PatchReader(const MappedFrame& frame, int component)
      : plane_(yuv_view(frame, component)),
        visible_(frame.visible()),
        subsampling_(1 << frame.get()->info.finfo->w_sub[component]) {}

  /// In 8-bit levels. `point` is the patch's corner, in pixels of the visible picture.
  [[nodiscard]] float mean_at(Point point) const {
    // Rounded out to whole chroma samples, since v210's view repeats each of them.
    const int left = column_of(point.x & -subsampling_);
    const int right = column_of((point.x + kPatchWidth - 1) | (subsampling_ - 1));
    const int top = row_of(point.y);
    const Size size{right - left + 1, row_of(point.y + kPatchHeight - 1) - top + 1};
    const LumaView patch = plane_.part(left, top, size);
    int sum = 0;
    for (int y = 0; y < size.height; ++y) {
      std::array<uint16_t, size_t{2} * kPatchWidth> row{};
      read_row(patch, y, row.data());
      sum = std::accumulate(row.begin(), row.end(), sum);
    }
    return static_cast<float>(sum) / ((size.width * size.height) << (plane_.layout.bits - 8));
  }

 private:
  [[nodiscard]] int column_of(int x) const {
    return std::min(x, visible_.w - 1) * plane_.size.width / visible_.w;
  }
  [[nodiscard]] int row_of(int y) const {
    return std::min(y, visible_.h - 1) * plane_.size.height / visible_.h;
  }

  LumaView plane_;
  GstVideoRectangle visible_;
  int subsampling_;  ///< Pixels to a sample, across.
};

/// The scale and offset that give the reference's patches the mean and variance of their matches.
struct FadeFit {
  explicit FadeFit(const std::vector<Match>& matches) {
    const double share = 1.0 / static_cast<double>(matches.size());
    for (const Match& match : matches) {
      mean_before += share * match.before;
      mean_now += share * match.now;
    }
    double variance_before = 0.01;  // Keeps the ratio of two flat pictures at one.
    double variance_now = variance_before;
    for (const Match& match : matches) {
      variance_before += share * std::pow(match.before - mean_before, 2);
      variance_now += share * std::pow(match.now - mean_now, 2);
    }
    scale = std::sqrt(variance_now / variance_before);
    // Limit the scale so that the offset which matches the means stays in range.
    const double level = std::max(mean_before, 1.0);
    scale = std::clamp(scale, (mean_now - kMaxWeight) / level, (mean_now - kMinWeight) / level);
  }

  [[nodiscard]] int finest_shift(int most) const {
    while (most > 0 && std::lround(std::ldexp(scale, most)) > kMaxWeight) --most;
    return most;
  }

  [[nodiscard]] FadeWeight weight(int shift) const {
    const int whole = std::min<int>(std::lround(std::ldexp(scale, shift)), kMaxWeight);
    const int offset = std::lround(mean_now - std::ldexp(mean_before * whole, -shift));
    return {shift, whole, std::clamp(offset, kMinWeight, kMaxWeight)};
  }

  double mean_before = 0;
  double mean_now = 0;
  double scale = 1;
};

bool saves_enough(const FadeWeight& weight, const std::vector<Match>& matches) {
  const double scale = std::ldexp(weight.scale, -weight.shift);
  double plain = 0;
  double weighted = 0;
  for (const Match& match : matches) {
    plain += std::abs(match.now - match.before);
    weighted += std::abs(match.now - (match.before * scale + weight.offset));
  }
  return weighted < plain * (1 - kMinSaving);
}

std::optional<std::array<FadeWeight, 2>> chroma_weights(const std::vector<Match>& blue,
                                                        const std::vector<Match>& red) {
  // At a shift of 7, the scale of a plane that is left alone would not fit.
  const FadeFit of_blue(blue);
  const FadeFit of_red(red);
  const int shift = of_red.finest_shift(of_blue.finest_shift(6));
  std::array weights = {of_blue.weight(shift), of_red.weight(shift)};
  const bool for_blue = saves_enough(weights[0], blue);
  const bool for_red = saves_enough(weights[1], red);
  if (!for_blue && !for_red) return std::nullopt;
  if (for_blue != for_red) weights[for_blue ? 1 : 0] = {shift, 1 << shift, 0};
  return weights;
}

}  // namespace

FadeWeights FadeEstimator::next(const MappedFrame& frame, const BlockPlan& blocks) {
  const GstVideoRectangle& visible = frame.visible();
  const GstVideoRectangle analysed{blocks.visible_x, blocks.visible_y, blocks.visible_size.width,
                                   blocks.visible_size.height};
  const std::array planes = {PatchReader(frame, GST_VIDEO_COMP_Y),
                             PatchReader(frame, GST_VIDEO_COMP_U),
                             PatchReader(frame, GST_VIDEO_COMP_V)};
  const int components = GST_VIDEO_INFO_IS_GRAY(&frame.get()->info) ? 1 : 3;

  const auto before = std::exchange(reference_, {});
  std::array<std::vector<Match>, 3> matches;
  for (int patch = 0; patch < kPatchesPerSide * kPatchesPerSide; ++patch) {
    const Point point{(2 * (patch % kPatchesPerSide) + 1) * visible.w / (2 * kPatchesPerSide),
                      (2 * (patch / kPatchesPerSide) + 1) * visible.h / (2 * kPatchesPerSide)};
    const int column = (analysed.x + point.x * analysed.w / visible.w) / kPlanBlockSize;
    const int row = (analysed.y + point.y * analysed.h / visible.h) / kPlanBlockSize;
    const Vector vector = blocks.forward_motion[row * blocks.columns + column];
    const Point moved{point.x - vector.x * visible.w / (4 * analysed.w),
                      point.y - vector.y * visible.h / (4 * analysed.h)};
    const bool is_inside =
        moved.x >= 0 && moved.x < visible.w && moved.y >= 0 && moved.y < visible.h;
    for (int component = 0; component < components; ++component) {
      reference_[component].push_back(planes[component].mean_at(point));
      if (is_inside && !before[component].empty()) {
        matches[component].push_back({before[component][patch], planes[component].mean_at(moved)});
      }
    }
  }

  if (matches[0].empty()) return {};
  const FadeFit of_luma(matches[0]);
  const FadeWeight luma = of_luma.weight(of_luma.finest_shift(7));
  if (!saves_enough(luma, matches[0])) return {};
  return {luma, matches[1].empty() ? std::nullopt : chroma_weights(matches[1], matches[2])};
}

}  // namespace cllookahead
