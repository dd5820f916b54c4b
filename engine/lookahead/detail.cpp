#include "engine/lookahead/detail.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace cllookahead {
namespace {

/// Samples 512 runs of up to 32 pixels. Each value of `turn` samples different places.
Detail measure_detail(const LumaView& luma, uint32_t turn) {
  constexpr uint32_t kRuns = 512;
  constexpr int kLongestRun = 32;
  const int length = std::min(kLongestRun, luma.size.width - 2);
  if (length < 1 || luma.size.height < 3) return {};

  // A run with a pixel around it. Steps of 2^32 over the plastic number and its square spread the
  // runs evenly, and follow no grid that the picture may have.
  const auto surroundings = [&](uint32_t run) {
    const uint32_t number = turn * kRuns + run;
    const auto place = [&](uint32_t step, int places) {
      return static_cast<int>(uint64_t{number * step} * places >> 32);
    };
    return luma.part(place(3242174889, luma.size.width - length - 1),
                     place(2447445414, luma.size.height - 2), {length + 2, 3});
  };

  uint64_t magnitudes = 0;
  uint64_t squares = 0;
  std::array<std::array<uint8_t, kLongestRun + 2>, 3> rows;
  for (uint32_t run = 0; run < kRuns; ++run) {
    constexpr uint32_t kRunsAhead = 6;  // Nearly every row is a cache miss.
    const LumaView coming = surroundings(run + kRunsAhead);
    const LumaView patch = surroundings(run);
    for (int y = 0; y < 3; ++y) {
      __builtin_prefetch(coming.data + y * luma.stride);
      __builtin_prefetch(coming.data + y * luma.stride + length + 1);
      read_row(patch, y, rows[y].data());
    }
    int run_magnitudes = 0;
    int run_squares = 0;
    for (int x = 1; x <= length; ++x) {
      const auto across = static_cast<int16_t>(2 * rows[1][x] - rows[1][x - 1] - rows[1][x + 1]);
      const auto down = static_cast<int16_t>(2 * rows[1][x] - rows[0][x] - rows[2][x]);
      run_magnitudes += static_cast<int16_t>(std::abs(across) + std::abs(down));
      run_squares += across * across + down * down;
    }
    magnitudes += run_magnitudes;
    squares += run_squares;
  }
  const double count = 2.0 * kRuns * length;
  return {static_cast<double>(magnitudes) / count, static_cast<double>(squares) / count};
}

}  // namespace

Detail DetailTracker::next(const LumaView& luma, const FrameResult& result) {
  constexpr int kLongestWait = 24;
  constexpr double kLargestGrowth = 1.25;
  const double intra_cost = static_cast<double>(result.intra_cost) + 1;
  const double growth = intra_cost / measured_intra_cost_;
  if (result.forward_distance > 0 && ++frames_since_ < kLongestWait &&
      std::max(growth, 1 / growth) < kLargestGrowth) {
    return {measured_.mean_magnitude * growth, measured_.mean_square * growth * growth};
  }
  measured_ = measure_detail(luma, measurements_++);
  measured_intra_cost_ = intra_cost;
  frames_since_ = 0;
  return measured_;
}

}  // namespace cllookahead
