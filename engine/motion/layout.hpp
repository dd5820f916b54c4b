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
  /// The byte offset of a frame's planes in the ring of `frame_slots` frames.
  [[nodiscard]] int frame_offset(int64_t frame) const;
  /// After the frames comes one plane for a frame in another's light, rounded up to whole tiles.
  [[nodiscard]] int relit_offset() const;
  [[nodiscard]] int relit_tiles() const;
  [[nodiscard]] size_t frames_bytes() const;

  Size size;
  MotionSettings settings;
  Region region;  ///< With a width or height of 0 resolved.
  model::Setup setup{};
  int frame_slots;
};

}  // namespace cllookahead::motion
