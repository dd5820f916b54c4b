#include "tests/support/pictures.hpp"

#include <algorithm>
#include <cmath>

namespace cllookahead::test {

Picture::Picture(Size size, const std::function<double(int, int)>& luma) : size(size) {
  pixels.reserve(static_cast<size_t>(size.width) * size.height);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      pixels.push_back(static_cast<uint8_t>(std::clamp(luma(x, y) + 0.5, 0.0, 255.0)));
    }
  }
}

double noise(int x, int y, int seed) {
  uint32_t bits = x * 0x9e3779b1U + y * 0x85ebca77U + seed * 0xc2b2ae3dU;
  bits = (bits ^ bits >> 15) * 0x2c1b3c6dU;
  bits = (bits ^ bits >> 12) * 0x297a2d39U;
  return (bits ^ bits >> 15) * 0x1p-32;
}

double texture(double x, double y, int seed) {
  double sum = 0;
  for (const int period : {3, 11, 47}) {
    // The offset keeps the coordinates positive, so that truncation rounds down.
    const double across = x / period + 0x10000;
    const double down = y / period + 0x10000;
    const int column = static_cast<int>(across);
    const int row = static_cast<int>(down);
    const auto along = [&](int at) {
      const double left = noise(column, at, seed * 64 + period);
      return left + (noise(column + 1, at, seed * 64 + period) - left) * (across - column);
    };
    const double upper = along(row);
    sum += upper + (along(row + 1) - upper) * (down - row);
  }
  return 8 + 80 * sum;
}

Picture moved_texture(Size size, double right, double down, int seed) {
  return {size, [=](int x, int y) { return texture(x - right, y - down, seed); }};
}

Clip make_clip(int frames, const std::function<Picture(int)>& picture) {
  Clip clip;
  for (int frame = 0; frame < frames; ++frame) clip.push_back(picture(frame));
  return clip;
}

Clip painted_clip(Size size, const std::function<double(int x, int y, int frame)>& luma) {
  return make_clip(
      5, [&](int frame) { return Picture(size, [&](int x, int y) { return luma(x, y, frame); }); });
}

Clip lifelike_clip(Size size) {
  return painted_clip(size, [=](int x, int y, int frame) {
    const bool front = x + y / 2 > size.width / 2 + 3 * frame;
    const double scene = front ? texture(x - 5.25 * frame, y + 1.5 * frame, 1)
                               : texture(x + 9.5 * frame, y - 0.75 * frame, 2);
    return scene * (frame < 3 ? 1 : 1.6 - 0.25 * frame) + 4 * noise(x, y, frame);
  });
}

std::span<const Lighting> lightings() {
  static constexpr Lighting kAll[] = {
      {"slight gain", [](double luma, int, int) { return 1.015 * luma; }},
      {"strong gain", [](double luma, int, int) { return 0.6 * luma; }},
      {"offset", [](double luma, int, int) { return luma + 5; }},
      {"gamma", [](double luma, int, int) { return 255 * std::pow(luma / 255, 0.8); }},
      {"contrast", [](double luma, int, int) { return 128 + 1.15 * (luma - 128); }},
      {"clipping", [](double luma, int, int) { return std::min(1.3 * luma, 235.0); }},
      {"bands", [](double luma, int, int y) { return luma * (1 + 0.04 * std::cos(y / 30.0)); }},
      {"lamp", [](double luma, int x, int) { return luma + std::max(x - 150, 0) / 12.0; }}};
  return kAll;
}

Clip lit_clip(Size size, int frames, const Lighting& lighting, double wall_speed,
              double square_speed) {
  return make_clip(frames, [&](int frame) {
    return Picture(size, [&](int x, int y) {
      const double on_wall = x - wall_speed * frame;
      const double on_square = x - square_speed * frame;
      const bool is_square = on_square >= 64 && on_square < 128 && y >= 32 && y < 96;
      const double luma = is_square ? 64 + texture(on_square, y, 2) / 2
                                    : 118 + 60 * std::sin(on_wall / 45) + 20 * std::sin(y / 30.0) +
                                          texture(on_wall, y, 1) / 12;
      return (frame % 2 == 1 ? lighting.of(luma, x, y) : luma) + 2 * noise(x, y, frame);
    });
  });
}

Clip random_clip(Size size) {
  return painted_clip(size, [](int x, int y, int frame) { return 256 * noise(x, y, frame); });
}

Clip extreme_clip(Size size) {
  return painted_clip(size, [](int x, int y, int frame) {
    if (frame < 2) return (x / 2 + y / 2 + frame) % 2 * 255;
    return frame == 2 ? 255 : (noise(x / 2, y / 2, 1) < 0.5) == (frame == 3) ? 255 : 0;
  });
}

}  // namespace cllookahead::test
