// Predicts a frame's bits and error from its plan, at any CRF and picture size.
//
//     LoadMeter meter(Encoding::clx264enc(preset));    // One a stream.
//     const auto load = meter.next(plan, duration);  // Each frame, in display order.
//     const double bits = predict_bits(*load, size, crf);
//     const double corrected = bits * correction.factor(load->type);
//     correction.learn(load->type, bits, coded_bits);
//
// Nothing here is shared, so each object serves one thread at a time.
#pragma once

#include <array>

#include "engine/plan/colour.hpp"
#include "engine/plan/frame_load.hpp"

namespace cllookahead {

/// Larger pictures take fewer bits a pixel: bits go with this power of the area.
inline constexpr double kBitsByPixels = 0.8;

/// Each takes a microsecond or two. `size` is that of the encoded picture. Without `colour`, the
/// chroma is taken to be ordinary.
double predict_bits(const FrameLoad& load, Size size, double crf, const ColourLoad& colour = {});

/// For a controller that corrects it with coded sizes. It lacks the terms for the extremes and goes
/// on rising below QP 0, as a curve that bends there makes the quantizer settle worse.
double predict_steered_bits(const FrameLoad& load, Size size, double crf);

/// Without the headers, for a frame whose blocks are not yet known. Each step of the CRF changes it
/// by the same factor.
double guess_bits(const FrameTotals& totals, Size size, double crf);

/// Mean squared errors of 8-bit luma.
struct LumaError {
  double coded;  ///< Against the picture that the encoder is given.
  double shown;  ///< After scaling back, against the analysed picture.
};
LumaError predict_error(const FrameLoad& load, Size size, double crf);
double psnr_of(double error);

/// Learns by what factor one encoder's frames differ from the predictions.
class RateCorrection {
 public:
  /// `predicted` is without the factor, and for the quantizer that the frame really had.
  void learn(FrameType type, double predicted, double coded);
  [[nodiscard]] double factor(FrameType type) const;

 private:
  /// Fading sums of bits.
  struct Tally {
    double predicted = 0;
    double coded = 0;
  };

  Tally all_;
  std::array<Tally, kFrameKinds> by_kind_;
};

}  // namespace cllookahead
