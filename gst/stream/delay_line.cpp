#include "gst/stream/delay_line.hpp"

#include <algorithm>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/core/host_memory.hpp"
#include "gst/common/errors.hpp"
#include "gst/common/segment_end.hpp"
#include "gst/stream/pools.hpp"

namespace cllookahead {
namespace {

bool is_live(GstPad* sink_pad) {
  const QueryPtr query(gst_query_new_latency());
  gboolean live = FALSE;
  if (gst_pad_peer_query(sink_pad, query.get())) {
    gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  }
  return live;
}

bool is_fatal(GstFlowReturn flow) { return flow < GST_FLOW_EOS; }

}  // namespace

template <typename Work>
bool DelayLine::attempt(Work&& work) {
  const bool done = guarded(element_, false, [&] {
    try {
      std::forward<Work>(work)();
    } catch (const DeviceError& error) {
      throw ElementError(GST_RESOURCE_ERROR_FAILED, error.what());
    } catch (const MemoryError& error) {
      throw ElementError(GST_RESOURCE_ERROR_NO_SPACE_LEFT, error.what());
    } catch (const SettingsError& error) {
      throw ElementError(GST_LIBRARY_ERROR_SETTINGS, error.what());
    }
    return true;
  });
  if (!done) {
    close();
    device_.forget_fault();  // One error is enough, and a flush tries the device again.
    failed_ = true;
  }
  return done;
}

bool DelayLine::start(const DeviceSettings& settings) {
  failed_ = false;
  return attempt([&] {
    analysis_.check_settings();
    device_.open(settings);
  });
}

void DelayLine::stop() {
  reset();
  device_.close();
  caps_.reset();
  downstream_buffers_ = 0;
  most_frame_bytes_ = 0;
}

bool DelayLine::set_caps(GstCaps* caps) {
  if (caps_ && gst_caps_is_equal(caps_.get(), caps)) return true;
  GstVideoInfo info;
  if (!gst_video_info_from_caps(&info, caps)) return false;
  drain();
  info_ = info;
  caps_ = share(caps);
  // The caps are good even if the engine fails. Refusing them would only make upstream try again.
  if (!failed_) attempt([&] { open({info.width, info.height}); });
  return true;
}

GstFlowReturn DelayLine::take_frame(BufferPtr buffer) {
  if (failed_) return GST_FLOW_ERROR;
  if (!caps_) return GST_FLOW_NOT_NEGOTIATED;
  auto frame =
      guarded(element_, std::unique_ptr<HeldFrame>(), [&] { return hold(std::move(buffer)); });
  if (!frame) return GST_FLOW_ERROR;

  const bool done = attempt([&] {
    if (engine_size_ != frame->luma.size || analysis_.is_stale()) {
      release_all();
      open(frame->luma.size);
    }
    try {
      analysis_.check_frame(*frame);
    } catch (const std::runtime_error&) {
      release_all();
      throw;
    }
    const HeldFrame& newest = *held_.emplace_back(std::move(frame));
    analysis_.push(newest);
    if (holding_time_.observe(held_.front()->time, newest.time, held_.size())) announce_latency();
    while (std::ssize(held_) > delay_) release_oldest();
  });
  return done ? std::exchange(flow_, GST_FLOW_OK) : GST_FLOW_ERROR;
}

std::unique_ptr<HeldFrame> DelayLine::hold(BufferPtr buffer) {
  // After a change of settings the delay is not known yet, so that one frame is treated as held.
  const guint needed = analysis_.is_stale() ? G_MAXUINT : delay_ + 1 + downstream_buffers_;
  if ((delay_ > 0 || analysis_.is_stale()) && is_from_smaller_pool(buffer.get(), needed)) {
    buffer.reset(gst_buffer_copy_deep(buffer.get()));
    if (!buffer) throw ElementError(GST_RESOURCE_ERROR_READ, "A buffer's memory cannot be copied.");
  }
  try {
    auto frame = std::make_unique<HeldFrame>(std::move(buffer), info_);
    frame->number = next_number_++;
    frame->starts_new_stream = std::exchange(stream_changed_, false);
    frame->time = clock_.time_of(frame->buffer(), info_, element_->segment);
    return frame;
  } catch (const ElementError&) {
    drain();  // The good frames go out first: an application stops at the error.
    throw;
  }
}

void DelayLine::open(Size size) {
  close();
  const int old_delay = delay_;
  delay_ = analysis_.open(size, device_.resources(is_live(element_->sinkpad)));
  engine_size_ = size;
  // Upstream allocates the frames that are held, and GLib aborts the process if that fails.
  const size_t frame_bytes = delay_ * info_.size;
  require_host_memory(frame_bytes);
  if (frame_bytes > most_frame_bytes_) require_address_space(frame_bytes - most_frame_bytes_);
  most_frame_bytes_ = std::max(most_frame_bytes_, frame_bytes);
  if (holding_time_.configure(delay_, info_)) announce_latency();
  if (delay_ > old_delay && next_number_ > 0) gst_base_transform_reconfigure_sink(element_);
}

void DelayLine::close() {
  analysis_.close();  // First, as the engine may still be reading the frames.
  held_.clear();
  engine_size_.reset();
}

void DelayLine::release_oldest() {
  analysis_.pop(*held_.front());
  const std::unique_ptr<HeldFrame> frame = std::move(held_.front());
  held_.pop_front();

  // The base class answers POSITION queries from this.
  if (GST_CLOCK_TIME_IS_VALID(frame->time.timestamp) &&
      element_->segment.format == GST_FORMAT_TIME) {
    element_->segment.position = frame->time.timestamp + frame->time.duration;
  }
  flow_ = std::min(flow_, gst_pad_push(element_->srcpad, frame->release().release()));
  for (EventPtr& event : frame->events_after) forward_(element_, event.release());
}

void DelayLine::release_all() {
  if (held_.empty()) return;
  analysis_.drain();
  while (!held_.empty()) release_oldest();
}

void DelayLine::drain() {
  attempt([&] { release_all(); });
  // Other answers are about the frames before the break. Later frames get their own.
  if (!is_fatal(flow_)) flow_ = GST_FLOW_OK;
}

void DelayLine::reserve(GstQuery* query) {
  // One more than the delay: upstream must fill a buffer before the oldest can leave.
  if (delay_ > 0 && !failed_) downstream_buffers_ = reserve_buffers(query, delay_ + 1);
}

void DelayLine::announce_latency() {
  gst_element_post_message(GST_ELEMENT_CAST(element_),
                           gst_message_new_latency(GST_OBJECT_CAST(element_)));
}

bool DelayLine::take_event(EventPtr event) {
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
      if (repeats_current(event.get())) break;
      drain();
      stream_changed_ = next_number_ > 0;
      if (stream_changed_) close();  // No frame refers to another stream's.
      break;
    case GST_EVENT_CAPS:
      if (!repeats_current(event.get())) drain();
      return forward_(element_, event.release());
    case GST_EVENT_SEGMENT:
      if (!repeats_current(event.get())) drain();
      break;
    case GST_EVENT_GAP:
    case GST_EVENT_STREAM_GROUP_DONE:
      drain();
      break;
    default:
      break;
  }
  if (held_.empty()) return forward_(element_, event.release());
  return attempt([&] { held_.back()->events_after.push_back(std::move(event)); });
}

bool DelayLine::repeats_current(GstEvent* event) const {
  const EventPtr current(gst_pad_get_sticky_event(element_->sinkpad, GST_EVENT_TYPE(event), 0));
  if (!current) return false;
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
    const gchar* ids[2] = {};
    gst_event_parse_stream_start(current.get(), &ids[0]);
    gst_event_parse_stream_start(event, &ids[1]);
    return g_strcmp0(ids[0], ids[1]) == 0;
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    return caps_ && gst_caps_is_equal(caps_.get(), caps);
  }
  GstSegment segment;
  gst_event_copy_segment(event, &segment);
  segment.position = element_->segment.position;
  return gst_segment_is_equal(&segment, &element_->segment);
}

bool DelayLine::finish(EventPtr event) {
  attempt([&] { release_all(); });
  // No later frame will carry downstream's refusal back to the source, which would report it.
  const GstFlowReturn flow = std::exchange(flow_, GST_FLOW_OK);
  if (is_fatal(flow) || flow == GST_FLOW_NOT_LINKED) GST_ELEMENT_FLOW_ERROR(element_, flow);
  return forward_(element_, event.release());
}

bool DelayLine::flush(EventPtr flush_stop) {
  const bool forwarded = forward_(element_, flush_stop.release());
  // Tags and the like outlive a flush, and upstream will not send them again.
  for (const auto& frame : held_) {
    for (const EventPtr& event : frame->events_after) {
      if (GST_EVENT_IS_STICKY(event.get()) && GST_EVENT_TYPE(event.get()) != GST_EVENT_SEGMENT) {
        gst_pad_store_sticky_event(element_->srcpad, event.get());
      }
    }
  }
  reset();
  return forwarded;
}

void DelayLine::reset() {
  close();
  analysis_.reset();
  clock_ = {};
  next_number_ = 0;
  stream_changed_ = false;
  flow_ = GST_FLOW_OK;
  failed_ = false;
}

}  // namespace cllookahead
