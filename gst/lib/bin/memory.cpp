#include "gst/lib/bin/memory.hpp"

#include <algorithm>

#include "engine/core/errors.hpp"
#include "engine/core/host_memory.hpp"

namespace cllookahead::bin {

namespace {

constexpr size_t kMebibyte = 1 << 20;
/// The analysis gets a quarter. The encoder opens later, and needs several times as much a frame.
constexpr size_t kPartsOfMemory = 4;
constexpr size_t kAnalysisBytesPerPixel = 3;
constexpr size_t kMostFrames = 512;

bool can_map(size_t bytes) {
  try {
    require_address_space(bytes);
    return true;
  } catch (const MemoryError&) {
    return false;
  }
}

}  // namespace

MemoryRoom room_for_analysis(const GstVideoInfo& video) {
  constexpr size_t kForThreads = 128 * kMebibyte;
  constexpr size_t kForDriver = 2048 * kMebibyte;
  const size_t frame_bytes = video.size + kAnalysisBytesPerPixel * video.width * video.height;
  size_t frames = std::min(host_memory_limit() / kPartsOfMemory / frame_bytes, kMostFrames);
  while (frames > 0 && !can_map(kForThreads + kPartsOfMemory * frames * frame_bytes)) {
    frames = frames * 7 / 8;
  }
  return {static_cast<int>(frames), !can_map(kForDriver)};
}

}  // namespace cllookahead::bin
