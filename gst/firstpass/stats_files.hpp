// x264's two files for a second pass: a line of statistics for each frame, and the tree of offsets.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "gst/firstpass/fade_weights.hpp"
#include "gst/firstpass/staged_file.hpp"
#include "gst/lib/plan/rate_model.hpp"

namespace cllookahead {

struct FrameStats {
  int64_t position = 0;  ///< In display order.
  PictureType type = GST_CL_LOOKAHEAD_FRAME_IDR;
  int64_t ticks = 0;
  float qp_above_crf = 0;
  float mean_offset = 0;
  int intra_blocks = 0;
  int inter_blocks = 0;
  FadeWeights weights;
  RateCurve curve;
};

/// The second pass scales each size from the QP listed with it, which is accurate only nearby. The
/// right QP is known at the end of the stream, so until then the frames wait on disk.
class StatsFiles {
 public:
  explicit StatsFiles(const std::string& location);

  /// In coding order. `offsets` are empty for a frame that is not in the tree.
  void add(const FrameStats& frame, std::span<const float> offsets);

  /// Publishes both files, with QPs at which the stream takes `bits`. Returns their CRF.
  double finish(const std::string& header, double bits);

 private:
  StagedFile stats_;
  StagedFile tree_;
  StagedFile waiting_;
  int64_t frames_ = 0;
  RateCurve total_;
  std::vector<guint16> packed_;
};

}  // namespace cllookahead
