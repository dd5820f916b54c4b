#include "engine/core/luma.hpp"

#include <algorithm>
#include <cstring>

namespace cllookahead {
namespace {

// A constant step lets the compiler vectorize the common layouts.
template <typename Sample>
void read_samples(const uint8_t* row, int step, int width, uint8_t* __restrict out, Sample sample) {
  if (step == 2) {
    for (int x = 0; x < width; ++x) out[x] = sample(row + 2 * x);
  } else {
    for (int x = 0; x < width; ++x) out[x] = sample(row + step * x);
  }
}

}  // namespace

void read_row(const LumaView& luma, int y, uint8_t* out) {
  const uint8_t* row = luma.data + y * luma.stride;
  const SampleLayout layout = luma.layout;
  const int width = luma.size.width;
  const int dropped = (layout.shift + layout.bits - 8) & 15;
  if (luma.is_plain()) {
    std::memcpy(out, row, width);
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

void read_padded_row(const LumaView& luma, int y, std::span<uint8_t> out) {
  read_row(luma, std::min(y, luma.size.height - 1), out.data());
  std::fill(out.begin() + luma.size.width, out.end(), out[luma.size.width - 1]);
}

void LumaCopy::assign_part(const LumaView& luma, int part, int parts) {
  for (int y = size_.height * part / parts; y < size_.height * (part + 1) / parts; ++y) {
    read_row(luma, y, &pixels_[static_cast<size_t>(y) * size_.width]);
  }
}

LumaView LumaCopy::assign(const LumaView& luma) {
  if (size_ != luma.size) *this = LumaCopy(luma.size);
  assign_part(luma, 0, 1);
  return view();
}

}  // namespace cllookahead
