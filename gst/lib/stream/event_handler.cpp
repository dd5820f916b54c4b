#include "gst/lib/stream/event_handler.hpp"

#include <utility>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/segment_end.hpp"

namespace cllookahead {

bool EventHandler::take(EventPtr event) {
  if (!GST_EVENT_IS_SERIALIZED(event.get())) return forward_(element_, event.release());

  switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_FLUSH_STOP:
      return flush(std::move(event));
    case GST_EVENT_EOS:
      return finish(std::move(event));
    case GST_EVENT_SEGMENT_DONE:
      return guarded(element_, false, [&] {
        return end_segment(element_->sinkpad, std::move(event),
                           [this](EventPtr done) { return finish(std::move(done)); });
      });
    case GST_EVENT_STREAM_START:
      if (!repeats_current(event.get())) line_.start_new_stream();
      break;
    case GST_EVENT_CAPS:
      return line_.take_caps(std::move(event));
    case GST_EVENT_SEGMENT:
      if (!repeats_current(event.get())) line_.drain("a new segment");
      break;
    case GST_EVENT_GAP:
    case GST_EVENT_STREAM_GROUP_DONE:
      line_.drain(GST_EVENT_TYPE_NAME(event.get()));
      break;
    default:
      break;
  }
  return line_.forward_in_order(std::move(event));
}

bool EventHandler::repeats_current(GstEvent* event) const {
  const EventPtr current(gst_pad_get_sticky_event(element_->sinkpad, GST_EVENT_TYPE(event), 0));
  if (!current) return false;
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
    const gchar* ids[2] = {};
    gst_event_parse_stream_start(current.get(), &ids[0]);
    gst_event_parse_stream_start(event, &ids[1]);
    return g_strcmp0(ids[0], ids[1]) == 0;
  }
  GstSegment segment;
  gst_event_copy_segment(event, &segment);
  segment.position = element_->segment.position;
  return gst_segment_is_equal(&segment, &element_->segment);
}

bool EventHandler::finish(EventPtr event) {
  // No later frame will carry downstream's refusal back to the source, which would report it.
  const GstFlowReturn flow = line_.finish(GST_EVENT_TYPE_NAME(event.get()));
  if (is_fatal(flow) || flow == GST_FLOW_NOT_LINKED) GST_ELEMENT_FLOW_ERROR(element_, flow);
  return forward_(element_, event.release());
}

bool EventHandler::flush(EventPtr flush_stop) {
  const bool forwarded = forward_(element_, flush_stop.release());
  // Tags and the like outlive a flush, and upstream will not send them again.
  line_.for_each_waiting_event([&](GstEvent* event) {
    if (GST_EVENT_IS_STICKY(event) && GST_EVENT_TYPE(event) != GST_EVENT_SEGMENT) {
      gst_pad_store_sticky_event(element_->srcpad, event);
    }
  });
  line_.flush();
  return forwarded;
}

}  // namespace cllookahead
