// The motion engine's public interface.
#pragma once

#include "engine/core/resources.hpp"
#include "engine/core/worker.hpp"
#include "engine/motion/field.hpp"
#include "engine/motion/layout.hpp"

namespace cllookahead::motion {

/// Estimates the motion in frames. The last one before a drain has no frame after it, and the first
/// one after a reset has none before it.
class Estimator : public Worker<Input, Field> {
 public:
  /// Builds the program and reserves the memory, so that most faults show before the first frame.
  Estimator(Size size, const MotionSettings& settings, const Resources& resources)
      : Estimator(Layout(size, settings), resources) {}

  [[nodiscard]] const Layout& layout() const { return layout_; }

 private:
  Estimator(const Layout& layout, const Resources& resources);

  const Layout layout_;
};

}  // namespace cllookahead::motion
