#include "tools/cllookahead/pipeline.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gst/lib/common/text.hpp"

namespace cllookahead::program {
namespace {

GstPad* new_pad(GstPadDirection direction, const char* caps, Pipeline* owner) {
  const ObjectPtr<GstPadTemplate> kind(
      static_cast<GstPadTemplate*>(gst_object_ref_sink(gst_pad_template_new(
          "pad", direction, GST_PAD_ALWAYS, CapsPtr(gst_caps_from_string(caps)).get()))));
  auto* pad =
      static_cast<GstPad*>(gst_object_ref_sink(gst_pad_new_from_template(kind.get(), "pad")));
  gst_pad_set_element_private(pad, owner);
  return pad;
}

Pipeline& owner_of(GstPad* pad) {
  return *static_cast<Pipeline*>(gst_pad_get_element_private(pad));
}

/// Negative for a decoding time before the segment.
int64_t running_time(const GstSegment& segment, GstClockTime time) {
  guint64 distance = 0;
  const int sign = gst_segment_to_running_time_full(&segment, GST_FORMAT_TIME, time, &distance);
  return sign * static_cast<int64_t>(distance);
}

std::string text_of(GstMessage* message) {
  GError* error = nullptr;
  const bool is_error = GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR;
  (is_error ? gst_message_parse_error : gst_message_parse_warning)(message, &error, nullptr);
  return ErrorPtr(error)->message;
}

}  // namespace

void choose_device(GObject* analysis, const std::string& device) {
  if (g_ascii_strcasecmp(device.c_str(), "cpu") == 0) {
    gst_util_set_object_arg(analysis, "backend", "cpu");
  } else if (!device.empty()) {
    // A device that was asked for must not give way to the CPU.
    gst_util_set_object_arg(analysis, "backend", "opencl");
    g_object_set(analysis, "device", device.c_str(), nullptr);
  }
}

Pipeline::Pipeline(VideoReader& reader, const PictureFormat& format, const char* accepted)
    : reader_(reader),
      format_(format),
      converter_(format),
      first_time_(std::max<int64_t>(reader.start(), 0)) {
  caps_ = caps_of(reader, format);
  pipeline_.reset(static_cast<GstElement*>(gst_object_ref_sink(gst_pipeline_new(nullptr))));
  source_.reset(new_pad(GST_PAD_SRC, "video/x-raw", this));
  sink_.reset(new_pad(GST_PAD_SINK, accepted, this));
  gst_pad_set_query_function(source_.get(), on_query);
  gst_pad_set_chain_function(sink_.get(), on_buffer);
  gst_pad_set_event_function(sink_.get(), on_event);
  last_pad_.reset(static_cast<GstPad*>(gst_object_ref(source_.get())));
}

Pipeline::~Pipeline() {
  gst_pad_set_active(sink_.get(), FALSE);
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  gst_pad_set_active(source_.get(), FALSE);
}

GObject* Pipeline::add(const char* factory) {
  GstElement* element = gst_element_factory_make(factory, nullptr);
  if (element == nullptr) {
    throw std::runtime_error(
        format_text("The element %s was not built or installed with this program.", factory));
  }
  gst_bin_add(GST_BIN(pipeline_.get()), element);
  const ObjectPtr<GstPad> input(gst_element_get_static_pad(element, "sink"));
  gst_pad_link_full(last_pad_.get(), input.get(), GST_PAD_LINK_CHECK_NOTHING);
  last_pad_.reset(gst_element_get_static_pad(element, "src"));
  return G_OBJECT(element);
}

GObject* Pipeline::add_analysis(const std::string& device) {
  GObject* analysis = add("cllookahead");
  choose_device(analysis, device);
  return analysis;
}

void Pipeline::start() {
  gst_pad_link_full(last_pad_.get(), sink_.get(), GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_set_active(sink_.get(), TRUE);
  gst_pad_set_active(source_.get(), TRUE);
  gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  check_elements();
  if (!gst_pad_peer_query_accept_caps(source_.get(), caps_.get())) {
    throw std::runtime_error(format_text("The elements do not take %s pictures of %dx%d.",
                                         av_get_pix_fmt_name(format_.pixels), format_.size.width,
                                         format_.size.height));
  }
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_push_event(source_.get(), gst_event_new_stream_start("video"));
  gst_pad_push_event(source_.get(), gst_event_new_caps(caps_.get()));
  gst_pad_push_event(source_.get(), gst_event_new_segment(&segment));
  // As matroskademux sends it. Unlike a property, a timecode that makes no sense is then no error.
  if (!reader_.timecode().empty()) {
    const std::string comment = "TIMECODE=" + reader_.timecode();
    if (!g_utf8_validate(comment.c_str(), -1, nullptr)) return;
    gst_pad_push_event(source_.get(), gst_event_new_tag(gst_tag_list_new(
                                          GST_TAG_EXTENDED_COMMENT, comment.c_str(), nullptr)));
  }
}

void Pipeline::run(const std::string& task, std::function<void(const Sample&)> take) {
  take_ = std::move(take);
  progress_.emplace(task);
  progress_->update(0, std::nullopt);
  start();
  while (std::optional<VideoFrame> frame = read_frame()) push(std::move(*frame));
  throw_if_interrupted();
  gst_pad_push_event(source_.get(), gst_event_new_eos());
  while (!await_end()) check_elements();
  check_elements();
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  progress_.reset();
  if (frames_ != reader_.frames()) throw std::runtime_error("The elements lost frames.");
}

std::optional<VideoFrame> Pipeline::read_frame() {
  const std::lock_guard lock(mutex_);
  return reader_.read();
}

bool Pipeline::await_end() {
  std::unique_lock lock(mutex_);
  return ended_.wait_for(lock, std::chrono::milliseconds(50), [&] { return has_ended_; });
}

void Pipeline::push(VideoFrame frame) {
  notice_changes(*frame.picture);
  BufferPtr buffer = buffer_of(converter_.convert(std::move(frame.picture)));
  GST_BUFFER_PTS(buffer.get()) = first_time_ + frame.time;
  GST_BUFFER_DURATION(buffer.get()) = frame.duration;
  const GstFlowReturn flow = gst_pad_push(source_.get(), buffer.release());
  check_elements();
  if (flow == GST_FLOW_OK) return;
  throw std::runtime_error(format_text("The elements stopped: %s.", gst_flow_get_name(flow)));
}

void Pipeline::notice_changes(const AVFrame& frame) {
  const AVRational pixel =
      frame.sample_aspect_ratio.num > 0 ? frame.sample_aspect_ratio : AVRational{1, 1};
  const AVRational shape = av_mul_q({frame.width, frame.height}, pixel);
  if (shape_.num == 0) shape_ = shape;
  const std::string now = clock_text(reader_.seconds());
  if (std::abs(av_q2d(av_div_q(shape, shape_)) - 1) > 0.02 &&
      !std::exchange(has_changed_shape_, true)) {
    reader_.warn("The picture changes shape at " + now + ", and is stretched to its first one.");
  }
  if (is_interlaced(frame) && format_.field_order == AV_FIELD_PROGRESSIVE &&
      !std::exchange(has_gained_fields_, true)) {
    reader_.warn("The interlaced frames from " + now + " on are taken as progressive.");
  }
}

void Pipeline::check_elements() {
  if (const std::lock_guard lock(mutex_); failure_) std::rethrow_exception(failure_);
  while (const MessagePtr message{gst_bus_pop(GST_ELEMENT_BUS(pipeline_.get()))}) {
    const GstMessageType type = GST_MESSAGE_TYPE(message.get());
    if (type == GST_MESSAGE_ERROR) throw std::runtime_error(text_of(message.get()));
    if (type == GST_MESSAGE_WARNING) reader_.warn(text_of(message.get()));
    if (type == GST_MESSAGE_ELEMENT) {
      StructurePtr fields(gst_structure_copy(gst_message_get_structure(message.get())));
      std::erase_if(messages_, [&](const StructurePtr& old) {
        return gst_structure_has_name(old.get(), gst_structure_get_name(fields.get()));
      });
      messages_.push_back(std::move(fields));
    }
  }
}

const GstStructure* Pipeline::message(const char* name) const {
  const auto found = std::ranges::find_if(messages_, [&](const StructurePtr& each) {
    return gst_structure_has_name(each.get(), name);
  });
  return found != messages_.end() ? found->get() : nullptr;
}

void Pipeline::receive(GstBuffer* buffer) {
  // This also cuts short the long drain at the end.
  throw_if_interrupted();
  const CapsPtr caps(gst_pad_get_current_caps(sink_.get()));
  const Sample sample{buffer, caps.get(),
                      running_time(segment_, GST_BUFFER_PTS(buffer)) - first_time_,
                      running_time(segment_, GST_BUFFER_DTS_OR_PTS(buffer)) - first_time_};
  if (take_) take_(sample);
  const double length = reader_.demuxer().seconds();
  const double reached = std::min(1e-9 * static_cast<double>(sample.dts), length);
  progress_->update(++frames_, length > 0 ? std::optional(reached / length) : std::nullopt);
}

GstFlowReturn Pipeline::on_buffer(GstPad* pad, GstObject* /*parent*/, GstBuffer* buffer) {
  Pipeline& self = owner_of(pad);
  const BufferPtr owned(buffer);
  const std::lock_guard lock(self.mutex_);
  try {
    if (!self.failure_) self.receive(buffer);
  } catch (...) {
    self.failure_ = std::current_exception();
  }
  return self.failure_ ? GST_FLOW_FLUSHING : GST_FLOW_OK;
}

gboolean Pipeline::on_event(GstPad* pad, GstObject* /*parent*/, GstEvent* event) {
  Pipeline& self = owner_of(pad);
  const EventPtr owned(event);
  const std::lock_guard lock(self.mutex_);
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &self.segment_);
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    self.has_ended_ = true;
    self.ended_.notify_one();
  }
  return TRUE;
}

gboolean Pipeline::on_query(GstPad* pad, GstObject* parent, GstQuery* query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_DURATION) return gst_pad_query_default(pad, parent, query);
  // A bin looks far ahead only in a source that has a length. Here a pipe is not live either.
  GstFormat format = GST_FORMAT_UNDEFINED;
  gst_query_parse_duration(query, &format, nullptr);
  if (format != GST_FORMAT_TIME) return FALSE;
  const double seconds = owner_of(pad).reader_.demuxer().seconds();
  gst_query_set_duration(query, format, seconds > 0 ? std::llround(1e9 * seconds) : G_MAXINT64);
  return TRUE;
}

}  // namespace cllookahead::program
