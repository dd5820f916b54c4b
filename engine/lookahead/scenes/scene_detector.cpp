#include "engine/lookahead/scenes/scene_detector.hpp"

#include <algorithm>
#include <cmath>

namespace cllookahead {

using namespace scenes;

namespace {

/// How many finalized pictures are kept, to tell where an open transition began.
constexpr int kHistory = 128;

constexpr int kDoubtfulScore = -2 * kLogit;
constexpr int kClearCut = 4 * kLogit;
constexpr int kCertainScore = 16 * kLogit;
/// Added to the cut score of a picture that wholly replaces a still one. The classifier takes
/// such pictures for fast motion at a low frame rate, but a slide show is more likely.
constexpr int kSlideShowBonus = 10 * kLogit;
/// In 1024ths of the detail. The search predicts this much by chance.
constexpr int kUnpredicted = 1024 / 8;
constexpr int kMaxUnpredictedBonus = 8 * kLogit;
/// Taken from the cut score of what may be a change of light. Real lamps look more like cuts than
/// those that the classifier was fitted to.
constexpr int kLightPenalty = 5 * kLogit / 2;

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
    : cut_threshold_(cut_threshold(settings.scenecut)),
      depth_(settings.depth),
      is_tiny_(std::min(size.width, size.height) < kRows),
      observer_(back_end, size, pool != nullptr ? *pool : this_thread_) {}

void SceneDetector::preview(std::span<const InputFrame> inputs) {
  for (const InputFrame& input : inputs) observer_.add_frame(input);
  observer_.start();
}

void SceneDetector::add_frame(const InputFrame& input) {
  if (frames_added_++ == observer_.frames()) observer_.add_frame(input);
}

void SceneDetector::list_costs(int64_t frame, std::vector<CostKey>& keys) {
  keys.push_back({frame});
  if (frame > 0) keys.push_back({frame, 1});
}

int64_t SceneDetector::place_of(int64_t frame) const {
  return std::max<int64_t>(
      std::ranges::upper_bound(steps_, frame, {}, &Step::frame) - steps_.begin() - 1, 0);
}

void SceneDetector::forget_before(int64_t frame) {
  const int64_t place = place_of(frame);
  classifier_.forget_before(oldest_ + place);
  const int64_t forgotten = std::max<int64_t>(place - kHistory, 0);
  scores_.erase(scores_.begin(), scores_.begin() + forgotten);
  steps_.erase(steps_.begin(), steps_.begin() + forgotten);
  records_.erase(records_.begin(), records_.begin() + forgotten);
  oldest_ += forgotten;
}

void SceneDetector::add_picture(const Observation& picture) {
  classifier_.add_picture(picture.features);
  steps_.push_back(picture.step);
  records_.push_back({picture.traits});
  scores_.emplace_back();
  if (picture.step.frame == 0) return;  // It has no predecessor, so its scores stay 0.
  SceneScore& score = scores_.back() = classify(newest());
  // With only two pictures, only the histogram can tell a cut from motion or noise.
  if (oldest_ + newest() == 1) {
    score.cut = picture.changes_histogram ? std::max(score.cut, kLogit) : -kCertainScore;
  }
  records_.back().moving_flash = moving_flash_before(picture);
}

SceneScore SceneDetector::classify(int64_t place) const {
  SceneScore score = classifier_.classify(oldest_ + place);
  if (may_be_light(place)) score.cut -= kLightPenalty;
  const bool borders_flash = is_flash(score) || is_flash(scores_[place - 1]);
  if (!borders_flash) {
    score.cut += records_[place].replaces_still ? kSlideShowBonus : unpredicted_bonus(place);
  }
  return score;
}

bool SceneDetector::is_blank(int64_t place) const {
  return records_[place].planes.spread < kCells / 2;
}

// No camera gives a picture that is wholly blank or still.
bool SceneDetector::may_be_light(int64_t place) const {
  const auto is_still = [&](int64_t other) {
    return other <= newest() && steps_[other].size < kCells / 16;
  };
  return records_[place].changes_brightness && !records_[place].changes_layout && !is_tiny_ &&
         !is_blank(place - 1) && !is_blank(place) && !is_still(place - 1) && !is_still(place + 1);
}

// A picture of which nothing can be predicted, between two that can, is a cut however fast they
// move. The better they are predicted, the more that counts.
int SceneDetector::unpredicted_bonus(int64_t place) const {
  if (place == newest()) return 0;
  const Record& before = records_[place - 1];
  const Record& own = records_[place];
  const auto bonus = [&](int (Prediction::*share)() const) {
    const int predicted = (own.prediction.*share)();
    if (predicted > kUnpredicted) return 0;
    const auto lead = [&](const Record& other) {
      return std::max((other.prediction.*share)() - 2 * predicted, 0);
    };
    const auto both = static_cast<int>(std::sqrt(lead(before) * lead(records_[place + 1])));
    return std::min(32 * kLogit * both / 1024, kMaxUnpredictedBonus);
  };
  const int in_motion = own.changes_layout ? bonus(&Prediction::predicted_in_motion) : 0;
  // Bars that have not been found keep the layout, and a calm shot has next to nothing in motion.
  // What stands still is weaker evidence, since light or a held picture would look the same.
  const int in_all = bonus(&Prediction::predicted) / 2;
  const auto [less, more] = std::minmax(before.prediction.detail, own.prediction.detail);
  const bool may_be_held = own.changes_layout && steps_[place - 1].size == 0;
  if (in_all <= in_motion || 2 * less <= more || may_be_held) return in_motion;
  const bool is_light = own.changes_brightness && own.planes.differs_only_in_light(before.planes);
  return is_light ? in_motion : in_all;
}

int SceneDetector::moving_flash_before(const Observation& picture) const {
  static_assert(kMaxFlashFrames < std::tuple_size_v<decltype(picture.earlier)>);
  if (scores_.back().cut <= kDoubtfulScore && !records_.back().changes_layout) return 0;
  for (int length = 1; length <= kMaxFlashFrames && length < newest(); ++length) {
    const SceneScore& onset = scores_[newest() - length];
    if (outlasts_flash(newest() - length, newest())) break;
    // Under a strobe, the picture between two flashes is none.
    if (records_[newest() - length].moving_flash > 0) break;
    if (std::max(onset.cut, onset.flash) > kDoubtfulScore &&
        returns_to(picture.earlier[length], picture.earlier[0], picture.traits.planes.normalized)) {
      return length;
    }
  }
  return 0;
}

void SceneDetector::overrule_cuts_around_flashes(int64_t first_place) {
  for (int64_t back = first_place; back <= newest(); ++back) {
    const int length = records_[back].moving_flash;
    for (int64_t place = std::max(back - length, first_place); length > 0 && place <= back;
         ++place) {
      SceneScore& score = scores_[place];
      score.cut = score.gradual = -kCertainScore;
      if (place < back) score.flash = kCertainScore;
    }
  }
}

// Held pictures make a flash longer only among others that are held about as long.
bool SceneDetector::outlasts_flash(int64_t start, int64_t end) const {
  const auto frame = [&](int64_t place) { return steps_[std::max<int64_t>(place, 0)].frame; };
  const int64_t hold =
      std::max(frame(start) - frame(start - 1), frame(start - 1) - frame(start - 2));
  return frame(end) - frame(start) > kMaxFlashFrames * hold;
}

// A few frames of black or of a still count as one picture, so the classifier takes them for a
// flash.
void SceneDetector::find_still_inserts(int64_t first_place) {
  const auto make_cut = [&](int64_t place) {
    const Record& record = records_[place];
    if (is_blank(place) != is_blank(place - 1) ||
        (record.changes_layout && record.prediction.predicted_in_motion() <= kUnpredicted)) {
      scores_[place].cut = std::max(scores_[place].cut, kClearCut);
    }
  };
  for (int64_t start = std::max<int64_t>(first_place - kMaxFlashFrames, 1); start < newest();
       ++start) {
    if (std::max(scores_[start].cut, scores_[start].flash) <= 0 || is_flash(scores_[start - 1])) {
      continue;
    }
    // A still's later frames may be pictures too.
    int64_t end = start + 1;
    while (end < newest() && end < start + kMaxFlashFrames && steps_[end].size < kCells) ++end;
    if (!outlasts_flash(start, end)) continue;
    for (int64_t place = start; place < end; ++place) scores_[place].flash = -kCertainScore;
    make_cut(start);
    make_cut(end);
  }
}

// A lamp that is switched on may stay on.
bool SceneDetector::flash_ends(int64_t place) const {
  const auto own = steps_.begin() + place;
  return std::any_of(own + 1, own + 1 + std::min<int64_t>(kMaxFlashFrames, newest() - place),
                     [&](const Step& step) { return 3 * step.size > own->size; });
}

// A cut with a blended frame can score under 0 both as a cut and as a dissolve. This finds those.
bool SceneDetector::is_blurred_cut(int64_t place, const Extents& extents) const {
  constexpr int kNeighbours = 2;
  constexpr int kEvenTogether = -5 * kLogit / 2;  // About where the two chances add up to a half.
  if (depth_ < kFullDepth || place < kNeighbours || place + kNeighbours > newest()) return false;
  const auto own = scores_.begin() + place;
  if (own->cut > 0 || own->cut <= kDoubtfulScore || own->cut + own->gradual <= kEvenTogether) {
    return false;
  }
  // Such a cut shows on two frames, where a switched lamp shows on one.
  constexpr int kTrace = -6 * kLogit;
  if (std::max(own[-1].cut, own[1].cut) < kTrace) return false;
  const auto is_near = [&](const Extent& extent) {
    return extent.start <= place + kNeighbours && place <= extent.end + kNeighbours;
  };
  return std::ranges::max_element(own - kNeighbours, own + kNeighbours + 1, {}, &SceneScore::cut) ==
             own &&
         std::ranges::none_of(extents, is_near);
}

// Only the last test depends on the sensitivity, so a higher one only ever adds cuts.
SceneMarks SceneDetector::cut_and_flash_marks(int64_t place, const Extents& extents) const {
  if (steps_[place].frame == 0) return {};
  const auto own = scores_.begin() + place;
  if (depth_ > 0 && flash_ends(place) && is_flash(*own)) {
    // In flicker, many pictures in a row may seem to be flashes.
    return {.flash =
                place <= kMaxFlashFrames || !std::all_of(own - kMaxFlashFrames, own, is_flash)};
  }
  if (own->echo > 0 && own[-1].cut > 0) return {};
  return {.cut = (is_blurred_cut(place, extents) ? 1 : own->cut) > cut_threshold_};
}

bool SceneDetector::changes_shot(const Extent& extent) const {
  if (extent.start == 0) return true;
  const auto start = records_.begin() + extent.start;
  const auto end = records_.begin() + extent.end + 1;
  // A fade passes through a blank picture, and a dimmed lamp does not.
  const auto [least, most] = std::ranges::minmax_element(
      start - 1, end, {}, [](const Record& record) { return record.planes.spread; });
  const bool reaches_blank = 6 * least->planes.spread + kCells < most->planes.spread;
  if (extent.kind == Transition::kFade && reaches_blank) return true;
  // With fewer pixels than cells, the blur between them makes slow motion look like a blend.
  if (is_tiny_) return false;
  return !std::all_of(start, end, [&](const Record& record) {
    return record.planes.differs_only_in_light(start[-1].planes);
  });
}

const std::vector<SceneMarks>& SceneDetector::mark(int64_t first) {
  for (int64_t frame = first_; frame < first; ++frame) {
    transitions_.finalize(marks_[frame - first_]);
  }
  first_ = first;
  forget_before(first);

  const int64_t first_new = std::ssize(scores_);
  while (const Observation* picture = observer_.take(frames_added_)) add_picture(*picture);
  const int64_t first_place = place_of(first);
  const int64_t first_changed =
      std::max({first_new - Classifier::kFuturePictures, first_place, int64_t{1}});
  for (int64_t place = first_changed; place < newest(); ++place) scores_[place] = classify(place);
  overrule_cuts_around_flashes(first_place);
  find_still_inserts(first_place);

  Extents extents = depth_ >= kFullDepth ? find_transitions(scores_, steps_) : Extents{};
  marks_.clear();
  for (int64_t frame = first, place = first_place; frame < frames_added_; ++frame) {
    if (place < newest() && steps_[place + 1].frame == frame) ++place;
    SceneMarks& marks = marks_.emplace_back(cut_and_flash_marks(place, extents));
    marks.cut = marks.cut && steps_[place].frame == frame;
  }
  std::erase_if(extents, [&](const Extent& extent) { return !changes_shot(extent); });
  for (Extent& extent : extents) {
    extent = {steps_[extent.start].frame, steps_[extent.end].frame, extent.kind};
  }
  transitions_.mark(extents, marks_);
  return marks_;
}

}  // namespace cllookahead
