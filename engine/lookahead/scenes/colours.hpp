// The little that is needed of a picture's chroma.
#pragma once

#include <array>
#include <cstdint>

#include "engine/core/luma.hpp"

namespace cllookahead::scenes {

/// Cb and then Cr, each on a coarse grid.
struct Colours {
  static constexpr int kColumns = 16;
  static constexpr int kRows = 8;
  static constexpr int kCells = kColumns * kRows;

  static constexpr uint8_t kGrey = 128;

  std::array<uint8_t, 2 * kCells> cells;
};

/// Reads only one row of each plane for a row of cells.
Colours sample_colours(const ChromaViews& chroma);

}  // namespace cllookahead::scenes
