// A vector for each block of a run, in plain C++: the reference that the SIMD code must match.
#pragma once

#include <algorithm>
#include <array>

#include "engine/lookahead/cpu/lanes.hpp"
#include "engine/lookahead/cpu/routines.hpp"

namespace cllookahead::cpu {

class PlainMotions {
  using Motion = model::Motion;

 public:
  static PlainMotions all(int x, int y) {
    return from([=](int) { return model::make_motion(x, y); });
  }

  static PlainMotions of(const Lanes& x, const Lanes& y) {
    return from([&](int i) { return model::make_motion(x[i], y[i]); });
  }

  /// Zero from `count` on.
  static PlainMotions load(const Motion* motions, int count = kRunBlocks) {
    return from([=](int i) { return i < count ? motions[i] : Motion{}; });
  }

  /// Block `i` takes entry `i >> shift` of `evens` or of `odds`. `shift` is 0 or 1.
  static PlainMotions alternate(const Motion* evens, const Motion* odds, int shift) {
    return from([=](int i) { return i % 2 == 0 ? evens[i >> shift] : odds[i >> shift]; });
  }

  static PlainMotions median(const PlainMotions& a, const PlainMotions& b, const PlainMotions& c) {
    return from([&](int i) { return model::median_motion(a[i], b[i], c[i]); });
  }

  void store(Motion* motions, int count = kRunBlocks) const {
    std::copy_n(motions_.begin(), count, motions);
  }

  PlainMotions operator+(const PlainMotions& other) const {
    return from([&](int i) {
      return model::make_motion(motions_[i].x + other[i].x, motions_[i].y + other[i].y);
    });
  }

  /// Times 2^`shift`, and rounded down to whole pixels.
  [[nodiscard]] PlainMotions whole_pixels(int shift) const {
    return from([&](int i) {
      return model::make_motion(motions_[i].x * (1 + shift) & ~3, motions_[i].y * (1 + shift) & ~3);
    });
  }

  [[nodiscard]] PlainMotions clamped(const PlainMotions& low, const PlainMotions& high) const {
    return from([&](int i) {
      return model::make_motion(model::clamp(motions_[i].x, low[i].x, high[i].x),
                                model::clamp(motions_[i].y, low[i].y, high[i].y));
    });
  }

  void take(const Lanes& mask, const PlainMotions& other) {
    *this = from([&](int i) { return mask[i] != 0 ? other[i] : motions_[i]; });
  }

  /// A mask.
  [[nodiscard]] Lanes differ(const PlainMotions& other) const {
    return lanes([&](int i) { return mask_of(!model::same_motion(motions_[i], other[i])); });
  }

  /// `lambda` is below 2^10.
  [[nodiscard]] Lanes prices(const PlainMotions& predictor, int lambda) const {
    return lanes([&](int i) { return lambda * model::motion_bits(motions_[i], predictor[i]); });
  }

  [[nodiscard]] Lanes whole_pixel_offsets(const model::Level& level, const Lanes& places) const {
    return lanes(
        [&](int i) { return places[i] + whole_pixel_offset(level, motions_[i].x, motions_[i].y); });
  }

  /// Of the half-pixel samples at or before the vectors.
  [[nodiscard]] Lanes half_pixel_offsets(const model::Level& level, const Lanes& places) const {
    return lanes([&](int i) {
      return places[i] + model::half_pixel_offset(level, motions_[i].x, motions_[i].y, 0);
    });
  }

 private:
  Motion operator[](int i) const { return motions_[i]; }

  template <typename Value>
  static PlainMotions from(const Value& value) {
    PlainMotions result;
    for (int i = 0; i < kRunBlocks; ++i) result.motions_[i] = value(i);
    return result;
  }

  template <typename Value>
  static Lanes lanes(const Value& value) {
    Lanes result;
    for (int i = 0; i < kRunBlocks; ++i) result[i] = value(i);
    return result;
  }

  std::array<Motion, kRunBlocks> motions_;
};

}  // namespace cllookahead::cpu
