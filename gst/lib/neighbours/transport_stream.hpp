// The earliest timestamp of an MPEG transport stream. FFmpeg counts from it, but tsdemux misses the
// packets that come before the first programme table or clock reference (PCR).
#pragma once

#include <gst/gst.h>

#include <optional>
#include <set>
#include <string>

namespace cllookahead {

/// The least of the first PTS of the streams `pids`, from the first PCR, which is tsdemux's stream
/// time 0. None if the file's first `max_bytes` lack either.
std::optional<GstClockTimeDiff> earliest_pts(const std::string& path, std::set<int> pids,
                                             size_t max_bytes);

}  // namespace cllookahead
