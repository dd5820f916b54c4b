// A small neural network over the frames' features. It computes in integers, so its verdicts are
// the same on every machine. tools/fit/scene_fit.py fits its weights.
#pragma once

#include <array>
#include <cstdint>
#include <deque>

#include "engine/lookahead/scenes/features.hpp"

namespace cllookahead::scenes {

/// Odds are natural logarithms in these units, so 0 is even.
inline constexpr int kNat = 256;

enum class RampKind : uint8_t { kFadeOut, kFadeIn, kDissolve, kWipe };

/// The odds of what the step to a frame is.
struct Verdict {
  int cut = 0;
  int echo = 0;  ///< The second half of a cut, after a frame that mixes both shots.
  int flash = 0;
  int gradual = 0;
  RampKind kind = RampKind::kDissolve;  ///< If it is gradual.
};

class Classifier {
 public:
  /// A verdict is final once this many frames follow its own.
  static constexpr int kReach = 28;
  static constexpr int kWidth = 48;

  /// Takes each frame in turn, from 0.
  void add_frame(const Features& features);
  /// From the frames so far. It is fitted to make do with any number after this one, even none.
  [[nodiscard]] Verdict judge(int64_t frame) const;
  void forget_before(int64_t frame);

 private:
  using State = std::array<int16_t, kWidth>;

  /// Each stage's state for one frame. It sums up the frames before, and so never changes.
  using Stages = std::array<State, 4>;

  /// Zeros for a frame before the first or after the newest.
  [[nodiscard]] const State& state(int64_t frame, int stage) const;

  int64_t oldest_ = 0;
  std::deque<Stages> frames_;
};

}  // namespace cllookahead::scenes
