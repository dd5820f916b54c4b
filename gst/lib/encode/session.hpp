// One open codec, and the frames on their way through it.
#pragma once

#include <gst/video/gstvideoencoder.h>

#include <deque>
#include <functional>
#include <map>

#include "engine/plan/type_repair.hpp"
#include "gst/lib/common/keyframe_requests.hpp"
#include "gst/lib/encode/codec.hpp"

namespace cllookahead::encode {

using FramePtr = Owned<GstVideoCodecFrame, gst_video_codec_frame_unref>;

/// A frame, with what was true when it came in.
struct Job {
  FramePtr frame;
  Options options;
  std::unique_ptr<Picture> picture;  ///< Until the codec has copied it.
  int64_t time = 0;                  ///< On the timeline.
  GstClockTime running_time = GST_CLOCK_TIME_NONE;
  GstClockTime duration = 0;
  bool before_pause = false;
  /// Its arrays lie in the input buffer, which goes when the codec has the picture.
  std::optional<FramePlan> plan;
  std::optional<KeyframeRequest> request;
  bool starts_refresh = false;  ///< In place of an IDR.

  [[nodiscard]] FrameType planned() const { return plan ? plan->type : FrameType::kP; }
};

class Session {
 public:
  /// Gets each frame in coding order.
  using Output = std::function<void(Job job, const Packet& packet)>;

  /// Carried over to a session that starts in the middle of a plan's GOP, whose first frame the
  /// plan has not given a keyframe's offsets.
  struct History {
    std::optional<QpOffsets> offsets;
    std::optional<RateControl> control;
  };

  Session(std::unique_ptr<Codec> codec, const std::optional<PlanOutline>& plan, Output output);

  [[nodiscard]] Codec& codec() const { return *codec_; }
  [[nodiscard]] const std::optional<PlanOutline>& plan() const { return plan_; }
  [[nodiscard]] const CodecFacts& facts() const { return codec_->facts(); }

  /// Before the first frame.
  void resume(const History& history);
  /// Returns whether the frame is sure to be an IDR.
  bool add(Job job);
  /// Lets no B-frame wait for a later frame.
  void close_run() { submit_waiting(repair_.close_run()); }
  /// Puts out every frame. None may follow.
  History drain();

 private:
  bool add_untyped(Job job);
  void submit_waiting(const std::vector<FrameType>& types);
  void submit_run(std::span<const FrameType> types);
  void submit(Job job, std::optional<FrameType> type, double bias = 0);
  bool put_out(const std::optional<Packet>& packet);

  std::unique_ptr<Codec> codec_;
  std::optional<PlanOutline> plan_;
  TypeRepair repair_;  ///< While the library looks ahead itself, it finds only the keyframes.
  std::optional<QpOffsets> offsets_;
  std::optional<RateControl> control_;
  Output output_;
  std::deque<Job> waiting_;          ///< For their types, in display order.
  std::map<int64_t, Job> encoding_;  ///< Inside the codec, by number.
  int64_t submitted_ = 0;
};

}  // namespace cllookahead::encode
