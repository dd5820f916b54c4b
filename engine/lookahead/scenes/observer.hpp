// Measures the pictures of a stream. That is most of the detector's work, and it depends on no
// decision, so it can run in the background and ahead of the planner.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "engine/lookahead/scenes/evidence.hpp"
#include "engine/lookahead/scenes/transitions.hpp"

namespace cllookahead::scenes {

/// What the rules need of a picture for as long as it is kept.
struct Traits {
  KeptPlanes planes;
  Prediction prediction;
  bool changes_layout = false;
  bool changes_brightness = false;
  bool replaces_still = false;
};

struct Observation {
  Step step;
  Features features;
  Traits traits;
  bool changes_histogram = false;
  /// The normalized planes of the pictures 1 to 4 before it, in this one's active area.
  std::array<Plane, 4> earlier;
};

/// One thread at a time may use it, and only that one calls the back end.
class Observer {
 public:
  Observer(LookaheadBackEnd& back_end, Size size, ThreadPool& pool)
      : pool_(pool), sketcher_(back_end, size) {}

  /// Takes each frame in turn. Its pixels must stay valid until `take` has reached it.
  void add_frame(const InputFrame& input) { waiting_.push_back(input); }
  [[nodiscard]] int64_t frames() const { return started_end_ + std::ssize(waiting_); }
  /// Starts on the added frames in the background. The back end must have them, and the one before.
  void start();
  /// Waits for the next picture, or returns null if no more begin before frame `end`. The result is
  /// valid until the next call.
  const Observation* take(int64_t end);

 private:
  struct Batch {
    std::vector<InputFrame> inputs;
    std::vector<Sketch> sketches;
    std::vector<Observation> observations;
    ThreadPool::Tasks sketching;
  };

  void observe(Batch& batch);
  void finish();

  ThreadPool& pool_;
  Sketcher sketcher_;
  FeatureTracker features_;
  std::vector<InputFrame> waiting_;
  int64_t started_end_ = 0;
  int64_t finished_end_ = 0;
  std::deque<Batch> batches_;
  size_t taken_ = 0;             ///< Of the oldest batch's observations.
  ThreadPool::Tasks observing_;  ///< Of the newest batch. Last, as it uses the rest.
};

}  // namespace cllookahead::scenes
