// The classifier's input: how a picture differs from earlier ones. The weights are fitted to these
// features, so any change here or to what they read needs a run of tools/fit/scene_fit.py.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/lookahead/scenes/pictures.hpp"

namespace cllookahead::scenes {

/// A whole number of SIMD vectors.
inline constexpr int kFeatures = 208;
using Features = std::array<int16_t, kFeatures>;

class FeatureTracker {
 public:
  using Visit = std::function<void(const Features&)>;

  /// Takes the frames' sketches in turn, from 0, and may move from them. It visits each that is a
  /// new picture. The `pool` changes no result.
  void add(std::span<Sketch> sketches, ThreadPool& pool, const Visit& visit);

  /// During a visit, that picture at a `lag` of 0, or one at any of kLags before it.
  [[nodiscard]] const Picture& back(int lag) const { return pictures_[newest_ - lag]; }

 private:
  /// For each of kLags. If one is empty, the last values still hold.
  using LagFeatures = std::array<std::vector<int16_t>, kLags.size()>;

  void describe_lags(int64_t number, LagFeatures& lags) const;
  void describe_newest(const LagFeatures& lags);

  Pictures pictures_;
  int64_t newest_ = -1;
  std::array<LagFeatures, Pictures::kBatch> batch_;
  Features features_{};
  std::array<ptrdiff_t, kLags.size()> lag_sizes_{};
};

}  // namespace cllookahead::scenes
