// What the tests of motion estimation share: inputs, and runs of the engine.
#pragma once

#include "engine/motion/estimator.hpp"
#include "tests/support/engine_test.hpp"

namespace cllookahead::test {

using motion::Distortion;
using motion::Field;
using motion::Penalty;
using motion::Precision;

inline constexpr int kBlockSizes[] = {16, 8, 4};
inline constexpr Distortion kMeasures[] = {Distortion::kSad, Distortion::kHadamard};

/// Random counts and vectors. One in sixteen components is as large as can be.
struct RandomSets {
  RandomSets(int macroblocks, int entries, int each, int seed) {
    for (int i = 0; i < macroblocks; ++i) counts.push_back(noise(i, 0, seed) * (entries + 1));
    const auto component = [=](int i, int axis) -> int16_t {
      const int value = static_cast<int>(noise(i, axis, seed) * 192) - 96;
      return value < -90 ? INT16_MIN : value >= 90 ? INT16_MAX : value;
    };
    for (int i = 0; i < macroblocks * entries * each; ++i) {
      vectors.push_back({component(i, 1), component(i, 2)});
    }
  }
  [[nodiscard]] motion::VectorSets view() const { return {counts, vectors}; }

  std::vector<uint8_t> counts;
  std::vector<Vector> vectors;
};

/// Asks for everything that a bidirectional engine can do.
struct RandomRequest {
  RandomRequest(int macroblocks, int check_size)
      : predictors(macroblocks, 8, 1, 1),
        backward(macroblocks, 8, 1, 2),
        skips(macroblocks, 8, check_size == 16 ? 1 : 4, 3),
        pairs(macroblocks, 4, check_size == 16 ? 2 : 8, 4),
        request{predictors.view(), backward.view(), skips.view(), pairs.view(), check_size} {}

  RandomSets predictors, backward, skips, pairs;
  motion::Request request;
};

using Inputs = std::vector<motion::Input>;

inline Inputs inputs_of(const Clip& clip, const motion::Request& request = {},
                        const std::vector<Vector>& coarse_vectors = {}) {
  Inputs inputs;
  for (const Picture& picture : clip) inputs.push_back({picture.view(), coarse_vectors, request});
  return inputs;
}

inline std::vector<Field> estimate(const Inputs& inputs, const motion::MotionSettings& settings,
                                   Resources resources = {}) {
  resources.timeouts = kPatience;
  motion::Estimator engine(inputs[0].luma.size, settings, resources);
  return run_all(engine, inputs);
}

inline void assert_same_fields(const std::vector<Field>& actual,
                               const std::vector<Field>& expected) {
  g_assert_cmpuint(actual.size(), ==, expected.size());
  for (size_t frame = 0; frame < actual.size(); ++frame) {
#define ASSERT_SAME(array) \
  g_assert_true(std::ranges::equal(actual[frame].array, expected[frame].array))
    ASSERT_SAME(forward.motion);
    ASSERT_SAME(forward.residuals);
    ASSERT_SAME(backward.motion);
    ASSERT_SAME(backward.residuals);
    ASSERT_SAME(blend_residuals);
    ASSERT_SAME(skip_residuals);
    ASSERT_SAME(pair_residuals);
    for (size_t size = 0; size < motion::kIntraSizes.size(); ++size) {
      ASSERT_SAME(intra[size].modes);
      ASSERT_SAME(intra[size].residuals);
    }
#undef ASSERT_SAME
  }
}

inline Clip painted_frames(Size size, const std::function<double(int x, int y, int frame)>& luma) {
  return make_clip(
      3, [&](int frame) { return Picture(size, [&](int x, int y) { return luma(x, y, frame); }); });
}

inline Clip drifting(Size size) {
  return painted_frames(size, [](int x, int y, int frame) {
    return texture(x - 1.25 * frame, y + 2.5 * frame, 1) + 6 * noise(x, y, frame);
  });
}

/// Black and white: the largest sums, and half pixels that overshoot both ways.
inline Clip worst_case(Size size) {
  return painted_frames(size, [](int x, int y, int frame) {
    return (x < 40 ? frame == 1 : (noise(x, y, 1) < 0.5) == (frame == 1)) ? 255 : 0;
  });
}

}  // namespace cllookahead::test
