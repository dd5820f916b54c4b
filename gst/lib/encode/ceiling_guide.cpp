#include "gst/lib/encode/ceiling_guide.hpp"

#include <algorithm>

#include "gst/lib/encode/bitrate_guide.hpp"

namespace cllookahead::encode {

namespace {

/// Shares of the buffer: at the start, after the frames foreseen, and after any one of them.
constexpr double kFirstFill = 0.9;
constexpr double kWantedFill = 0.6;
constexpr double kGuardedFill = 0.25;

}  // namespace

CeilingGuide::CeilingGuide(const CodecFacts& facts)
    : facts_(facts), meter_(encoding_of(facts)), fill_(kFirstFill * buffer_bits()) {}

void CeilingGuide::adjust(const CodecInput& input, GstBuffer* buffer,
                          const std::optional<GstClLookaheadFrameInfo>& plan) {
  const double crf = facts_.blindly_capped_crf.value_or(0);
  Pending frame{1000.0 * facts_.rates.peak * facts_.rates.usable(input.duration) / GST_SECOND};
  const std::optional<FrameLoad> load = meter_.next(buffer, input.duration, input.type);
  if (load && plan) {
    if (!is_b(load->type)) affordable_crf_ = affordable_crf(*load, *plan, frame.earned_bits);
    frame.type = load->type;
    frame.predicted_bits = predict_bits(*load, size(), std::max(crf, affordable_crf_));
  }
  pending_.emplace(input.number, frame);
  const auto lift = static_cast<float>(std::max(affordable_crf_ - crf, 0.0));
  for (float& offset : input.offsets) offset += lift;
}

void CeilingGuide::learn(const Packet& packet) {
  const auto node = pending_.extract(packet.number);
  if (!node) return;
  const Pending& frame = node.mapped();
  const double bits = 8.0 * static_cast<double>(packet.bytes.size());
  fill_ = std::clamp(fill_ - bits + frame.earned_bits, 0.0, buffer_bits());
  if (frame.predicted_bits > 0) correction_.learn(frame.type, frame.predicted_bits, bits);
}

double CeilingGuide::affordable_crf(const FrameLoad& load, const GstClLookaheadFrameInfo& plan,
                                    double earned_bits) const {
  std::vector<RateCurve> frames;
  const auto add = [&](const FrameLoad& frame) {
    frames.emplace_back(frame, size()) *= correction_.factor(frame.type);
  };
  add(load);
  std::ranges::for_each(coming_loads(meter_, plan), add);

  const double first_fill = expected_fill();
  const auto fits = [&](double crf) {
    double fill = first_fill;
    double earned = 0;
    for (const RateCurve& frame : frames) {
      fill -= frame.bits(crf);
      if (fill < std::min(kGuardedFill * buffer_bits(), first_fill / 2)) return false;
      fill += earned_bits;
      earned += earned_bits;
      // Nothing that is saved now would reach the later frames.
      if (fill >= buffer_bits()) return true;
    }
    return fill >= std::min(kWantedFill * buffer_bits(), first_fill + earned / 2);
  };
  double low = 0;
  double high = kLargestCrf;
  while (high - low > 0.1) {
    const double middle = (low + high) / 2;
    (fits(middle) ? high : low) = middle;
  }
  return high;
}

double CeilingGuide::expected_fill() const {
  const double least = std::min(fill_, kGuardedFill * buffer_bits());
  double fill = fill_;
  for (const auto& [number, frame] : pending_) {
    const double bits = frame.predicted_bits * correction_.factor(frame.type);
    if (bits > 0) fill = std::clamp(fill - bits + frame.earned_bits, least, buffer_bits());
  }
  return fill;
}

}  // namespace cllookahead::encode
