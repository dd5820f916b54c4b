#include "engine/lookahead/scenes/classifier.hpp"

#include <algorithm>

#include "engine/simd/wide.hpp"

namespace cllookahead::scenes {
namespace {

constexpr int kWidth = Classifier::kWidth;
/// Each stage after the first looks back by this many pictures, and by twice as many.
constexpr std::array kStrides = {1, 3, 9};
/// The future pictures that a picture's score reads, as offsets.
constexpr std::array kAhead = {0, 1, 2, 3, 5, 9, 16, Classifier::kFuturePictures};
constexpr int kOutputs = 8;

/// Activations and weights have 8 fractional bits. They stay below 16 and 4, so no sum overflows.
constexpr int kFractionBits = 8;
constexpr int kMaxActivation = (16 << kFractionBits) - 1;

template <int kInputs, int kUnits>
struct Layer {
  std::array<int16_t, kInputs * kUnits> weights;
  std::array<int16_t, kUnits> biases;

  [[nodiscard]] int sum(int unit, const std::array<int16_t, kInputs>& inputs) const {
    int sum = 1 << (kFractionBits - 1);
    for (int i = 0; i < kInputs; ++i) sum += weights[unit * kInputs + i] * inputs[i];
    return (sum >> kFractionBits) + biases[unit];
  }

  /// ReLU of each unit's sum, added to `base` as a residual connection.
  [[nodiscard]] std::array<int16_t, kUnits> apply(const std::array<int16_t, kInputs>& inputs,
                                                  std::array<int16_t, kUnits> base = {}) const {
    simd::widened([&] {
      for (int unit = 0; unit < kUnits; ++unit) {
        base[unit] = std::min(base[unit] + std::max(sum(unit, inputs), 0), kMaxActivation);
      }
    });
    return base;
  }
};

struct Network {
  Features means;
  Features scales;  ///< Bring each feature's deviation to 1.
  Layer<kFeatures, kWidth> entry;
  std::array<Layer<3 * kWidth, kWidth>, kStrides.size()> stages;
  Layer<kAhead.size() * kWidth, kWidth> gather;
  Layer<kWidth, kWidth> weigh;
  Layer<kWidth, kOutputs> decide;
};

constexpr Network kNetwork = {
#include "engine/lookahead/scenes/classifier_weights.inc"
};

}  // namespace

const Classifier::State& Classifier::state(int64_t number, int stage) const {
  static constexpr State kAbsent{};
  const bool absent = number < 0 || number >= oldest_ + std::ssize(pictures_);
  return absent ? kAbsent : pictures_[number - oldest_][stage];
}

void Classifier::add_picture(const Features& features) {
  Features scaled;
  for (int i = 0; i < kFeatures; ++i) {
    const int value = (features[i] - kNetwork.means[i]) * kNetwork.scales[i] >> kFractionBits;
    scaled[i] = std::clamp(value, -kMaxActivation, kMaxActivation);
  }
  const int64_t number = oldest_ + std::ssize(pictures_);
  Stages& stages = pictures_.emplace_back();
  stages[0] = kNetwork.entry.apply(scaled);
  for (int stage = 0; stage < std::ssize(kStrides); ++stage) {
    std::array<int16_t, 3 * kWidth> inputs;
    for (int tap = 0; tap < 3; ++tap) {
      std::ranges::copy(state(number - tap * kStrides[stage], stage), &inputs[tap * kWidth]);
    }
    stages[stage + 1] = kNetwork.stages[stage].apply(inputs, stages[stage]);
  }
}

SceneScore Classifier::classify(int64_t number) const {
  std::array<int16_t, kAhead.size() * kWidth> inputs;
  for (size_t tap = 0; tap < kAhead.size(); ++tap) {
    std::ranges::copy(state(number + kAhead[tap], kStrides.size()), &inputs[tap * kWidth]);
  }
  const State gathered = kNetwork.gather.apply(inputs);
  const State weighed = kNetwork.weigh.apply(gathered, gathered);
  std::array<int, kOutputs> logits;
  for (int output = 0; output < kOutputs; ++output) {
    logits[output] = kNetwork.decide.sum(output, weighed);
  }
  const auto kinds = logits.begin() + 4;
  return {.cut = logits[0],
          .echo = logits[1],
          .flash = logits[2],
          .gradual = logits[3],
          .kind = static_cast<RampKind>(std::max_element(kinds, logits.end()) - kinds)};
}

void Classifier::forget_before(int64_t number) {
  for (; oldest_ < number - 2 * kStrides.back(); ++oldest_) pictures_.pop_front();
}

}  // namespace cllookahead::scenes
