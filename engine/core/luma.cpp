#include "engine/core/luma.hpp"

#include <algorithm>

namespace cllookahead {
namespace {

// A constant step lets the compiler vectorize the common layouts.
void read_samples(const uint8_t* row, int step, int width, auto* __restrict out, auto sample) {
  if (step == 2) {
    for (int x = 0; x < width; ++x) out[x] = sample(row + 2 * x);
  } else {
    for (int x = 0; x < width; ++x) out[x] = sample(row + step * x);
  }
}

// Every sum fits 16 bits, and saying so doubles the width of the vectors.
template <int kStep, typename Out>
void read_rgb(const uint8_t* row, const SampleLayout& layout, int width, Out* __restrict out) {
  const std::array<int16_t, 4> weights = layout.weights;
  const int16_t bias = layout.bias;
  for (int x = 0; x < width; ++x) {
    uint16_t sum = bias;
    for (int byte = 0; byte < kStep; ++byte) sum += weights[byte] * row[kStep * x + byte];
    out[x] = sum >> 8;
  }
}

/// The samples of a group run Cb Y Cr Y, from the low bits of each word up.
template <int kComponent, typename Out>
Out v210_sample(const uint8_t* group, int pixel) {
  const int sample = kComponent == 0 ? 2 * pixel + 1 : pixel / 2 * 4 + 2 * (kComponent - 1);
  const int bit = sample / 3 * 32 + sample % 3 * 10 + (sizeof(Out) == 1 ? 2 : 0);
  return ((group[bit / 8] | group[bit / 8 + 1] << 8) >> bit % 8) & 0x3ff;
}

template <int kComponent, typename Out>
void read_v210(const uint8_t* group, int skipped, int width, Out* __restrict out) {
  for (int pixel = skipped; width > 0; pixel = 0, group += kV210GroupBytes) {
    if (pixel == 0 && width >= kV210GroupPixels) {  // With constant places, this is unrolled.
      for (int whole = 0; whole < kV210GroupPixels; ++whole)
        *out++ = v210_sample<kComponent, Out>(group, whole);
      width -= kV210GroupPixels;
    } else {
      for (; pixel < kV210GroupPixels && width > 0; --width)
        *out++ = v210_sample<kComponent, Out>(group, pixel++);
    }
  }
}

template <typename Out>
void read_any_row(const LumaView& luma, int y, Out* out) {
  const uint8_t* row = luma.data + y * luma.stride;
  const SampleLayout layout = luma.layout;
  const int width = luma.size.width;
  const int dropped = (layout.shift + (sizeof(Out) == 1 ? layout.bits - 8 : 0)) & 15;
  if (luma.is_plain()) {
    std::copy_n(row, width, out);
  } else if (layout.packing == Packing::kRgb) {
    (layout.step == 3 ? read_rgb<3, Out> : read_rgb<4, Out>)(row, layout, width, out);
  } else if (layout.packing == Packing::kV210) {
    constexpr std::array kReaders = {read_v210<0, Out>, read_v210<1, Out>, read_v210<2, Out>};
    kReaders[layout.component](row, layout.skipped, width, out);
  } else if (layout.bits == 8) {
    read_samples(row, layout.step, width, out, [](const uint8_t* at) { return *at; });
  } else if (layout.big_endian) {
    read_samples(row, layout.step, width, out,
                 [=](const uint8_t* at) { return (at[0] << 8 | at[1]) >> dropped; });
  } else {
    read_samples(row, layout.step, width, out,
                 [=](const uint8_t* at) { return (at[1] << 8 | at[0]) >> dropped; });
  }
}

}  // namespace

void read_row(const LumaView& luma, int y, uint8_t* out) { read_any_row(luma, y, out); }
void read_row(const LumaView& luma, int y, uint16_t* out) { read_any_row(luma, y, out); }

void read_padded_row(const LumaView& luma, int y, std::span<uint8_t> out) {
  read_row(luma, std::min(y, luma.size.height - 1), out.data());
  std::fill(out.begin() + luma.size.width, out.end(), out[luma.size.width - 1]);
}

LumaView LumaCopy::assign(const LumaView& luma) {
  size_ = luma.size;
  const size_t width = size_.width;
  pixels_.resize(width * size_.height);
  for (int y = 0; y < size_.height; ++y) read_row(luma, y, &pixels_[y * width]);
  return view();
}

}  // namespace cllookahead
