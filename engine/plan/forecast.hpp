// Predicts the frames in a plan's coming lists, of which only the type and the cost are known.
#pragma once

#include <array>
#include <vector>

#include "engine/plan/rate_curve.hpp"

namespace cllookahead {

/// A coming frame is taken to be like the last one of its type, with its blocks' costs scaled.
class Forecast {
 public:
  explicit Forecast(const Encoding& encoding)
      : meter_(encoding), has_b_frames_(encoding.has_b_frames) {}

  /// Measures the next frame as LoadMeter::next() does, and keeps it as an example.
  std::optional<FrameLoad> add(const std::optional<FramePlan>& plan, uint64_t duration,
                               std::optional<FrameType> type = std::nullopt);

  /// For a coming frame, once a frame with blocks has been added.
  [[nodiscard]] FrameLoad load_of(FrameType planned, uint64_t cost) const;

  /// For all frames after `newest`, coded at `size` and each `seconds` long. It asks the rate model
  /// far less often than load_of() for each would, and is safer far from the examples.
  [[nodiscard]] std::vector<Demand> demands(const FramePlan& newest, Size size,
                                            double seconds) const;
  /// The same in half the time, without the errors.
  [[nodiscard]] std::vector<RateCurve> bits(const FramePlan& newest, Size size,
                                            double seconds) const;

 private:
  struct Example {
    FrameLoad load;
    uint64_t cost = 0;
  };

  [[nodiscard]] const Example& example_for(FrameType planned) const;
  [[nodiscard]] std::vector<Demand> predict(const FramePlan& newest, const Demand& typical,
                                            const auto& demand_of) const;

  LoadMeter meter_;
  bool has_b_frames_;
  std::array<Example, kFrameTypes> examples_;  ///< By planned type.
  FrameType newest_ = FrameType::kIdr;
};

}  // namespace cllookahead
