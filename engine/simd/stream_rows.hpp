// Copies luma to memory that no core will read soon.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/core/luma.hpp"
#include "engine/core/rounding.hpp"
#include "engine/core/thread_pool.hpp"

namespace cllookahead::cpu {

/// Writes padded rows `first` up to `end` to memory that this core will not read. `out` is row 0;
/// it and `stride` are aligned to 64 bytes.
void stream_rows(const LumaView& luma, int first, int end, uint8_t* out, size_t stride);

/// Whole cache lines. It is also the usual stride of decoders.
constexpr int streamed_stride(Size size) { return round_up(size.width, 64); }

/// Starts to write all rows at that stride, in `parts` tasks.
inline ThreadPool::Tasks start_streaming(const LumaView& luma, std::byte* out, ThreadPool& pool,
                                         int parts) {
  return pool.start(parts, [luma, out, parts](size_t part) {
    const int height = luma.size.height;
    stream_rows(luma, static_cast<int>(height * part / parts),
                static_cast<int>(height * (part + 1) / parts), reinterpret_cast<uint8_t*>(out),
                streamed_stride(luma.size));
  });
}

/// What that writes.
inline LumaView streamed_view(const std::byte* rows, Size size) {
  return {reinterpret_cast<const uint8_t*>(rows), streamed_stride(size), size, {}};
}

}  // namespace cllookahead::cpu
