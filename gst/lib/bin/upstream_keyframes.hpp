// Hands the keyframes of a plan from upstream to the analysis that replaces the rest of it.
#pragma once

#include "engine/plan/type_repair.hpp"
#include "gst/lib/common/keyframe_requests.hpp"
#include "gst/lib/common/pointers.hpp"

namespace cllookahead::bin {

class UpstreamKeyframes {
 public:
  /// Keeps an event that only repeats the plan, and returns true. It must go by its frame's number,
  /// since timestamps may have changed.
  bool take(GstEvent* event);
  /// Call for each frame. Returns the request that must go before it, or null.
  EventPtr request_for(GstBuffer* frame);
  void reset();

 private:
  KeyframeRequests events_;
  std::optional<TypeRepair> planned_;
};

}  // namespace cllookahead::bin
