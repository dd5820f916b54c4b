// For tuning_fit.py: the project's elements, with other constants than those that are built in.
//
// Each job on standard input is two lines: the numbers of a Tunings, and a launch line with the
// appsinks "raw", "coded" and "decoded". Each answer is four lines: the frames' bytes in coding
// order, and in display order their luma's mean squared errors, their SSIMs, and 1 for a keyframe.
#include <cstring>
#include <functional>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <vector>

#include "engine/plan/tuning.hpp"
#include "gst/lib/common/mapped_frame.hpp"
#include "tools/common/samples.hpp"

extern "C" {
GST_PLUGIN_STATIC_DECLARE(cllookahead);
GST_PLUGIN_STATIC_DECLARE(clx264);
GST_PLUGIN_STATIC_DECLARE(clx265);
}

using namespace cllookahead;

namespace {

Tunings trial_tunings;

void read_tunings(const std::string& line) {
  std::istringstream words(line);
  const std::vector<double> numbers(std::istream_iterator<double>(words), {});
  if (numbers.size() * sizeof(double) != sizeof(Tunings)) {
    throw std::runtime_error("tuning.hpp has changed since tuning-trial was built");
  }
  std::memcpy(&trial_tunings, numbers.data(), sizeof(Tunings));
}

/// Over the pixels of some blocks in two pictures.
struct Sums {
  int first = 0;
  int second = 0;
  int squares = 0;
  int products = 0;

  Sums operator+(const Sums& other) const {
    return {first + other.first, second + other.second, squares + other.squares,
            products + other.products};
  }

  /// For 64 pixels.
  [[nodiscard]] float ssim() const {
    constexpr float kLevelFloor = 0.01F * 0.01F * 255 * 255 * 64;
    constexpr float kContrastFloor = 0.03F * 0.03F * 255 * 255 * 64 * 63;
    const int levels = first * first + second * second;
    const int both = first * second;
    return (static_cast<float>(2 * both) + kLevelFloor) /
           (static_cast<float>(levels) + kLevelFloor) *
           (static_cast<float>(2 * (64 * products - both)) + kContrastFloor) /
           (static_cast<float>(64 * squares - levels) + kContrastFloor);
  }
};

/// One for each block of 4x4 pixels in the rows from `top` on.
std::vector<Sums> block_sums(const GstVideoFrame& first, const GstVideoFrame& second, int top) {
  const auto row = [](const GstVideoFrame& frame, int y) {
    return static_cast<const uint8_t*>(frame.data[0]) + ptrdiff_t{y} * frame.info.stride[0];
  };
  // First down the columns, which vectorizes.
  const size_t width = first.info.width;
  std::vector<int> columns(4 * width);
  int* __restrict sum = columns.data();
  for (int y = top; y < top + 4; ++y) {
    const uint8_t* __restrict a = row(first, y);
    const uint8_t* __restrict b = row(second, y);
    for (size_t x = 0; x < width; ++x) {
      sum[x] += a[x];
      sum[width + x] += b[x];
      sum[2 * width + x] += a[x] * a[x] + b[x] * b[x];
      sum[3 * width + x] += a[x] * b[x];
    }
  }
  std::vector<Sums> sums(width / 4);
  for (size_t block = 0; block < sums.size(); ++block) {
    const auto across = [&](size_t part) {
      const int* own = sum + part * width + 4 * block;
      return own[0] + own[1] + own[2] + own[3];
    };
    sums[block] = {across(0), across(1), across(2), across(3)};
  }
  return sums;
}

/// The luma's mean squared error, and its SSIM in windows of 8x8 pixels.
std::pair<double, double> compare(GstSample* source, GstSample* decoded) {
  const auto mapped = [](GstSample* sample) {
    GstVideoInfo info;
    gst_video_info_from_caps(&info, gst_sample_get_caps(sample));
    return MappedFrame(gst_sample_get_buffer(sample), info);
  };
  const MappedFrame first = mapped(source);
  const MappedFrame second = mapped(decoded);
  const int columns = first.get()->info.width / 4;
  const int rows = first.get()->info.height / 4;
  double error = 0;
  double ssim = 0;
  std::vector<Sums> above;
  for (int y = 0; y < rows; ++y) {
    std::vector<Sums> own = block_sums(*first.get(), *second.get(), 4 * y);
    for (const Sums& block : own) error += block.squares - 2 * block.products;
    for (size_t x = 1; x < above.size(); ++x) {
      ssim += (above[x - 1] + above[x] + own[x - 1] + own[x]).ssim();
    }
    above = std::move(own);
  }
  return {error / (16 * columns * rows), ssim / ((columns - 1) * (rows - 1))};
}

void print_line(const auto& items, auto number_of) {
  for (const auto& item : items) std::cout << std::invoke(number_of, item) << ' ';
  std::cout << '\n';
}

void run_job(const std::string& launch) {
  bench::Pipeline pipeline(launch);
  pipeline.play();
  std::vector<std::pair<double, double>> qualities;
  while (const auto decoded = bench::next_sample(pipeline, "decoded")) {
    qualities.push_back(compare(bench::next_sample(pipeline, "raw").get(), decoded.get()));
  }
  std::vector<double> sizes;
  std::map<GstClockTime, double> keyframes;
  while (const auto coded = bench::next_sample(pipeline, "coded")) {
    GstBuffer* buffer = gst_sample_get_buffer(coded.get());
    sizes.push_back(static_cast<double>(gst_buffer_get_size(buffer)));
    keyframes[GST_BUFFER_PTS(buffer)] = !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT);
  }
  print_line(sizes, std::identity());
  print_line(qualities, &std::pair<double, double>::first);
  print_line(qualities, &std::pair<double, double>::second);
  print_line(keyframes, [](const auto& frame) { return frame.second; });
  std::cout.flush();
}

}  // namespace

const Tunings& cllookahead::tunings() { return trial_tunings; }

int main() try {
  gst_init(nullptr, nullptr);
  GST_PLUGIN_STATIC_REGISTER(cllookahead);
  GST_PLUGIN_STATIC_REGISTER(clx264);
  GST_PLUGIN_STATIC_REGISTER(clx265);
  std::cout.precision(8);
  for (std::string numbers, launch; getline(std::cin, numbers) && getline(std::cin, launch);) {
    read_tunings(numbers);
    run_job(launch);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
