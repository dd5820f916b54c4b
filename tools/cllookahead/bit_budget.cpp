#include "tools/cllookahead/bit_budget.hpp"

#include <algorithm>

namespace cllookahead::program {
namespace {

constexpr size_t kSpanFrames = 12;
/// CRF 0 is lossless in x264, which a stream cannot turn to.
constexpr double kLowestBudgetCrf = 1;
/// The CRF stays while the end is expected within this share of the budget.
constexpr double kSlack = 0.01;
/// A change shows only after the frames that the encoder holds, so a larger step would overshoot.
constexpr double kLargestStep = 1;
/// The predictions count for as much as this share of the budget in coded frames.
constexpr double kTrust = 0.03;

}  // namespace

void BitBudget::predict(const RateCurve& frame) {
  if (frames_++ % kSpanFrames == 0) spans_.emplace_back();
  spans_.back().add(frame);
}

void BitBudget::begin(double bits) {
  budget_ = bits;
  coded_frames_ = 0;
  spent_ = spent_in_span_ = 0;
  left_ = {};
  for (const RateCurve& span : spans_) left_.add(span);
  seen_bits_ = seen_predicted_ = kTrust * bits;
  crf_ = lowest_crf_ = highest_crf_ = crf_for(bits);
}

double BitBudget::crf_for(double bits_left) const {
  return left_.crf_for(std::max(bits_left, 1.0) * seen_predicted_ / seen_bits_, kLowestBudgetCrf);
}

void BitBudget::spend(double bits) {
  spent_ += bits;
  spent_in_span_ += bits;
  const size_t position = coded_frames_++;
  if (position >= frames_ || (coded_frames_ % kSpanFrames != 0 && coded_frames_ != frames_)) return;

  RateCurve& span = spans_[position / kSpanFrames];
  const double predicted = span.at(crf_);
  left_.add(span, -1);
  seen_bits_ += spent_in_span_;
  seen_predicted_ += predicted;
  if (predicted > 0) span.scale(spent_in_span_ / predicted);
  spent_in_span_ = 0;
  if (coded_frames_ == frames_) return;

  const double left = budget_ - spent_;
  const double wanted =
      std::min(std::max(crf_, crf_for(left + kSlack * budget_)), crf_for(left - kSlack * budget_));
  crf_ = std::clamp(wanted, crf_ - kLargestStep, crf_ + kLargestStep);
  lowest_crf_ = std::min(lowest_crf_, crf_);
  highest_crf_ = std::max(highest_crf_, crf_);
}

bool BitBudget::can_improve() const {
  return spent_ < budget_ ? highest_crf_ > kLowestBudgetCrf : lowest_crf_ < kLargestCrf;
}

}  // namespace cllookahead::program
