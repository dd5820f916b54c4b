#include "gst/lib/encode/encoder.hpp"

#include "gst/lib/common/errors.hpp"
#include "gst/lib/encode/bin_context.hpp"
#include "gst/lib/encode/stream.hpp"
#include "gst/lib/neighbours/segment_end.hpp"

namespace cllookahead::encode {

namespace {

/// Timestamps are moved up to this, with the segment, so that DTS can start before the first PTS.
constexpr GstClockTime kFirstPts = 1000 * 3600 * GST_SECOND;

struct Encoder {
  explicit Encoder(GstVideoEncoder* element);

  Options options;  ///< Under the object lock.
  Stream stream;
};

using EncoderElement = Subclass<GstVideoEncoder, GstVideoEncoderClass, Encoder>;

Encoder& self_of(gpointer element) { return EncoderElement::state_of(element); }
GstVideoEncoderClass* parent_class() { return EncoderElement::parent_class(); }
Options current_options(gpointer element) { return locked_copy(element, self_of(element).options); }

Encoder::Encoder(GstVideoEncoder* element)
    : stream(element,
             EncoderElement::data_of<EncoderDefinition>(G_OBJECT_GET_CLASS(element)).library) {
  gst_video_encoder_set_min_pts(element, kFirstPts);
}

void set_context(GstElement* encoder, GstContext* context) {
  if (!gst_context_has_context_type(context, kBinContextType)) {
    return GST_ELEMENT_CLASS(parent_class())->set_context(encoder, context);
  }
  const ObjectLock lock(encoder);
  apply_bin_context(context, self_of(encoder).options);
}

gboolean stop(GstVideoEncoder* encoder) {
  self_of(encoder).stream.stop();
  return TRUE;
}

gboolean flush(GstVideoEncoder* encoder) {
  self_of(encoder).stream.flush();
  return TRUE;
}

struct StreamLock {
  explicit StreamLock(GstVideoEncoder* encoder)
      : locker(g_rec_mutex_locker_new(&encoder->stream_lock)) {}
  Owned<GRecMutexLocker, g_rec_mutex_locker_free> locker;
};

void set_format(GstVideoEncoder* encoder, GstEvent* caps_event) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(caps_event, &caps);
  const StreamLock lock(encoder);
  self_of(encoder).stream.set_format(caps, current_options(encoder));
}

GstFlowReturn handle_frame(GstVideoEncoder* encoder, GstVideoCodecFrame* frame) {
  return guarded(encoder, GST_FLOW_ERROR, [&] {
    return self_of(encoder).stream.encode(FramePtr(frame), current_options(encoder));
  });
}

GstFlowReturn finish(GstVideoEncoder* encoder) {
  return guarded(encoder, GST_FLOW_ERROR,
                 [&] { return self_of(encoder).stream.finish(current_options(encoder)); });
}

void drain(GstVideoEncoder* encoder) {
  const StreamLock lock(encoder);
  guarded(encoder, GST_FLOW_ERROR, [&] { return self_of(encoder).stream.drain(); });
}

/// Announces a keyframe that was asked for, as muxers that split expect.
GstFlowReturn pre_push(GstVideoEncoder* encoder, GstVideoCodecFrame* frame) {
  if (const auto& request = self_of(encoder).stream.answered()) {
    const GstSegment* segment = &encoder->output_segment;
    gst_pad_push_event(
        encoder->srcpad,
        gst_video_event_new_downstream_force_key_unit(
            frame->pts, gst_segment_to_stream_time(segment, GST_FORMAT_TIME, frame->pts),
            request->running_time, request->all_headers, request->count));
  }
  return GST_FLOW_OK;
}

gboolean sink_event(GstVideoEncoder* encoder, GstEvent* raw_event) {
  EventPtr event(raw_event);
  return guarded(encoder, FALSE, [&]() -> gboolean {
    if (self_of(encoder).stream.requests().add(event.get())) return TRUE;
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS) set_format(encoder, event.get());
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_SEGMENT) self_of(encoder).stream.begin_segment();
    if (GST_EVENT_TYPE(event.get()) != GST_EVENT_SEGMENT_DONE) {
      return parent_class()->sink_event(encoder, event.release());
    }
    // The base class would keep this for a next frame, which may never come.
    return end_segment(encoder->sinkpad, std::move(event), [encoder](EventPtr done) {
      drain(encoder);
      return gst_pad_push_event(encoder->srcpad, done.release()) != FALSE;
    });
  });
}

gboolean src_event(GstVideoEncoder* encoder, GstEvent* raw_event) {
  EventPtr event(raw_event);
  return guarded(encoder, FALSE, [&]() -> gboolean {
    return self_of(encoder).stream.requests().add(event.get()) ||
           parent_class()->src_event(encoder, event.release());
  });
}

gboolean sink_query(GstVideoEncoder* encoder, GstQuery* query) {
  // Unlike frames, it also reaches an element that another thread is stopping.
  if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN && gst_pad_is_active(encoder->sinkpad)) {
    drain(encoder);
  }
  return parent_class()->sink_query(encoder, query);
}

GstCaps* get_caps(GstVideoEncoder* encoder, GstCaps* filter) {
  GstCaps* caps = guarded<GstCaps*>(encoder, nullptr, [&] {
    const CapsPtr accepted(gst_pad_peer_query_caps(encoder->srcpad, nullptr));
    const CapsPtr encodable = self_of(encoder).stream.library().formats.sink_caps(accepted);
    return gst_video_encoder_proxy_getcaps(encoder, encodable.get(), filter);
  });
  return caps != nullptr ? caps : gst_caps_new_empty();
}

gboolean propose_allocation(GstVideoEncoder* encoder, GstQuery* query) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  GstVideoInfo video;
  if (caps == nullptr || !gst_video_info_from_caps(&video, caps)) return FALSE;
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  gst_query_add_allocation_pool(query, nullptr, video.size, kMostHeldFrames, 0);
  return parent_class()->propose_allocation(encoder, query);
}

void init_encoder_class(GstVideoEncoderClass* encoder_class) {
  const auto& [text, library, make_properties] =
      EncoderElement::data_of<EncoderDefinition>(encoder_class);
  make_properties().serve(
      encoder_class, [](GObject * object) -> auto& { return self_of(object).options; });
  describe_element(encoder_class, text);
  add_pad_templates(encoder_class, library.formats.sink_caps(), library.formats.source_caps());
  GST_ELEMENT_CLASS(encoder_class)->set_context = set_context;
  encoder_class->stop = stop;
  encoder_class->flush = flush;
  encoder_class->handle_frame = handle_frame;
  encoder_class->finish = finish;
  encoder_class->pre_push = pre_push;
  encoder_class->sink_event = sink_event;
  encoder_class->src_event = src_event;
  encoder_class->sink_query = sink_query;
  encoder_class->getcaps = get_caps;
  encoder_class->propose_allocation = propose_allocation;
}

}  // namespace

GType define_encoder(const char* type_name, const EncoderDefinition& definition) {
  return EncoderElement::define<init_encoder_class>(GST_TYPE_VIDEO_ENCODER, type_name, &definition);
}

}  // namespace cllookahead::encode
