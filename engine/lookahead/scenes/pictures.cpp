#include "engine/lookahead/scenes/pictures.hpp"

#include <algorithm>
#include <utility>

namespace cllookahead::scenes {

void Pictures::add(std::span<Sketch> sketches, ThreadPool& pool, const Visit& visit) {
  while (!sketches.empty()) {
    const size_t count = std::min<size_t>(sketches.size(), kBatch);
    sketches_ = sketches.first(count);
    sketches = sketches.subspan(count);
    find_areas(count, pool);
    for (size_t first = 0, end = 0; first < count; first = end) {
      while (end < count && areas_[end] == areas_[first]) ++end;
      const int64_t first_new = count_;
      add_distinct(first, end, pool);
      update_signatures(first_new, areas_[first], pool);
      visit(first_new, count_);
    }
  }
}

void Pictures::find_areas(size_t count, ThreadPool& pool) {
  if (frames_ == 0) last_sketch_ = sketches_.front();
  const Area last_area =
      frames_ > 0 ? (*this)[count_ - 1].signature.area : Area{.size = last_sketch_.size};
  pool.run(count, [&](size_t i) {
    activities_[i] = activity_between(i > 0 ? sketches_[i - 1] : last_sketch_, sketches_[i]);
    // The area seldom changes, and each turn on the pool takes time to start.
    signatures_[i].compute(sketches_[i], last_area);
  });
  for (size_t i = 0; i < count; ++i) {
    areas_[i] = active_area_.next(sketches_[i], activities_[i]);
    leave_out_panel(sketches_[i], areas_[i]);
  }
  last_sketch_ = sketches_[count - 1];
}

// The back end sums over the whole frame. What has stood still in every frame, even at the cuts,
// lies outside the area.
void Pictures::leave_out_panel(Sketch& sketch, const Area& area) {
  Prediction& prediction = sketch.prediction;
  if (area.size == sketch.size) {
    panel_.reset();
    return;
  }
  // It may grow again, in case one frame has hidden the panel.
  panel_ = panel_ ? std::min(*panel_ + (prediction.still - *panel_) / 256, prediction.still)
                  : prediction.still;
  prediction.detail -= *panel_;
  prediction.still -= *panel_;
}

void Pictures::add_distinct(size_t first, size_t end, ThreadPool& pool) {
  const Area& area = areas_[first];
  if (signatures_[first].area != area) {
    pool.run(end - first,
             [&](size_t i) { signatures_[first + i].compute(sketches_[first + i], area); });
  }
  if (Picture& last = ring_[place_of(count_ - 1)]; count_ > 0 && last.signature.area != area) {
    last.signature.compute(last.sketch, area);
  }
  for (size_t i = first; i < end; ++i, ++frames_) {
    const Picture& before = (*this)[count_ - 1];
    const int step = count_ > 0 ? sad(before.signature.cells, signatures_[i].cells) : 0;
    const bool repeats = frames_ - before.frame < kMaxHeldFrames && is_repeat(step);
    steps_[frames_ % steps_.size()] = repeats ? 0 : step;
    if (repeats) continue;
    Picture& picture = ring_[place_of(count_++)];
    picture.sketch = std::move(sketches_[i]);
    picture.signature = signatures_[i];
    picture.frame = frames_;
    picture.abrupt = 4 * step > 5 * before.step + 8 * kCells;
    picture.step = step;
  }
}

// Coding and grain change a repeat a little, so it is known by a step far below the usual ones. A
// cut or a flash must not make large steps usual, so it takes three.
bool Pictures::is_repeat(int step) {
  constexpr int kMaxStep = 2 * kCells;
  return step < kMaxStep &&
         std::ranges::count_if(steps_, [&](int earlier) { return earlier > 4 * step; }) >= 3;
}

void Pictures::update_signatures(int64_t first, const Area& area, ThreadPool& pool) {
  std::vector<Picture*> stale;
  for (int64_t number = first; number < count_; ++number) {
    for (const int lag : kLags) {
      Picture& picture = ring_[place_of(number - lag)];
      if (std::exchange(picture.signature.area, area) != area) stale.push_back(&picture);
    }
  }
  pool.run(stale.size(), [&](size_t i) { stale[i]->signature.compute(stale[i]->sketch, area); });
}

}  // namespace cllookahead::scenes
