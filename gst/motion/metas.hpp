// Between a buffer's metas and the motion engine.
#pragma once

#include "engine/motion/field.hpp"
#include "engine/motion/layout.hpp"
#include "gst/lib/stream/held_frame.hpp"

namespace cllookahead {

/// Borrows from the frame. Empty if it has no request; throws ElementError if that is malformed.
motion::Request request_of(const HeldFrame& frame);

/// The lookahead's vectors, mapped onto the layout's macroblocks. Empty if the frame has none.
std::vector<Vector> coarse_vectors_of(const HeldFrame& frame, const motion::Layout& layout);

void attach_field(HeldFrame& frame, const motion::Field& field, const motion::Layout& layout);

}  // namespace cllookahead
