// One run of clratecontrol: watches both pads of the encoder, and steers it.
#pragma once

#include <functional>
#include <mutex>

#include "gst/lib/neighbours/pad_graph.hpp"
#include "gst/ratecontrol/decoding_times.hpp"
#include "gst/ratecontrol/frame_reader.hpp"
#include "gst/ratecontrol/shared_pool.hpp"
#include "gst/ratecontrol/steered_encoder.hpp"

namespace cllookahead::control {

class ControlledStream {
 public:
  /// `revision` counts the changes of the element's properties.
  struct Snapshot {
    RateControlSettings settings;
    unsigned revision = 0;
  };

  /// `read_settings` is called from streaming threads. Throws ElementError if the settings or the
  /// encoder cannot work. Destroy it only once the encoder has stopped.
  ControlledStream(GstElement* element, GstElement* encoder, std::shared_ptr<SharedPool> pool,
                   std::function<Snapshot()> read_settings);

  /// Gives up the share of a pool, and ends any wait for it. From any thread.
  void leave_pool();

 private:
  static GstPadProbeReturn watch(GstPad* pad, GstPadProbeInfo* info, gpointer stream);

  void frame_in(GstBuffer* buffer);
  void event_in(GstEvent* event);
  /// Takes the buffer, and returns it or a copy.
  GstBuffer* with_ordered_dts(GstBuffer* buffer);
  void frame_out(GstBuffer* buffer);
  void event_out(GstEvent* event);

  /// Why the settings cannot hold, alone or in the pool; empty if they can.
  std::string conflict_in(const RateControlSettings& settings);
  void follow_settings(double time);
  /// The settings' goal, as far as the encoder can reach it.
  Goal present_goal();
  void open_encoder();
  void start_over();
  void ask_upstream();
  void decide(Steering::Decision decision, std::unique_lock<std::mutex>& lock);
  void report(std::unique_lock<std::mutex>& lock, const Tally& tally);

  GstElement* element_;
  std::function<Snapshot()> read_settings_;
  Snapshot accepted_;
  SteeredEncoder encoder_;
  std::optional<PoolChannel> channel_;

  /// Only the thread that feeds the encoder uses these.
  FrameReader reader_;
  GstSegment input_segment_{};
  std::optional<double> conflict_since_;
  std::optional<double> next_query_;
  bool has_opened_ = false;  ///< Since the last frame.
  WarnOnce held_by_level_;

  /// An encoder may send its frames from a thread of its own. This guards `accepted_` and all
  /// below, and is never held while waiting, posting or calling the encoder.
  std::mutex mutex_;
  Goal goal_;
  std::optional<Steering> steering_;
  GstSegment output_segment_{};
  DecodingTimes decoding_times_;
  double shift_ = 0;       ///< From running times to the frames' times.
  double planned_qp_ = 0;  ///< The reader's, for the output thread.
  double base_time_ = 0;
  std::optional<double> live_latency_;
  double remaining_ = kEndless;  ///< Of the stream, after the newest frame.
  bool is_draining_ = false;
  bool marks_frames_ = false;
  double known_backlog_ = 0;  ///< The pool's largest before this run, which earns no warning.
  WarnOnce overflow_;
  bool has_complained_ = false;

  std::optional<PadProbe> input_, output_;
};

}  // namespace cllookahead::control
