// The inner loops of motion estimation, in plain C++ and for each instruction set.
#pragma once

#include <array>
#include <vector>

#include "engine/motion/task.hpp"

namespace cllookahead::cpu {

struct MotionRoutines {
  /// Does the items of a pass from `begin` up to `end`.
  using RunPass = void (*)(const model::Setup& setup, const model::Pass& pass, uint8_t* frames,
                           const motion::Task& task, int begin, int end);

  const char* name;
  /// Fills a row of the three half-pixel planes. `row` is its start in the first plane.
  void (*interpolate_row)(const model::Planes& planes, uint8_t* row);
  std::array<RunPass, motion::kPassKinds> passes;
};

/// The versions that this processor can run: the fastest first, and plain C++ last.
std::vector<const MotionRoutines*> supported_motion_routines();

}  // namespace cllookahead::cpu
