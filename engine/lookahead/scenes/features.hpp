// The classifier's input: how a frame differs from earlier ones. The weights are fitted to these
// features, so any change here or to the signature needs a run of tools/fit/scene_fit.py.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/thread_pool.hpp"
#include "engine/lookahead/back_end.hpp"
#include "engine/lookahead/scenes/signature.hpp"

namespace cllookahead::scenes {

/// Padded to a whole number of SIMD vectors: the last four are always 0.
inline constexpr int kFeatures = 200;
using Features = std::array<int16_t, kFeatures>;

class FeatureTracker {
 public:
  FeatureTracker(LookaheadBackEnd& back_end, Size size);

  /// Computes most features of the next frames, up to 24, in parallel. Does nothing if the first of
  /// them is done already.
  void precompute(std::span<const InputFrame> inputs, ThreadPool& pool);
  /// Returns the features of each frame in turn, from 0. The back end must have that frame and the
  /// one before.
  const Features& next(const InputFrame& input);

  // These describe the newest frame.

  const Signature& signature() { return back(0).signature; }
  /// Whether it shows the picture of `lag` frames before, allowing for large motion. This search is
  /// too slow to run on every frame.
  bool repeats_frame(int lag);
  /// Whether it wholly replaces a picture that was still for three frames, as in a slide show.
  bool replaces_held_picture();
  /// Whether it differs from the frame before mostly in its histogram, which motion would not
  /// change.
  bool changes_histogram();

  /// What is kept of a frame after the back end has forgotten it.
  struct FrameStats {
    Signature signature;
    int64_t detail;  ///< The intra cost, less what a flat picture has.
    int step;        ///< The SAD of its cells against those of the frame before.
    bool abrupt;     ///< Whether that is far more than the step before.
  };

 private:
  /// A frame is compared with those so far before it: the near ones for cuts and flashes, and the
  /// far ones for transitions.
  static constexpr std::array kLags = {1, 2, 3, 4, 8, 16, 32, 64};

  /// The frame `frames` before the newest, clamped to the first frame.
  FrameStats& back(int frames) { return at(newest_ - frames); }
  FrameStats& at(int64_t frame);
  void measure(std::span<const InputFrame> inputs, ThreadPool& pool);
  /// Returns how many of `features` it has written.
  ptrdiff_t describe_lag(int64_t frame, int lag, std::span<int16_t> features);

  LookaheadBackEnd& back_end_;
  model::Level grid_;
  int counted_blocks_;
  int64_t newest_ = -1;
  struct Precomputed {
    std::vector<uint8_t> thumbnail;
    std::array<std::vector<int16_t>, kLags.size()> lags;  ///< Empty: reuse the last values.
  };
  std::array<Precomputed, 24> precomputed_;
  int64_t precomputed_first_ = 0;
  int64_t precomputed_end_ = 0;
  std::vector<FrameStats> ring_;
  Features features_{};
  std::array<ptrdiff_t, kLags.size()> lag_sizes_{};
};

}  // namespace cllookahead::scenes
