// The grids and buffers that follow from a picture size and the settings.
#pragma once

#include "engine/motion/settings.hpp"
#include "kernels/motion/records.h"

namespace cllookahead::motion {

/// Throws SettingsError for what is impossible at any picture size.
void validate(const MotionSettings& settings);

struct Layout {
  /// Throws SettingsError.
  Layout(Size size, const MotionSettings& settings);

  /// The blocks that cover the region, across and down.
  [[nodiscard]] Size grid(int block_size) const;
  [[nodiscard]] int blocks(int block_size) const;
  [[nodiscard]] int plane_rows() const { return size.height + 2 * model::kMargin; }
  /// Where a frame's planes start among those of the frames that one task needs.
  [[nodiscard]] int frame_offset(int64_t frame) const;
  [[nodiscard]] size_t frames_bytes() const;

  Size size;
  MotionSettings settings;
  Region region;  ///< With its true width and height.
  model::Setup setup{};
  int frame_slots;
};

}  // namespace cllookahead::motion
