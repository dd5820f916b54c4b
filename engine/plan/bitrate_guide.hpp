// Tells a library's bitrate control, through the offsets, what the rate model can foresee.
#pragma once

#include "engine/plan/forecast.hpp"
#include "engine/plan/rates.hpp"

namespace cllookahead {

/// How a library begins when it steers toward a bitrate.
struct BitrateStart {
  double first_qp = 0;
  /// How far below 0 all offsets may lie for good, with the bitrate still in its reach.
  double spare_qp = 0;
};

/// The first QP of x264 and x265 with `qcomp=1`, at 8 bits. An error in it only slows the start.
double blind_first_qp(Size size, double bits_per_frame);

/// The library keeps the rate and the buffer, since only it learns each size at once. It is blind
/// in two ways. Its first quantizer is a guess from the picture's size. And when a reference frame
/// does not fit the buffer, it coarsens that frame's B-frames with it, so that they leave bits
/// unused.
class BitrateGuide {
 public:
  /// `size` is that of the coded picture.
  BitrateGuide(const Encoding& encoding, Size size, BitrateStart start)
      : size_(size), start_(start), forecast_(encoding) {}

  /// Goes on from the frames that `earlier` has seen.
  void resume(const BitrateGuide& earlier) { forecast_ = earlier.forecast_; }

  /// For the next frame in display order, which is coded as `type`.
  Quantizer next(const std::optional<FramePlan>& plan, FrameType type, uint64_t duration,
                 const Rates& rates);

 private:
  [[nodiscard]] double affordable_crf(RateCurve curve, const FramePlan& plan,
                                      double bits_per_frame) const;

  Size size_;
  BitrateStart start_;
  Forecast forecast_;
  std::optional<double> bias_;
};

}  // namespace cllookahead
