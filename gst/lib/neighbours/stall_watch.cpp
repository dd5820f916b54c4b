#include "gst/lib/neighbours/stall_watch.hpp"

#include <condition_variable>
#include <list>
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

/// A deadlock that was seen. Probes tell a thread that is stuck in a pad from one that comes often.
class StallWatch::Suspect {
 public:
  explicit Suspect(Deadlock seen) : deadlock(std::move(seen)) {
    for (const PadPtr& pad : deadlock.pads) {
      // A callback may still be running when its probe is removed, so the pad shares the flag.
      probes_.emplace_back(pad.get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note_data,
                           g_atomic_rc_box_acquire(moved_.get()), g_atomic_rc_box_release);
    }
  }

  [[nodiscard]] bool has_moved() const { return g_atomic_int_get(moved_.get()) != FALSE; }

  const Deadlock deadlock;

 private:
  const Owned<gint, g_atomic_rc_box_release> moved_{g_atomic_rc_box_new0(gint)};
  std::list<PadProbe> probes_;
};

StallWatch::StallWatch(GstPad* sink_pad, Handler handler)
    : sink_pad_(sink_pad),
      handler_(std::move(handler)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

StallWatch::~StallWatch() = default;

void StallWatch::start_over() {
  suspect_.reset();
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
  const guint64 frames = frames_;
  const bool has_new_frames = std::exchange(frames_seen_, frames) != frames;
  if (has_new_frames) resting_ = false;
  if (has_new_frames || resting_ || is_occupied(sink_pad_)) return start_over();

  // Before taking the stream lock, which would make this element look busy to another's watch.
  stall_.silent += kPollInterval;
  update_suspect();

  if (!GST_PAD_STREAM_TRYLOCK(sink_pad_)) return start_over();
  const Owned<GstPad, unlock_stream> lock(sink_pad_);
  if (frames_ != frames_seen_ || is_flushing(sink_pad_)) return start_over();
  resting_ = !handler_(stall_);
}

void StallWatch::update_suspect() {
  std::optional<Deadlock> found = find_deadlock(sink_pad_);
  if (suspect_ && found == suspect_->deadlock && !suspect_->has_moved()) {
    stall_.deadlocked += kPollInterval;
    stall_.deadlock = &suspect_->deadlock;
    return;
  }
  stall_ = {.silent = stall_.silent};
  suspect_ = found ? std::make_unique<Suspect>(std::move(*found)) : nullptr;
}

}  // namespace cllookahead
