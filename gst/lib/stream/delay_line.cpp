#include "gst/lib/stream/delay_line.hpp"

#include <algorithm>
#include <utility>

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/gpu_memory.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/common/video_info.hpp"
#include "gst/lib/neighbours/meta_relay.hpp"
#include "gst/lib/neighbours/upstream.hpp"
#include "gst/lib/stream/pinned_pool.hpp"

namespace cllookahead {
namespace {

using namespace std::chrono_literals;

// Giving up batches changes no result, so it needs little evidence. Mere silence is enough in the
// end, as the wait may run through the application, where it cannot be followed.
constexpr auto kDeadlockToUnbatch = 100ms;
constexpr auto kSilenceToUnbatch = 3s;
constexpr auto kSilenceToFreeSurfaces = 1s;
/// Upstream has got by with as few surfaces before, so it has probably only paused.
constexpr auto kSilenceToFreeSpareSurfaces = 10s;

/// How long a deadlock must last before the window is cut. In a row of analysing elements, all
/// batches go first, then the long windows, and last those of a frame or two.
std::chrono::milliseconds deadlock_timeout(int window, bool was_cut) {
  if (was_cut) return 150ms;
  return window > 2 ? 500ms : 2500ms;
}

bool is_fatal(GstFlowReturn flow) { return flow < GST_FLOW_EOS; }

}  // namespace

bool DelayLine::attempt(auto work, Origin caller) {
  const bool done = guarded(
      element_, false,
      [&] {
        work();
        return true;
      },
      caller);
  if (!done) {
    close();
    device_.forget_fault();  // One error is enough, and a flush tries the device again.
    failed_ = true;
  }
  return done;
}

bool DelayLine::start(const DeviceSettings& settings) {
  failed_ = false;
  batching_ = settings.batching;
  return attempt([&] {
    processor_.check_settings();
    device_.open(settings);
  });
}

void DelayLine::stop() {
  watch_.reset();
  short_window_ = small_pool_ = {};
  close();
  flush();
  device_.close();
  info_.reset();
  on_gpu_ = false;
  has_new_links_ = true;
  pools_ = UpstreamPools(&element_->element);
}

bool DelayLine::take_caps(EventPtr event) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event.get(), &caps);
  GstVideoInfo info;
  if (info_ && read_video_info(caps, info) && has_same_frames(*info_, info) &&
      is_gpu_memory(caps) == on_gpu_) {
    info_ = info;
    return forward_in_order(std::move(event));
  }
  drain("new caps");
  return forward_(element_, event.release());
}

bool DelayLine::set_caps(GstCaps* caps) {
  GstVideoInfo info;
  if (!read_video_info(caps, info)) return false;
  on_gpu_ = is_gpu_memory(caps);
  if (info_ && has_same_frames(*info_, info)) return true;
  drain("new caps");
  info_ = info;
  // The caps are good even if the engine fails. Refusing them would only make upstream try again.
  if (!failed_) attempt([&] { open({info.width, info.height}); });
  return true;
}

bool DelayLine::has_waiting_caps() const {
  for (const auto& frame : held_) {
    for (const EventPtr& event : frame->events_after) {
      if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS) return true;
    }
  }
  return false;
}

GstFlowReturn DelayLine::take_frame(BufferPtr buffer) {
  if (failed_) return GST_FLOW_ERROR;
  if (!info_) return GST_FLOW_NOT_NEGOTIATED;
  auto frame =
      guarded(element_, std::unique_ptr<HeldFrame>(), [&] { return hold(std::move(buffer)); });
  if (!frame) return GST_FLOW_ERROR;

  const bool done = attempt([&] {
    if (engine_size_ != frame->luma.size || processor_.is_stale()) {
      release_all("a change of size or settings");
      open(frame->luma.size);
    }
    try {
      processor_.check_frame(*frame);
    } catch (const std::runtime_error&) {
      release_all("a refused frame");
      throw;
    }
    if (const int most = pools_.most_held(); most < delay_) {
      if (most < processor_.needed_delay()) warn_of_small_pool(most);
      limit_delay(std::min(most, processor_.needed_delay()));
    }
    HeldFrame& newest = *held_.emplace_back(std::move(frame));
    CL_LOG(element_, "frame %" G_GUINT64_FORMAT " in, at %" GST_TIME_FORMAT "; %zu held",
           newest.number, GST_TIME_ARGS(newest.time.timestamp), held_.size());
    processor_.push(newest);
    if (holding_time_.observe(held_.front()->time, newest.time, held_.size())) {
      CL_INFO(element_, "the timestamps give a latency of %" GST_TIME_FORMAT,
              GST_TIME_ARGS(latency()));
      announce_latency();
    }
    while (std::ssize(held_) > delay_) release_oldest();
    if (watch_) watch_->note_frame();
  });
  return done ? std::exchange(flow_, GST_FLOW_OK) : GST_FLOW_ERROR;
}

std::unique_ptr<HeldFrame> DelayLine::hold(BufferPtr buffer) {
  // After a change of settings the delay is not known yet, so that one frame is treated as held.
  BufferPtr copy = pools_.copy_if_scarce(
      buffer.get(), processor_.is_stale() ? std::nullopt : std::optional(delay_), on_gpu_);
  const bool holds_surface = on_gpu_ && !copy;
  if (holds_surface) pools_.note_spared(held_surfaces());
  if (copy) buffer = std::move(copy);
  try {
    std::optional<HostPicture> picture;
    if (on_gpu_) picture.emplace(device_.pinned_memory());
    auto frame = std::make_unique<HeldFrame>(std::move(buffer), *info_, std::move(picture));
    frame->holds_surface = holds_surface;
    frame->number = next_number_++;
    frame->starts_new_stream = std::exchange(stream_changed_, false);
    frame->time = clock_.time_of(frame->buffer(), *info_, element_->segment);
    return frame;
  } catch (const ElementError&) {
    drain("a bad buffer");  // The good frames go out first: an application stops at the error.
    throw;
  }
}

void DelayLine::open(Size size) {
  close();
  const int old_delay = delay_;
  is_live_ = live_latency(element_->sinkpad).has_value();
  const bool live = !batching_ || is_live_;
  delay_ = full_delay_ = processor_.open(size, device_.resources(live));
  engine_size_ = size;
  pools_.require_memory(delay_, info_->size);
  const bool latency_changed = holding_time_.configure(delay_, *info_);
  CL_INFO(element_, "%dx%d %s, %s: holding %d frames, for a latency of %" GST_TIME_FORMAT,
          size.width, size.height, info_->finfo->name, live ? "live" : "not live", delay_,
          GST_TIME_ARGS(latency()));
  if (latency_changed) announce_latency();
  if (delay_ > old_delay && next_number_ > 0) gst_base_transform_reconfigure_sink(element_);
  if (delay_ > 0 && !watch_) {
    watch_.emplace(element_->sinkpad, [this](const Stall& stall) { return handle_stall(stall); });
  }
}

void DelayLine::close() {
  processor_.close();  // First, as the engine may still be reading the frames.
  held_.clear();
  engine_size_.reset();
}

void DelayLine::restart() {
  try {
    if (!engine_size_) return;
    processor_.restart();  // First, as the engine may still be reading the frames.
    held_.clear();
    set_delay(full_delay_);
  } catch (const std::exception& fault) {
    // Nobody wants those frames' results. A fault that lasts shows as the next engine opens.
    CL_INFO(element_, "closing the engine, which failed in a flush: %s", fault.what());
    close();
  }
}

void DelayLine::release_oldest() {
  processor_.pop(*held_.front());
  const std::unique_ptr<HeldFrame> frame = std::move(held_.front());
  held_.pop_front();

  // The base class answers POSITION queries from this.
  if (GST_CLOCK_TIME_IS_VALID(frame->time.timestamp) &&
      element_->segment.format == GST_FORMAT_TIME) {
    element_->segment.position = frame->time.timestamp + frame->time.duration;
  }
  if (has_new_links_.exchange(false)) relay_metas_downstream(element_->srcpad);
  const GstFlowReturn flow = gst_pad_push(element_->srcpad, frame->release().release());
  CL_LOG(element_, "frame %" G_GUINT64_FORMAT " out: %s", frame->number, gst_flow_get_name(flow));
  flow_ = std::min(flow_, flow);
  for (EventPtr& event : frame->events_after) forward_(element_, event.release());
}

void DelayLine::release_all(const char* cause) {
  if (held_.empty()) return;
  CL_DEBUG(element_, "draining %zu frames for %s", held_.size(), cause);
  processor_.drain();
  while (!held_.empty()) release_oldest();
}

bool DelayLine::forward_in_order(EventPtr event) {
  if (held_.empty()) return forward_(element_, event.release());
  return attempt([&] { held_.back()->events_after.push_back(std::move(event)); });
}

void DelayLine::drain(const char* cause) {
  attempt([&] { release_all(cause); });
  // Other flows are about the frames before the break. Later frames get their own.
  if (!is_fatal(flow_)) flow_ = GST_FLOW_OK;
}

bool DelayLine::take_end(EventPtr event) {
  attempt([&] { release_all(GST_EVENT_TYPE_NAME(event.get())); });
  // No later frame will carry downstream's refusal back to the source, which would report it.
  const GstFlowReturn flow = std::exchange(flow_, GST_FLOW_OK);
  if (is_fatal(flow) || flow == GST_FLOW_NOT_LINKED) GST_ELEMENT_FLOW_ERROR(element_, flow);
  return forward_(element_, event.release());
}

void DelayLine::start_new_stream() {
  drain("a new stream");
  stream_changed_ = next_number_ > 0;
  if (stream_changed_) close();
}

bool DelayLine::take_flush_start(EventPtr event) {
  const bool forwarded = forward_(element_, event.release());
  if (!on_gpu_) return forwarded;
  GST_PAD_STREAM_LOCK(element_->sinkpad);
  if (gst_pad_is_active(element_->sinkpad)) {  // Or else another thread is stopping the element.
    keep_sticky_events();
    restart();
  }
  GST_PAD_STREAM_UNLOCK(element_->sinkpad);
  return forwarded;
}

bool DelayLine::take_flush_stop(EventPtr event) {
  const bool forwarded = forward_(element_, event.release());
  keep_sticky_events();
  for (const EventPtr& kept : outliving_flush_) {
    gst_pad_store_sticky_event(element_->srcpad, kept.get());
  }
  flush();
  return forwarded;
}

// Tags and the like outlive a flush, and upstream will not send them again.
void DelayLine::keep_sticky_events() {
  for (const auto& frame : held_) {
    for (const EventPtr& waiting : frame->events_after) {
      if (GST_EVENT_IS_STICKY(waiting.get()) &&
          GST_EVENT_TYPE(waiting.get()) != GST_EVENT_SEGMENT) {
        outliving_flush_.push_back(share(waiting.get()));
      }
    }
  }
}

void DelayLine::flush() {
  if (!held_.empty()) CL_DEBUG(element_, "dropping %zu frames", held_.size());
  restart();
  outliving_flush_.clear();
  processor_.reset();
  clock_ = {};
  next_number_ = 0;
  stream_changed_ = false;
  flow_ = GST_FLOW_OK;
  failed_ = false;
}

void DelayLine::reserve(GstQuery* query) {
  if (failed_) return;
  pools_.reserve(query, full_delay_);
  if (const auto memory = device_.pinned_memory()) {
    const bool offered = offer_pinned_pool(query, memory);
    CL_INFO(element_, "%s upstream pinned memory", offered ? "offering" : "not offering");
  }
}

bool DelayLine::handle_stall(const Stall& stall) {
  if (held_.empty()) return false;
  const int needed = processor_.needed_delay();
  if (lacks_surfaces(stall)) {
    free_surfaces();
  } else if (delay_ > needed) {
    if (stall.deadlocked < kDeadlockToUnbatch && stall.silent < kSilenceToUnbatch) return true;
    limit_after_stall(needed);
  } else if (stall.deadlocked >= deadlock_timeout(needed, delay_ < needed)) {
    warn_of_short_window(stall.deadlock);
    // Nothing tells how many frames downstream wants before it gives one, so the cut is in steps.
    limit_after_stall(static_cast<int>(held_.size()) * 3 / 4);
  }
  return !held_.empty();
}

void DelayLine::warn_of_short_window(const Deadlock& deadlock) {
  const std::string setting = processor_.delaying_setting();
  const std::string queue = deadlock.full_queue();
  const std::string cure =
      queue.empty()
          ? "lower that setting, or give the branch a queue with no limits"
          : "lower that setting, or set max-size-time=0 max-size-buffers=0 max-size-bytes=0 on \"" +
                queue + '"';
  short_window_.post(
      element_, GST_CORE_ERROR_PAD,
      format_text(
          "%s must hold %d frames, but upstream is blocked after %zu: the branch beside "
          "this element is full, and \"%s\" waits for this element's output. It goes on with "
          "a shorter window, and so with worse results. To avoid this, %s.",
          setting.c_str(), processor_.needed_delay(), held_.size(),
          deadlock.waiting_element().c_str(), cure.c_str()));
}

int DelayLine::held_surfaces() const {
  return static_cast<int>(
      std::ranges::count_if(held_, [](const auto& frame) { return frame->holds_surface; }));
}

bool DelayLine::lacks_surfaces(const Stall& stall) const {
  const HeldFrame& newest = *held_.back();
  if (!newest.holds_surface || !stall.deadlock.pads.empty()) return false;
  const bool were_spare = held_surfaces() <= pools_.spared();
  const auto silent = static_cast<GstClockTime>(std::chrono::nanoseconds(stall.silent).count());
  if (stall.silent < (were_spare ? kSilenceToFreeSpareSurfaces : kSilenceToFreeSurfaces) ||
      (GST_CLOCK_TIME_IS_VALID(newest.time.duration) && silent / 3 < newest.time.duration)) {
    return false;
  }
  // A live source gives nothing while it is paused.
  const bool is_playing = locked_copy(element_, GST_STATE(element_)) == GST_STATE_PLAYING;
  return may_lack_buffers(element_->sinkpad) && (is_playing || !is_live_);
}

// Copies change no result, and nor does the end of batching. A drain keeps the window for later
// frames, in case upstream has only paused.
void DelayLine::free_surfaces() {
  const int surfaces = held_surfaces();
  CL_INFO(element_, "upstream has stalled with %d of its surfaces held", surfaces);
  for (const auto& frame : held_) {
    if (!frame->holds_surface) continue;
    if (BufferPtr copy = pools_.copy_on_gpu(frame->buffer()))
      frame->replace_buffer(std::move(copy));
  }
  if (held_surfaces() > 0) {
    const int needed = processor_.needed_delay();
    if (std::ssize(held_) > needed) return limit_after_stall(needed);
    warn_of_small_pool(surfaces);
    drain("upstream's surfaces");
    report_refusal();
  }
  pools_.note_stall(surfaces);
}

void DelayLine::warn_of_small_pool(int frames) {
  small_pool_.post(
      element_, GST_RESOURCE_ERROR_NO_SPACE_LEFT,
      format_text("%s must hold %d frames, but upstream seems to have only %d buffers to spare, "
                  "and their memory cannot be copied. It goes on with a shorter window, and so "
                  "with worse results. To avoid this, lower that setting, or use system memory.",
                  processor_.delaying_setting().c_str(), processor_.needed_delay(), frames));
}

void DelayLine::limit_after_stall(int frames) {
  CL_INFO(element_, "upstream has stalled with %zu frames held; holding %d from now on",
          held_.size(), frames);
  watch_->start_over();
  attempt([&] { limit_delay(frames); });
  report_refusal();
}

void DelayLine::limit_delay(int frames) {
  processor_.limit_delay(frames);
  set_delay(frames);
  while (std::ssize(held_) > delay_) release_oldest();
}

// Upstream may stay blocked, and then no frame carries downstream's refusal back to the source.
void DelayLine::report_refusal() {
  if (is_fatal(flow_)) {
    GST_ELEMENT_FLOW_ERROR(element_, flow_);
    close();
    failed_ = true;
  }
}

void DelayLine::set_delay(int frames) {
  if (std::exchange(delay_, frames) != frames && holding_time_.configure(frames, *info_)) {
    announce_latency();
  }
}

void DelayLine::announce_latency() {
  gst_element_post_message(GST_ELEMENT_CAST(element_),
                           gst_message_new_latency(GST_OBJECT_CAST(element_)));
}

}  // namespace cllookahead
