// What an analysing element adds to the shared stream handling: its engine and its metas.
#pragma once

#include <string>

#include "engine/core/resources.hpp"
#include "gst/lib/stream/held_frame.hpp"

namespace cllookahead {

/// Called by one thread at a time, unless a method says otherwise. Methods may throw ElementError
/// or the engine's errors; these become bus errors, and `close` follows.
class FrameProcessor {
 public:
  virtual ~FrameProcessor() = default;

  /// Before the element starts. Throws if its properties contradict each other.
  virtual void check_settings() const {}
  /// After a stop or flush: forget the stream so far. The engine is closed or restarted already.
  virtual void reset() noexcept {}

  /// Makes an engine with the current settings, and returns its delay: how many later frames must
  /// be pushed before a frame can be popped.
  virtual int open(Size size, const Resources& resources) = 0;
  /// Destroys the engine, if any, with the frames inside it.
  virtual void close() noexcept = 0;
  /// Drops the frames inside the open engine, which keeps its memory and threads for a new run.
  virtual void restart() = 0;
  /// The least delay at which the open engine gives the same results.
  [[nodiscard]] virtual int needed_delay() const = 0;
  /// Lowers the open engine's delay to `frames`, which is `needed_delay` or less, until it
  /// restarts.
  virtual void limit_delay(int frames) = 0;
  /// For a warning: the setting that asks for `needed_delay`, as in "depth=60".
  [[nodiscard]] virtual std::string delaying_setting() const = 0;
  /// Whether the settings changed since `open`. If so, the engine is drained and opened anew.
  [[nodiscard]] virtual bool is_stale() const = 0;

  /// Throws if the open engine cannot take this frame. The frames before it still go out.
  virtual void check_frame(const HeldFrame& /*frame*/) const {}
  /// The frame stays valid until it is popped, or the engine is closed or restarted. Its
  /// `download` must run before the engine reads it.
  virtual void push(HeldFrame& frame) = 0;
  /// Lets all pushed frames be popped. Later frames continue the same run.
  virtual void drain() = 0;
  /// Waits for the result of the oldest frame, and only then calls its `make_writable` to attach
  /// the metas. The frame goes downstream right after.
  virtual void pop(HeldFrame& frame) = 0;

  /// Offered each custom event from either side or the application, on any thread. Returns true to
  /// consume it.
  virtual bool take_request(GstEvent* /*event*/) { return false; }
};

}  // namespace cllookahead
