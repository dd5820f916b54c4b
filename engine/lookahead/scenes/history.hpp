// What is measured once about each frame, and kept after the back end has forgotten the frame.
#pragma once

#include <cstdint>
#include <deque>

#include "engine/lookahead/back_end.hpp"
#include "engine/lookahead/scenes/signature.hpp"

namespace cllookahead::scenes {

/// How one picture follows from an earlier one.
struct Step {
  /// The share of their detail that motion compensation predicts. It sees through motion, but not
  /// through noise.
  int predicted = 0;
  /// Between their signatures. It sees through noise, but not through motion.
  int difference = 0;
  /// In brightness and contrast, which even the fastest motion changes little.
  int tone = 0;
};

struct Observation {
  Signature signature;
  int64_t detail = 0;   ///< The intra cost, less what a flat picture has.
  Step step;            ///< From the frame before.
  int vector_bits = 0;  ///< A block, to the frame before: few where all moves together.

  // The verdicts. They may change until the frame is finalized.
  int cut_strength = 0;
  int flash_left = 0;  ///< Frames of a flash from this one on.
};

class History {
 public:
  History(LookaheadBackEnd& back_end, const model::Level& grid);

  [[nodiscard]] int64_t oldest() const { return oldest_; }
  [[nodiscard]] int64_t newest() const { return oldest_ + std::ssize(frames_) - 1; }
  [[nodiscard]] int blocks() const { return blocks_; }
  Observation& operator[](int64_t frame) { return frames_[frame - oldest_]; }
  const Observation& operator[](int64_t frame) const { return frames_[frame - oldest_]; }

  /// Whether the step to `frame` leads into, through or out of a flash.
  [[nodiscard]] bool borders_flash(int64_t frame) const {
    return (*this)[frame].flash_left > 0 || (*this)[frame - 1].flash_left > 0;
  }

  void extend_to(int64_t frame);
  void forget_before(int64_t frame);

  /// Step::predicted over a longer distance. It waits for the device, which must have both frames.
  [[nodiscard]] int predicted_across(int64_t from, int64_t to) const;

 private:
  [[nodiscard]] int predicted_share(std::initializer_list<CostKey> keys) const;

  LookaheadBackEnd& back_end_;
  int columns_;
  int blocks_;
  int counted_blocks_;
  int64_t oldest_ = 0;
  std::deque<Observation> frames_;
};

}  // namespace cllookahead::scenes
