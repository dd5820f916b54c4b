// Finds the runs of frames over which one picture is steadily blended into another.
#pragma once

#include <cstdint>
#include <deque>

#include "engine/lookahead/scenes/history.hpp"

namespace cllookahead::scenes {

/// A dissolve, or one half of a fade.
struct Ramp {
  int64_t start = 0;  ///< The first frame that has changed.
  int64_t end = 0;    ///< The first frame that has fully changed, or else the newest.
  bool from_blank = false;
  bool to_blank = false;

  /// The two frames whose blend matched best, and how well.
  int64_t from = 0;
  int64_t to = 0;
  int score = 0;
};

class RampFinder {
 public:
  /// The most frames apart that it compares.
  static constexpr int kLongestSpan = 128;
  /// How far before a new frame the history must reach.
  static constexpr int kMemory = 2 * kLongestSpan;

  /// Takes each frame in turn. It may add a ramp or revise the last one.
  void add_frame(const History& history, int64_t frame);
  void forget_before(int64_t frame);

  /// In order.
  [[nodiscard]] const std::deque<Ramp>& ramps() const { return ramps_; }

 private:
  void offer(const Ramp& ramp);

  std::deque<Ramp> ramps_;
};

}  // namespace cllookahead::scenes
