// A picture reduced to a fixed grid of cells: alike at every size, blind to noise, and quick to
// compare.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "engine/core/luma.hpp"
#include "engine/lookahead/scenes/colours.hpp"

namespace cllookahead::scenes {

inline constexpr int kColumns = 48;
inline constexpr int kRows = 32;
inline constexpr int kCells = kColumns * kRows;

/// Row-major. Bytes, as vector units sum the differences of sixteen in one instruction.
using Plane = std::array<uint8_t, kCells>;
/// Stands for 0 in a plane of signed values.
inline constexpr uint8_t kZero = 128;

/// In levels. A cell that changes by less stays still, as overlays and bars do.
inline constexpr uint8_t kVisibleChange = 2;

inline uint8_t gap(uint8_t one, uint8_t other) {
  return std::max(one, other) - std::min(one, other);
}

/// The sum of absolute differences. The sanitizers would spend most of their time on these bytes.
template <int kCount>
[[gnu::no_sanitize("address", "thread", "undefined")]] int distance(const uint8_t* one,
                                                                    const uint8_t* other) {
  int sum = 0;
  for (int i = 0; i < kCount; ++i) sum += std::abs(one[i] - other[i]);
  return sum;
}

template <size_t kCount>
int distance(const std::array<uint8_t, kCount>& one, const std::array<uint8_t, kCount>& other) {
  return distance<kCount>(one.data(), other.data());
}

struct Sketch {
  static constexpr int kCoarseStep = 4;
  static constexpr int kCoarseCells = kCells / (kCoarseStep * kCoarseStep);
  static constexpr int kRegionSide = 8;
  static constexpr int kRegions = kCells / (kRegionSide * kRegionSide);

  /// Takes a picture of any size.
  void draw(const LumaView& luma, const ChromaViews& chroma);

  Plane cells;
  /// Each cell less the mean around it, signed, in half levels.
  Plane edges;
  /// The magnitudes of the same, in quarter levels.
  Plane strengths;
  /// The edges over the strength around them, signed. It stays the same in any light.
  Plane relief;
  /// Cells so large that moderate motion hardly changes them.
  std::array<uint8_t, kCoarseCells> coarse;
  /// The coarse cells from darkest to brightest, which even fast motion hardly changes.
  std::array<uint8_t, kCoarseCells> tones;
  std::array<uint8_t, 2 * Colours::kCells> colours;  ///< Signed.
  /// Cb and then Cr, each sorted as the tones are.
  std::array<uint8_t, 2 * Colours::kCells> palette;
  /// The sums of `strengths` over square regions.
  std::array<int, kRegions> contrasts;

  int brightness;  ///< The sum of `cells`.
  int contrast;    ///< The sum of `strengths`.
  int spread;      ///< The distance of `cells` from their mean.
};

}  // namespace cllookahead::scenes
