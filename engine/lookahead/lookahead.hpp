// The engine's front door: frames go in, and their results come out in the same order.
#pragma once

#include <cstdint>
#include <memory>

#include "engine/core/luma.hpp"
#include "engine/core/resources.hpp"
#include "engine/lookahead/results.hpp"
#include "engine/lookahead/settings.hpp"

namespace cllookahead {

struct InputFrame {
  LumaView luma;            ///< Must stay valid until its result is popped or the engine is gone.
  int64_t duration_ns = 0;  ///< 0 if unknown.
  bool keyframe = false;    ///< Forced, or on the segment grid: an IDR whatever the minimum says.
  int frames_to_keyframe = 0;  ///< How far ahead the next such frame is expected; 0 if none is.
};

/// Analyses and plans one run of frames of one size, on a thread of its own. The first frame is an
/// IDR. To forget the references, destroy the engine and make another.
///
/// One thread at a time may use it. Every call may throw the types in errors.hpp, after which the
/// engine can only be destroyed.
class Lookahead {
 public:
  /// Builds the programs and reserves the memory, so that most faults show before the first frame.
  Lookahead(Size size, const Settings& settings, const Resources& resources);
  /// Drops the frames still inside, and returns once none of their pixels is in use.
  ~Lookahead();
  Lookahead(const Lookahead&) = delete;
  Lookahead& operator=(const Lookahead&) = delete;

  /// What `delay()` would be, without making an engine. 0 at depth 0.
  static int delay_for(Size size, const Settings& settings, const Resources& resources);

  /// How many later frames must be pushed before a frame's result can be popped.
  [[nodiscard]] int delay() const;
  /// Frames pushed and not yet popped.
  [[nodiscard]] int held() const;

  /// Never blocks. Needs `held() <= delay()`.
  void push(const InputFrame& frame);
  /// Plans all held frames as if the stream ended here, so that all can be popped. Frames pushed
  /// after those are popped continue the same GOP.
  void drain();
  /// Waits for the oldest result. Needs `held() > delay()`, or a drain since that frame's push.
  FrameResult pop();

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace cllookahead
