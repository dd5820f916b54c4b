// The numbers that say how a frame follows from earlier ones. The classifier is fitted to them, so
// any change here, or to the sketch, calls for a run of tools/fit/scene_fit.py.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/thread_pool.hpp"
#include "engine/lookahead/back_end.hpp"
#include "engine/lookahead/scenes/sketch.hpp"

namespace cllookahead::scenes {

/// A whole number of vectors. The last four are always 0.
inline constexpr int kFeatures = 200;
using Features = std::array<int16_t, kFeatures>;

/// What is needed of a frame beyond the back end's answers.
struct Glimpse {
  LumaView luma;
  ChromaViews chroma;
};

class FeatureTracker {
 public:
  FeatureTracker(LookaheadBackEnd& back_end, Size size);

  /// Does most of the work of the next frames side by side, unless that of the first is done.
  void foresee(std::span<const Glimpse> glimpses, ThreadPool& pool);
  /// Of each frame in turn, from 0. The back end must have it and the one before.
  const Features& next(const Glimpse& glimpse);

  // Of the newest frame.

  const Sketch& sketch() { return back(0).sketch; }
  /// Whether it shows the picture of `lag` frames before again, some way off. This search goes
  /// further than those behind the features, and is too slow for every frame.
  bool returns_from(int lag);
  /// Whether the three frames before it were one picture, of which nothing is left.
  bool replaces_held_picture();
  /// Whether it differs from the frame before mostly in its tones, as no motion would make it.
  bool changes_tone();

  /// What is kept of a frame after the back end has forgotten it.
  struct Observation {
    Sketch sketch;
    int64_t detail;  ///< The intra cost, less what a flat picture has.
    int step;        ///< The distance of its cells from those of the frame before.
    bool abrupt;     ///< Whether that is far more than the step before.
  };

 private:
  /// A frame is compared with those so far before it: the near ones for cuts and flashes, and the
  /// far ones for transitions.
  static constexpr std::array kLags = {1, 2, 3, 4, 8, 16, 32, 64};

  /// The frame so far before the newest, or else the first.
  Observation& back(int frames) { return at(newest_ - frames); }
  Observation& at(int64_t frame);
  void observe(std::span<const Glimpse> glimpses, ThreadPool& pool);
  /// Returns how many of `features` it has written.
  ptrdiff_t describe_lag(int64_t frame, int lag, std::span<int16_t> features);

  LookaheadBackEnd& back_end_;
  model::Level grid_;
  int counted_blocks_;
  int64_t newest_ = -1;
  struct Foreseen {
    std::vector<uint8_t> thumbnail;
    std::array<std::vector<int16_t>, kLags.size()> lags;  ///< Empty where the last ones hold.
  };
  std::array<Foreseen, 24> foreseen_;
  int64_t foreseen_first_ = 0;
  int64_t foreseen_end_ = 0;
  std::vector<Observation> ring_;
  Features features_{};
  std::array<ptrdiff_t, kLags.size()> lag_sizes_{};
};

}  // namespace cllookahead::scenes
