// Cuts and flashes, on generated footage.
#include "tests/engine/films.hpp"

using namespace cllookahead;
using namespace cllookahead::test;
using namespace cllookahead::test::films;

namespace {

const Film kThreeShots = edit({{0, shot(1)}, {15, shot(2, -3)}, {30, shot(3, 0)}});

}  // namespace

ENGINE_TEST(cuts, are_exact_between_similar_shots_at_any_depth) {
  const Clip clip = shoot(45, kThreeShots);
  for (const int depth : {0, 1, 2, 3, 8, 60, kMaxDepth}) {
    ASSERT_MARKS(analyse(clip, {.depth = depth}), "cut 15, cut 30");
  }
  ASSERT_MARKS(analyse(clip, {.bframes = 0}, false), "cut 15, cut 30");
}

ENGINE_TEST(cuts, are_found_in_hard_footage) {
  const Film captioned = [](int frame, int x, int y) {
    return y >= 72 ? texture(x, y, 9) : kThreeShots(frame, x, y);
  };
  const Film fast = edit({{0, shot(1, 40)}, {15, shot(2, -25)}, {30, shot(3, 60)}});
  for (const Film& film :
       {letterboxed(kThreeShots), noisy(kThreeShots, 50), lit(kThreeShots, 0.1),
        noisy(lit(kThreeShots, 0.2), 8), captioned, above_banner(kThreeShots), fast}) {
    const Clip clip = shoot(45, film);
    ASSERT_MARKS(analyse(clip), "cut 15, cut 30");
    ASSERT_MARKS(analyse(clip, {.depth = 0}), "cut 15, cut 30");
  }
}

ENGINE_TEST(cuts, need_no_change_of_layout) {
  const Film film = [](int frame, int x, int y) {
    return 0.7 * x + 0.4 * y + 0.3 * kThreeShots(frame, x, y);
  };
  ASSERT_MARKS(analyse(shoot(45, film)), "cut 15, cut 30");
}

ENGINE_TEST(cuts, may_be_close_together_and_at_the_ends) {
  const Film film = edit({{0, shot(1)},
                          {1, shot(2)},
                          {10, shot(3)},
                          {12, shot(4)},
                          {16, shot(5)},
                          {24, shot(6)},
                          {25, shot(7)},
                          {34, shot(8)}});
  ASSERT_MARKS(analyse(shoot(35, film)), "cut 1, cut 10, cut 12, cut 16, cut 24, cut 25, cut 34");
  const Film burst = edit(
      {{0, shot(1)}, {12, shot(2)}, {13, shot(3)}, {15, shot(4)}, {16, shot(5)}, {18, shot(6)}});
  ASSERT_MARKS(analyse(shoot(30, burst)), "cut 12, cut 13, cut 15, cut 16, cut 18");
  ASSERT_MARKS(analyse(shoot(2, edit({{0, flat(kBlack)}, {1, shot(1)}})), {.depth = 0}), "cut 1");
}

ENGINE_TEST(cuts, are_found_among_repeated_frames) {
  const Film fast = edit({{0, shot(1, 5)}, {24, shot(2, 10)}});
  for (const int repeats : {2, 3, 6}) {
    const Clip clip =
        shoot(48, [&](int frame, int x, int y) { return fast(frame - frame % repeats, x, y); });
    ASSERT_MARKS(analyse(clip), "cut 24");
    ASSERT_MARKS(analyse(clip, {.depth = 0}), "cut 24");
  }
  const Film slides = [](int frame, int x, int y) { return texture(x, y, frame / 5); };
  ASSERT_MARKS(analyse(shoot(25, slides)), "cut 5, cut 10, cut 15, cut 20");
}

ENGINE_TEST(cuts, lead_into_and_out_of_black) {
  const Film film = edit({{0, flat(kBlack)}, {10, shot(1)}, {20, flat(kBlack)}, {26, shot(2)}});
  ASSERT_MARKS(analyse(shoot(35, film)), "cut 10, cut 20, cut 26");
}

ENGINE_TEST(cuts, with_a_mixed_frame_count_once) {
  const Results results = analyse(shoot(30, blend(shot(1), shot(2), 15, 16)));
  g_test_message("%s", marks_of(results).c_str());
  g_assert_cmpuint(frames_with(results, &SceneMarks::cut).size(), ==, 1);
  g_assert_cmpuint(keyframes_of(results).size(), ==, 1);
}

ENGINE_TEST(cuts, are_found_between_test_patterns) {
  const Film snow = noisy(flat(128), 127);
  const Film bars = [](int frame, int x, int y) {
    const int bar = x * 7 / kSceneSize.width;
    return x > 144 && y > 84 ? 255 * noise(x, y, frame) : kWhite - 30 * bar;
  };
  const Film ball = [](int frame, int x, int y) {
    return std::hypot(x - 96 - 70 * std::sin(frame / 9.0), y - 56 - 30 * std::sin(frame / 7.0)) < 20
               ? kWhite
               : kBlack;
  };
  const Clip clip = shoot(
      90, edit({{0, snow}, {15, bars}, {30, ball}, {45, flat(81)}, {60, flat(41)}, {75, snow}}));
  for (const int depth : {0, 60}) {
    ASSERT_MARKS(analyse(clip, {.depth = depth}), "cut 15, cut 30, cut 45, cut 60, cut 75");
  }
}

ENGINE_TEST(cuts, are_found_in_tiny_pictures) {
  const Film film = edit({{0, lit(shot(1, 0.2), 0.4)}, {15, lit(shot(2, 0.2), 0.4, 120)}});
  for (const Size size : {Size{2, 2}, {17, 17}, {64, 48}, {600, 2}, {2, 300}}) {
    ASSERT_MARKS(analyse(shoot(30, film, size)), "cut 15");
    ASSERT_MARKS(analyse(shoot(30, flat(kBlack), size)), "");
  }
}

ENGINE_TEST(cuts, are_not_made_by_motion_or_light) {
  const auto pan = [](const std::function<int(int)>& position) -> Film {
    return [=](int frame, int x, int y) { return texture(x + position(frame), y, 1); };
  };
  const Film sudden = pan([](int frame) { return 60 * std::clamp(frame - 10, 0, 10); });
  const Film leap = pan([](int frame) { return frame < 15 ? 0 : 40; });
  const Film shaking = pan([](int frame) { return static_cast<int>(50 * noise(frame, 0, 0)); });
  const Film lamp = edit({{0, lit(shot(1), 0.6)}, {15, shot(1)}});
  const Film dusk = blend(shot(1, 0), lit(shot(1, 0), 0.4), 5, 25);
  for (const Film& film : {shot(1, 300), sudden, leap, shaking, lamp, dusk}) {
    const Clip clip = shoot(30, film);
    ASSERT_MARKS(analyse(clip), "");
    ASSERT_MARKS(analyse(clip, {}, false), "");
    ASSERT_MARKS(analyse(clip, {.depth = 0}), "");
  }
}

ENGINE_TEST(cuts, are_not_made_by_lamps_or_fireworks) {
  const Film room = shot(1, 0);
  const Film switched = edit({{0, room}, {12, noisy(lit(room, 0.2), 5)}, {26, room}});
  const Film flickering = [&](int frame, int x, int y) {
    return room(frame, x, y) * (0.4 + 0.6 * noise(frame, 0, 5));
  };
  const Film spotlit = [&](int frame, int x, int y) {
    return room(frame, x, y) * (frame / 7 % 2 == 0 ? 0.3 : 0.3 + 0.7 * x / kSceneSize.width);
  };
  const Film fireworks = [&](int frame, int x, int y) {
    const double distance = std::hypot(x - 40 - 35 * (frame / 10), y - 30);
    return 0.3 * room(frame, x, y) + 170 * std::exp(-distance / 40 - frame % 10 / 3.0);
  };
  for (const Film& film : {switched, flickering, spotlit, fireworks}) {
    const Results results = analyse(shoot(40, film));
    g_test_message("%s", marks_of(results).c_str());
    g_assert_true(keyframes_of(results).empty());
    g_assert_true(frames_with(results, &SceneMarks::transition_start).empty());
  }
}

ENGINE_TEST(screens, new_text_is_a_new_shot) {
  const auto slide = [](int seed) -> Film {
    return [=](int, int x, int y) { return page(seed, x, y); };
  };
  const Film cuts = edit({{0, slide(1)}, {12, slide(2)}, {24, slide(3)}});
  ASSERT_MARKS(analyse(shoot(36, cuts, kScreenSize)), "cut 12, cut 24");
  assert_one_transition(analyse(shoot(45, blend(slide(1), slide(2), 15, 29), kScreenSize)),
                        Transition::kDissolve, 15, 29);
}

ENGINE_TEST(screens, a_pointer_typing_and_scrolling_are_none) {
  const Film pointer = [](int frame, int x, int y) {
    return std::hypot(x - 300 * noise(frame / 3, 0, 1), y - 5 * frame) < 6 ? kBlack : page(1, x, y);
  };
  const Film typing = [](int frame, int x, int y) { return page(1, x, y, 100 + 3 * frame); };
  const Film scrolling = [](int frame, int x, int y) {
    return page(1, x, y + 6 * std::clamp(frame - 8, 0, 15));
  };
  const Film by_notches = [](int frame, int x, int y) { return page(1, x, y + frame / 8 * 40); };
  for (const Film& film : {pointer, typing, scrolling, by_notches}) {
    ASSERT_MARKS(analyse(shoot(32, film, kScreenSize)), "");
  }
}

ENGINE_TEST(cuts, only_grow_in_number_with_the_sensitivity) {
  // Each shot has more noise than the one before, so each cut is less clear.
  const Clip clip = shoot(96, [](int frame, int x, int y) {
    const int number = frame / 12;
    return noisy(lit(shot(number, 2 * number), 0.3, 90), 12 * number)(frame, x, y);
  });
  const auto cuts_at = [&](int scenecut) {
    return frames_with(analyse(clip, {.scenecut = scenecut}), &SceneMarks::cut);
  };
  std::vector<int> fewer;
  for (const int scenecut : {1, 5, 20, 40, 100}) {
    const std::vector<int> cuts = cuts_at(scenecut);
    g_assert_true(std::ranges::includes(cuts, fewer));
    fewer = cuts;
  }
  g_assert_cmpuint(cuts_at(1).size(), <, cuts_at(100).size());
  g_assert_true(cuts_at(0) == cuts_at(40));
  g_assert_true(keyframes_of(analyse(clip, {.scenecut = 0})).empty());
}

ENGINE_TEST(flashes, of_up_to_three_frames_are_no_cuts) {
  for (const double speed : {0, 9}) {
    const Film scene = shot(1, speed);
    for (const Film& light : {flat(kWhite), lit(scene, 1.5, 60), flat(kBlack), shot(2)}) {
      const Clip clip = shoot(50, edit({{0, scene},
                                        {13, light},
                                        {14, scene},
                                        {23, light},
                                        {25, scene},
                                        {38, light},
                                        {41, scene}}));
      for (const Results& results : {analyse(clip, {.depth = 8}), analyse(clip, {}, false)}) {
        ASSERT_MARKS(results, "flash 13, flash 23, flash 24, flash 38, flash 39, flash 40");
        g_assert_true(keyframes_of(results).empty());
      }
    }
  }
}

ENGINE_TEST(flashes, may_die_away) {
  const Film film = edit({{0, shot(1)},
                          {15, flat(kWhite)},
                          {16, lit(shot(1), 1, 80)},
                          {17, lit(shot(1), 1, 45)},
                          {18, shot(1)}});
  ASSERT_MARKS(analyse(shoot(30, film)), "flash 15, flash 16, flash 17");
}

ENGINE_TEST(flashes, of_a_strobe_hide_no_cut) {
  for (const int period : {2, 3, 5}) {
    const auto is_lit = [=](int frame) { return frame >= 5 && frame < 27 && frame % period == 0; };
    const Results results = analyse(shoot(40, [&](int frame, int x, int y) {
      return is_lit(frame) ? kWhite : texture(x + 3 * frame, y, frame / 30);
    }));
    for (int frame = 0; frame < 40; ++frame)
      g_assert_cmpint(results[frame].scene.flash, ==, is_lit(frame));
    g_assert_true(frames_with(results, &SceneMarks::cut) == std::vector{30});
  }
}
