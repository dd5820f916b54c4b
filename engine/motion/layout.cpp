#include "engine/motion/layout.hpp"

#include <string>

#include "engine/core/errors.hpp"
#include "engine/core/rounding.hpp"

namespace cllookahead::motion {
namespace {

using namespace model;

static_assert(kMaxRadius == kMaxSearchRadius);

/// By Penalty: the cost of a bit, as H.264 encoders set it near QP 12, 24 and 36.
constexpr int kLambdas[] = {0, 1, 4, 16};

/// By BlendWeight: the next frame's share of a blend, out of 64.
constexpr int kFutureWeights[] = {16, 21, 32, 43, 48};

int length_inside(const std::string& corner_name, int corner, const std::string& length_name,
                  int length, int picture) {
  if (corner < picture && length <= picture - corner) return length > 0 ? length : picture - corner;
  throw SettingsError("region-" + corner_name + "=" + std::to_string(corner) + " and region-" +
                      length_name + "=" + std::to_string(length) +
                      " reach outside the picture; the region must lie within its " + length_name +
                      " of " + std::to_string(picture) + " pixels");
}

}  // namespace

void validate(const MotionSettings& settings) {
  if (settings.block_size != 16 && settings.block_size != 8 && settings.block_size != 4) {
    throw SettingsError("block-size is " + std::to_string(settings.block_size) +
                        ", and must be 16, 8 or 4");
  }
  if (settings.precision == Precision::kDouble) {
    throw SettingsError("precision must be quarter, half or whole");
  }
  require_range("search-radius", settings.radius, 0, kMaxRadius);
  require_range("region-x", settings.region.x, 0, kMaxPictureSide - 1);
  require_range("region-y", settings.region.y, 0, kMaxPictureSide - 1);
  require_range("region-width", settings.region.width, 0, kMaxPictureSide);
  require_range("region-height", settings.region.height, 0, kMaxPictureSide);
}

Layout::Layout(Size size, const MotionSettings& settings)
    : size(size),
      settings(settings),
      region(settings.region),
      frame_slots(settings.bidirectional ? 3 : 2) {
  validate(settings);
  require_range("the width", size.width, kMinPictureSide, kMaxPictureSide);
  require_range("the height", size.height, kMinPictureSide, kMaxPictureSide);
  region.width = length_inside("x", region.x, "width", region.width, size.width);
  region.height = length_inside("y", region.y, "height", region.height, size.height);

  const int stride = round_up(size.width + 2 * kMargin, kMacroblock);
  setup = {.planes = {.width = size.width,
                      .height = size.height,
                      .stride = stride,
                      .origin = kMargin * stride + kMargin,
                      .bytes = stride * plane_rows()},
           .region_x = region.x,
           .region_y = region.y,
           .macroblock_columns = grid(kMacroblock).width,
           .radius = settings.radius,
           .finest_step = 1 << static_cast<int>(settings.precision),
           .hadamard = settings.distortion == Distortion::kHadamard,
           .lambda = kLambdas[static_cast<int>(settings.penalty)],
           .cost_shift = static_cast<int>(settings.cost_precision),
           .past_weight = 64 - kFutureWeights[static_cast<int>(settings.weight)]};
}

Size Layout::grid(int block_size) const {
  return {divide_up(region.width, block_size), divide_up(region.height, block_size)};
}

int Layout::blocks(int block_size) const {
  return grid(block_size).width * grid(block_size).height;
}

int Layout::frame_offset(int64_t frame) const {
  return static_cast<int>(frame % frame_slots) * kPhases * setup.planes.bytes;
}

int Layout::relit_offset() const { return frame_slots * kPhases * setup.planes.bytes; }

int Layout::relit_tiles() const { return divide_up(setup.planes.bytes, kBlock * kBlock); }

size_t Layout::frames_bytes() const {
  return static_cast<size_t>(relit_offset()) + static_cast<size_t>(relit_tiles()) * kBlock * kBlock;
}

}  // namespace cllookahead::motion
