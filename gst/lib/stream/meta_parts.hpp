// Fills the parts that the metas of all analysing elements have in common.
#pragma once

#include <span>

#include "engine/core/vector.hpp"
#include "gst/lib/meta/gstcllookaheadmeta.h"
#include "gst/lib/stream/held_frame.hpp"

namespace cllookahead {

inline const GstClLookaheadVector* public_vectors(std::span<const Vector> vectors) {
  static_assert(sizeof(Vector) == sizeof(GstClLookaheadVector));
  return reinterpret_cast<const GstClLookaheadVector*>(vectors.data());
}

/// The analysed picture's size, and its place in the whole frame.
void describe_picture(const HeldFrame& frame, auto& info) {
  info.width = frame.visible.w;
  info.height = frame.visible.h;
  info.crop_x = frame.visible.x;
  info.crop_y = frame.visible.y;
  info.frame_width = frame.whole_size.width;
  info.frame_height = frame.whole_size.height;
}

}  // namespace cllookahead
