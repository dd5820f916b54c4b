#include "gst/lib/stream/deadlock.hpp"

#include <algorithm>
#include <utility>

#include "gst/lib/common/properties.hpp"

namespace cllookahead {
namespace {

using Pads = std::vector<PadPtr>;
using ElementPtr = ObjectPtr<GstElement>;

PadPtr share_pad(GstPad* pad) { return PadPtr(GST_PAD_CAST(gst_object_ref(pad))); }

bool contains(const Pads& pads, const GstPad* pad) {
  return std::ranges::find(pads, pad, &PadPtr::get) != pads.end();
}

/// The pads on the other side of this one's element, or ghost pad, that carry the same data.
Pads links_of(GstPad* pad) {
  Pads links;
  const Owned<GstIterator, gst_iterator_free> iterator(gst_pad_iterate_internal_links(pad));
  if (!iterator) return links;
  GValue item = G_VALUE_INIT;
  // If the pads change meanwhile, the next look sees the rest.
  while (gst_iterator_next(iterator.get(), &item) == GST_ITERATOR_OK) {
    if (gpointer link = g_value_dup_object(&item)) links.emplace_back(GST_PAD_CAST(link));
    g_value_unset(&item);
  }
  return links;
}

Pads sink_pads_after(GstPad* sink_pad) {
  Pads next;
  for (const PadPtr& link : links_of(sink_pad)) {
    if (GstPad* peer = gst_pad_get_peer(link.get())) next.emplace_back(peer);
  }
  return next;
}

Pads sink_pads_before(GstPad* sink_pad) {
  const PadPtr peer(gst_pad_get_peer(sink_pad));
  return peer ? links_of(peer.get()) : Pads();
}

/// The sink pads that are reached from some in a direction, up to and with the first occupied ones.
struct Reach {
  using Step = Pads (*)(GstPad*);

  Reach(GstPad* start, Step step) {
    idle.push_back(share_pad(start));
    spread(step);
  }

  void spread(Step step) {
    size_t visited = 0;
    while (visited < idle.size()) {  // It grows on the way.
      for (PadPtr& pad : step(idle[visited++].get())) {
        if (contains(idle, pad.get()) || contains(occupied, pad.get())) continue;
        (is_occupied(pad.get()) ? occupied : idle).push_back(std::move(pad));
      }
    }
  }

  Pads idle;
  Pads occupied;
};

bool follows_eos(GstPad* sink_pad) {
  const PadPtr peer(gst_pad_get_peer(sink_pad));
  if (!peer) return false;
  const ObjectLock lock(peer.get());
  return GST_PAD_IS_EOS(peer.get());
}

/// Whether every way upstream comes to an EOS that has not got here.
bool is_eos_held_back(GstPad* sink_pad) {
  const Reach before_eos(
      sink_pad, [](GstPad* pad) { return follows_eos(pad) ? Pads() : sink_pads_before(pad); });
  return before_eos.occupied.empty() && std::ranges::all_of(before_eos.idle, [](const PadPtr& pad) {
           return follows_eos(pad.get()) || !sink_pads_before(pad.get()).empty();
         });
}

/// Null for the inner pad of a ghost pad.
ElementPtr element_of(const PadPtr& pad) {
  return ElementPtr(gst_pad_get_parent_element(pad.get()));
}

ElementPtr bin_of(const ElementPtr& element) {
  return ElementPtr(element ? GST_ELEMENT_CAST(gst_element_get_parent(element.get())) : nullptr);
}

bool is_made_by(const ElementPtr& element, const char* factory_name) {
  const GstElementFactory* factory = element ? gst_element_get_factory(element.get()) : nullptr;
  return factory != nullptr && g_str_equal(GST_OBJECT_NAME(factory), factory_name);
}

std::string name_of(const ElementPtr& element) {
  return element ? StringPtr(gst_element_get_name(element.get())).get() : "a bin";
}

enum class Preroll { kNone, kWanted, kDone };

/// kDone is a sink that takes no more until the pipeline plays.
Preroll preroll_of(const PadPtr& pad) {
  const ElementPtr sink = element_of(pad);
  if (!sink || GST_IS_BIN(sink.get())) return Preroll::kNone;
  const ObjectLock lock(sink.get());
  if (!GST_OBJECT_FLAG_IS_SET(sink.get(), GST_ELEMENT_FLAG_SINK)) return Preroll::kNone;
  if (GST_STATE_RETURN(sink.get()) == GST_STATE_CHANGE_ASYNC) return Preroll::kWanted;
  return GST_STATE(sink.get()) == GST_STATE_PAUSED ? Preroll::kDone : Preroll::kNone;
}

/// Whether the thread that is in `pad`, and no further, needs data on one of the `starved` pads.
/// One that is in a filter or an encoder, or waits for the clock or the application, does not.
bool waits_for(const PadPtr& pad, const Pads& starved) {
  const auto any_starved = [&](auto is_such) { return std::ranges::any_of(starved, is_such); };
  if (preroll_of(pad) == Preroll::kDone) {
    return any_starved([](const PadPtr& other) { return preroll_of(other) == Preroll::kWanted; });
  }
  // This bin holds its streams back with probes on its queues, before they reach its muxer.
  const ElementPtr element = element_of(pad);
  const ElementPtr bin = bin_of(element);
  if (is_made_by(element, "queue") && is_made_by(bin, "splitmuxsink")) {
    return any_starved([&](const PadPtr& other) { return bin_of(element_of(other)) == bin; });
  }
  return std::ranges::any_of(links_of(pad.get()), [&](const PadPtr& output) {
    const Pads inputs = links_of(output.get());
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

}  // namespace

bool is_occupied(GstPad* sink_pad) {
  if (!GST_PAD_STREAM_TRYLOCK(sink_pad)) return true;
  GST_PAD_STREAM_UNLOCK(sink_pad);
  return false;
}

std::string Deadlock::waiting_element() const {
  const ElementPtr element = element_of(pads.back());
  const ElementPtr bin = bin_of(element);
  return name_of(is_made_by(bin, "splitmuxsink") ? bin : element);
}

// The queues inside decodebin, encodebin and their kind are out of the user's reach.
std::string Deadlock::full_queue() const {
  for (const PadPtr& pad : pads) {
    const ElementPtr element = element_of(pad);
    const bool is_queue = is_made_by(element, "queue") || is_made_by(element, "queue2") ||
                          is_made_by(element, "multiqueue");
    const ElementPtr bin = bin_of(element);
    if (is_queue && (!bin || gst_element_get_factory(bin.get()) == nullptr ||
                     is_made_by(bin, "pipeline") || is_made_by(bin, "bin"))) {
      return name_of(element);
    }
  }
  return {};
}

std::optional<Deadlock> find_deadlock(GstPad* sink_pad) {
  // A source that is slow or paused has no thread in any pad, or none that goes further.
  Reach upstream(sink_pad, sink_pads_before);
  // decodebin3 ends no stream before all have left its queue, though its demuxer is done.
  if (is_eos_held_back(sink_pad)) upstream.spread(sink_pads_after);
  if (upstream.occupied.empty()) return std::nullopt;
  const Reach downstream(sink_pad, sink_pads_after);
  for (PadPtr& fork : upstream.occupied) {
    Deadlock deadlock;
    deadlock.pads.push_back(std::move(fork));
    if (follow_wait(deadlock.pads, downstream.idle)) return deadlock;
  }
  return std::nullopt;
}

}  // namespace cllookahead
