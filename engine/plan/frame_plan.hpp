// A view of one frame's plan. The members mean what the metas' fields of those names do, and the
// arrays are borrowed.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>

#include "engine/core/rounding.hpp"
#include "engine/core/size.hpp"
#include "engine/core/vector.hpp"
#include "engine/plan/frame_type.hpp"

namespace cllookahead {

/// In pixels of the analysed picture.
inline constexpr int kPlanBlockSize = 16;

/// Durations are in nanoseconds.
inline constexpr uint64_t kSecond = 1'000'000'000;
constexpr double seconds_of(std::integral auto duration) {
  return static_cast<double>(duration) / kSecond;
}

/// The blocks that a frame's costs count: all but the border's, if there are others.
constexpr int counted_blocks(Size size) {
  const int columns = divide_up(size.width, kPlanBlockSize);
  const int rows = divide_up(size.height, kPlanBlockSize);
  return columns > 2 && rows > 2 ? (columns - 2) * (rows - 2) : columns * rows;
}

/// The arrays have `columns` x `rows` entries, row-major.
struct BlockPlan {
  Size size;  ///< Of the analysed picture.
  int columns = 0;
  int rows = 0;
  int visible_x = 0;  ///< The part of the analysed picture that the frame still shows.
  int visible_y = 0;
  Size visible_size;
  bool reshaped = false;
  /// Both as an encoder finds them, so they may follow a change of light.
  const Vector* motion = nullptr;
  const Vector* forward_motion = nullptr;
  const uint16_t* intra_costs = nullptr;
  const uint16_t* inter_costs = nullptr;
  const float* aq_offsets = nullptr;
  const float* propagation_offsets = nullptr;
};

/// The settings that a plan was made with.
struct PlanLimits {
  unsigned bframes = 0;
  bool b_pyramid = false;
  unsigned depth = 0;
  unsigned key_int_max = 0;
  double propagation_strength = 0;

  [[nodiscard]] bool has_offsets() const { return propagation_strength > 0; }
};

struct FramePlan {
  uint64_t number = 0;
  FrameType type = FrameType::kP;
  bool forced_keyframe = false;
  bool scene_cut = false;
  bool transition_end = false;
  uint64_t intra_cost = 0;
  uint64_t prev_cost = 0;
  uint64_t cost = 0;
  double detail = -1;  ///< These two are negative if unknown.
  double detail_energy = -1;
  std::span<const FrameType> coming_types;
  std::span<const uint64_t> coming_costs;
  PlanLimits limits;
  std::optional<BlockPlan> blocks;
};

}  // namespace cllookahead
