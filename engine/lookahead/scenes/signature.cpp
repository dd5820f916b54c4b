#include "engine/lookahead/scenes/signature.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/lookahead/geometry.hpp"

namespace cllookahead::scenes {
namespace {

/// Cells are in quarter levels, so that sums of their products fit 32 bits.
constexpr int kCellLevel = 4;
constexpr int kVisibleChange = 2 * kCellLevel;
constexpr int kBarNoise = 3 * kCellLevel;
// Edges are clipped, so that a few strong ones, as of a logo, cannot outvote the rest.
constexpr int16_t kStrongestEdge = 6 * kCellLevel;
constexpr int16_t kStrongestContrast = 32 * kCellLevel;
/// Edges weaker than about this are rounding, and make no likeness.
constexpr int kFaintEdge = 1;

struct Range {
  int first;
  int end;
};

/// The pixels of one of `cells` along a side. A tiny thumbnail's pixels serve several cells.
Range range_of(int cell, int cells, int pixels) {
  const int first = cell * pixels / cells;
  return {first, std::max((cell + 1) * pixels / cells, first + 1)};
}

int16_t magnitude(int16_t value) { return std::max(value, static_cast<int16_t>(-value)); }

}  // namespace

Signature::Signature(std::span<const uint8_t> thumbnail, int columns) {
  const int rows = static_cast<int>(thumbnail.size()) / columns;
  average_cells(thumbnail, columns, rows);
  brightness_ = std::accumulate(cells_.begin(), cells_.end(), 0) * kLevel / (kCells * kCellLevel);
  edges_ = edges_of(cells_);
  ignore_bars({kColumns, 1, kColumns, columns}, std::span(edges_).first(kCells));
  ignore_bars({kRows, kColumns, 1, rows}, std::span(edges_).last(kCells));
  weigh_edges();
}

// A division for each cell would take longer than all the rest, so it multiplies by reciprocals.
void Signature::average_cells(std::span<const uint8_t> thumbnail, int columns, int rows) {
  std::array<Range, kColumns> across{};
  std::array<uint32_t, kColumns> reciprocals{};
  for (int x = 0; x < kColumns; ++x) {
    across[x] = range_of(x, kColumns, columns);
    reciprocals[x] = (1 << 12) / (across[x].end - across[x].first);
  }
  std::array<uint16_t, kMaxPictureSide / model::kSourceBlock> sums;
  for (int y = 0; y < kRows; ++y) {
    const auto [top, bottom] = range_of(y, kRows, rows);
    std::fill_n(sums.begin(), columns, 0);
    for (int row = top; row < bottom; ++row) {
      for (int x = 0; x < columns; ++x) sums[x] += thumbnail[row * columns + x];
    }
    const uint64_t scale = (kCellLevel << 20) / (bottom - top);
    for (int x = 0; x < kColumns; ++x) {
      const uint32_t sum = std::accumulate(&sums[across[x].first], sums.data() + across[x].end, 0U);
      cells_[y * kColumns + x] =
          static_cast<int16_t>((scale * sum * reciprocals[x] + (1U << 31)) >> 32);
    }
  }
}

Signature::Edges Signature::edges_of(const Cells& cells) {
  Edges edges{};
  for (int i = 0; i < kCells - 1; ++i) edges[i] = cells[i + 1] - cells[i];
  for (int i = kColumns - 1; i < kCells; i += kColumns) edges[i] = 0;
  for (int i = 0; i < kCells - kColumns; ++i) edges[kCells + i] = cells[i + kColumns] - cells[i];
  return edges;
}

// The edges of letterbox or pillarbox bars would make any two pictures alike.
void Signature::ignore_bars(const Lines& lines, std::span<int16_t> edges_across) const {
  const int length = kCells / lines.count;
  const auto [darkest, brightest] = std::ranges::minmax(cells_);
  const int tolerance = std::min(kBarNoise, (brightest - darkest) / 16);
  const auto is_bar = [&](int line) {
    for (int i = 0; i < length; ++i) {
      if (std::abs(cells_[line * lines.step + i * lines.cell_step] - cells_[0]) > tolerance)
        return false;
    }
    return true;
  };
  const int widest = lines.count * 3 / 8;
  const int last = lines.count - 1;
  int near = 0;
  int far = 0;
  while (near < widest && is_bar(near)) ++near;
  while (far < widest && is_bar(last - far)) ++far;
  if (near == 0 || far == 0) return;
  // The pixel next to a bar may be part bar and part picture.
  const int mixed = divide_up(lines.count, lines.pixels);
  for (int line = 0; line < last; ++line) {
    if (line >= near + mixed && line < last - far - mixed) continue;
    for (int i = 0; i < length; ++i) edges_across[line * lines.step + i * lines.cell_step] = 0;
  }
}

void Signature::weigh_edges() {
  int sum = 0;
  int squares = 2 * kCells * kFaintEdge * kFaintEdge;
  for (int16_t& edge : edges_) {
    sum += std::min(magnitude(edge), kStrongestContrast);
    edge = std::clamp<int16_t>(edge, -kStrongestEdge, kStrongestEdge);
    squares += edge * edge;
  }
  contrast_ = sum * kLevel / (2 * kCells * kCellLevel);
  edge_norm_ = static_cast<int>(std::sqrt(squares));  // Exactly rounded, so the same everywhere.
}

int Signature::difference(const Signature& other) const { return difference(other, other); }

int Signature::difference(const Signature& one, const Signature& other) const {
  int sum = 0;
  for (int i = 0; i < kCells; ++i)
    sum += magnitude(2 * cells_[i] - one.cells_[i] - other.cells_[i]);
  return sum * kLevel / (2 * kCells * kCellLevel);
}

int Signature::edge_difference(const Signature& one, const Signature& other) const {
  Cells rest;
  for (int i = 0; i < kCells; ++i) rest[i] = 2 * cells_[i] - one.cells_[i] - other.cells_[i];
  int sum = 0;
  for (const int16_t edge : edges_of(rest)) sum += magnitude(edge);
  return sum * kLevel / (4 * kCells * kCellLevel);
}

int Signature::changed_area(const Signature& other) const {
  int changed = 0;
  for (int i = 0; i < kCells; ++i)
    changed += magnitude(cells_[i] - other.cells_[i]) >= kVisibleChange;
  return changed * kWhole / kCells;
}

int Signature::likeness(const Signature& other) const {
  const int sum = std::inner_product(edges_.begin(), edges_.end(), other.edges_.begin(), 0);
  return sum * kWhole / (edge_norm_ * other.edge_norm_);
}

int Signature::position_between(const Signature& from, const Signature& to) const {
  int sum = 0;
  for (int i = 0; i < kCells; ++i)
    sum += cells_[i] * static_cast<int16_t>(to.cells_[i] - from.cells_[i]);
  return sum;
}

}  // namespace cllookahead::scenes
