#include "engine/lookahead/scenes/scene_detector.hpp"

#include <algorithm>

namespace cllookahead {

using namespace scenes;

namespace {

/// How many finalized frames are kept, to tell where an open transition began.
constexpr int kHistoryFrames = 128;

constexpr int kDoubtfulScore = -2 * kLogit;
constexpr int kCertainScore = 16 * kLogit;
/// Added to the cut score of a frame that wholly replaces a still picture. The classifier takes
/// such frames for fast motion at a low frame rate, but a slide show is more likely.
constexpr int kSlideShowBonus = 10 * kLogit;

/// The score that a cut must exceed: 0 at the default sensitivity, -3 logits at 100, and about 11
/// logits at 1. A sensitivity of 0 reports cuts as the default does.
int cut_threshold(int sensitivity) {
  constexpr int kDefault = PlanSettings{}.scenecut;
  if (sensitivity == 0) return 0;
  if (sensitivity > kDefault) return -3 * kLogit * (sensitivity - kDefault) / (100 - kDefault);
  return 12 * kLogit * (kDefault - sensitivity) / (kDefault + 4 * sensitivity);
}

bool is_flash(const SceneScore& score) { return score.flash > std::max(score.cut, 0); }

}  // namespace

SceneDetector::SceneDetector(LookaheadBackEnd& back_end, Size size, const PlanSettings& settings,
                             ThreadPool* pool)
    : pool_(pool),
      cut_threshold_(cut_threshold(settings.scenecut)),
      depth_(settings.depth),
      finds_only_fades_(std::min(size.width, size.height) < kRows),
      features_(back_end, size) {}

void SceneDetector::list_costs(int64_t frame, std::vector<CostKey>& keys) {
  keys.push_back({frame});
  if (frame > 0) keys.push_back({frame, 1});
}

void SceneDetector::classify_new_frames() {
  const int64_t fresh = newest_ + 1;
  std::erase_if(replacements_, [&](int64_t frame) { return frame < first_; });
  for (std::span rest = new_frames_; !rest.empty(); rest = rest.subspan(1)) {
    if (pool_ != nullptr) features_.precompute(rest, *pool_);
    ++newest_;
    classifier_.add_frame(features_.next(rest.front()));
    planes_.push_back({features_.signature().cells, features_.signature().normalized});
    if (features_.replaces_held_picture()) replacements_.push_back(newest_);
    // The first frame has no predecessor, so its scores stay 0.
    scores_.push_back(newest_ > 0 ? classify(newest_) : SceneScore{});
    if (const int length = moving_flash_before_newest()) {
      moving_flashes_.push_back({newest_ - length, newest_});
    }
  }
  new_frames_.clear();
  const int64_t first_changed = std::max({fresh - Classifier::kFutureFrames, first_, int64_t{1}});
  for (int64_t frame = first_changed; frame < newest_; ++frame) {
    scores_[frame - oldest_] = classify(frame);
  }
}

SceneScore SceneDetector::classify(int64_t frame) {
  SceneScore score = classifier_.classify(frame);
  const bool borders_flash = is_flash(score) || is_flash(scores_[frame - 1 - oldest_]);
  if (!borders_flash && std::ranges::count(replacements_, frame) > 0) score.cut += kSlideShowBonus;
  // With only two frames, only the histogram can tell a cut from motion or noise.
  if (frame == 1 && newest_ == 1) {
    score.cut = features_.changes_histogram() ? std::max(score.cut, kLogit) : -kCertainScore;
  }
  return score;
}

int SceneDetector::moving_flash_before_newest() {
  if (scores_.back().cut <= kDoubtfulScore) return 0;
  for (int length = 1; length <= kMaxFlashFrames && length < newest_; ++length) {
    const SceneScore& onset = scores_[newest_ - length - oldest_];
    if (std::max(onset.cut, onset.flash) > kDoubtfulScore && features_.repeats_frame(length + 1)) {
      return length;
    }
  }
  return 0;
}

void SceneDetector::overrule_cuts_around_flashes() {
  std::erase_if(moving_flashes_, [&](const Flash& flash) { return flash.back < first_; });
  for (const auto [start, back] : moving_flashes_) {
    for (int64_t frame = std::max(start, first_); frame <= back; ++frame) {
      SceneScore& score = scores_[frame - oldest_];
      score.cut = score.gradual = -kCertainScore;
      if (frame < back) score.flash = kCertainScore;
    }
  }
}

// A cut with a blended frame can score under 0 both as a cut and as a dissolve. This finds those.
bool SceneDetector::is_blurred_cut(int64_t frame, const Extents& extents) const {
  constexpr int kNeighbours = 2;
  constexpr int kEvenTogether = -5 * kLogit / 2;  // About where the two chances add up to a half.
  if (depth_ < kFullDepth || frame < kNeighbours || frame + kNeighbours > newest_) return false;
  const auto own = scores_.begin() + (frame - oldest_);
  if (own->cut > 0 || own->cut <= kDoubtfulScore || own->cut + own->gradual <= kEvenTogether) {
    return false;
  }
  // Such a cut shows on two frames, where a switched lamp shows on one.
  constexpr int kTrace = -6 * kLogit;
  if (std::max(own[-1].cut, own[1].cut) < kTrace) return false;
  const auto is_near = [&](const Extent& extent) {
    return extent.start <= frame + kNeighbours && frame <= extent.end + kNeighbours;
  };
  return std::ranges::max_element(own - kNeighbours, own + kNeighbours + 1, {}, &SceneScore::cut) ==
             own &&
         std::ranges::none_of(extents, is_near);
}

// Only the last test depends on the sensitivity, so a higher one only ever adds cuts.
SceneMarks SceneDetector::cut_and_flash_marks(int64_t frame, const Extents& extents) const {
  if (frame == 0) return {};
  const SceneScore& score = scores_[frame - oldest_];
  if (depth_ > 0 && frame < newest_ && is_flash(score)) {
    // In flicker, many frames in a row may seem to be flashes.
    const auto end = scores_.begin() + (frame - oldest_);
    return {.flash =
                frame <= kMaxFlashFrames || !std::all_of(end - kMaxFlashFrames, end, is_flash)};
  }
  if (score.echo > 0 && scores_[frame - oldest_ - 1].cut > 0) return {};
  return {.cut = (is_blurred_cut(frame, extents) ? 1 : score.cut) > cut_threshold_};
}

bool SceneDetector::KeptPlanes::differs_only_in_light(const KeptPlanes& other) const {
  int error = 0;
  int whole = 0;
  for (int i = 0; i < kCells; ++i) {
    const int changed = abs_diff(cells[i], other.cells[i]) >= kVisibleChange;
    error += changed * abs_diff(normalized[i], other.normalized[i]);
    whole += changed * (abs_diff(normalized[i], kZero) + abs_diff(other.normalized[i], kZero));
  }
  return 4 * error < whole || (whole == 0 && sad(cells, other.cells) < kCells);
}

bool SceneDetector::changes_shot(const Extent& extent) const {
  // With fewer pixels than cells, the blur between them makes slow motion look like a blend.
  if (finds_only_fades_ && extent.kind != Transition::kFade) return false;
  if (extent.start == oldest_) return true;
  const auto start = planes_.begin() + (extent.start - oldest_);
  return !std::all_of(
      start, start + (extent.end - extent.start + 1),
      [&](const KeptPlanes& planes) { return planes.differs_only_in_light(start[-1]); });
}

const std::vector<SceneMarks>& SceneDetector::mark(int64_t first) {
  for (int64_t frame = first_; frame < first; ++frame) {
    transitions_.finalize(marks_[frame - first_]);
  }
  first_ = first;
  classifier_.forget_before(first);
  const int64_t forgotten = std::max<int64_t>(first - kHistoryFrames - oldest_, 0);
  scores_.erase(scores_.begin(), scores_.begin() + forgotten);
  planes_.erase(planes_.begin(), planes_.begin() + forgotten);
  oldest_ += forgotten;

  classify_new_frames();
  overrule_cuts_around_flashes();
  Extents extents = depth_ >= kFullDepth ? find_transitions(scores_, oldest_) : Extents{};
  marks_.clear();
  for (int64_t frame = first; frame <= newest_; ++frame) {
    marks_.push_back(cut_and_flash_marks(frame, extents));
  }
  std::erase_if(extents, [&](const Extent& extent) { return !changes_shot(extent); });
  transitions_.mark(extents, marks_);
  return marks_;
}

}  // namespace cllookahead
