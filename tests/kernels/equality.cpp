// The kernels and each SIMD version give the same bytes as plain C++.
#include <algorithm>
#include <cstring>

#include "engine/lookahead/propagation.hpp"
#include "tests/support/engine_test.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

/// Five frames as IDR, B, BREF, B, P: between them, every kind of cost and MB-tree step, and the
/// extrapolation beyond the last.
Finalization pyramid_of_five() {
  const auto frame = [](FrameType type, CostKey key, int64_t duration) {
    return PlannedFrame{.input = {.duration_ns = duration}, .scene = {}, .type = type, .key = key};
  };
  const Window window{frame(FrameType::kIdr, {0}, 40), frame(FrameType::kB, {1, 1, 1}, 20),
                      frame(FrameType::kBRef, {2, 2, 2}, 40), frame(FrameType::kB, {3, 1, 1}, 90),
                      frame(FrameType::kP, {4, 4}, 40)};
  Finalization finalization = schedule_propagation(window, 5, true, 100);
  g_assert_true(finalization.extrapolation.has_value());
  return finalization;
}

void assert_all_agree(const Clip& clip, const AnalysisSettings& settings = {}) {
  const std::vector<CostKey> keys{
      {0},    {1, 1},          {1, 0, 1},       {1, 1, 3},      {2, 2, 2},
      {4, 4}, {0, 0, 0, true}, {1, 1, 3, true}, {4, 4, 0, true}};
  const auto expected = oracle().load(clip, settings);
  expected->begin_finalizing(pyramid_of_five());
  const std::vector<BlockResults> expected_blocks = expected->finish_finalizing();

  for (const BackEnd& form : fast_back_ends()) {
    const auto actual = form.load(clip, settings);
    actual->prefetch(keys);
    for (int frame = 0; frame < 5; ++frame) {
      g_assert_true(std::ranges::equal(actual->thumbnail(frame), expected->thumbnail(frame)));
    }
    actual->begin_finalizing(pyramid_of_five());
    const std::vector<BlockResults> blocks = actual->finish_finalizing();
    // Last first, so that a fault shows before what it propagates to.
    for (int frame = 4; frame >= 0; --frame) assert_same(blocks[frame], expected_blocks[frame]);
    for (const CostKey& key : keys) {
      const Totals totals = actual->cost(key);
      const Totals expected_totals = expected->cost(key);
      g_assert_cmpmem(&totals, sizeof totals, &expected_totals, sizeof totals);
    }
  }
}

constexpr Size kOddSizes[] = {{2, 2}, {17, 17}, {3, 131}, {1043, 35}, {321, 181}};

}  // namespace

// Small enough for an interpreter that checks every access.
ENGINE_TEST(small, lifelike) { assert_all_agree(lifelike_clip({67, 49}), {.search_range = 32}); }

ENGINE_TEST(small, extreme) { assert_all_agree(extreme_clip({17, 17}), {.search_range = 16}); }

ENGINE_TEST(small, random) { assert_all_agree(random_clip({2, 2})); }

ENGINE_TEST(equality, lifelike) {
  for (const Size size : kOddSizes) assert_all_agree(lifelike_clip(size));
}

ENGINE_TEST(equality, changing_light) {
  for (const Lighting& lighting : lightings())
    assert_all_agree(lit_clip({171, 53}, 5, lighting, 0, 1.5));
}

ENGINE_TEST(equality, random) {
  for (const Size size : kOddSizes) assert_all_agree(random_clip(size));
}

ENGINE_TEST(equality, extreme) {
  for (const Size size : kOddSizes) assert_all_agree(extreme_clip(size));
}

ENGINE_TEST(equality, flat) {
  for (const Size size : kOddSizes) {
    assert_all_agree(painted_clip(size, [](int, int, int frame) { return frame / 2 * 128; }));
  }
}

ENGINE_TEST(equality, settings_at_their_limits) {
  const AnalysisSettings least{.search_range = kMinSearchRange,
                               .lambda = 0,
                               .intra_modes = 8,
                               .aq_strength = 0,
                               .fade_weights = false,
                               .weighted_bipred = false,
                               .propagation_strength = 0};
  const AnalysisSettings most{.search_range = kMaxSearchRange,
                              .lambda = kMaxLambda,
                              .aq_strength = kMaxAqStrength,
                              .propagation_strength = kMaxPropagationStrength};
  for (const AnalysisSettings& settings : {least, most}) {
    assert_all_agree(lifelike_clip({643, 97}), settings);
    assert_all_agree(extreme_clip({97, 643}), settings);
  }
}

// Too many blocks for one work-group to run the last coarse pass, and results that take the
// queue for downloads.
ENGINE_TEST(equality, large) { assert_all_agree(lifelike_clip({1251, 435})); }

ENGINE_TEST(equality, longest_sides) {
  assert_all_agree(random_clip({kMaxPictureSide, 18}));
  assert_all_agree(random_clip({18, kMaxPictureSide}));
}

ENGINE_TEST(equality, sixteen_b_frames_in_any_order) {
  const Clip clip = make_clip(18, [](int frame) {
    return moved_texture({75, 51}, 1.3 * frame, 0);
  });
  const auto expected = oracle().load(clip);
  for (const BackEnd& form : fast_back_ends()) {
    const auto actual = form.load(clip);
    for (int frame = 16; frame > 0; --frame) {
      const CostKey key{frame, frame, 17 - frame, frame % 2 == 0};
      g_assert_cmpuint(actual->cost(key).cost, ==, expected->cost(key).cost);
    }
  }
}

// Threads take bands of rows, which must join as if one had done them all.
ENGINE_TEST(equality, any_number_of_bands) {
  for (const int height : {127, 128, 211, 600}) {
    const Clip clip = lifelike_clip({97, height});
    const LookaheadSettings settings{.plan = {.b_adapt = BAdapt::kNone}};
    const auto expected = run_engine(clip, settings, {.threads = 1});
    for (const int threads : {2, 7})
      assert_same(run_engine(clip, settings, {.threads = threads}), expected);
  }
}
