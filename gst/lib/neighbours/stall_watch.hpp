// Watches, from a thread of its own, for an element's input to stop while it holds frames.
#pragma once

#include <gst/gst.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <thread>

#include "gst/lib/neighbours/deadlock.hpp"

namespace cllookahead {

/// The times are counted in polls, not read from a clock, so a process that is stopped or starved
/// of CPU adds little to them.
struct Stall {
  std::chrono::milliseconds silent{};      ///< Since the last frame.
  std::chrono::milliseconds deadlocked{};  ///< With no data moving in any of `deadlock`'s pads.
  Deadlock deadlock;  ///< As the last poll saw it. It counts once `deadlocked` is above 0.
};

class StallWatch {
 public:
  /// Is called again and again during a stall, under the sink pad's stream lock, and must not
  /// throw. Returns whether frames are still held; if not, the watch rests until the next frame.
  using Handler = std::function<bool(const Stall&)>;

  /// Destroying it waits for the handler, so the pads must be flushing then.
  StallWatch(GstPad* sink_pad, Handler handler);

  void note_frame() { has_new_frame_ = true; }
  /// For the handler, once it has let frames go: only a deadlock that is found anew counts.
  void start_over();

 private:
  void run(const std::stop_token& stop);
  void poll();
  void update_deadlock();

  GstPad* sink_pad_;
  Handler handler_;
  std::atomic<bool> has_new_frame_ = false;
  /// Set by the probes. A callback may still run after its probe is removed, so the pads share it.
  const Owned<gint, g_atomic_rc_box_release> has_moved_{g_atomic_rc_box_new0(gint)};

  // Only the watch's thread uses these.
  bool resting_ = true;
  Stall stall_;
  /// On the deadlock's pads, to tell a thread that is stuck in one from a thread that comes often.
  std::list<PadProbe> probes_;

  std::jthread thread_;  ///< Last, so that it stops before the rest is destroyed.
};

}  // namespace cllookahead
