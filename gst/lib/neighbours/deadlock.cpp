#include "gst/lib/neighbours/deadlock.hpp"

#include <algorithm>
#include <utility>

#include "gst/lib/common/properties.hpp"

namespace cllookahead {
namespace {

bool follows_eos(GstPad* sink_pad) {
  const PadPtr peer(gst_pad_get_peer(sink_pad));
  if (!peer) return false;
  const ObjectLock lock(peer.get());
  return GST_PAD_IS_EOS(peer.get());
}

/// Whether every branch upstream has sent an EOS that has not arrived here yet.
bool is_eos_held_back(GstPad* sink_pad) {
  const PadWalk walk(
      sink_pad, [](GstPad* pad) { return follows_eos(pad) ? Pads() : sink_pads_before(pad); },
      is_occupied);
  return walk.ends.empty() && std::ranges::all_of(walk.passed, [](const PadPtr& pad) {
           return follows_eos(pad.get()) || !sink_pads_before(pad.get()).empty();
         });
}

ElementPtr bin_of(const ElementPtr& element) {
  return ElementPtr(element ? GST_ELEMENT_CAST(gst_element_get_parent(element.get())) : nullptr);
}

bool is_made_by(const ElementPtr& element, std::string_view factory) {
  return factory_name(element.get()) == factory;
}

enum class Preroll { kNone, kWanted, kDone };

/// kDone is a sink that takes no more until the pipeline plays.
Preroll preroll_of(const PadPtr& pad) {
  const ElementPtr sink = element_of(pad.get());
  if (!sink || GST_IS_BIN(sink.get())) return Preroll::kNone;
  const ObjectLock lock(sink.get());
  if (!GST_OBJECT_FLAG_IS_SET(sink.get(), GST_ELEMENT_FLAG_SINK)) return Preroll::kNone;
  if (GST_STATE_RETURN(sink.get()) == GST_STATE_CHANGE_ASYNC) return Preroll::kWanted;
  return GST_STATE(sink.get()) == GST_STATE_PAUSED ? Preroll::kDone : Preroll::kNone;
}

/// Whether the thread that has stopped in `pad` waits for data on one of the `starved` pads. A
/// thread that is busy in a filter or an encoder, or waits for the clock or the application, does
/// not.
bool waits_for(const PadPtr& pad, const Pads& starved) {
  const auto any_starved = [&](auto is_such) { return std::ranges::any_of(starved, is_such); };
  if (preroll_of(pad) == Preroll::kDone) {
    return any_starved([](const PadPtr& other) { return preroll_of(other) == Preroll::kWanted; });
  }
  // This bin holds its streams back with probes on its queues, before they reach its muxer.
  const ElementPtr element = element_of(pad.get());
  const ElementPtr bin = bin_of(element);
  if (is_made_by(element, "queue") && is_made_by(bin, "splitmuxsink")) {
    return any_starved([&](const PadPtr& other) { return bin_of(element_of(other.get())) == bin; });
  }
  return std::ranges::any_of(internal_links(pad.get()), [&](const PadPtr& output) {
    const Pads inputs = internal_links(output.get());
    return any_starved([&](const PadPtr& other) { return contains(inputs, other.get()); });
  });
}

/// Extends `path` along occupied pads, and tells whether it came to one that waits for `starved`.
bool follow_wait(Pads& path, const Pads& starved) {
  bool goes_on = false;
  for (PadPtr& next : sink_pads_after(path.back().get())) {
    if (contains(path, next.get()) || !is_occupied(next.get())) continue;
    goes_on = true;
    path.push_back(std::move(next));
    if (follow_wait(path, starved)) return true;
    path.pop_back();
  }
  return !goes_on && waits_for(path.back(), starved);
}

bool takes_raw_video(GstPad* pad) {
  const CapsPtr caps(gst_pad_get_current_caps(pad));
  return caps && gst_structure_has_name(gst_caps_get_structure(caps.get(), 0), "video/x-raw");
}

}  // namespace

bool is_occupied(GstPad* sink_pad) {
  if (!GST_PAD_STREAM_TRYLOCK(sink_pad)) return true;
  GST_PAD_STREAM_UNLOCK(sink_pad);
  return false;
}

std::string Deadlock::waiting_element() const {
  ElementPtr element = element_of(pads.back().get());
  if (ElementPtr bin = bin_of(element); is_made_by(bin, "splitmuxsink")) element = std::move(bin);
  return element ? StringPtr(gst_element_get_name(element.get())).get() : "a bin";
}

// The queues inside decodebin, encodebin and their kind are out of the user's reach.
std::string Deadlock::full_queue() const {
  for (const PadPtr& pad : pads) {
    const ElementPtr element = element_of(pad.get());
    const bool is_queue = is_made_by(element, "queue") || is_made_by(element, "queue2") ||
                          is_made_by(element, "multiqueue");
    const ElementPtr bin = bin_of(element);
    if (is_queue && (factory_name(bin.get()).empty() || is_made_by(bin, "pipeline") ||
                     is_made_by(bin, "bin"))) {
      return StringPtr(gst_element_get_name(element.get())).get();
    }
  }
  return {};
}

Deadlock find_deadlock(GstPad* sink_pad) {
  // A source that is slow or paused has no thread in any pad, or none that goes further.
  PadWalk upstream(sink_pad, sink_pads_before, is_occupied);
  // decodebin3 ends no stream before all have left its queue, though its demuxer is done.
  if (is_eos_held_back(sink_pad)) upstream.extend(sink_pads_after);
  if (upstream.ends.empty()) return {};
  const PadWalk downstream(sink_pad, sink_pads_after, is_occupied);
  for (PadPtr& fork : upstream.ends) {
    Deadlock deadlock;
    deadlock.pads.push_back(std::move(fork));
    if (follow_wait(deadlock.pads, downstream.passed)) return deadlock;
  }
  return {};
}

bool may_lack_buffers(GstPad* sink_pad) {
  const PadWalk walk(sink_pad, sink_pads_before,
                     [](GstPad* pad) { return is_occupied(pad) || !takes_raw_video(pad); });
  const auto follows_source = [](const PadPtr& pad) { return sink_pads_before(pad.get()).empty(); };
  const auto is_busy = [](const PadPtr& pad) { return is_occupied(pad.get()); };
  return std::ranges::any_of(walk.passed, follows_source) ||
         std::ranges::any_of(walk.ends, [&](const PadPtr& pad) {
           return is_busy(pad) && std::ranges::none_of(sink_pads_after(pad.get()), is_busy);
         });
}

}  // namespace cllookahead
