// Watches, from a thread of its own, for an element's input to stop while it holds frames.
#pragma once

#include <gst/gst.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include "gst/lib/neighbours/deadlock.hpp"

namespace cllookahead {

/// The times are counted in polls, not read from a clock, so a process that is stopped or starved
/// of CPU adds little to them.
struct Stall {
  std::chrono::milliseconds silent{};      ///< Since the last frame.
  std::chrono::milliseconds deadlocked{};  ///< With no data moving in any of `deadlock`'s pads.
  const Deadlock* deadlock = nullptr;      ///< Set if `deadlocked` is above 0.
};

class StallWatch {
 public:
  /// Is called again and again during a stall, under the sink pad's stream lock, and must not
  /// throw. Returns whether frames are still held; if not, the watch rests until the next frame.
  using Handler = std::function<bool(const Stall&)>;

  StallWatch(GstPad* sink_pad, Handler handler);
  /// Waits for the handler, so the pads must be flushing.
  ~StallWatch();

  void note_frame() { ++frames_; }
  /// For the handler, once it has let frames go: only a deadlock that is found anew counts.
  void start_over();

 private:
  class Suspect;

  void run(const std::stop_token& stop);
  void poll();
  void update_suspect();

  GstPad* sink_pad_;
  Handler handler_;
  std::atomic<guint64> frames_ = 0;

  // Only the watch's thread uses these.
  guint64 frames_seen_ = 0;
  bool resting_ = true;
  Stall stall_;
  std::unique_ptr<Suspect> suspect_;

  std::jthread thread_;  ///< Last, so that it stops before the rest is destroyed.
};

}  // namespace cllookahead
