// Lands an encode on a size, with a CRF that moves as little as it can.
#pragma once

#include <vector>

#include "engine/plan/rate_curve.hpp"

namespace cllookahead::program {

class BitBudget {
 public:
  /// First, give each frame's predicted bits, in order.
  void predict(const RateCurve& frame);

  /// Starts an encode of all those frames. A later one knows the sizes of the one before.
  void begin(double bits);
  /// For the next frame.
  [[nodiscard]] double crf() const { return crf_; }
  /// Takes each coded frame's size.
  void spend(double bits);

  /// Whether another encode could come nearer: some of this one's CRFs were short of their limit.
  [[nodiscard]] bool can_improve() const;

 private:
  [[nodiscard]] double crf_for(double bits_left) const;

  std::vector<RateCurve> spans_;  ///< Of a few frames each, as frames are coded out of order.
  size_t frames_ = 0;

  double budget_ = 0;
  double crf_ = 0;
  size_t coded_frames_ = 0;
  double spent_ = 0;
  double spent_in_span_ = 0;
  RateCurve left_;
  // The sizes so far and their predictions, whose ratio corrects `left_`.
  double seen_bits_ = 0;
  double seen_predicted_ = 0;
  double lowest_crf_ = 0;
  double highest_crf_ = 0;
};

}  // namespace cllookahead::program
