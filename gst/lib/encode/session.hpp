// One open codec, and the frames on their way through it.
#pragma once

#include <gst/video/gstvideoencoder.h>

#include <deque>
#include <functional>
#include <map>

#include "gst/lib/common/keyframe_requests.hpp"
#include "gst/lib/encode/bitrate_guide.hpp"
#include "gst/lib/encode/ceiling_guide.hpp"
#include "gst/lib/encode/codec.hpp"

namespace cllookahead::encode {

using FramePtr = Owned<GstVideoCodecFrame, gst_video_codec_frame_unref>;

struct Job {
  FramePtr frame;
  std::unique_ptr<Picture> picture;  ///< Until the codec has copied it.
  int64_t time = 0;                  ///< On the timeline.
  GstClockTime duration = 0;
  /// Its arrays lie in the input buffer, which goes when the codec has the picture.
  std::optional<GstClLookaheadFrameInfo> plan;
  std::optional<KeyframeRequest> request;
  bool starts_refresh = false;  ///< In place of an IDR.

  [[nodiscard]] PictureType planned() const {
    return plan ? plan->frame_type : GST_CL_LOOKAHEAD_FRAME_P;
  }
};

class Session {
 public:
  /// Gets each frame in coding order.
  using Output = std::function<void(Job job, const Packet& packet)>;

  /// What a session that starts in the middle of a plan's GOP needs of the frames before it. The
  /// plan has not valued its first frame as a keyframe.
  struct History {
    std::optional<QuantOffsets> offsets;
    std::optional<LoadMeter> meter;
  };

  Session(std::unique_ptr<Codec> codec, const std::optional<PlanOutline>& plan, Output output);

  [[nodiscard]] Codec& codec() const { return *codec_; }
  [[nodiscard]] const std::optional<PlanOutline>& plan() const { return plan_; }
  [[nodiscard]] bool follows_plan() const { return follower_.has_value(); }
  /// The most frames that it holds.
  [[nodiscard]] int delay() const;

  /// Before the first frame.
  void resume(const History& history);
  /// Returns whether the frame is sure to be an IDR.
  bool add(Job job);
  /// Lets no B-frame wait for a later frame.
  void close_run();
  void restart_intervals(bool restart);
  /// Puts out every frame. None may follow.
  History drain();

 private:
  bool add_untyped(Job job);
  void submit_waiting(const std::vector<PictureType>& types);
  void submit(Job job, std::optional<PictureType> type);
  bool put_out(const std::optional<Packet>& packet);

  std::unique_ptr<Codec> codec_;
  std::optional<PlanOutline> plan_;
  std::optional<PlanFollower> follower_;  ///< Empty while the library looks ahead itself.
  PlannedKeyframes keyframes_;            ///< For that time.
  std::optional<QuantOffsets> offsets_;
  std::optional<BitrateGuide> guide_;
  std::optional<CeilingGuide> ceiling_;
  Output output_;
  std::deque<Job> waiting_;          ///< For their types, in display order.
  std::map<int64_t, Job> encoding_;  ///< Inside the codec, by number.
  int64_t submitted_ = 0;
};

}  // namespace cllookahead::encode
