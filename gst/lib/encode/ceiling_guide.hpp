// Keeps a constant quality below its ceiling, for a library whose VBV does not look ahead.
#pragma once

#include <map>

#include "gst/lib/encode/codec.hpp"
#include "gst/lib/plan/rate_model.hpp"

namespace cllookahead::encode {

/// Such a library codes each frame at the CRF until its buffer runs low, and then starves
/// whichever come next. This coarsens all frames alike, as far as the coming ones need it.
class CeilingGuide {
 public:
  /// `facts` has offsets and a `blindly_capped_crf`, and must outlive this.
  explicit CeilingGuide(const CodecFacts& facts);

  /// Moves the offsets of the next frame in display order.
  void adjust(const CodecInput& input, GstBuffer* buffer,
              const std::optional<GstClLookaheadFrameInfo>& plan);
  void learn(const Packet& packet);

 private:
  struct Pending {
    double earned_bits;
    double predicted_bits = 0;  ///< Without the correction; 0 for a frame without metas.
    PictureType type = GST_CL_LOOKAHEAD_FRAME_P;
  };

  [[nodiscard]] double affordable_crf(const FrameLoad& load, const GstClLookaheadFrameInfo& plan,
                                      double earned_bits) const;
  /// Of the buffer, once the frames inside the library are out.
  [[nodiscard]] double expected_fill() const;
  [[nodiscard]] double buffer_bits() const { return 1000.0 * facts_.rates.buffer; }
  [[nodiscard]] PictureSize size() const { return {facts_.grid.width, facts_.grid.height}; }

  const CodecFacts& facts_;
  LoadMeter meter_;
  RateCorrection correction_;
  std::map<int64_t, Pending> pending_;  ///< By number.
  double fill_;
  double affordable_crf_ = 0;
};

}  // namespace cllookahead::encode
