// Turns one stream's plan into the files of x264's first pass.
#pragma once

#include <optional>

#include "gst/firstpass/fade_weights.hpp"
#include "gst/firstpass/second_pass.hpp"
#include "gst/lib/common/frame_clock.hpp"
#include "gst/lib/common/keyframe_requests.hpp"
#include "gst/lib/common/staged_file.hpp"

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
  [[nodiscard]] const GstVideoInfo& format() const { return video_; }
  /// Sees each event from upstream, for requests of keyframes.
  void note(GstEvent* event) { requests_.add(event); }
  void add(GstBuffer* buffer, GstClockTime running_time);
  /// For a frame that the second pass will not get.
  void leave_out(GstBuffer* buffer);
  [[nodiscard]] bool has_frames() const { return stream_.frames > 0; }
  /// Publishes the files.
  Outcome finish();

 private:
  /// What the first frame's plan decides.
  struct Coding {
    SecondPass pass;
    X264Stats stats;
  };

  void count_fields(const GstBuffer* buffer);
  void end_newest(GstClockTime end, int64_t least_ticks);
  void store(const FrameStats& stats, std::span<const uint8_t> mbtree);

  FirstPassSettings settings_;
  StagedFile stats_file_;
  StagedFile mbtree_file_;
  /// The frames' FrameStats. Their lines need the CRF, which is known only at the end.
  StagedFile waiting_file_;
  RateCurve total_;
  GstVideoInfo video_{};
  std::unique_ptr<Coding> coding_;
  KeyframeRequests requests_;
  BufferPtr left_out_anchor_;  ///< The metas of an I- or P-frame before the first frame.
  FadeEstimator fades_;
  StreamSummary stream_;
  TimestampRepair clock_;

  X264Stats::Frame newest_;  ///< It ends when the next one starts.
  RepairedTime newest_time_;
};

}  // namespace cllookahead
