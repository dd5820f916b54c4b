#include "engine/simd/stream_rows.hpp"

#include <algorithm>
#include <array>

#include "engine/simd/targets.hpp"

#define HWY_TARGET_INCLUDE "engine/simd/stream_rows.cpp"
#include <hwy/foreach_target.h>
// These must follow it.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

/// An ordinary store first reads its cache line, which would add half to the memory traffic.
void write_around_cache(const LumaView& luma, int first, int end, uint8_t* out, size_t stride) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr size_t kLine = 64;
  const hn::CappedTag<uint64_t, kLine / 8> words;
  alignas(kLine) std::array<uint8_t, kMaxPictureSide + kLine> row;
  const size_t step = luma.layout.step;
  const size_t in_place = luma.is_plain() ? luma.size.width / kLine * kLine : 0;
  for (int y = first; y < end; ++y) {
    // Whole lines of plain luma go straight out; the rest is converted and padded first.
    const uint8_t* source = luma.data + y * luma.stride;
    if (in_place == 0) {
      read_padded_row(luma, y, {row.data(), stride});
    } else {
      std::fill(&row[in_place], &row[0] + stride, source[luma.size.width - 1]);
      std::copy(source + in_place, source + luma.size.width, &row[in_place]);
    }
    // The hardware's own prefetch stops at every page.
    const uint8_t* upcoming = source + std::min(2, luma.size.height - 1 - y) * luma.stride;
    for (size_t x = 0; x < stride; x += kLine) {
      for (size_t line = 0; line < step; ++line)
        __builtin_prefetch(upcoming + step * x + kLine * line, 0, 2);
      const uint8_t* from = x < in_place ? source + x : &row[x];
      for (size_t part = 0; part < kLine; part += 8 * hn::MaxLanes(words)) {
        hn::Stream(hn::LoadU(words, reinterpret_cast<const uint64_t*>(from + part)), words,
                   reinterpret_cast<uint64_t*>(out + y * stride + x + part));
      }
    }
  }
  hwy::FlushStream();
}

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cllookahead::cpu {

HWY_EXPORT(write_around_cache);

void stream_rows(const LumaView& luma, int first, int end, uint8_t* out, size_t stride) {
  HWY_DYNAMIC_DISPATCH(write_around_cache)(luma, first, end, out, stride);
}

}  // namespace cllookahead::cpu
#endif
