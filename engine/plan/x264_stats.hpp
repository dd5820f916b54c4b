// Turns a plan into what x264's second pass reads: a line of statistics for each frame, and an
// MB-tree record for each reference.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "engine/plan/rate_curve.hpp"
#include "engine/plan/type_repair.hpp"

namespace cllookahead {

/// Maps a reference's 8-bit sample s to s x scale / 2^shift + offset.
struct FadeWeight {
  int shift = 0;
  int scale = 1;
  int offset = 0;
};

struct FadeWeights {
  std::optional<FadeWeight> luma;
  std::optional<std::array<FadeWeight, 2>> chroma;  ///< Only with `luma`. They share one shift.
};

/// The settings of the second pass.
struct X264Pass {
  Preset preset = Preset::kMedium;
  GopLimits limits;
  OffsetGrid grid;
  bool has_mbtree = true;
  int bit_depth = 8;
};

/// Plain bytes, so that it can wait in a file.
struct FrameStats {
  /// The second pass scales each size from the QP listed with it, which is accurate only nearby.
  /// So `crf` should be the one at which the stream has its bitrate.
  [[nodiscard]] std::string line(int64_t coding_position, double crf) const;

  int64_t position = 0;  ///< In display order.
  FrameType type = FrameType::kIdr;
  int64_t ticks = 0;
  float qp_above_crf = 0;
  float mean_offset = 0;
  int intra_blocks = 0;
  int inter_blocks = 0;
  FadeWeights weights;
  RateCurve curve;
};

class X264Stats {
 public:
  struct Frame {
    FramePlan plan;                     ///< With its blocks.
    std::shared_ptr<const void> owner;  ///< Of the plan's arrays.
    FadeWeights weights;                ///< From the last frame that was planned as I or P.
    bool keyframe_requested = false;
    uint64_t duration = 0;
    int64_t ticks = 0;  ///< The same in x264's unit, which is half its time base.
  };

  /// Gets each frame in coding order. `mbtree` is empty for a frame that has no record.
  using Output = std::function<void(const FrameStats& stats, std::span<const uint8_t> mbtree)>;

  X264Stats(const X264Pass& pass, const PlanLimits& plan, Output output);

  /// Takes an I- or P-frame that is left out before the first frame. If that one was planned as a
  /// B-frame, it gets this frame's offsets as it becomes the keyframe.
  void start_after(const std::optional<FramePlan>& anchor);
  /// In display order.
  void add(Frame frame);
  void finish() { put_out(repair_.close_run()); }

  /// The shortest keyframe interval that the second pass needs, or it makes a keyframe of a plain
  /// I-frame. 0 if there is no such frame.
  [[nodiscard]] unsigned key_int_min() const { return key_int_min_; }

 private:
  void put_out(const std::vector<FrameType>& types);
  FrameType codable_type(FrameType type);
  FrameStats describe(const Frame& frame, FrameType type);
  std::vector<uint8_t> mbtree_record(const Frame& frame, FrameStats& stats);

  X264Pass pass_;
  Output output_;
  TypeRepair repair_;
  QpOffsets offsets_;
  LoadMeter meter_;
  std::vector<Frame> waiting_;  ///< For their types.
  int64_t position_ = 0;
  int64_t last_keyframe_ = 0;
  unsigned key_int_min_ = 0;
  int64_t last_anchor_ = 0;
  int64_t last_planned_anchor_ = 0;
};

}  // namespace cllookahead
