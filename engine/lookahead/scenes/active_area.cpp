#include "engine/lookahead/scenes/active_area.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

#include "engine/simd/wide.hpp"

namespace cllookahead::scenes {
namespace {

using Span = ActiveArea::Span;
using Lines = std::span<const int>;

/// In 8-bit levels. Rounding and faint noise change a sample by this much.
constexpr int16_t kNoise = 2;
/// The most that one sample adds to its lines, so that a few sharp ones do not fill them.
constexpr int16_t kMaxChange = 8;
/// A line's activity is 256 times the mean change of its samples.
constexpr int kFull = 256 * kMaxChange;

/// Less than this is as good as still.
constexpr int kStill = kFull / 64;
/// At a border, the activity falls at least this many times within two lines.
constexpr int kMinFall = 4;
/// A fall of this many times is a border even where the picture shows no seam.
constexpr int kCertainFall = 24;
/// Peaks fall by this part in each frame.
constexpr int kMemoryFrames = 32;
/// Wide film in an upright frame fills 23% of it. What is much smaller is an inset.
constexpr int kMinAreaPart = 6;
constexpr int kMinLines = 8;

int sum_of(Lines lines, Span span) {
  return std::reduce(lines.begin() + span.first, lines.begin() + span.end);
}

Span whole(Lines lines) { return {0, static_cast<int>(lines.size())}; }

/// A sketch as it is seen from one of its four sides.
struct Side {
  const uint8_t* corner;
  ptrdiff_t inward;
  ptrdiff_t along;
  int length;

  [[nodiscard]] int difference(int depth, int other_depth) const {
    int sum = 0;
    for (int i = 0; i < length; ++i) {
      sum +=
          std::abs(corner[depth * inward + i * along] - corner[other_depth * inward + i * along]);
    }
    return sum;
  }

  /// Whether a straight edge lies within the two samples before `depth`. What moves before a fixed
  /// camera has none around it.
  [[nodiscard]] bool has_seam(int depth) const {
    const int beside =
        std::max(difference(depth, depth + 2), difference(std::max(depth - 4, 0), depth - 2));
    return difference(depth - 2, depth) > 2 * beside + length;
  }
};

/// How many of `lines` lie before the clearest border, if there is one.
int lines_outside(Lines lines, const Side& side, int mean) {
  int outside = 0;
  int best_fall = 16 * kMinFall;
  int before = 0;
  // The two lines before a border may touch the video or not.
  for (int i = 3; i + kMinLines <= std::ssize(lines); ++i) {
    before += lines[i - 3];
    const int inner = std::min(lines[i], lines[i + 1]);
    if (inner < kMinFall * (lines[i - 3] + kStill) || 4 * inner < mean) continue;
    const int fall = 16 * inner / (std::max(lines[i - 3], before / (i - 2)) + kStill);
    if (fall > best_fall && (fall >= 16 * kCertainFall || side.has_seam(i))) {
      best_fall = fall;
      outside = i;
    }
  }
  return outside;
}

Span between_borders(Lines lines, const Side& side) {
  const int count = whole(lines).end;
  const int mean = sum_of(lines, whole(lines)) / count;
  const Side opposite{side.corner + count * side.inward, -side.inward, side.along, side.length};
  const int first = lines_outside(lines, side, mean);
  const std::vector<int> reversed(lines.rbegin(), lines.rend() - first);
  return {first, count - lines_outside(reversed, opposite, mean)};
}

/// Whether the lines outside `span` have much of the activity, and are not still.
bool spills(Lines lines, Span span) {
  const Span seams{std::max(span.first - 2, 0), std::min(span.end + 2, whole(lines).end)};
  const int64_t inside = sum_of(lines, seams);
  const int64_t outside = sum_of(lines, whole(lines)) - inside;
  const int count = whole(lines).length() - seams.length();
  return outside > 2 * kStill * count &&
         (outside > inside || 2 * outside * seams.length() > inside * count);
}

/// Borders are found to within a line or two, and each move has its cost.
void narrow(Span& span, Span found) {
  if (found.first > span.first + 2) span.first = found.first;
  if (found.end < span.end - 2) span.end = found.end;
}

void hold_peaks(Lines lines, std::vector<int>& peaks) {
  for (size_t i = 0; i < peaks.size(); ++i) {
    peaks[i] = std::max(lines[i], peaks[i] * (kMemoryFrames - 1) / kMemoryFrames);
  }
}

Activity measure(const Sketch& before, const Sketch& now) {
  const int width = now.size.width - 1;
  const int height = now.size.height - 1;
  std::vector<int> rows(height);
  std::vector<uint16_t> sums(width);
  std::vector<int16_t> upper(now.size.width);
  std::vector<int16_t> lower(now.size.width);
  const auto subtract = [&](int y, int16_t* __restrict changes) {
    const uint8_t* one = &now.luma[y * (width + 1)];
    const uint8_t* other = &before.luma[y * (width + 1)];
    for (int x = 0; x <= width; ++x) changes[x] = one[x] - other[x];
  };
  subtract(0, lower.data());
  for (int y = 0; y < height; ++y) {
    upper.swap(lower);
    subtract(y + 1, lower.data());
    uint16_t sum = 0;
    for (int x = 0; x < width; ++x) {
      // This difference is 0 for all that is flat or blurred, and along a straight seam.
      const int16_t change = upper[x] - upper[x + 1] - lower[x] + lower[x + 1];
      const int16_t counted =
          std::clamp<int16_t>(std::max<int16_t>(change, -change) - kNoise, 0, kMaxChange);
      sums[x] += counted;
      sum += counted;
    }
    rows[y] = 256 * sum / width;
  }
  std::vector<int> columns(width);
  std::ranges::transform(sums, columns.begin(), [&](int sum) { return 256 * sum / height; });
  return {std::move(columns), std::move(rows)};
}

}  // namespace

Activity activity_between(const Sketch& before, const Sketch& now) {
  return simd::widened([&] { return measure(before, now); });
}

Area ActiveArea::next(const Sketch& sketch, const Activity& activity) {
  if (peaks_.rows.empty() || spills(activity.rows, rows_) || spills(activity.columns, columns_)) {
    peaks_ = activity;
    columns_ = whole(activity.columns);
    rows_ = whole(activity.rows);
  }
  hold_peaks(activity.columns, peaks_.columns);
  hold_peaks(activity.rows, peaks_.rows);

  Span columns = columns_;
  Span rows = rows_;
  const auto [width, height] = sketch.size;
  narrow(columns, between_borders(peaks_.columns, {sketch.luma.data(), 1, width, height}));
  narrow(rows, between_borders(peaks_.rows, {sketch.luma.data(), width, 1, width}));
  const int64_t all = std::ssize(activity.columns) * std::ssize(activity.rows);
  if (columns.length() > 0 && int64_t{kMinAreaPart} * columns.length() * rows.length() >= all &&
      !spills(peaks_.columns, columns) && !spills(peaks_.rows, rows)) {
    columns_ = columns;
    rows_ = rows;
  }
  // A line lies between two samples.
  return {columns_.first, rows_.first, {columns_.length() + 1, rows_.length() + 1}};
}

}  // namespace cllookahead::scenes
