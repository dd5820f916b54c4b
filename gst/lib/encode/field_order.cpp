#include "gst/lib/encode/field_order.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/pixels.hpp"

namespace cllookahead::encode {

namespace {

/// A frame's luma at 8 bits. It is copied only if it cannot be read in place.
class PlainLuma {
 public:
  PlainLuma(GstBuffer* buffer, const GstVideoInfo& video)
      : frame_(buffer, video), view_(yuv_view(frame_, GST_VIDEO_COMP_Y)) {
    if (!view_.is_plain()) view_ = copy_.assign(view_);
  }
  [[nodiscard]] Size size() const { return view_.size; }
  int operator()(int x, int y) const { return view_.data[y * view_.stride + x]; }

 private:
  MappedFrame frame_;
  LumaCopy copy_;
  LumaView view_;
};

/// How badly each field of `later` fits between the lines of the other field of `earlier`, the top
/// one first. Still detail says nothing, so only what has changed counts.
std::array<double, 2> mismatches(const PlainLuma& earlier, const PlainLuma& later) {
  constexpr int kStep = 4;
  constexpr int kMinChange = 16;
  const int width = std::min(earlier.size().width, later.size().width);
  const int height = std::min(earlier.size().height, later.size().height);
  std::array<double, 2> sums{};
  for (int top = 2; top + 2 < height; top += kStep) {
    for (int x = 0; x < width; x += kStep) {
      const auto change = [&](int y) { return std::abs(later(x, y) - earlier(x, y)); };
      if (change(top) + change(top + 1) < kMinChange) continue;
      for (const int y : {top, top + 1}) {
        sums[y - top] += std::abs(2 * later(x, y) - earlier(x, y - 1) - earlier(x, y + 1));
      }
    }
  }
  return sums;
}

bool is_clearly_above(double sum, double other) {
  constexpr double kRatio = 1.25;
  constexpr double kNoise = 300;  // What a few samples can differ by.
  return sum > kRatio * other + kNoise;
}

}  // namespace

// A frame's first field follows the last field of the frame before. Its second comes three fields
// after that frame's first, so whatever moves fits much worse.
void FieldOrderGuess::observe(GstBuffer* earlier, GstBuffer* buffer, const GstVideoInfo& video) {
  constexpr guint kFlags = GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF;
  constexpr double kDecay = 0.9;
  is_needed_ = is_needed_.value_or(true) && lacks_field_order(video) &&
               (GST_BUFFER_FLAGS(buffer) & kFlags) == 0;
  if (!is_needed() || earlier == nullptr) return;
  try {
    const auto [top, bottom] = mismatches(PlainLuma(earlier, video), PlainLuma(buffer, video));
    top_mismatch_ = kDecay * top_mismatch_ + top;
    bottom_mismatch_ = kDecay * bottom_mismatch_ + bottom;
  } catch (const ElementError&) {
    return;  // The bad frame is reported in its turn, after the good ones.
  }
  if (is_clearly_above(bottom_mismatch_, top_mismatch_)) top_first_ = true;
  if (is_clearly_above(top_mismatch_, bottom_mismatch_)) top_first_ = false;
}

}  // namespace cllookahead::encode
