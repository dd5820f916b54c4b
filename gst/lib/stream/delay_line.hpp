// Holds frames, and the events between them, until their analysis is ready.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <atomic>
#include <deque>
#include <memory>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/neighbours/stall_watch.hpp"
#include "gst/lib/stream/device_choice.hpp"
#include "gst/lib/stream/frame_processor.hpp"
#include "gst/lib/stream/holding_time.hpp"
#include "gst/lib/stream/pools.hpp"

namespace cllookahead {

/// GstBaseTransform's own handler, which negotiates caps, tracks the segment and pushes on.
using EventForwarder = gboolean (*)(GstBaseTransform*, GstEvent*);

/// Runs under the sink pad's stream lock, except `latency`, `take_flush_start` and
/// `note_new_links`. No method throws: a failure is posted on the bus, and frames are then refused
/// until a flush or stop.
///
/// If upstream stalls on the held frames, a thread of its own takes that lock and lets some go.
class DelayLine {
 public:
  DelayLine(GstBaseTransform* element, EventForwarder forward, FrameProcessor& processor,
            DeviceChoice& device)
      : element_(element),
        forward_(forward),
        processor_(processor),
        device_(device),
        pools_(&element->element) {}

  bool start(const DeviceSettings& settings);
  void stop();

  /// A change of scan type or colours alone waits among the held frames. Others drain them.
  bool take_caps(EventPtr event);
  /// Opens the engine, so that its faults and its delay are known before the first frame.
  bool set_caps(GstCaps* caps);
  /// Whether some held frames have older caps than the sink pad.
  [[nodiscard]] bool has_waiting_caps() const;

  GstFlowReturn take_frame(BufferPtr buffer);
  /// Sends the event on as soon as the frames before it have left.
  bool forward_in_order(EventPtr event);

  /// Pushes out all held frames. The `cause` is for the debug log.
  void drain(const char* cause);
  /// Drains, and sends on an EOS or SEGMENT_DONE event.
  bool take_end(EventPtr event);
  /// Drains. Later frames refer to none before, but their numbers go on.
  void start_new_stream();
  /// Drops held frames that are in a GPU's memory: a decoder that waits for one cannot be flushed.
  bool take_flush_start(EventPtr event);
  /// Drops the held frames and any failure. The next frame is number 0.
  bool take_flush_stop(EventPtr event);

  /// Adds the held frames to downstream's answer to an ALLOCATION query, and offers pinned memory.
  void reserve(GstQuery* query);

  /// For a RECONFIGURE event, which each new link downstream sends.
  void note_new_links() { has_new_links_ = true; }

  [[nodiscard]] GstClockTime latency() const { return holding_time_.get(); }

 private:
  bool attempt(auto work, Origin caller = Origin::current());
  std::unique_ptr<HeldFrame> hold(BufferPtr buffer);
  void open(Size size);
  void close();
  void keep_sticky_events();
  void flush();
  /// Drops the held frames, and keeps the engine if it is sound.
  void restart();
  void release_oldest();
  void release_all(const char* cause);
  bool handle_stall(const Stall& stall);
  void warn_of_short_window(const Deadlock& deadlock);
  [[nodiscard]] int held_surfaces() const;
  [[nodiscard]] bool lacks_surfaces(const Stall& stall) const;
  void free_surfaces();
  void warn_of_small_pool(int frames);
  void limit_after_stall(int frames);
  void limit_delay(int frames);
  void report_refusal();
  void set_delay(int frames);
  void announce_latency();

  GstBaseTransform* element_;
  EventForwarder forward_;
  FrameProcessor& processor_;
  DeviceChoice& device_;
  UpstreamPools pools_;

  bool batching_ = true;
  bool is_live_ = false;
  std::optional<GstVideoInfo> info_;  ///< Of the frames that come in.
  std::optional<Size> engine_size_;   ///< Set while an engine is open.
  int full_delay_ = 0;                ///< The engine's own,
  int delay_ = 0;                     ///< and what is left of it after stalls.
  std::atomic<bool> on_gpu_ = false;  ///< The frames that come in.
  std::atomic<bool> has_new_links_ = true;
  WarnOnce short_window_;
  WarnOnce small_pool_;
  HoldingTime holding_time_;

  std::deque<std::unique_ptr<HeldFrame>> held_;
  std::vector<EventPtr> outliving_flush_;
  FrameClock clock_;
  guint64 next_number_ = 0;
  GstFlowReturn flow_ = GST_FLOW_OK;  ///< Downstream's worst, until it is returned upstream.
  bool stream_changed_ = false;       ///< Since the last frame.
  bool failed_ = false;
  /// From the first delay to the stop. Last, as it uses the rest.
  std::optional<StallWatch> watch_;
};

}  // namespace cllookahead
