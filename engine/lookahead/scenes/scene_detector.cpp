#include "engine/lookahead/scenes/scene_detector.hpp"

#include <algorithm>

namespace cllookahead {

using namespace scenes;

namespace {

/// How many finalized frames are kept, to tell where an open transition began.
constexpr int kVerdictsKept = 128;

constexpr int kDoubtfulOdds = -2 * kNat;
constexpr int kCertainOdds = 16 * kNat;
/// The classifier takes a run of held pictures for fast motion at a low frame rate. Where nothing
/// at all carries over, a slide show is the likelier.
constexpr int kReplacementOdds = 10 * kNat;

/// Even at the default sensitivity. They fall to 1 in 20 at the highest, and rise to near certainty
/// at the lowest.
int least_cut_odds(int sensitivity) {
  constexpr int kDefault = PlanSettings{}.scenecut;
  if (sensitivity == 0) return 0;
  if (sensitivity > kDefault) return -3 * kNat * (sensitivity - kDefault) / (100 - kDefault);
  return 12 * kNat * (kDefault - sensitivity) / (kDefault + 4 * sensitivity);
}

bool is_flash(const Verdict& verdict) { return verdict.flash > std::max(verdict.cut, 0); }

}  // namespace

SceneDetector::SceneDetector(LookaheadBackEnd& back_end, Size size, const PlanSettings& settings,
                             ThreadPool* pool)
    : pool_(pool),
      least_cut_odds_(least_cut_odds(settings.scenecut)),
      depth_(settings.depth),
      finds_only_fades_(std::min(size.width, size.height) < kRows),
      features_(back_end, size) {}

void SceneDetector::list_costs(int64_t frame, std::vector<CostKey>& keys) {
  keys.push_back({frame});
  if (frame > 0) keys.push_back({frame, 1});
}

void SceneDetector::judge_unseen() {
  const int64_t fresh = newest_ + 1;
  std::erase_if(replacements_, [&](int64_t frame) { return frame < first_; });
  for (std::span rest = unseen_; !rest.empty(); rest = rest.subspan(1)) {
    if (pool_ != nullptr) features_.foresee(rest, *pool_);
    ++newest_;
    classifier_.add_frame(features_.next(rest.front()));
    outlines_.emplace_back(features_.sketch());
    if (features_.replaces_held_picture()) replacements_.push_back(newest_);
    // The first frame follows from nothing, and keeps an empty verdict.
    verdicts_.push_back(newest_ > 0 ? judge(newest_) : Verdict{});
    if (const int length = moving_flash_before_newest()) {
      moving_flashes_.push_back({newest_ - length, newest_});
    }
  }
  unseen_.clear();
  const int64_t first_changed = std::max({fresh - Classifier::kReach, first_, int64_t{1}});
  for (int64_t frame = first_changed; frame < newest_; ++frame) {
    verdicts_[frame - oldest_] = judge(frame);
  }
}

Verdict SceneDetector::judge(int64_t frame) {
  Verdict verdict = classifier_.judge(frame);
  const bool borders_flash = is_flash(verdict) || is_flash(verdicts_[frame - 1 - oldest_]);
  if (!borders_flash && std::ranges::count(replacements_, frame) > 0)
    verdict.cut += kReplacementOdds;
  // With only two frames to go by, tones are all that tells a cut from motion or noise.
  if (frame == 1 && newest_ == 1) {
    verdict.cut = features_.changes_tone() ? std::max(verdict.cut, kNat) : -kCertainOdds;
  }
  return verdict;
}

int SceneDetector::moving_flash_before_newest() {
  if (verdicts_.back().cut <= kDoubtfulOdds) return 0;
  for (int length = 1; length <= kLongestFlash && length < newest_; ++length) {
    const Verdict& onset = verdicts_[newest_ - length - oldest_];
    if (std::max(onset.cut, onset.flash) > kDoubtfulOdds && features_.returns_from(length + 1)) {
      return length;
    }
  }
  return 0;
}

void SceneDetector::overrule_cuts_around_flashes() {
  std::erase_if(moving_flashes_, [&](const Flash& flash) { return flash.back < first_; });
  for (const auto [start, back] : moving_flashes_) {
    for (int64_t frame = std::max(start, first_); frame <= back; ++frame) {
      Verdict& verdict = verdicts_[frame - oldest_];
      verdict.cut = verdict.gradual = -kCertainOdds;
      if (frame < back) verdict.flash = kCertainOdds;
    }
  }
}

// Blended frames can split the odds between a cut and a dissolve too short to be marked.
bool SceneDetector::is_blurred_cut(int64_t frame, const Extents& extents) const {
  constexpr int kNeighbours = 2;
  constexpr int kEvenTogether = -5 * kNat / 2;  // About where the two chances add up to a half.
  if (depth_ < kFullDepth || frame < kNeighbours || frame + kNeighbours > newest_) return false;
  const auto own = verdicts_.begin() + (frame - oldest_);
  if (own->cut > 0 || own->cut <= kDoubtfulOdds || own->cut + own->gradual <= kEvenTogether) {
    return false;
  }
  // It shows in two steps, where a switched lamp shows in one.
  constexpr int kTrace = -6 * kNat;
  if (std::max(own[-1].cut, own[1].cut) < kTrace) return false;
  const auto is_near = [&](const Extent& extent) {
    return extent.start <= frame + kNeighbours && frame <= extent.end + kNeighbours;
  };
  return std::ranges::max_element(own - kNeighbours, own + kNeighbours + 1, {}, &Verdict::cut) ==
             own &&
         std::ranges::none_of(extents, is_near);
}

// Only the last test depends on the sensitivity, so a higher one only ever adds cuts.
SceneMarks SceneDetector::sudden_marks(int64_t frame, const Extents& extents) const {
  if (frame == 0) return {};
  const Verdict& verdict = verdicts_[frame - oldest_];
  if (depth_ > 0 && frame < newest_ && is_flash(verdict)) {
    // In flicker, many frames in a row may seem to be flashes.
    const auto end = verdicts_.begin() + (frame - oldest_);
    return {.flash = frame <= kLongestFlash || !std::all_of(end - kLongestFlash, end, is_flash)};
  }
  if (verdict.echo > 0 && verdicts_[frame - oldest_ - 1].cut > 0) return {};
  return {.cut = (is_blurred_cut(frame, extents) ? 1 : verdict.cut) > least_cut_odds_};
}

bool SceneDetector::changes_shot(const Extent& extent) const {
  // With fewer pixels than cells, the blur between them makes slow motion look like a blend.
  if (finds_only_fades_ && extent.kind != Transition::kFade) return false;
  if (extent.start == oldest_) return true;
  const auto start = outlines_.begin() + (extent.start - oldest_);
  return !std::all_of(start, start + (extent.end - extent.start + 1),
                      [&](const Outline& outline) { return outline.is_relit(start[-1]); });
}

const std::vector<SceneMarks>& SceneDetector::mark(int64_t first) {
  for (int64_t frame = first_; frame < first; ++frame) {
    transitions_.finalize(marks_[frame - first_]);
  }
  first_ = first;
  classifier_.forget_before(first);
  const int64_t forgotten = std::max<int64_t>(first - kVerdictsKept - oldest_, 0);
  verdicts_.erase(verdicts_.begin(), verdicts_.begin() + forgotten);
  outlines_.erase(outlines_.begin(), outlines_.begin() + forgotten);
  oldest_ += forgotten;

  judge_unseen();
  overrule_cuts_around_flashes();
  Extents extents = depth_ >= kFullDepth ? find_transitions(verdicts_, oldest_) : Extents{};
  marks_.clear();
  for (int64_t frame = first; frame <= newest_; ++frame) {
    marks_.push_back(sudden_marks(frame, extents));
  }
  std::erase_if(extents, [&](const Extent& extent) { return !changes_shot(extent); });
  transitions_.mark(extents, marks_);
  return marks_;
}

}  // namespace cllookahead
