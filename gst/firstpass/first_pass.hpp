// Turns one stream's plan into the files of x264's first pass.
#pragma once

#include <optional>
#include <vector>

#include "gst/firstpass/second_pass.hpp"
#include "gst/firstpass/stats_files.hpp"
#include "gst/lib/common/keyframe_requests.hpp"

namespace cllookahead {

/// Faults throw ElementError. After one it can only be destroyed, which leaves no file behind.
class FirstPass {
 public:
  struct Outcome {
    int64_t frames;
    double crf;  ///< At which clx264enc is predicted to have the bitrate.
    SecondPassOptions options;
  };

  explicit FirstPass(const FirstPassSettings& settings);

  void set_format(const GstVideoInfo& video);
  /// Sees each event from upstream, for requests of keyframes.
  void note(GstEvent* event) { requests_.add(event); }
  void add(GstBuffer* buffer, GstClockTime running_time);
  [[nodiscard]] bool has_frames() const { return frames_ > 0; }
  /// Publishes the files.
  Outcome finish();

 private:
  struct Frame {
    BufferPtr metas;  ///< Without the pixels, which go back to their pool.
    GstClLookaheadFrameInfo plan;
    FadeWeights weights;
    bool keyframe_requested = false;
    int64_t position;
    GstClockTime start;
    GstClockTime end = 0;
  };

  /// What the first frame's plan decides.
  struct Coding {
    Coding(const SecondPass& second_pass, Preset preset, const GstClLookaheadFrameInfo& plan);

    SecondPass pass;
    Encoding encoding;
    PlanFollower follower;
    QuantOffsets offsets;
    LoadMeter meter;
  };

  GstClockTime place_in_time(GstBuffer* buffer);
  void follow(Frame frame, GstClockTime end);
  void write_run(const std::vector<PictureType>& types);
  FrameStats describe(const Frame& frame, PictureType type);
  std::vector<float> tree_offsets(const Frame& frame, PictureType type);

  FirstPassSettings settings_;
  StatsFiles files_;
  GstVideoInfo video_{};
  std::unique_ptr<Coding> coding_;
  KeyframeRequests requests_;
  FadeEstimator fades_;
  int64_t frames_ = 0;

  GstClockTime last_pts_ = GST_CLOCK_TIME_NONE;
  GstClockTime last_duration_ = 0;
  bool is_regular_ = true;

  std::optional<Frame> newest_;  ///< It ends when the next one starts.
  std::vector<Frame> run_;       ///< Those that wait for their types.
  guint64 last_planned_idr_ = 0;
  int64_t last_anchor_ = 0;
  int64_t weights_source_ = 0;
};

}  // namespace cllookahead
