// Keeps upstream from running out of buffers or memory while frames are held.
#pragma once

#include <gst/gst.h>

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

  /// The buffer, or a copy if holding it would empty its pool. With an unknown delay, any limit of
  /// a pool is too low. Throws ElementError.
  [[nodiscard]] BufferPtr make_holdable(BufferPtr buffer, std::optional<int> delay) const;

 private:
  GstElement* element_;
  guint downstream_buffers_ = 0;  ///< How many downstream said it holds.
  size_t most_bytes_ = 0;         ///< Held at any one time; upstream's pool may still have them.
};

}  // namespace cllookahead
