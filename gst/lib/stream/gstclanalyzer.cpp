#include "gst/lib/stream/gstclanalyzer.hpp"

#include <utility>

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/gpu_memory.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/lib/neighbours/memory_choice.hpp"
#include "gst/lib/neighbours/segment_end.hpp"
#include "gst/lib/stream/delay_line.hpp"

G_DEFINE_ABSTRACT_TYPE(GstClAnalyzer, gst_cl_analyzer, GST_TYPE_BASE_TRANSFORM)

namespace cllookahead {
namespace {

GstBaseTransformClass* parent_class() {
  return static_cast<GstBaseTransformClass*>(gst_cl_analyzer_parent_class);
}

}  // namespace

struct AnalyzerState {
  AnalyzerState(GstClAnalyzer* element, std::unique_ptr<FrameProcessor> own_processor)
      : device(&element->parent.element),
        processor(std::move(own_processor)),
        line(&element->parent, parent_class()->sink_event, *processor, device) {}

  DeviceSettings settings;  ///< Under the object lock.
  DeviceChoice device;
  std::unique_ptr<FrameProcessor> processor;
  DelayLine line;
};

namespace {

AnalyzerState& state_of(gpointer element) { return *static_cast<GstClAnalyzer*>(element)->state; }

DeviceSettings device_settings_of(gpointer element) {
  return locked_copy(element, state_of(element).settings);
}

PropertyTable<DeviceSettings> make_properties() {
  static constexpr GEnumValue kBackends[] = {
      {static_cast<int>(Backend::kAuto), "A GPU if one works, else native code on the CPU", "auto"},
      {static_cast<int>(Backend::kOpenCl), "Any OpenCL device, or an error", "opencl"},
      {static_cast<int>(Backend::kCpu), "Native code on the CPU", "cpu"},
      {}};
  constexpr guint64 kLongestTimeout = 24 * 3600 * GST_SECOND;
  PropertyTable<DeviceSettings> table;
  table.add_enum({"backend", "Back end", "Where the analysis runs; the results are the same"},
                 &DeviceSettings::backend, "GstClLookaheadBackend", kBackends);
  table.add({"device", "Device",
             "The OpenCL device, as an index from 0 or part of its name in any letter case "
             "(unset = the best one)"},
            &DeviceSettings::device);
  table.add({"threads", "Threads", "Threads for the work on the CPU (0 = one a core)"},
            &DeviceSettings::threads, 0, 256);
  table.add({"batching", "Batching",
             "Hold more frames of a source that is not live, to analyse them faster; the results "
             "are the same"},
            &DeviceSettings::batching);
  table.add({"device-timeout", "Device time-out",
             "How long the device may stay silent before it counts as failed, in nanoseconds"},
            &DeviceSettings::work_timeout_ns, GST_MSECOND, kLongestTimeout);
  table.add({"setup-timeout", "Set-up time-out",
             "How long opening the device, compiling, allocating or freeing may take before the "
             "device counts as failed, in nanoseconds"},
            &DeviceSettings::setup_timeout_ns, GST_MSECOND, kLongestTimeout);
  table.add({"max-pinned-bytes", "Maximum pinned bytes",
             "The most memory to pin for upstream's frames, which the device then reads without a "
             "copy; further frames are copied (0 = offer upstream no pool)"},
            &DeviceSettings::max_pinned_bytes, 0, G_MAXSIZE);
  return table;
}

const PropertyTable<DeviceSettings>& properties() {
  static const auto table = make_properties();
  return table;
}

void set_property(GObject* object, guint id, const GValue* value, GParamSpec*) {
  const ObjectLock lock(object);
  properties().set(state_of(object).settings, id, value);
}

void get_property(GObject* object, guint id, GValue* value, GParamSpec*) {
  if (id == properties().next_id()) {
    const std::string name = state_of(object).device.name();
    g_value_set_string(value, name.empty() ? nullptr : name.c_str());
    return;
  }
  const ObjectLock lock(object);
  properties().get(state_of(object).settings, id, value);
}

void finalize(GObject* object) {
  delete &state_of(object);
  G_OBJECT_CLASS(parent_class())->finalize(object);
}

void set_context(GstElement* element, GstContext* context) {
  state_of(element).device.offer(context, device_settings_of(element).timeouts());
  GST_ELEMENT_CLASS(parent_class())->set_context(element, context);
}

bool is_taken_as_request(gpointer element, GstEvent* event) {
  return guarded(element, false, [&] { return state_of(element).processor->take_request(event); });
}

// The default goes through a pad, so it would fail before the start and block while paused.
gboolean send_event(GstElement* element, GstEvent* sent) {
  EventPtr event(sent);
  return is_taken_as_request(element, sent) ||
         GST_ELEMENT_CLASS(parent_class())->send_event(element, event.release());
}

/// Whether a STREAM_START or SEGMENT event changes nothing.
bool repeats_current(GstBaseTransform* element, GstEvent* event) {
  const EventPtr current(gst_pad_get_sticky_event(element->sinkpad, GST_EVENT_TYPE(event), 0));
  if (!current) return false;
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
    const gchar* ids[2] = {};
    gst_event_parse_stream_start(current.get(), &ids[0]);
    gst_event_parse_stream_start(event, &ids[1]);
    return g_strcmp0(ids[0], ids[1]) == 0;
  }
  GstSegment segment;
  gst_event_copy_segment(event, &segment);
  segment.position = element->segment.position;
  return gst_segment_is_equal(&segment, &element->segment);
}

gboolean sink_event(GstBaseTransform* element, GstEvent* sent) {
  EventPtr event(sent);
  if (is_taken_as_request(element, sent)) return TRUE;
  DelayLine& line = state_of(element).line;
  if (GST_EVENT_TYPE(sent) == GST_EVENT_FLUSH_START) return line.take_flush_start(std::move(event));
  if (!GST_EVENT_IS_SERIALIZED(sent)) return parent_class()->sink_event(element, event.release());

  switch (GST_EVENT_TYPE(sent)) {
    case GST_EVENT_FLUSH_STOP:
      return line.take_flush_stop(std::move(event));
    case GST_EVENT_EOS:
      return line.take_end(std::move(event));
    case GST_EVENT_SEGMENT_DONE:
      return guarded(element, false, [&] {
        return end_segment(element->sinkpad, std::move(event),
                           [&line](EventPtr done) { return line.take_end(std::move(done)); });
      });
    case GST_EVENT_STREAM_START:
      if (!repeats_current(element, sent)) line.start_new_stream();
      break;
    case GST_EVENT_CAPS:
      return line.take_caps(std::move(event));
    case GST_EVENT_SEGMENT:
      if (!repeats_current(element, sent)) line.drain("a new segment");
      break;
    case GST_EVENT_GAP:
    case GST_EVENT_STREAM_GROUP_DONE:
      line.drain(GST_EVENT_TYPE_NAME(sent));
      break;
    default:
      break;
  }
  return line.forward_in_order(std::move(event));
}

// Bypasses the base class, which would drop late frames if `qos` were set.
gboolean src_event(GstBaseTransform* element, GstEvent* sent) {
  EventPtr event(sent);
  if (GST_EVENT_TYPE(sent) == GST_EVENT_RECONFIGURE) state_of(element).line.note_new_links();
  return is_taken_as_request(element, sent) ||
         gst_pad_push_event(element->sinkpad, event.release());
}

gboolean start(GstBaseTransform* element) {
  return guarded(element, false,
                 [&] { return state_of(element).line.start(device_settings_of(element)); });
}

gboolean stop(GstBaseTransform* element) {
  state_of(element).line.stop();
  return TRUE;
}

gboolean set_caps(GstBaseTransform* element, GstCaps* caps, GstCaps*) {
  return state_of(element).line.set_caps(caps);
}

// A refusal surfaces only as "not-negotiated" at the source, so name a size that is the cause.
gboolean accept_caps(GstBaseTransform* element, GstPadDirection direction, GstCaps* caps) {
  if (parent_class()->accept_caps(element, direction, caps)) {
    // An element that has other memory to offer must learn here that downstream refuses this one.
    return direction == GST_PAD_SRC || !gst_caps_is_fixed(caps) || !is_gpu_memory(caps) ||
           !gst_caps_is_empty(CapsPtr(gst_pad_peer_query_caps(element->srcpad, caps)).get());
  }
  int width = 0;
  int height = 0;
  if (gst_caps_is_fixed(caps) &&
      gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &width, "height",
                        G_TYPE_INT, &height, nullptr) &&
      (std::min(width, height) < kMinPictureSide || std::max(width, height) > kMaxPictureSide)) {
    GST_ELEMENT_WARNING(element, STREAM, FORMAT,
                        ("Cannot analyse %dx%d video: each side must be %d to %d pixels.", width,
                         height, kMinPictureSide, kMaxPictureSide),
                        (nullptr));
  }
  return FALSE;
}

// The base class renegotiates here and in an allocation query. It would send the newest caps ahead
// of held frames that do not have them, so it is left out until those have gone.
GstFlowReturn submit_input_buffer(GstBaseTransform* element, gboolean is_discont,
                                  GstBuffer* buffer) {
  if (!state_of(element).line.has_waiting_caps())
    return parent_class()->submit_input_buffer(element, is_discont, buffer);
  element->queued_buf = buffer;
  return GST_FLOW_OK;
}

// Pushes the frames itself: the base class would put an input's DISCONT on the next output.
GstFlowReturn generate_output(GstBaseTransform* element, GstBuffer** output) {
  *output = nullptr;
  return state_of(element).line.take_frame(BufferPtr(std::exchange(element->queued_buf, nullptr)));
}

gboolean propose_allocation(GstBaseTransform* element, GstQuery*, GstQuery* query) {
  gst_pad_peer_query(element->srcpad, query);  // Our own need stands even if this fails.
  state_of(element).line.reserve(query);
  return TRUE;
}

bool add_latency(GstBaseTransform* element, GstQuery* query) {
  if (!gst_pad_peer_query(element->sinkpad, query)) return false;
  gboolean live = FALSE;
  GstClockTime least = 0;
  GstClockTime most = 0;
  gst_query_parse_latency(query, &live, &least, &most);
  const GstClockTime own = state_of(element).line.latency();
  gst_query_set_latency(query, live, least + own,
                        GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
  return true;
}

gboolean query(GstBaseTransform* element, GstPadDirection direction, GstQuery* query) {
  AnalyzerState& state = state_of(element);
  const GstQueryType type = GST_QUERY_TYPE(query);
  // Unlike frames, these also reach an element that another thread is stopping.
  if (GST_QUERY_IS_SERIALIZED(query) && !gst_pad_is_active(element->sinkpad)) return FALSE;
  if (type == GST_QUERY_LATENCY && direction == GST_PAD_SRC) return add_latency(element, query);
  if (type == GST_QUERY_CONTEXT && state.device.answer(query)) return TRUE;
  if (type == GST_QUERY_DRAIN && direction == GST_PAD_SINK) state.line.drain("a drain query");
  if (type == GST_QUERY_ALLOCATION && direction == GST_PAD_SINK && state.line.has_waiting_caps())
    return propose_allocation(element, nullptr, query);
  if (type == GST_QUERY_SCHEDULING) {
    gst_query_add_scheduling_mode(query, GST_PAD_MODE_PUSH);
    return TRUE;
  }
  if (!parent_class()->query(element, direction, query)) return FALSE;
  if (type == GST_QUERY_CAPS && direction == GST_PAD_SINK) {
    prefer_system_memory(query, element->sinkpad, element->srcpad);
  }
  return TRUE;
}

}  // namespace

void set_processor(GstClAnalyzer* element, std::unique_ptr<FrameProcessor> processor) {
  element->state = new AnalyzerState(element, std::move(processor));
}

FrameProcessor& processor_of(gpointer element) { return *state_of(element).processor; }

}  // namespace cllookahead

static void gst_cl_analyzer_class_init(GstClAnalyzerClass* klass) {
  using namespace cllookahead;
  GObjectClass* object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  properties().install(object);
  g_object_class_install_property(
      object, properties().next_id(),
      g_param_spec_string("device-name", "Device name",
                          "The OpenCL device in use, or \"CPU\" for the native code (unset before "
                          "the first start)",
                          nullptr,
                          static_cast<GParamFlags>(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)));

  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  element->set_context = set_context;
  element->send_event = send_event;
  const CapsPtr video = readable_video_caps();
  add_pad_templates(element, video, video);

  GstBaseTransformClass* transform = &klass->parent_class;
  transform->start = start;
  transform->stop = stop;
  transform->set_caps = set_caps;
  transform->accept_caps = accept_caps;
  transform->sink_event = sink_event;
  transform->src_event = src_event;
  transform->submit_input_buffer = submit_input_buffer;
  transform->generate_output = generate_output;
  transform->propose_allocation = propose_allocation;
  transform->query = query;
}

static void gst_cl_analyzer_init(GstClAnalyzer* self) {
  gst_base_transform_set_passthrough(&self->parent, TRUE);
}
