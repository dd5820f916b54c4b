// A small neural network over the frames' features. It computes in integers, so its scores are the
// same on every machine. tools/fit/scene_fit.py fits its weights.
#pragma once

#include <array>
#include <cstdint>
#include <deque>

#include "engine/lookahead/scenes/features.hpp"

namespace cllookahead::scenes {

/// Scores are logits (natural log-odds) x 256, so 0 is a probability of one half.
inline constexpr int kLogit = 256;

enum class RampKind : uint8_t { kFadeOut, kFadeIn, kDissolve, kWipe };

/// The logit of each kind of change from the previous frame to this one.
struct SceneScore {
  int cut = 0;
  int echo = 0;  ///< The second half of a cut, after a frame that mixes both shots.
  int flash = 0;
  int gradual = 0;
  RampKind kind = RampKind::kDissolve;  ///< If it is gradual.
};

class Classifier {
 public:
  /// A frame's score is final once this many frames follow it.
  static constexpr int kFutureFrames = 28;
  static constexpr int kWidth = 48;

  /// Takes each frame in turn, from 0.
  void add_frame(const Features& features);
  /// Scores a frame from those added so far. The network is trained for any number of future
  /// frames, including none.
  [[nodiscard]] SceneScore classify(int64_t frame) const;
  void forget_before(int64_t frame);

 private:
  using State = std::array<int16_t, kWidth>;

  /// Each stage's activations for one frame. They depend only on past frames, so never change.
  using Stages = std::array<State, 4>;

  /// Zeros for a frame before the first or after the newest.
  [[nodiscard]] const State& state(int64_t frame, int stage) const;

  int64_t oldest_ = 0;
  std::deque<Stages> frames_;
};

}  // namespace cllookahead::scenes
