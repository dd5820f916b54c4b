// Keeps upstream from running out of buffers or memory while frames are held.
#pragma once

#include <gst/gst.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

/// Lasts from a start to the next stop. A `delay` is the number of frames held.
class UpstreamPools {
 public:
  explicit UpstreamPools(GstElement* element) : element_(element) {}

  /// Raises the minimum of each pool in downstream's answer to an ALLOCATION query, and withdraws
  /// those that cannot grow so far.
  void reserve(GstQuery* query, int delay);

  /// Throws MemoryError unless upstream can allocate the held frames. GLib would abort the process.
  void require_memory(int delay, size_t frame_bytes);

  /// For each frame: a copy to hold in its place, if holding it would empty its pool. With an
  /// unknown delay, any limit of a pool is too low. If a GPU's memory cannot be copied, `most_held`
  /// falls instead. Throws ElementError.
  [[nodiscard]] BufferPtr copy_if_scarce(GstBuffer* buffer, std::optional<int> delay, bool on_gpu);
  /// A copy in the same kind of GPU memory, or null if there can be none.
  [[nodiscard]] BufferPtr copy_on_gpu(GstBuffer* buffer);
  [[nodiscard]] int most_held() const { return limit_.most_held; }

  /// A frame has come while so many of upstream's surfaces were held.
  void note_spared(int surfaces) { limit_.spared = std::max(limit_.spared, surfaces); }
  [[nodiscard]] int spared() const { return limit_.spared; }
  /// Upstream had stopped with so many of its surfaces held, and has just got them back. Hardware
  /// decoders do not show their limit in a pool's config, so it is learnt from this.
  void note_stall(int surfaces);

 private:
  using Clock = std::chrono::steady_clock;

  /// What is known of upstream's present pool.
  struct Limit {
    guint buffers = G_MAXUINT;
    int most_held = G_MAXINT;
    int spared = 0;
    bool can_copy = true;
    int stalled_at = 0;                      ///< Surfaces held at the last stall.
    std::optional<Clock::time_point> freed;  ///< Set if the stall before it was at as many.
  };

  GstElement* element_;
  Limit limit_;
  guint downstream_buffers_ = 0;  ///< How many downstream said it holds.
  size_t most_bytes_ = 0;         ///< Held at any one time; upstream's pool may still have them.
};

}  // namespace cllookahead
