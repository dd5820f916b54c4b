#include "engine/lookahead/scenes/transitions.hpp"

#include <algorithm>
#include <optional>

namespace cllookahead::scenes {
namespace {

/// A fade may stay on its blank picture for this many frames. After more, it is two fades.
constexpr int kMaxBlankFrames = 25;
/// A ramp continues across up to this many frames that are not scored as gradual.
constexpr int kMaxGapFrames = 3;
constexpr int kClearScore = 3 * kLogit / 2;
/// A run splits into two ramps where its score drops below kClearScore, if it is this much higher
/// on both sides.
constexpr int kMinDip = 5 * kLogit;

/// A dissolve, a wipe, or a fade down, up or both.
struct Ramp {
  Extent extent;
  bool from_blank;
  bool to_blank;
};

/// The score that a ramp's best picture must reach. Transitions are far rarer in real footage than
/// in the training set. Long changes of light and much motion pass for one more easily, so it rises
/// with the length and with the summed change.
int min_peak_score(std::span<const Step> steps) {
  int64_t change = 0;
  for (const Step& step : steps) change += step.size;
  const int64_t doubt = std::ssize(steps) * kLogit / 32 + change * kLogit / (128 * kCells);
  return 5 * kLogit / 2 + static_cast<int>(std::min<int64_t>(doubt, 4 * kLogit));
}

bool is_gradual(const SceneScore& score) { return score.gradual > std::max(score.cut, 0); }
bool is_cut(const SceneScore& score) { return score.cut > std::max(score.gradual, 0); }

int evidence_for(RampKind kind, std::span<const SceneScore> scores) {
  int sum = 0;
  for (const SceneScore& score : scores) {
    if (score.kind == kind && is_gradual(score)) sum += score.gradual;
  }
  return sum;
}

std::optional<Ramp> ramp_of(std::span<const SceneScore> run, std::span<const Step> steps,
                            int64_t start) {
  const int peak = std::ranges::max(run, {}, &SceneScore::gradual).gradual;
  if (run.size() < 2 || peak < min_peak_score(steps)) return {};
  const int fade = evidence_for(RampKind::kFadeOut, run) + evidence_for(RampKind::kFadeIn, run);
  const int dissolve = evidence_for(RampKind::kDissolve, run);
  const int wipe = evidence_for(RampKind::kWipe, run);
  Transition kind = wipe > dissolve ? Transition::kWipe : Transition::kDissolve;
  if (fade >= std::max(dissolve, wipe)) kind = Transition::kFade;
  const auto brightening = [&](std::span<const SceneScore> half) {
    if (kind != Transition::kFade) return 0;
    return evidence_for(RampKind::kFadeIn, half) - evidence_for(RampKind::kFadeOut, half);
  };
  // Motion before and after it may score a little too.
  const auto is_clear = [least = std::min(peak / 4, 2 * kLogit)](const SceneScore& score) {
    return score.gradual >= least;
  };
  const auto first = std::ranges::find_if(run, is_clear) - run.begin();
  const auto last = run.rend() - std::find_if(run.rbegin(), run.rend(), is_clear) - 1;
  if (first == last) return {};
  return Ramp{.extent = {start + first, start + last, kind},
              .from_blank = brightening(run.first(run.size() / 2)) > 0,
              .to_blank = brightening(run.last(run.size() / 2)) < 0};
}

/// The length of the run of gradual steps with which `scores` begin.
size_t run_length(std::span<const SceneScore> scores) {
  size_t length = 1;
  int peak = scores[0].gradual;
  int dip = peak;            // The lowest score since the peak.
  size_t length_at_dip = 1;  // The run's length at that frame.
  for (size_t i = 1; i < scores.size() && i <= length + kMaxGapFrames; ++i) {
    if (is_cut(scores[i])) break;
    if (is_gradual(scores[i])) length = i + 1;
    const int logit = scores[i].gradual;
    if (dip < kClearScore && std::min(peak, logit) > std::max(dip, 0) + kMinDip)
      return length_at_dip;
    if (logit > peak || logit < dip) {
      dip = logit;
      length_at_dip = length;
    }
    peak = std::max(peak, logit);
  }
  return length;
}

}  // namespace

Extents find_transitions(std::span<const SceneScore> scores, std::span<const Step> steps) {
  Extents extents;
  bool blank = false;
  for (size_t i = 0; i < scores.size();) {
    if (!is_gradual(scores[i])) {
      blank = blank && !is_cut(scores[i]);
      ++i;
      continue;
    }
    const auto run = scores.subspan(i, run_length(scores.subspan(i)));
    if (const std::optional<Ramp> ramp =
            ramp_of(run, steps.subspan(i, run.size()), static_cast<int64_t>(i))) {
      if (blank && ramp->from_blank &&
          steps[i].frame <= steps[extents.back().end].frame + 1 + kMaxBlankFrames) {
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
    // Do not mark the rest of a transition that a drain ended as a new one.
    if (extent.start <= last_end_ || extent.end < free) continue;
    paint({std::max(extent.start, free), extent.end, extent.kind}, true);
  }
}

}  // namespace cllookahead::scenes
