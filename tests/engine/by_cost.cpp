// Frame types where the costs decide on keyframes.
#include "tests/engine/films.hpp"

namespace cllookahead::test::films {
namespace {

Results by_cost(const Clip& clip, PlanSettings plan = {}) {
  plan.keyframes_by = KeyframesBy::kCost;
  return analyse(clip, plan);
}

ENGINE_TEST(by_cost, a_window_on_a_desktop_is_a_cut_without_a_keyframe) {
  const Film desktop = [](int, int x, int y) { return page(1, x, y); };
  const Film opened = [](int, int x, int y) {
    return x >= 192 ? 0.5 * texture(x / 4.0, y / 4.0, 2) : page(1, x, y);
  };
  for (const int at : {20, 21, 22}) {
    const Clip clip = shoot(36, edit({{0, desktop}, {at, opened}}), kScreenSize);
    g_assert_true(keyframes_of(analyse(clip)) == std::vector{at});
    const Results results = by_cost(clip);
    g_assert_true(frames_with(results, &SceneMarks::cut) == std::vector{at});
    g_assert_true(keyframes_of(results).empty());
    // No B-frame lies across the cut.
    g_assert_true(plan_of(results).substr(at - 1, 2) == "PP");
  }
}

ENGINE_TEST(by_cost, a_whole_new_picture_gets_a_keyframe_at_any_depth) {
  const Clip clip = shoot(36, edit({{0, shot(1)}, {20, shot(2)}}));
  for (const int depth : {0, 60}) {
    const Results results = by_cost(clip, {.depth = depth});
    g_assert_true(keyframes_of(results) == std::vector{20});
    g_assert_true(results[20].type == FrameType::kIdr);
  }
  g_assert_true(keyframes_of(by_cost(clip, {.scenecut = 0})).empty());
}

ENGINE_TEST(by_cost, noise_gets_a_keyframe_only_where_it_starts) {
  const Film snow = [](int frame, int x, int y) { return 256 * noise(x, y, frame); };
  const Clip clip = shoot(50, edit({{0, shot(1)}, {20, snow}}));
  for (const int depth : {0, 60}) {
    g_assert_true(keyframes_of(by_cost(clip, {.depth = depth})) == std::vector{20});
  }
}

ENGINE_TEST(by_cost, a_flash_gets_no_keyframe) {
  const Results results = by_cost(shoot(36, edit({{0, shot(1)}, {20, shot(2)}, {21, shot(1)}})));
  ASSERT_MARKS(results, "flash 20");
  g_assert_true(keyframes_of(results).empty());
}

}  // namespace
}  // namespace cllookahead::test::films
