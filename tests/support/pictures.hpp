// Generated pictures with known content.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/core/luma.hpp"

namespace cllookahead::test {

struct Picture {
  /// `luma` is clamped to 8 bits.
  Picture(Size size, const std::function<double(int x, int y)>& luma);

  [[nodiscard]] LumaView view() const { return {pixels.data(), size.width, size, {}}; }
  [[nodiscard]] int at(int x, int y) const { return pixels[y * size.width + x]; }

  Size size;
  std::vector<uint8_t> pixels;
};

using Clip = std::vector<Picture>;

/// From 0 to 1, the same for the same arguments.
double noise(int x, int y, int seed);

/// An endless picture with detail at every scale, as real ones have. About 30 to 225.
double texture(double x, double y, int seed);

/// That texture, moved right and down by fractions of a pixel.
Picture moved_texture(Size size, double right, double down, int seed = 1);

Clip make_clip(int frames, const std::function<Picture(int frame)>& picture);

/// Five frames.
Clip painted_clip(Size size, const std::function<double(int x, int y, int frame)>& luma);
/// Two layers that move apart and fade, with a little noise.
Clip lifelike_clip(Size size);

/// What a change of light makes of a pixel's `luma`, at (x, y) in a picture.
struct Lighting {
  const char* name;
  double (*of)(double luma, int x, int y);
};
std::span<const Lighting> lightings();
/// A smooth wall with a little noise. It moves, as does a textured square of 64 pixels at (64, 32),
/// by that many pixels to the right in each frame. Only the odd frames have the `lighting`.
Clip lit_clip(Size size, int frames, const Lighting& lighting, double wall_speed,
              double square_speed);

Clip random_clip(Size size);
/// Black and white cells that survive halving: the largest differences and sums there can be.
Clip extreme_clip(Size size);

}  // namespace cllookahead::test
