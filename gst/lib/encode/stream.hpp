// Takes the frames of one element through a codec, opening it anew whenever that is needed.
#pragma once

#include "gst/lib/encode/field_order.hpp"
#include "gst/lib/encode/input_format.hpp"
#include "gst/lib/encode/reopening.hpp"
#include "gst/lib/encode/session.hpp"
#include "gst/lib/encode/timeline.hpp"

namespace cllookahead::encode {

/// The most frames whose pixels are held: a run of B-frames, the frame that ends it, and those that
/// wait for later ones.
inline constexpr int kMostHeldFrames = 17 + FieldOrderGuess::kFramesAhead;

/// Apart from `requests()`, for the streaming thread, with the element's stream lock held. Failures
/// throw ElementError.
class Stream {
 public:
  Stream(GstVideoEncoder* element, const CodecLibrary& library)
      : element_(element), library_(library), reopener_(element, library) {}

  [[nodiscard]] const CodecLibrary& library() const { return library_; }
  KeyframeRequests& requests() { return requests_; }

  /// Checks the settings against new caps. The codec opens on the next frame, which has the plan.
  /// A codec that is open goes on, unless the caps need new headers and those can be given.
  void set_format(GstCaps* caps, const Options& options);
  void begin_segment() { timeline_.begin_segment(); }
  GstFlowReturn encode(FramePtr frame, const Options& options);
  /// Sends on every frame, and the next is a keyframe. In a pass it only releases their buffers.
  GstFlowReturn drain();
  /// Sends on every frame, and gives caps even to a stream without frames.
  GstFlowReturn finish(const Options& options);
  /// Drops every frame.
  void flush();
  /// Drops every frame and forgets the stream.
  void stop();

  /// The request that the frame now being sent answers, if any.
  [[nodiscard]] const std::optional<KeyframeRequest>& answered() const { return answered_; }

 private:
  [[nodiscard]] bool needs_new_headers(const InputFormat& next) const;
  void warn_of_kept_headers();
  [[nodiscard]] bool is_in_pass() const { return session_ && session_->facts().is_in_pass; }
  Job receive(FramePtr frame, const Options& options);
  void settle_duration(GstClockTime next_pts);
  [[nodiscard]] int frames_to_hold() const;
  void release_held(int keep);
  void release_all_held();
  void add(Job job);
  void prepare_session(const std::optional<PlanOutline>& plan, const Job& job);
  void end_unfit_session(const std::optional<PlanOutline>& plan, FrameType planned);
  void warn_of_plan(const std::optional<PlanOutline>& plan, const Options& options);
  [[nodiscard]] bool downstream_wants_other_caps() const;
  [[nodiscard]] CodecSetup setup(const Options& options,
                                 const std::optional<PlanOutline>& plan) const;
  void begin_session(std::unique_ptr<Codec> codec, const std::optional<PlanOutline>& plan);
  void end_session();
  void announce();
  void send(Job job, const Packet& packet);

  GstVideoEncoder* element_;
  const CodecLibrary& library_;
  Reopener reopener_;
  KeyframeRequests requests_;
  std::shared_ptr<InputFormat> input_;
  std::shared_ptr<InputFormat> coded_;  ///< The earlier input that the headers describe.
  std::deque<Job> held_;  ///< Waiting for later frames to tell their duration or field order.
  int most_held_ = 0;
  FieldOrderGuess field_order_;
  std::unique_ptr<Session> session_;
  std::optional<Session::History> history_;  ///< From the end of a session to the next frame.
  RateOptions asked_rate_;                   ///< The last asked for, even if the codec refused it.
  int frames_without_plan_ = 0;              ///< In a row.
  Timeline timeline_;
  GstClockTime pts_shift_ = 0;  ///< By which the base class has moved the frames' timestamps.
  GstClockTime last_duration_ = GST_CLOCK_TIME_NONE;
  std::optional<KeyframeRequest> unanswered_;  ///< While a refresh has yet to begin.
  std::optional<KeyframeRequest> answered_;
  GstFlowReturn flow_ = GST_FLOW_OK;  ///< The first failed push of the current call.
  WarnOnce no_plan_;
  WarnOnce no_blocks_;
  WarnOnce no_effect_;
  WarnOnce setting_not_kept_;
  WarnOnce kept_headers_;
};

}  // namespace cllookahead::encode
