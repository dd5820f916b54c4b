#include "gst/firstpass/fade_weights.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cllookahead {
namespace {

constexpr int kPatchesASide = 16;
constexpr int kPatchWidth = 8;
constexpr int kPatchHeight = 2;  // Each row is a cache miss.

/// H.264's range for a scale and an offset.
constexpr int kLeastWeight = -128;
constexpr int kMostWeight = 127;

/// A weight must save this share of the patches' differences, or it may only have fitted noise.
constexpr double kLeastSaving = 0.04;

struct Place {
  int x;
  int y;
};

/// One patch in the reference, and where it is now.
struct Match {
  double before;
  double now;
};

/// v210 has the samples in the order Cb Y Cr Y, three to a word.
unsigned v210_sample(const guint8* row, int component, int x) {
  const int index = component == 0 ? 2 * x + 1 : 4 * x + 2 * (component - 1);
  return (GST_READ_UINT32_LE(row + ptrdiff_t{4} * (index / 3)) >> (10 * (index % 3))) & 0x3ff;
}

unsigned sample_in(const guint8* row, const GstVideoFormatInfo& format, int component, int x) {
  if (format.format == GST_VIDEO_FORMAT_v210) return v210_sample(row, component, x);
  const guint8* at = row + x * format.pixel_stride[component];
  if (format.depth[component] == 8) return *at;
  return GST_VIDEO_FORMAT_INFO_IS_LE(&format) ? GST_READ_UINT16_LE(at) : GST_READ_UINT16_BE(at);
}

/// The mean of one component, in 8-bit levels, over the patch at a place of the visible picture.
float patch_mean(const MappedFrame& mapped, int component, Place place) {
  const GstVideoFrame* frame = mapped.get();
  const GstVideoFormatInfo& format = *frame->info.finfo;
  const GstVideoRectangle& visible = mapped.visible();
  const bool is_rgb = GST_VIDEO_FORMAT_INFO_IS_RGB(&format);
  if (is_rgb) component = GST_VIDEO_COMP_G;  // It stands in for the luma.
  const int across = static_cast<int>(format.w_sub[component]);
  const int down = static_cast<int>(format.h_sub[component]);
  const int left = (visible.x + place.x) >> across;
  const int right = (visible.x + std::min(place.x + kPatchWidth, visible.w) - 1) >> across;
  const int top = (visible.y + place.y) >> down;
  const int bottom = (visible.y + std::min(place.y + kPatchHeight, visible.h) - 1) >> down;
  const unsigned depth = format.depth[component];

  unsigned sum = 0;
  for (ptrdiff_t y = top; y <= bottom; ++y) {
    const guint8* row = GST_VIDEO_FRAME_COMP_DATA(frame, component) +
                        y * GST_VIDEO_FRAME_COMP_STRIDE(frame, component);
    for (int x = left; x <= right; ++x) sum += sample_in(row, format, component, x);
  }
  const int count = (right - left + 1) * (bottom - top + 1);
  const float mean = static_cast<float>(sum) / (count << (format.shift[component] + depth - 8));
  return is_rgb ? 16 + mean * 219 / 255 : mean;
}

/// The line that gives the reference's patches the mean and the spread that they have now.
struct Brightening {
  explicit Brightening(const std::vector<Match>& matches) {
    const double share = 1.0 / static_cast<double>(matches.size());
    for (const Match& match : matches) {
      mean_before += share * match.before;
      mean_now += share * match.now;
    }
    double variance_before = 0.01;  // Keeps the ratio of two flat pictures at one.
    double variance_now = variance_before;
    for (const Match& match : matches) {
      variance_before += share * std::pow(match.before - mean_before, 2);
      variance_now += share * std::pow(match.now - mean_now, 2);
    }
    scale = std::sqrt(variance_now / variance_before);
    // Where the offset would not fit, the scale gives way, so that the mean still does.
    const double level = std::max(mean_before, 1.0);
    scale = std::clamp(scale, (mean_now - kMostWeight) / level, (mean_now - kLeastWeight) / level);
  }

  [[nodiscard]] int finest_shift(int most) const {
    while (most > 0 && std::lround(std::ldexp(scale, most)) > kMostWeight) --most;
    return most;
  }

  [[nodiscard]] FadeWeight weight(int shift) const {
    const int whole = std::min<int>(std::lround(std::ldexp(scale, shift)), kMostWeight);
    const int offset = std::lround(mean_now - std::ldexp(mean_before * whole, -shift));
    return {shift, whole, std::clamp(offset, kLeastWeight, kMostWeight)};
  }

  double mean_before = 0;
  double mean_now = 0;
  double scale = 1;
};

bool pays(const FadeWeight& weight, const std::vector<Match>& matches) {
  const double scale = std::ldexp(weight.scale, -weight.shift);
  double plain = 0;
  double weighted = 0;
  for (const Match& match : matches) {
    plain += std::abs(match.now - match.before);
    weighted += std::abs(match.now - (match.before * scale + weight.offset));
  }
  return weighted < plain * (1 - kLeastSaving);
}

std::optional<std::array<FadeWeight, 2>> chroma_weights(const std::vector<Match>& blue,
                                                        const std::vector<Match>& red) {
  // At a shift of 7, the scale of a plane that is left alone would not fit.
  const Brightening of_blue(blue);
  const Brightening of_red(red);
  const int shift = of_red.finest_shift(of_blue.finest_shift(6));
  std::array weights = {of_blue.weight(shift), of_red.weight(shift)};
  const bool for_blue = pays(weights[0], blue);
  const bool for_red = pays(weights[1], red);
  if (!for_blue && !for_red) return std::nullopt;
  if (for_blue != for_red) weights[for_blue ? 1 : 0] = {shift, 1 << shift, 0};
  return weights;
}

}  // namespace

FadeWeights FadeEstimator::next(const MappedFrame& frame, GstBuffer* buffer,
                                const GstClLookaheadBlockInfo& blocks) {
  const GstVideoRectangle& visible = frame.visible();
  GstVideoRectangle analysed;
  gst_cl_lookahead_block_info_get_visible_area(&blocks, buffer, &analysed);
  const GstVideoFormatInfo* format = frame.get()->info.finfo;
  const int components = GST_VIDEO_FORMAT_INFO_IS_YUV(format) ? 3 : 1;

  const auto before = std::exchange(reference_, {});
  std::array<std::vector<Match>, 3> matches;
  for (int patch = 0; patch < kPatchesASide * kPatchesASide; ++patch) {
    const Place place{(2 * (patch % kPatchesASide) + 1) * visible.w / (2 * kPatchesASide),
                      (2 * (patch / kPatchesASide) + 1) * visible.h / (2 * kPatchesASide)};
    const int column =
        (analysed.x + place.x * analysed.w / visible.w) / GST_CL_LOOKAHEAD_BLOCK_SIZE;
    const int row = (analysed.y + place.y * analysed.h / visible.h) / GST_CL_LOOKAHEAD_BLOCK_SIZE;
    const GstClLookaheadVector vector = blocks.forward_motion[row * blocks.columns + column];
    const Place moved{place.x - vector.x * visible.w / (4 * analysed.w),
                      place.y - vector.y * visible.h / (4 * analysed.h)};
    const bool stays = moved.x >= 0 && moved.x < visible.w && moved.y >= 0 && moved.y < visible.h;
    for (int component = 0; component < components; ++component) {
      reference_[component].push_back(patch_mean(frame, component, place));
      if (stays && !before[component].empty()) {
        matches[component].push_back(
            {before[component][patch], patch_mean(frame, component, moved)});
      }
    }
  }

  if (matches[0].empty()) return {};
  const Brightening of_luma(matches[0]);
  const FadeWeight luma = of_luma.weight(of_luma.finest_shift(7));
  if (!pays(luma, matches[0])) return {};
  return {luma, matches[1].empty() ? std::nullopt : chroma_weights(matches[1], matches[2])};
}

}  // namespace cllookahead
