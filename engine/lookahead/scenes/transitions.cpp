#include "engine/lookahead/scenes/transitions.hpp"

#include <algorithm>
#include <vector>

namespace cllookahead::scenes {
namespace {

/// A fade may rest on its blank picture for this many frames. After more, it is two fades.
constexpr int kLongestRest = 25;

struct Extent {
  int64_t start;
  int64_t end;
  Transition kind;
};

std::vector<Extent> join(const std::deque<Ramp>& ramps) {
  std::vector<Extent> extents;
  bool blank = false;
  for (const Ramp& ramp : ramps) {
    const int gap = blank && ramp.from_blank ? kLongestRest : 2;
    if (extents.empty() || ramp.start > extents.back().end + 1 + gap) {
      extents.push_back({ramp.start, ramp.end, Transition::kDissolve});
    }
    extents.back().end = std::max(extents.back().end, ramp.end);
    if (ramp.from_blank || ramp.to_blank) extents.back().kind = Transition::kFade;
    blank = ramp.to_blank;
  }
  return extents;
}

}  // namespace

void TransitionMarker::finalize(const SceneMarks& marks) {
  open_ = marks.transition_end ? Transition::kNone : marks.transition;
  if (marks.transition_end) last_end_ = first_;
  ++first_;
}

void TransitionMarker::mark(const std::deque<Ramp>& ramps, std::span<SceneMarks> marks) const {
  int64_t free = first_;
  const auto paint = [&](const Extent& extent, bool starts) {
    for (free = extent.start; free <= extent.end; ++free) {
      marks[free - first_] = {.transition = extent.kind,
                              .transition_start = starts && free == extent.start,
                              .transition_end = free == extent.end};
    }
  };
  const std::vector<Extent> extents = join(ramps);
  if (open_ != Transition::kNone) {
    int64_t end = first_;
    for (const Extent& extent : extents) {
      if (extent.start <= first_) end = std::max(end, extent.end);
    }
    paint({first_, end, open_}, false);
  }
  for (const Extent& extent : extents) {
    // What is left of one that a drain has ended is not another.
    if (extent.start <= last_end_ || extent.end < free) continue;
    paint({std::max(extent.start, free), extent.end, extent.kind}, true);
  }
}

}  // namespace cllookahead::scenes
