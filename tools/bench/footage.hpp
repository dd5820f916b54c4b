// A clip decoded into ordinary memory, so that benchmarks measure no decoder.
#pragma once

#include <string>
#include <vector>

#include "engine/core/luma.hpp"
#include "gst/lib/common/pointers.hpp"

namespace cllookahead::bench {

class Footage {
 public:
  static constexpr int kFrameRate = 25;

  /// Up to a gigabyte of the clip, as I420 at `size`. Throws std::runtime_error.
  Footage(const std::string& path, Size size);

  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] GstCaps* caps() const { return caps_.get(); }

  /// Plays forwards and backwards without end, so that repeating adds no cuts.
  [[nodiscard]] const std::vector<uint8_t>& pixels(int64_t frame) const;
  [[nodiscard]] LumaView luma(int64_t frame) const;
  /// Those pixels, not copied.
  [[nodiscard]] BufferPtr buffer(int64_t frame) const;

 private:
  Size size_;
  CapsPtr caps_;
  std::vector<std::vector<uint8_t>> frames_;
};

}  // namespace cllookahead::bench
