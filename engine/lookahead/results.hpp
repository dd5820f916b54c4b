// What the engine finds out about a frame.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/core/vector.hpp"
#include "engine/plan/frame_type.hpp"

namespace cllookahead {

enum class BlockMode : uint8_t { kIntra, kForward, kBackward, kBidirectional };

enum class Transition : uint8_t { kNone, kFade, kDissolve, kWipe };

/// One entry a 16x16 block, row-major. Vectors are in quarter pixels of the full-size picture, and
/// zero where the reference does not exist. The arrays never change, and live as long as `owner`.
struct BlockResults {
  int columns = 0;
  int rows = 0;
  std::span<const Vector> motion;           ///< To the frame before.
  std::span<const Vector> forward_motion;   ///< To the planned past reference.
  std::span<const Vector> backward_motion;  ///< To the planned future reference.
  /// `motion` and then `forward_motion`, with the vectors that only follow a change of light.
  std::span<const Vector> coding_motion;
  std::span<const float> aq_offsets;           ///< In QP.
  std::span<const float> propagation_offsets;  ///< MB-tree, in QP.
  std::span<const uint32_t> row_costs;         ///< One a row: the sum of its `inter_costs`.
  std::span<const uint16_t> intra_costs;
  std::span<const uint16_t> inter_costs;  ///< Of the chosen mode, so never above the intra cost.
  std::span<const BlockMode> modes;
  std::shared_ptr<const void> owner;
};

struct SceneMarks {
  bool cut = false;    ///< The first frame of a new shot, after a hard cut.
  bool flash = false;  ///< One of up to three frames after which the old picture returns.
  Transition transition = Transition::kNone;  ///< Set on every frame of a gradual change of shot.
  bool transition_start = false;
  bool transition_end = false;
  bool operator==(const SceneMarks&) const = default;
};

/// Statistics of the luma's second differences along both axes, at full resolution, in 8-bit
/// levels.
struct Detail {
  double mean_magnitude = 0;
  double mean_square = 0;
  bool operator==(const Detail&) const = default;
};

/// Costs are sums of half-resolution SATD, over all blocks but the border.
struct FrameResult {
  FrameType type = FrameType::kP;
  bool forced_keyframe = false;  ///< The input asked for it.
  SceneMarks scene;
  uint64_t intra_cost = 0;
  uint64_t prev_cost = 0;      ///< As a P-frame on the frame before; the intra cost without one.
  uint64_t cost = 0;           ///< As planned.
  uint64_t weighted_cost = 0;  ///< As planned, with each block weighted by its AQ factor.
  int forward_distance = 0;    ///< Frames back to the past reference; 0 if there is none.
  int backward_distance = 0;   ///< Frames on to the future reference; 0 if there is none.
  int intra_blocks = 0;
  int depth = 0;  ///< The setting, or less if the engine's delay was limited.
  Detail detail;
  /// The next frames, up to `depth` of them, as planned so far. Far entries may still change.
  std::vector<FrameType> coming_types;
  std::vector<uint64_t> coming_costs;
  BlockResults blocks;
};

}  // namespace cllookahead
