// A small neural network over the pictures' features. It computes in integers, so its scores are
// the same on every machine. tools/fit/scene_fit.py fits its weights.
#pragma once

#include <array>
#include <cstdint>
#include <deque>

#include "engine/lookahead/scenes/features.hpp"

namespace cllookahead::scenes {

/// Scores are logits (natural log-odds) x 256, so 0 is a probability of one half.
inline constexpr int kLogit = 256;

enum class RampKind : uint8_t { kFadeOut, kFadeIn, kDissolve, kWipe };

/// The logit of each kind of change from the previous picture to this one.
struct SceneScore {
  int cut = 0;
  int echo = 0;  ///< The second half of a cut, after a picture that mixes both shots.
  int flash = 0;
  int gradual = 0;
  RampKind kind = RampKind::kDissolve;  ///< If it is gradual.
};

class Classifier {
 public:
  /// A picture's score is final once this many pictures follow it.
  static constexpr int kFuturePictures = 28;
  static constexpr int kWidth = 64;

  /// Takes each picture in turn, from 0.
  void add_picture(const Features& features);
  /// Scores a picture from those added so far. The network is trained for any number of future
  /// pictures, including none.
  [[nodiscard]] SceneScore classify(int64_t number) const;
  void forget_before(int64_t number);

 private:
  using State = std::array<int16_t, kWidth>;

  /// Each stage's activations for one picture. They depend only on past pictures, so never change.
  using Stages = std::array<State, 4>;

  /// Zeros for a picture before the first or after the newest.
  [[nodiscard]] const State& state(int64_t number, int stage) const;

  int64_t oldest_ = 0;
  std::deque<Stages> pictures_;
};

}  // namespace cllookahead::scenes
