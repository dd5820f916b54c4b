// Motion estimation's measures as H.264 and the textbooks state them, pixel by pixel. Nothing here
// is shared with the product.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <functional>

#include "engine/motion/settings.hpp"
#include "tests/support/pictures.hpp"

namespace cllookahead::test {

/// A prediction of the pixel at (x, y) in a block.
using Prediction = std::function<int(int x, int y)>;

inline int pixel(const Picture& picture, int x, int y) {
  return picture.at(std::clamp(x, 0, picture.size.width - 1),
                    std::clamp(y, 0, picture.size.height - 1));
}

/// At a position in half pixels.
inline int half_sample(const Picture& picture, int x, int y) {
  constexpr int kFilters[2][6] = {{0, 0, 32, 0, 0, 0}, {1, -5, 20, 20, -5, 1}};
  if (x % 2 == 0 && y % 2 == 0) return pixel(picture, x / 2, y / 2);
  int sum = 512;
  for (int i = 0; i < 36; ++i) {
    sum += kFilters[x & 1][i % 6] * kFilters[y & 1][i / 6] *
           pixel(picture, (x >> 1) + i % 6 - 2, (y >> 1) + i / 6 - 2);
  }
  return std::clamp(sum >> 10, 0, 255);
}

/// At a position in quarter pixels, given the samples at half pixels.
int quarter_sample(const auto& half, int x, int y) {
  const auto mean = [&](int ax, int ay, int bx, int by) {
    return (half(ax, ay) + half(bx, by) + 1) / 2;
  };
  if ((x & y & 1) == 0) return mean(x >> 1, y >> 1, (x + 1) >> 1, (y + 1) >> 1);
  // The nearest horizontal half pixel and the nearest vertical one.
  return mean(x >> 1 | 1, (y + 2) >> 2 << 1, (x + 2) >> 2 << 1, y >> 1 | 1);
}

/// A square of a picture.
struct Block {
  const Picture& picture;
  int x;
  int y;
  int size;

  [[nodiscard]] Prediction match(const Picture& reference, Vector vector) const {
    return [&reference, left = 4 * x + vector.x, top = 4 * y + vector.y](int column, int row) {
      return quarter_sample(std::bind_front(half_sample, std::cref(reference)), left + 4 * column,
                            top + 4 * row);
    };
  }

  [[nodiscard]] uint32_t distortion(motion::Distortion measure, const Prediction& predict) const {
    int sum = 0;
    for (int top = 0; top < size; top += 4) {
      for (int left = 0; left < size; left += 4) {
        int errors[16];
        for (int i = 0; i < 16; ++i) {
          errors[i] = pixel(picture, x + left + i % 4, y + top + i / 4) -
                      predict(left + i % 4, top + i / 4);
        }
        sum += measure == motion::Distortion::kSad ? magnitudes(errors) : hadamard(errors);
      }
    }
    return sum;
  }

  /// Empty if the mode needs pixels that the picture does not have. `in_macroblock` is the block's
  /// position in its macroblock.
  [[nodiscard]] Prediction intra(int mode, Vector in_macroblock) const {
    const bool is_plane = size == 16 && mode == 3;
    const bool needs_top = mode != 1 && mode != 2 && mode != 8;
    const bool needs_left = mode == 1 || (mode >= 4 && mode != 7) || is_plane;
    if ((needs_top && y == 0) || (needs_left && x == 0)) return nullptr;
    const Prediction p = neighbours(in_macroblock);
    if (mode == 0) return [p](int column, int) { return p(column, -1); };
    if (mode == 1) return [p](int, int row) { return p(-1, row); };
    if (mode == 2) return [value = dc(p)](int, int) { return value; };
    if (is_plane) return plane(p);
    return [p, mode, n = size](int column, int row) { return diagonal(p, mode, n, column, row); };
  }

 private:
  static int magnitudes(const int (&values)[16]) {
    int sum = 0;
    for (const int value : values) sum += std::abs(value);
    return sum;
  }

  static int hadamard(const int (&errors)[16]) {
    int transformed[16] = {};
    for (unsigned k = 0; k < 16; ++k) {
      for (unsigned i = 0; i < 16; ++i) {
        transformed[k] += std::popcount(k & i) % 2 == 0 ? errors[i] : -errors[i];
      }
    }
    return magnitudes(transformed) / 2;
  }

  /// The row above and the column to the left, at -1.
  [[nodiscard]] Prediction neighbours(Vector place) const {
    const auto order = [](int left, int top) {
      return top / 8 * 8 + left / 8 * 4 + top % 8 / 4 * 2 + left % 8 / 4;
    };
    const bool has_top_right =
        place.y == 0 ||
        (place.x + size < 16 && order(place.x + size, place.y - size) < order(place.x, place.y));
    Prediction raw = [*this, last = (has_top_right ? 2 : 1) * size - 1](int column, int row) {
      return pixel(picture, x + std::min(column, last), y + row);
    };
    if (size != 8) return raw;
    return [raw, *this](int column, int row) {
      int before = raw(0, -1);
      int after = raw(-1, 0);
      if (column >= 0) {
        before = raw(column == 0 && x == 0 ? 0 : column - 1, -1);
        after = raw(std::min(column + 1, 15), -1);
      } else if (row >= 0) {
        before = raw(-1, row == 0 && y == 0 ? 0 : row - 1);
        after = raw(-1, std::min(row + 1, 7));
      }
      return (before + 2 * raw(column, row) + after + 2) / 4;
    };
  }

  [[nodiscard]] int dc(const Prediction& p) const {
    int top = 0;
    int left = 0;
    for (int i = 0; i < size; ++i) {
      top += p(i, -1);
      left += p(-1, i);
    }
    if (x > 0 && y > 0) return (top + left + size) / (2 * size);
    return x == 0 && y == 0 ? 128 : ((x > 0 ? left : top) + size / 2) / size;
  }

  static Prediction plane(const Prediction& p) {
    int h = 0;
    int v = 0;
    for (int i = 0; i < 8; ++i) {
      h += (i + 1) * (p(8 + i, -1) - p(6 - i, -1));
      v += (i + 1) * (p(-1, 8 + i) - p(-1, 6 - i));
    }
    return [a = 16 * (p(-1, 15) + p(15, -1)), b = (5 * h + 32) >> 6, c = (5 * v + 32) >> 6](
               int column, int row) {
      return std::clamp((a + b * (column - 7) + c * (row - 7) + 16) >> 5, 0, 255);
    };
  }

  static int diagonal(const Prediction& p, int mode, int n, int x, int y) {
    // Down-right, horizontal-down and horizontal-up staging buffer others across the main diagonal.
    const bool mirrored = mode == 6 || mode == 8 || (mode == 4 && x < y);
    if (mirrored) std::swap(x, y);
    const int last = mode == 8 ? n - 1 : 2 * n - 1;
    // Along the top from the corner at -1, and down the left side below that.
    const auto edge = [&](int i) {
      const int column = std::clamp(i, -1, last);
      const int row = std::max(-2 - i, -1);
      return mirrored ? p(row, column) : p(column, row);
    };
    const auto two = [&](int i) { return (edge(i) + edge(i + 1) + 1) / 2; };
    const auto three = [&](int i) { return (edge(i - 1) + 2 * edge(i) + edge(i + 1) + 2) / 4; };
    if (mode == 3) return three(x + y + 1);
    if (mode == 4) return three(x - y - 1);
    if (mode >= 7) return y % 2 == 0 ? two(x + y / 2) : three(x + y / 2 + 1);
    const int z = 2 * x - y;
    if (z < 0) return three(z);
    return z % 2 == 0 ? two(x - y / 2 - 1) : three(x - y / 2 - 1);
  }
};

}  // namespace cllookahead::test
