// A picture's signature: its active area averaged down to 48x32 cells of luma and 16x8 of chroma.
// It is independent of the picture's size, insensitive to noise, and quick to compare.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "engine/lookahead/scenes/sketch.hpp"

namespace cllookahead::scenes {

inline constexpr int kColumns = 48;
inline constexpr int kRows = 32;
inline constexpr int kCells = kColumns * kRows;
inline constexpr int kChromaColumns = 16;
inline constexpr int kChromaRows = 8;
inline constexpr int kChromaCells = kChromaColumns * kChromaRows;

/// Row-major. Bytes, as vector units sum the differences of sixteen in one instruction.
using Plane = std::array<uint8_t, kCells>;
/// Stands for 0 in a plane of signed values.
inline constexpr uint8_t kZero = 128;

/// In 8-bit luma levels. A cell that changes by less counts as still, as overlays and bars do.
inline constexpr uint8_t kVisibleChange = 2;

inline uint8_t abs_diff(uint8_t one, uint8_t other) {
  return std::max(one, other) - std::min(one, other);
}

/// The sum of absolute differences. The sanitizers would spend most of their time on these bytes.
template <int kCount>
[[gnu::no_sanitize("address", "thread", "undefined")]] int sad(const uint8_t* one,
                                                               const uint8_t* other) {
  int sum = 0;
  for (int i = 0; i < kCount; ++i) sum += std::abs(one[i] - other[i]);
  return sum;
}

template <size_t kCount>
int sad(const std::array<uint8_t, kCount>& one, const std::array<uint8_t, kCount>& other) {
  return sad<kCount>(one.data(), other.data());
}

struct Signature {
  static constexpr int kCoarseStep = 4;
  static constexpr int kCoarseCells = kCells / (kCoarseStep * kCoarseStep);
  static constexpr int kRegionSide = 8;
  static constexpr int kRegions = kCells / (kRegionSide * kRegionSide);

  void compute(const Sketch& sketch, const Area& part);

  Area area;
  Plane cells;
  /// Each cell minus the mean of the 5x5 around it, signed, in half levels.
  Plane edges;
  /// The magnitudes of the edges, in quarter levels.
  Plane strengths;
  /// The edges divided by the local mean of their magnitudes, signed. Lighting does not change it.
  Plane normalized;
  /// Cells so large that moderate motion hardly changes them.
  std::array<uint8_t, kCoarseCells> coarse;
  /// The coarse cells from darkest to brightest, which even fast motion hardly changes.
  std::array<uint8_t, kCoarseCells> sorted_luma;
  std::array<uint8_t, 2 * kChromaCells> colours;  ///< Cb and then Cr, signed.
  /// The Cb cells and then the Cr cells, each sorted.
  std::array<uint8_t, 2 * kChromaCells> sorted_chroma;
  /// The sums of `strengths` over square regions.
  std::array<int, kRegions> contrasts;

  int brightness;  ///< The sum of `cells`.
  int contrast;    ///< The sum of `strengths`.
  int spread;      ///< The SAD of `cells` against their mean.

 private:
  void fill(const Sketch& sketch);
};

/// 1 - the correlation of the coarse cells, in 1024ths. It ignores brightness and contrast.
int layout_change(const Signature& from, const Signature& to);

}  // namespace cllookahead::scenes
