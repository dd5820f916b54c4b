#include "gst/lib/neighbours/segment_end.hpp"

#include <memory>
#include <utility>

#include "gst/lib/common/properties.hpp"
#include "gst/lib/neighbours/pad_graph.hpp"

namespace cllookahead {
namespace {

bool pipeline_is_playing(GstPad* pad) {
  ObjectPtr<GstObject> top(gst_object_get_parent(GST_OBJECT_CAST(pad)));
  while (GstObject* parent = gst_object_get_parent(top.get())) top.reset(parent);
  const ObjectLock lock(top.get());
  return GST_STATE(top.get()) == GST_STATE_PLAYING &&
         GST_STATE_PENDING(top.get()) == GST_STATE_VOID_PENDING;
}

/// Used under the pad's stream lock, by whichever thread gets that first.
struct PendingEnd {
  void finish(bool flushed) {
    if (!event) return;
    EventPtr taken = std::move(event);
    gst_pad_remove_probe(pad, probe);
    if (!flushed) drain_and_forward(std::move(taken));
  }

  GstPad* pad;
  EventPtr event;
  std::function<bool(EventPtr)> drain_and_forward;
  gulong probe = 0;
};

using SharedEnd = std::shared_ptr<PendingEnd>;

void free_shared_end(gpointer share) { delete static_cast<SharedEnd*>(share); }

GstPadProbeReturn finish_before_next(GstPad*, GstPadProbeInfo* info, gpointer share) {
  const bool is_event = GST_IS_EVENT(info->data);
  if ((is_event && !GST_EVENT_IS_SERIALIZED(info->data)) ||
      (GST_IS_QUERY(info->data) && !GST_QUERY_IS_SERIALIZED(info->data))) {
    return GST_PAD_PROBE_OK;
  }
  const SharedEnd end = *static_cast<SharedEnd*>(share);
  end->finish(is_event && GST_EVENT_TYPE(info->data) == GST_EVENT_FLUSH_STOP);
  return GST_PAD_PROBE_OK;
}

void finish_from_thread_pool(GstElement*, gpointer share) {
  PendingEnd& end = **static_cast<SharedEnd*>(share);
  GST_PAD_STREAM_LOCK(end.pad);
  end.finish(is_flushing(end.pad));
  GST_PAD_STREAM_UNLOCK(end.pad);
}

}  // namespace

bool end_segment(GstPad* sink_pad, EventPtr event,
                 std::function<bool(EventPtr)> drain_and_forward) {
  if (pipeline_is_playing(sink_pad)) return drain_and_forward(std::move(event));

  const auto end = std::make_shared<PendingEnd>(
      PendingEnd{sink_pad, std::move(event), std::move(drain_and_forward)});
  constexpr auto kAllDownstream = static_cast<GstPadProbeType>(
      GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH |
      GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH);
  end->probe = gst_pad_add_probe(sink_pad, kAllDownstream, finish_before_next, new SharedEnd(end),
                                 free_shared_end);
  gst_element_call_async(GST_PAD_PARENT(sink_pad), finish_from_thread_pool, new SharedEnd(end),
                         free_shared_end);
  return true;
}

}  // namespace cllookahead
