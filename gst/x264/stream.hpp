// Takes the frames of one element through libx264, opening it anew whenever that is needed.
#pragma once

#include <gst/video/gstvideoencoder.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "gst/plan/keyframe_requests.hpp"
#include "gst/plan/timeline.hpp"
#include "gst/x264/codec.hpp"
#include "gst/x264/parameters.hpp"
#include "gst/x264/picture.hpp"

namespace cllookahead::x264 {

using FramePtr = Owned<GstVideoCodecFrame, gst_video_codec_frame_unref>;

/// The most frames whose pixels are held: a run of B-frames and the frame that ends it.
inline constexpr int kMostHeldFrames = 17;

/// Apart from `requests()`, for the streaming thread, with the element's stream lock held. Failures
/// throw ElementError.
class Stream {
 public:
  explicit Stream(GstVideoEncoder* element) : element_(element) {}

  KeyframeRequests& requests() { return requests_; }

  /// Checks the settings against new caps. The encoder opens on the next frame, which has the plan.
  void set_format(GstVideoCodecState* input, const Options& options);
  GstFlowReturn encode(FramePtr frame, const Options& options);
  /// Sends on every frame. The next one is a keyframe.
  GstFlowReturn drain();
  /// Drains, and gives caps even to a stream without frames.
  GstFlowReturn finish(const Options& options);
  /// Drops every frame.
  void flush();
  /// Drops every frame and forgets the stream.
  void stop();

  /// The request that the frame now being sent answers, if any.
  [[nodiscard]] const std::optional<KeyframeRequest>& answered() const { return answered_; }

 private:
  struct Job {
    FramePtr frame;
    std::unique_ptr<Picture> picture;  ///< Until libx264 has copied it.
    Captions captions;
    int64_t time = 0;  ///< On the timeline.
    GstClockTime duration = 0;
    FrameType planned = GST_CL_LOOKAHEAD_FRAME_P;
    std::optional<KeyframeRequest> request;
  };

  /// One opening of libx264, and the frames on their way through it.
  struct Session {
    Session(Parameters& parameters, GstElement* element) : codec(parameters.native(), element) {}

    Codec codec;
    Options options;
    std::optional<PlanOutline> plan;       ///< Empty while x264 looks ahead itself.
    std::optional<PlanFollower> follower;  ///< Likewise.
    std::optional<QuantOffsets> offsets;
    CapsPtr caps;
    int frames_without_plan = 0;      ///< In a row.
    std::deque<Job> waiting;          ///< For their types, in display order.
    std::map<int64_t, Job> encoding;  ///< Inside libx264, by time.
  };

  Job make_job(FramePtr frame);
  bool must_reopen(const std::optional<PlanOutline>& plan, FrameType planned,
                   const Options& options);
  void open(const Options& options, const std::optional<PlanOutline>& plan);
  void announce(const StreamFormat& format);
  void submit_waiting(const std::vector<FrameType>& types);
  void submit(Job job, std::optional<FrameType> type);
  void send(const std::optional<Packet>& packet);
  GstClockTime running_time(const GstVideoCodecFrame& frame) const;
  void warn_once(bool& warned, const char* text);

  GstVideoEncoder* element_;
  KeyframeRequests requests_;
  Owned<GstVideoCodecState, gst_video_codec_state_unref> input_;
  std::unique_ptr<Session> session_;
  Timeline timeline_;
  GstClockTime expected_pts_ = GST_CLOCK_TIME_NONE;
  std::optional<KeyframeRequest> answered_;
  GstFlowReturn flow_ = GST_FLOW_OK;  ///< The first failed push of the current call.
  bool warned_of_plan_ = false;
  bool warned_of_blocks_ = false;
};

}  // namespace cllookahead::x264
