// The motion engine's front door: frames go in, and their fields come out in the same order.
#pragma once

#include <memory>

#include "engine/core/resources.hpp"
#include "engine/motion/field.hpp"
#include "engine/motion/layout.hpp"

namespace cllookahead::motion {

/// Estimates one run of frames of one size, on a thread of its own. To forget the reference,
/// destroy the engine and make another.
///
/// One thread at a time may use it. Every call may throw the types in errors.hpp, after which the
/// engine can only be destroyed.
class Estimator {
 public:
  /// Builds the program and reserves the memory, so that most faults show before the first frame.
  Estimator(Size size, const Settings& settings, const Resources& resources);
  /// Drops the frames still inside, and returns once none of their pixels is in use.
  ~Estimator();
  Estimator(const Estimator&) = delete;
  Estimator& operator=(const Estimator&) = delete;

  [[nodiscard]] const Layout& layout() const;
  /// How many later frames must be pushed before a frame's field can be popped.
  [[nodiscard]] int delay() const;
  /// Frames pushed and not yet popped.
  [[nodiscard]] int held() const;

  /// Never blocks. Needs `held() <= delay()`.
  void push(Input input);
  /// Lets all held frames be popped; the last has no frame after it. The next frame pushed still
  /// has that one before it.
  void drain();
  /// Waits for the oldest field. Needs `held() > delay()`, or a drain since that frame's push.
  Field pop();

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace cllookahead::motion
