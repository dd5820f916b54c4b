#include "gst/lib/encode/field_order.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/mapped_frame.hpp"

namespace cllookahead::encode {

namespace {

/// In 8 bits.
int luma_at(const MappedFrame& mapped, int x, int y) {
  const GstVideoFrame* frame = mapped.get();
  const guint8* sample = GST_VIDEO_FRAME_COMP_DATA(frame, 0) +
                         ptrdiff_t{mapped.visible().y + y} * GST_VIDEO_FRAME_COMP_STRIDE(frame, 0) +
                         (mapped.visible().x + x) * GST_VIDEO_FRAME_COMP_PSTRIDE(frame, 0);
  const int extra_bits = GST_VIDEO_FRAME_COMP_DEPTH(frame, 0) - 8 + frame->info.finfo->shift[0];
  return extra_bits > 0 ? GST_READ_UINT16_LE(sample) >> extra_bits : *sample;
}

/// How badly each field of `later` fits between the lines of the other field of `earlier`, the top
/// one first. Still detail says nothing, so only what has changed counts.
std::array<double, 2> mismatches(const MappedFrame& earlier, const MappedFrame& later) {
  constexpr int kStep = 4;
  constexpr int kLeastChange = 16;
  const int width = std::min(earlier.visible().w, later.visible().w);
  const int height = std::min(earlier.visible().h, later.visible().h);
  std::array<double, 2> sums{};
  for (int top = 2; top + 2 < height; top += kStep) {
    for (int x = 0; x < width; x += kStep) {
      const auto change = [&](int y) {
        return std::abs(luma_at(later, x, y) - luma_at(earlier, x, y));
      };
      if (change(top) + change(top + 1) < kLeastChange) continue;
      for (const int y : {top, top + 1}) {
        sums[y - top] += std::abs(2 * luma_at(later, x, y) - luma_at(earlier, x, y - 1) -
                                  luma_at(earlier, x, y + 1));
      }
    }
  }
  return sums;
}

bool is_clearly_above(double sum, double other) {
  constexpr double kRatio = 1.25;
  constexpr double kChance = 300;  // What a few samples can differ by.
  return sum > kRatio * other + kChance;
}

}  // namespace

void FieldOrderGuess::observe(GstBuffer* earlier, GstBuffer* buffer, const GstVideoInfo& video) {
  constexpr guint kFlags = GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF;
  is_needed_ = is_needed_.value_or(true) &&
               video.interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED &&
               GST_VIDEO_INFO_FIELD_ORDER(&video) == GST_VIDEO_FIELD_ORDER_UNKNOWN &&
               (GST_BUFFER_FLAGS(buffer) & kFlags) == 0;
  if (!is_needed() || earlier == nullptr) return;
  try {
    compare(earlier, buffer, video);
  } catch (const ElementError&) {
    // The bad frame is reported in its turn, after the good ones.
  }
}

// A frame's first field follows the last field of the frame before. Its second comes three fields
// after that frame's first, so whatever moves fits much worse.
void FieldOrderGuess::compare(GstBuffer* earlier, GstBuffer* later, const GstVideoInfo& video) {
  constexpr double kMemory = 0.9;
  const auto [top, bottom] = mismatches(MappedFrame(earlier, video), MappedFrame(later, video));
  top_mismatch_ = kMemory * top_mismatch_ + top;
  bottom_mismatch_ = kMemory * bottom_mismatch_ + bottom;
  if (is_clearly_above(bottom_mismatch_, top_mismatch_)) top_first_ = true;
  if (is_clearly_above(top_mismatch_, bottom_mismatch_)) top_first_ = false;
}

}  // namespace cllookahead::encode
