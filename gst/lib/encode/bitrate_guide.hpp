// Tells a library's bitrate control, through the offsets, what the rate model can foresee.
#pragma once

#include "gst/lib/encode/codec.hpp"
#include "gst/lib/plan/rate_model.hpp"

namespace cllookahead::encode {

/// How the rate model should think of a codec that takes offsets.
Encoding encoding_of(const CodecFacts& facts);

/// Of the frames that a guide looks at, after the one that `meter` has just read.
std::vector<FrameLoad> coming_loads(const LoadMeter& meter, const GstClLookaheadFrameInfo& plan);

/// The library keeps the rate and the buffer, since only it learns each size at once. It is blind
/// in two ways. Its first quantizer is a guess from the picture's size. And when a reference frame
/// does not fit the buffer, it coarsens that frame's B-frames with it, so that they leave bits
/// unused.
class BitrateGuide {
 public:
  /// `facts` has offsets and a first QP, and must outlive this.
  explicit BitrateGuide(const CodecFacts& facts);

  /// What it has learnt of the frames so far.
  [[nodiscard]] LoadMeter& meter() { return meter_; }

  /// Moves the offsets of the next frame in display order.
  void adjust(std::span<float> offsets, GstBuffer* buffer,
              const std::optional<GstClLookaheadFrameInfo>& plan, PictureType type,
              GstClockTime duration);

 private:
  using Plan = GstClLookaheadFrameInfo;

  /// What the offsets must start from for the library's first QP to be right.
  [[nodiscard]] double first_base(const FrameLoad& load, const Plan& plan,
                                  GstClockTime duration) const;
  /// How much coarser the frame must be to fit its share of the buffer.
  [[nodiscard]] double excess_qp(const FrameLoad& load, const Plan& plan,
                                 GstClockTime duration) const;
  /// The CRF at which the frame and those to come have the bitrate.
  [[nodiscard]] double affordable_crf(const FrameLoad& load, const Plan& plan,
                                      GstClockTime duration) const;
  [[nodiscard]] RateCurve curve_of(const FrameLoad& load) const;
  [[nodiscard]] double bits_in(GstClockTime duration, int kbit_rate) const;

  const CodecFacts& facts_;
  LoadMeter meter_;
  std::optional<double> bias_;
};

}  // namespace cllookahead::encode
