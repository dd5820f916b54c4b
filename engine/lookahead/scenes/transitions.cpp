#include "engine/lookahead/scenes/transitions.hpp"

#include <algorithm>
#include <optional>

namespace cllookahead::scenes {
namespace {

/// A fade may rest on its blank picture for this many frames. After more, it is two fades.
constexpr int kLongestRest = 25;
/// A ramp goes on over this many frames that seem no part of it.
constexpr int kLongestStall = 3;
constexpr int kClearOdds = 3 * kNat;
/// Two ramps run into each other where the odds fall to doubt, from this much higher on each side.
constexpr int kLeastDip = 5 * kNat;

/// A dissolve, a wipe, or a fade down, up or both.
struct Ramp {
  Extent extent;
  bool from_blank;
  bool to_blank;
};

/// The odds that a ramp's clearest frame needs. Transitions are far rarer in real footage than in
/// the films of the fit, and the longer motion or light goes on, the likelier it is to pass for
/// one.
int least_peak(int frames) { return kClearOdds + std::min(frames * kNat / 16, 4 * kNat); }

bool is_gradual(const Verdict& verdict) { return verdict.gradual > std::max(verdict.cut, 0); }
bool is_cut(const Verdict& verdict) { return verdict.cut > std::max(verdict.gradual, 0); }

int evidence_for(RampKind kind, std::span<const Verdict> verdicts) {
  int sum = 0;
  for (const Verdict& verdict : verdicts) {
    if (verdict.kind == kind && is_gradual(verdict)) sum += verdict.gradual;
  }
  return sum;
}

std::optional<Ramp> ramp_of(std::span<const Verdict> run, int64_t start) {
  const int peak = std::ranges::max(run, {}, &Verdict::gradual).gradual;
  if (run.size() < 2 || peak < least_peak(static_cast<int>(run.size()))) return {};
  const int fade = evidence_for(RampKind::kFadeOut, run) + evidence_for(RampKind::kFadeIn, run);
  const int dissolve = evidence_for(RampKind::kDissolve, run);
  const int wipe = evidence_for(RampKind::kWipe, run);
  Transition kind = wipe > dissolve ? Transition::kWipe : Transition::kDissolve;
  if (fade >= std::max(dissolve, wipe)) kind = Transition::kFade;
  const auto brightening = [&](std::span<const Verdict> half) {
    if (kind != Transition::kFade) return 0;
    return evidence_for(RampKind::kFadeIn, half) - evidence_for(RampKind::kFadeOut, half);
  };
  return Ramp{.extent = {start, start + std::ssize(run) - 1, kind},
              .from_blank = brightening(run.first(run.size() / 2)) > 0,
              .to_blank = brightening(run.last(run.size() / 2)) < 0};
}

/// The length of the run of gradual steps with which `verdicts` begin.
size_t run_length(std::span<const Verdict> verdicts) {
  size_t length = 1;
  int peak = verdicts[0].gradual;
  int dip = peak;            // The least odds since the peak,
  size_t length_at_dip = 1;  // and the run up to there.
  for (size_t i = 1; i < verdicts.size() && i <= length + kLongestStall; ++i) {
    if (is_cut(verdicts[i])) break;
    if (is_gradual(verdicts[i])) length = i + 1;
    const int odds = verdicts[i].gradual;
    if (dip < kClearOdds && std::min(peak, odds) > std::max(dip, 0) + kLeastDip)
      return length_at_dip;
    if (odds > peak || odds < dip) {
      dip = odds;
      length_at_dip = length;
    }
    peak = std::max(peak, odds);
  }
  return length;
}

}  // namespace

Extents find_transitions(std::span<const Verdict> verdicts, int64_t first) {
  Extents extents;
  bool blank = false;
  for (size_t i = 0; i < verdicts.size();) {
    if (!is_gradual(verdicts[i])) {
      blank = blank && !is_cut(verdicts[i]);
      ++i;
      continue;
    }
    const auto run = verdicts.subspan(i, run_length(verdicts.subspan(i)));
    if (const std::optional<Ramp> ramp = ramp_of(run, first + static_cast<int64_t>(i))) {
      if (blank && ramp->from_blank &&
          ramp->extent.start <= extents.back().end + 1 + kLongestRest) {
        extents.back().end = ramp->extent.end;
      } else {
        extents.push_back(ramp->extent);
      }
      blank = ramp->to_blank;
    }
    i += run.size();
  }
  return extents;
}

void TransitionMarker::finalize(const SceneMarks& marks) {
  open_ = marks.transition_end ? Transition::kNone : marks.transition;
  if (marks.transition_end) last_end_ = first_;
  ++first_;
}

void TransitionMarker::mark(const Extents& extents, std::span<SceneMarks> marks) const {
  int64_t free = first_;
  const auto paint = [&](const Extent& extent, bool starts) {
    for (free = extent.start; free <= extent.end; ++free) {
      marks[free - first_] = {.transition = extent.kind,
                              .transition_start = starts && free == extent.start,
                              .transition_end = free == extent.end};
    }
  };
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
