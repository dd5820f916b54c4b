// A borrowed view of a picture's luma, in any layout that decoders, cameras and screens give.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/size.hpp"

namespace cllookahead {

inline constexpr int kMinPictureSide = 2;
inline constexpr int kMaxPictureSide = 8192;

enum class Packing : uint8_t {
  kSamples,  ///< Bytes or 16-bit words, at a regular step.
  kRgb,      ///< Pixels of three or four bytes, from which the luma is computed.
  kV210,     ///< Six pixels in four little-endian words of three 10-bit samples. The step is 0.
};

struct SampleLayout {
  int step = 1;   ///< Bytes from one sample to the next: 2 for YUY2 and for 16-bit words.
  int bits = 8;   ///< 8 to 16. Above 8, a sample is a 16-bit word.
  int shift = 0;  ///< Unused low bits of that word: 6 for P010.
  bool big_endian = false;
  Packing packing = Packing::kSamples;
  /// For RGB, in 256ths: the share of each of a pixel's bytes in its luma, and what is added.
  std::array<int16_t, 4> weights = {};
  int16_t bias = 0;
  uint8_t skipped = 0;    ///< For v210: the pixels of a row's first group that are left out.
  uint8_t component = 0;  ///< For v210: 1 or 2 reads each pixel's Cb or Cr in place of its luma.
};

struct LumaView {
  const uint8_t* data = nullptr;  ///< The top-left sample.
  ptrdiff_t stride = 0;           ///< Bytes from one row to the next.
  Size size;
  SampleLayout layout;

  /// Whether rows can be read in place as one byte a sample.
  [[nodiscard]] bool is_plain() const { return layout.step == 1; }
  /// The rectangle of that size whose top-left pixel is at (x, y).
  [[nodiscard]] LumaView part(int x, int y, Size part_size) const;
};

/// Cb and Cr, at any size. A grey picture's have no data.
using ChromaViews = std::array<LumaView, 2>;

/// The lookahead reads only this many rows of a chroma plane: those of `spread_row`.
inline constexpr int kChromaRowsRead = 16;

/// The `index`th of `count` rows that are spread evenly over the plane.
inline int spread_row(const LumaView& plane, int index, int count) {
  return (2 * index + 1) * plane.size.height / (2 * count);
}

inline constexpr int kV210GroupPixels = 6;
inline constexpr int kV210GroupBytes = 16;

inline LumaView LumaView::part(int x, int y, Size part_size) const {
  LumaView view{data + y * stride + ptrdiff_t{x} * layout.step, stride, part_size, layout};
  if (layout.packing == Packing::kV210) {
    view.data += ptrdiff_t{layout.skipped + x} / kV210GroupPixels * kV210GroupBytes;
    view.layout.skipped = (layout.skipped + x) % kV210GroupPixels;
  }
  return view;
}

/// Writes row `y` to `out` as `size.width` 8-bit samples. Deeper samples keep their top 8 bits.
void read_row(const LumaView& luma, int y, uint8_t* out);
/// The same with all `layout.bits` of each sample.
void read_row(const LumaView& luma, int y, uint16_t* out);

/// At 8 bits, but the last row repeats downward and the last pixel repeats to the end of `out`.
void read_padded_row(const LumaView& luma, int y, std::span<uint8_t> out);

/// Keeps a picture's luma beyond the life of its frame.
class LumaCopy {
 public:
  /// Replaces the picture, and returns a view of the copy.
  LumaView assign(const LumaView& luma);
  [[nodiscard]] LumaView view() const { return {pixels_.data(), size_.width, size_, {}}; }

 private:
  std::vector<uint8_t> pixels_;
  Size size_;
};

}  // namespace cllookahead
