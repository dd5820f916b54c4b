// Finds out whether the thread that should bring an element its next frame waits for that element.
#pragma once

#include <string>

#include "gst/lib/neighbours/pad_graph.hpp"

namespace cllookahead {

/// Whether another thread is inside this sink pad's element with data, or runs the pad's task.
bool is_occupied(GstPad* sink_pad);

/// A wait that ends at an element's own output, as when a demuxer pushes into a full audio queue,
/// which pushes into a muxer, which wants video.
struct Deadlock {
  /// The occupied sink pads, from where the branches part to the element that waits. Empty if there
  /// is no deadlock.
  Pads pads;

  bool operator==(const Deadlock&) const = default;

  [[nodiscard]] std::string waiting_element() const;
  /// The name of the queue that is best made longer; empty if the branch has none.
  [[nodiscard]] std::string full_queue() const;
};

/// One look at the pipeline around the element of `sink_pad`, which blocks and changes nothing.
/// Threads that are merely passing look the same, so the result counts only if it lasts.
Deadlock find_deadlock(GstPad* sink_pad);

/// Whether a silence at this pad may be a wait for a free buffer: a thread has stopped inside a
/// decoder or filter, or the raw video comes from a source, whose waits cannot be told apart.
bool may_lack_buffers(GstPad* sink_pad);

}  // namespace cllookahead
