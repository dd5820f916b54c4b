// A picture reduced to a few hundred cells: blind to noise and small motion, and quick to compare.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace cllookahead::scenes {

/// Luma values and differences count this many units to one 8-bit level.
inline constexpr int kLevel = 64;
/// Shares and ratios count this many units to one.
inline constexpr int kWhole = 1000;

class Signature {
 public:
  Signature(std::span<const uint8_t> thumbnail, int columns);

  [[nodiscard]] int brightness() const { return brightness_; }
  /// The mean difference between neighbouring cells.
  [[nodiscard]] int contrast() const { return contrast_; }

  /// Whether it has no more contrast than noise gives a flat picture.
  [[nodiscard]] bool is_flat() const { return contrast_ < kLevel / 2; }

  /// The mean absolute difference.
  [[nodiscard]] int difference(const Signature& other) const;
  /// The same, to the even blend of two pictures.
  [[nodiscard]] int difference(const Signature& one, const Signature& other) const;
  /// The same for the edges, which a change of exposure leaves nearly alone.
  [[nodiscard]] int edge_difference(const Signature& one, const Signature& other) const;
  /// The share of cells that differ visibly.
  [[nodiscard]] int changed_area(const Signature& other) const;
  /// How well the edges correlate: near 0 for unrelated or blank pictures, and near kWhole for the
  /// same one in any light.
  [[nodiscard]] int likeness(const Signature& other) const;
  /// Grows in proportion as this picture is blended from `from` into `to`.
  [[nodiscard]] int position_between(const Signature& from, const Signature& to) const;

 private:
  static constexpr int kColumns = 32;
  static constexpr int kRows = 16;
  static constexpr int kCells = kColumns * kRows;

  using Cells = std::array<int16_t, kCells>;
  using Edges = std::array<int16_t, 2 * kCells>;  ///< To the right, then downward.

  /// The rows, or the columns.
  struct Lines {
    int count;
    int step;       ///< Cells from one to the next.
    int cell_step;  ///< Along one.
    int pixels;     ///< Of the thumbnail, across all.
  };

  static Edges edges_of(const Cells& cells);
  void average_cells(std::span<const uint8_t> thumbnail, int columns, int rows);
  void ignore_bars(const Lines& lines, std::span<int16_t> edges_across) const;
  void weigh_edges();

  Cells cells_;
  Edges edges_;
  int brightness_ = 0;
  int contrast_ = 0;
  int edge_norm_ = 0;
};

}  // namespace cllookahead::scenes
