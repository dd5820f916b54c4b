// Offsets where the window is too short to see how long a block lasts.
#include <numeric>

#include "engine/lookahead/persistence.hpp"
#include "tests/engine/films.hpp"

namespace cllookahead::test::films {
namespace {

constexpr PlanSettings kNoWindow{.depth = 0};

double mean_offset(const FrameResult& result) {
  const std::span<const float> offsets = result.blocks.propagation_offsets;
  return std::reduce(offsets.begin(), offsets.end(), 0.0) / static_cast<double>(offsets.size());
}

double snow(int frame, int x, int y) { return 256 * noise(x, y, frame); }

/// Five blocks square, in block rows 1 to 5. It moves right by a block a frame.
double square_on_snow(int frame, int x, int y) {
  const int inside = x - 16 * frame;
  return inside >= 0 && inside < 80 && y >= 16 && y < 96 ? texture(inside, y, 1)
                                                         : 112 + snow(frame, x, y) / 8;
}

ENGINE_TEST(no_window, offsets_are_strong_on_a_still_and_near_zero_on_noise) {
  const Results still = analyse(shoot(16, shot(1, 0)), kNoWindow);
  g_assert_cmpfloat(mean_offset(still.front()), <, -2);
  g_assert_cmpfloat(mean_offset(still.back()), <, -8);
  g_assert_cmpfloat(mean_offset(analyse(shoot(16, snow), kNoWindow).back()), >, -1);
}

ENGINE_TEST(no_window, offsets_go_with_a_moving_object) {
  const BlockResults blocks = analyse(shoot(16, square_on_snow, {384, 112}), kNoWindow)[15].blocks;
  const auto offset = [&](int x) { return blocks.propagation_offsets[3 * blocks.columns + x]; };
  g_assert_cmpfloat(offset(17), <, -8);
  g_assert_cmpfloat(offset(5), >, -1);
  g_assert_cmpfloat(offset(22), >, -1);
}

ENGINE_TEST(no_window, a_block_remembers_the_one_that_its_vector_points_to) {
  const auto steadied = [](bool cut) {
    Persistence persistence(2);
    const auto next = [&](const std::vector<float>& offsets, const std::vector<Vector>& motion) {
      FrameResult result{.scene = {.cut = cut},
                         .blocks = {.columns = 3,
                                    .rows = 1,
                                    .coding_motion = motion,
                                    .propagation_offsets = offsets,
                                    .owner = std::make_shared<int>()}};
      persistence.steady(result);
      const std::span<const float> steady = result.blocks.propagation_offsets;
      return std::vector(steady.begin(), steady.end());
    };
    next({-40, 0, 0}, std::vector<Vector>(3));
    return next({0, 0, 0}, {{64, 0}, {0, 0}, {-128, 0}});
  };
  const std::vector<float> followed = steadied(false);
  g_assert_cmpfloat(followed[0], ==, followed[1]);
  g_assert_cmpfloat(followed[2], <, followed[1]);
  const std::vector<float> forgotten = steadied(true);
  g_assert_cmpfloat(forgotten[2], ==, forgotten[1]);
}

ENGINE_TEST(no_window, no_strength_gives_no_offsets) {
  const LookaheadSettings settings{.analysis = {.propagation_strength = 0}, .plan = kNoWindow};
  for (const FrameResult& result : run_engine(shoot(4, shot(1, 0)), settings)) {
    g_assert_cmpfloat(mean_offset(result), ==, 0);
  }
}

ENGINE_TEST(no_window, every_back_end_and_pacing_gives_the_same_offsets) {
  const Clip clip = shoot(12, edit({{0, square_on_snow}, {7, noisy(shot(2, 2.5), 3)}}));
  const Results expected = analyse(clip, kNoWindow);
  g_assert_cmpfloat(mean_offset(expected.back()), <, -2);
  for (const Resources& resources : every_pacing()) {
    assert_same(run_engine(clip, {.plan = kNoWindow}, resources), expected);
  }
}

// By themselves, four frames are worth 4.6 QP at most.
ENGINE_TEST(short_window, comes_near_a_deep_one_on_a_still) {
  const Clip clip(110, moved_texture({96, 64}, 0, 0));
  const auto offset_at = [&](int depth) {
    return mean_offset(analyse(clip, {.depth = depth, .bframes = 0})[5]);
  };
  const double deep = offset_at(100);
  g_assert_cmpfloat(deep, <, -10);
  for (const int depth : {0, 4, 20}) g_assert_cmpfloat_with_epsilon(offset_at(depth), deep, 1.5);
}

ENGINE_TEST(short_window, expects_nothing_beyond_the_end_of_the_stream) {
  const Results results = analyse(shoot(20, shot(1, 0)), {.depth = 4, .bframes = 0});
  g_assert_cmpfloat(mean_offset(results[5]), <, -8);
  g_assert_cmpfloat(mean_offset(results.back()), ==, 0);
}

}  // namespace
}  // namespace cllookahead::test::films
