// Keeps upstream from running out of buffers while frames are held.
#pragma once

#include <gst/gst.h>

namespace cllookahead {

/// Raises the minimum of each pool in an ALLOCATION query by `extra`, and withdraws those that
/// cannot grow so far. Returns the minimum that downstream asked for itself.
guint reserve_buffers(GstQuery* query, guint extra);

/// Whether the buffer, or one whose memory it borrows, is from a pool of fewer than `needed`.
bool is_from_smaller_pool(GstBuffer* buffer, guint needed);

}  // namespace cllookahead
