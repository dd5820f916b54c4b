#include "engine/lookahead/scenes/signature.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <tuple>

#include "engine/simd/wide.hpp"

namespace cllookahead::scenes {
namespace {

/// In sixteenths of a level, so that dark pictures keep their shape.
using FinePlane = std::array<int16_t, kCells>;
constexpr int kFineLevel = 16;

/// Leaves in `sums` 256 times the mean of the rows that one row of cells covers.
void average_rows(const LumaView& luma, int cell_row, uint16_t* __restrict sums) {
  const auto [width, height] = luma.size;
  std::fill_n(sums, width, 0);
  // Positions are in 1/kRows of a pixel, so a cell is `height` units tall.
  const int top = cell_row * height;
  int weighed = 0;
  for (int y = top / kRows; weighed < 256; ++y) {
    const int covered = std::min((y + 1) * kRows - top, height) * 256 / height;
    const auto weight = static_cast<uint16_t>(covered - weighed);
    weighed = covered;
    const uint8_t* row = luma.data + y * luma.stride;
    for (int x = 0; x < width; ++x) sums[x] += weight * row[x];
  }
}

/// Each cell is the mean of its exact area, so that the picture's size leaves no trace.
FinePlane average_cells(const LumaView& luma) {
  const int width = luma.size.width;
  const uint64_t reciprocal = (uint64_t{kFineLevel} << 32) / (256 * width);
  FinePlane cells;
  std::array<uint16_t, kMaxPictureSide + 1> sums;
  std::array<uint32_t, kMaxPictureSide + 1> running;
  sums[width] = running[0] = 0;
  for (int y = 0; y < kRows; ++y) {
    average_rows(luma, y, sums.data());
    for (uint32_t x = 0, sum = 0; x < static_cast<uint32_t>(width); ++x) {
      running[x + 1] = sum += sums[x];
    }
    uint32_t left = 0;  // The integrals may wrap, but their differences fit.
    for (uint32_t x = 0, place = width; x < kColumns; ++x, place += width) {
      const uint32_t pixel = place / kColumns;
      const uint32_t right = running[pixel] * kColumns + sums[pixel] * (place % kColumns);
      cells[y * kColumns + x] =
          static_cast<int16_t>(((right - left) * reciprocal + (1U << 31)) >> 32);
      left = right;
    }
  }
  return cells;
}

/// The mean of five by five cells around each. The values must not be negative.
FinePlane local_means(const FinePlane& cells) {
  const auto mean = [](uint16_t sum) { return static_cast<int16_t>((sum * 13108U) >> 16); };
  FinePlane means;
  for (int y = 0; y < kRows; ++y) {
    const auto row = [&](int down) {
      return &cells[std::clamp(y + down, 0, kRows - 1) * kColumns];
    };
    const std::array rows = {row(-2), row(-1), row(0), row(1), row(2)};
    std::array<int16_t, kColumns + 4> line;
    for (int x = 0; x < kColumns; ++x) {
      line[x + 2] = mean(rows[0][x] + rows[1][x] + rows[2][x] + rows[3][x] + rows[4][x]);
    }
    line[0] = line[1] = line[2];
    line[kColumns + 3] = line[kColumns + 2] = line[kColumns + 1];
    for (int x = 0; x < kColumns; ++x) {
      means[y * kColumns + x] =
          mean(line[x] + line[x + 1] + line[x + 2] + line[x + 3] + line[x + 4]);
    }
  }
  return means;
}

uint8_t saturated(int16_t value) { return std::clamp<int16_t>(value, 0, 255); }

void compute_edges(const FinePlane& fine, Signature& signature) {
  FinePlane edges = local_means(fine);
  FinePlane strengths;
  for (int i = 0; i < kCells; ++i) {
    edges[i] = fine[i] - edges[i];
    strengths[i] = std::max<int16_t>(edges[i], -edges[i]);
    signature.edges[i] = saturated(kZero + ((edges[i] + 4) >> 3));
    signature.strengths[i] = saturated(strengths[i] >> 2);
  }
  // Keeps normalization from amplifying noise and rounding errors in a flat area.
  constexpr int kNoiseFloor = kFineLevel / 2;
  constexpr int kNormalizedScale = 40;
  const FinePlane around = local_means(strengths);
  for (int i = 0; i < kCells; ++i) {
    // Vector units divide only floats. One division is exactly rounded, so the same everywhere.
    const float normalized = static_cast<float>(kNormalizedScale * edges[i]) /
                             static_cast<float>(around[i] + kNoiseFloor);
    signature.normalized[i] = saturated(kZero + static_cast<int16_t>(normalized));
  }
}

/// A counting sort: the branches of any other would take longer than the rest of the signature.
void sort_levels(std::span<const uint8_t> levels, uint8_t* sorted) {
  std::array<uint8_t, 256> places{};
  for (const uint8_t level : levels) ++places[level];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), uint8_t{0});
  for (const uint8_t level : levels) sorted[places[level]++] = level;
}

/// The sum of each square of `kSide` by `kSide` cells.
template <int kSide>
std::array<int, kCells / (kSide * kSide)> square_sums(const Plane& plane) {
  std::array<int, kCells / (kSide * kSide)> squares;
  auto square = squares.begin();
  for (int y = 0; y < kRows; y += kSide) {
    std::array<uint16_t, kColumns> sums{};
    for (int row = y; row < y + kSide; ++row) {
      for (int x = 0; x < kColumns; ++x) sums[x] += plane[row * kColumns + x];
    }
    for (int x = 0; x < kColumns; x += kSide) {
      *square++ = std::accumulate(&sums[x], &sums[x] + kSide, 0);
    }
  }
  return squares;
}

/// For each half of each of `kCount` cells along a side of the area, the nearest chroma sample.
template <int kCount>
std::array<int, 2 * kCount> chroma_places(int start, int length, int whole, int samples) {
  std::array<int, 2 * kCount> places;
  for (int i = 0; i < 2 * kCount; ++i) {
    places[i] = (4 * kCount * start + (2 * i + 1) * length) * samples / (4 * kCount * whole);
  }
  return places;
}

void average_chroma(const Sketch& sketch, const Area& area, uint8_t* cells) {
  constexpr Size kSize = Sketch::kChromaSize;
  const auto columns =
      chroma_places<kChromaColumns>(area.left, area.size.width, sketch.size.width, kSize.width);
  const auto rows =
      chroma_places<kChromaRows>(area.top, area.size.height, sketch.size.height, kSize.height);
  for (const Sketch::Chroma& plane : sketch.chroma) {
    for (size_t y = 0; y < rows.size(); y += 2) {
      const uint8_t* upper = &plane[rows[y] * kSize.width];
      const uint8_t* lower = &plane[rows[y + 1] * kSize.width];
      for (size_t x = 0; x < columns.size(); x += 2) {
        const int left = columns[x];
        const int right = columns[x + 1];
        *cells++ = (upper[left] + upper[right] + lower[left] + lower[right] + 2) / 4;
      }
    }
  }
}

}  // namespace

void Signature::compute(const Sketch& sketch, const Area& part) {
  area = part;
  simd::widened([&] { fill(sketch); });
}

void Signature::fill(const Sketch& sketch) {
  const LumaView luma{sketch.luma.data(), sketch.size.width, sketch.size};
  const FinePlane fine = average_cells(luma.part(area.left, area.top, area.size));
  for (int i = 0; i < kCells; ++i) cells[i] = (fine[i] + kFineLevel / 2) >> 4;
  compute_edges(fine, *this);
  contrasts = square_sums<kRegionSide>(strengths);
  contrast = std::accumulate(contrasts.begin(), contrasts.end(), 0);

  const auto sums = square_sums<kCoarseStep>(cells);
  constexpr int kArea = kCoarseStep * kCoarseStep;
  std::ranges::transform(sums, coarse.begin(), [](int sum) { return (sum + kArea / 2) / kArea; });
  sort_levels(coarse, sorted_luma.data());
  brightness = std::accumulate(sums.begin(), sums.end(), 0);
  Plane mean;
  mean.fill(brightness / kCells);
  spread = sad(cells, mean);

  average_chroma(sketch, area, colours.data());
  for (const int first : {0, kChromaCells}) {
    sort_levels(std::span(colours).subspan(first, kChromaCells), &sorted_chroma[first]);
  }
}

int layout_change(const Signature& from, const Signature& to) {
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
  return static_cast<int>(std::max<int64_t>(whole - covariance(from, to), 0) * 1024 / whole);
}

}  // namespace cllookahead::scenes
