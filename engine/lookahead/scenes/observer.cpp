#include "engine/lookahead/scenes/observer.hpp"

#include <utility>

namespace cllookahead::scenes {

void Observer::start() {
  if (waiting_.empty()) return;
  const size_t count = waiting_.size();
  std::vector<Sketch> sketches(count);
  for (Sketch& sketch : sketches) sketch = sketcher_.begin_next();
  Batch& batch = batches_.emplace_back(Batch{std::exchange(waiting_, {}), std::move(sketches)});
  batch.sketching = pool_.start(
      count, [this, &batch](size_t i) { sketcher_.complete(batch.inputs[i], batch.sketches[i]); });
  finish();
  started_end_ += static_cast<int64_t>(count);
  observing_ = pool_.start(1, [this, &batch](size_t) { observe(batch); });
}

void Observer::finish() {
  observing_.wait();
  finished_end_ = started_end_;
}

const Observation* Observer::take(int64_t end) {
  if (started_end_ < end) start();
  if (finished_end_ < end) finish();
  const size_t unfinished = finished_end_ < started_end_ ? 1 : 0;
  for (; batches_.size() > unfinished; batches_.pop_front(), taken_ = 0) {
    const std::vector<Observation>& observations = batches_.front().observations;
    if (taken_ == observations.size()) continue;
    return observations[taken_].step.frame < end ? &observations[taken_++] : nullptr;
  }
  return nullptr;
}

void Observer::observe(Batch& batch) {
  batch.sketching.wait();
  batch.observations.reserve(batch.sketches.size());
  features_.add(batch.sketches, pool_, [&](const Features& features) {
    const Picture& picture = features_.back(0);
    const Signature& signature = picture.signature;
    const auto earlier = [&](int lag) { return features_.back(lag).signature.normalized; };
    batch.observations.push_back(
        {.step = {picture.frame, picture.step},
         .features = features,
         .traits = {.planes = {signature.cells, signature.normalized, signature.spread},
                    .prediction = picture.sketch.prediction,
                    .changes_layout = changes_layout(features_),
                    .changes_brightness = changes_brightness(features_),
                    .replaces_still = replaces_still(features_)},
         .changes_histogram = changes_histogram(features_),
         .earlier = {earlier(1), earlier(2), earlier(3), earlier(4)}});
  });
}

}  // namespace cllookahead::scenes
