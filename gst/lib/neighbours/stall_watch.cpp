#include "gst/lib/neighbours/stall_watch.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "gst/lib/common/errors.hpp"

namespace cllookahead {
namespace {

constexpr std::chrono::milliseconds kPollInterval(50);

void unlock_stream(GstPad* pad) { GST_PAD_STREAM_UNLOCK(pad); }

GstPadProbeReturn note_data(GstPad*, GstPadProbeInfo*, gpointer moved) {
  g_atomic_int_set(static_cast<gint*>(moved), TRUE);
  return GST_PAD_PROBE_OK;
}

}  // namespace

StallWatch::StallWatch(GstPad* sink_pad, Handler handler)
    : sink_pad_(sink_pad),
      handler_(std::move(handler)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void StallWatch::start_over() {
  probes_.clear();
  stall_ = {};
}

void StallWatch::run(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  while (!never.wait_for(lock, stop, kPollInterval, [&] { return stop.stop_requested(); })) {
    guarded(GST_PAD_PARENT(sink_pad_), false, [this] {
      poll();
      return true;
    });
  }
}

void StallWatch::poll() {
  const bool had_new_frame = has_new_frame_.exchange(false);
  if (had_new_frame) resting_ = false;
  if (had_new_frame || resting_ || is_occupied(sink_pad_)) return start_over();

  // Before taking the stream lock, which would make this element look busy to another's watch.
  stall_.silent += kPollInterval;
  update_deadlock();

  if (!GST_PAD_STREAM_TRYLOCK(sink_pad_)) return start_over();
  const Owned<GstPad, unlock_stream> lock(sink_pad_);
  if (has_new_frame_ || is_flushing(sink_pad_)) return start_over();
  resting_ = !handler_(stall_);
}

void StallWatch::update_deadlock() {
  Deadlock found = find_deadlock(sink_pad_);
  if (!found.pads.empty() && found == stall_.deadlock && !g_atomic_int_get(has_moved_.get())) {
    stall_.deadlocked += kPollInterval;
    return;
  }
  probes_.clear();
  g_atomic_int_set(has_moved_.get(), FALSE);
  stall_ = {.silent = stall_.silent, .deadlock = std::move(found)};
  for (const PadPtr& pad : stall_.deadlock.pads) {
    probes_.emplace_back(pad.get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note_data,
                         g_atomic_rc_box_acquire(has_moved_.get()), g_atomic_rc_box_release);
  }
}

}  // namespace cllookahead
