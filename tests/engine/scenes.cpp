// Cuts, flashes and transitions, on generated footage and on the clips.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <map>
#include <utility>

#include "tests/support/engine_test.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr Size kSceneSize{192, 112};
constexpr double kBlack = 16;
constexpr double kWhite = 235;

using Film = std::function<double(int frame, int x, int y)>;
using Results = std::vector<FrameResult>;

Clip shoot(int frames, const Film& film, Size size = kSceneSize) {
  return make_clip(frames, [&](int frame) {
    return Picture(size, [&](int x, int y) { return film(frame, x, y); });
  });
}

/// All shots have the same statistics, so only their content tells them apart.
Film shot(int seed, double speed = 1) {
  return [=](int frame, int x, int y) { return texture(x + speed * frame, y, seed); };
}

Film flat(double luma) {
  return [=](int, int, int) { return luma; };
}

/// Each film from its first frame on.
Film edit(const std::map<int, Film>& films) {
  return [=](int frame, int x, int y) {
    return std::prev(films.upper_bound(frame))->second(frame, x, y);
  };
}

/// `start` is the first frame with something of `to`, and `end` the first with nothing else.
Film blend(const Film& from, const Film& to, int start, int end) {
  return [=](int frame, int x, int y) {
    if (frame < start || frame >= end) return (frame < start ? from : to)(frame, x, y);
    return std::lerp(from(frame, x, y), to(frame, x, y), (frame - start + 1.0) / (end - start + 1));
  };
}

/// Fifteen frames down to `luma` from frame 20, a rest there, and fifteen up into another shot.
Film fade(double luma, int rest = 0) {
  return blend(blend(shot(1), flat(luma), 20, 34), shot(2), 35 + rest, 49 + rest);
}

Film letterboxed(const Film& film) {
  return [=](int frame, int x, int y) {
    return y < 22 || y >= kSceneSize.height - 22 ? kBlack : film(frame, x, y);
  };
}

Film noisy(const Film& film, double amplitude) {
  return [=](int frame, int x, int y) {
    return film(frame, x, y) + amplitude * (2 * noise(x, y, 1000 + frame) - 1);
  };
}

Film lit(const Film& film, double gain, double lift = 0) {
  return [=](int frame, int x, int y) {
    return std::min(kBlack + (film(frame, x, y) - kBlack) * gain + lift, kWhite);
  };
}

/// Soft, dull footage above a sharp, still banner.
Film above_banner(const Film& film) {
  return [=](int frame, int x, int y) {
    if (y >= 78) return noise(x / 4, y / 4, 7) < 0.5 ? kBlack : kWhite;
    return 60 + 0.5 * film(frame, x / 2, y / 2);
  };
}

constexpr Size kScreenSize{384, 216};

/// Lines of something like text under a rule, of which only the first `letters` show.
double page(int seed, int x, int y, int letters = 1000) {
  const int line = (y - 40) / 20;
  const int column = (x - 24) / 6;
  if (y >= 30 && y < 32) return 60;
  const bool is_letter = y >= 40 && (y - 40) % 20 < 9 && x >= 24 && 50 * line + column < letters &&
                         column < 25 + 25 * noise(line, 0, seed) &&
                         noise(column, line, seed) > 0.15;
  return is_letter && noise(x, y / 3, seed) < 0.35 ? kBlack : kWhite;
}

Results analyse(const Clip& clip, const PlanSettings& plan = {}, bool fade_weights = true) {
  return run_engine(clip, {.analysis = {.fade_weights = fade_weights}, .plan = plan},
                    {.threads = 1});
}

/// Such as "cut 9, flash 20, fade 30-59". It also checks that each transition is well formed.
std::string marks_of(const Results& results) {
  std::string text;
  Transition open = Transition::kNone;
  for (size_t frame = 0; frame < results.size(); ++frame) {
    const SceneMarks& marks = results[frame].scene;
    const auto add = [&](const char* word) {
      text += (text.empty() ? "" : ", ") + (word + std::to_string(frame));
    };
    g_assert_cmpint(marks.cut + marks.flash + (marks.transition != Transition::kNone), <=, 1);
    if (marks.cut) add("cut ");
    if (marks.flash) add("flash ");
    if (marks.transition_start) {
      g_assert_true(std::exchange(open, marks.transition) == Transition::kNone);
      add(std::array{"", "fade ", "dissolve ", "wipe "}[static_cast<int>(open)]);
    }
    g_assert_true(marks.transition == open);
    if (marks.transition_end) {
      g_assert_true(std::exchange(open, Transition::kNone) != Transition::kNone);
      text.append(1, '-').append(std::to_string(frame));
    }
  }
  g_assert_true(open == Transition::kNone);
  return text;
}

#define ASSERT_MARKS(results, expected)           \
  do {                                            \
    const std::string marks = marks_of(results);  \
    g_test_message("%s", marks.c_str());          \
    g_assert_cmpstr(marks.c_str(), ==, expected); \
  } while (false)

std::vector<int> frames_with(const Results& results, bool SceneMarks::*mark) {
  std::vector<int> frames;
  for (size_t frame = 0; frame < results.size(); ++frame) {
    if (results[frame].scene.*mark) frames.push_back(static_cast<int>(frame));
  }
  return frames;
}

/// The intra frames after the first.
std::vector<int> keyframes_of(const Results& results) {
  std::vector<int> frames;
  for (size_t frame = 1; frame < results.size(); ++frame) {
    if (results[frame].forward_distance == 0) frames.push_back(static_cast<int>(frame));
  }
  return frames;
}

/// There is one transition, its ends are within `slack` frames of these, and the last is a
/// keyframe.
void assert_one_transition(const Results& results, Transition kind, int start, int end,
                           int slack = 2) {
  g_test_message("%s", marks_of(results).c_str());
  const std::vector<int> starts = frames_with(results, &SceneMarks::transition_start);
  const std::vector<int> ends = frames_with(results, &SceneMarks::transition_end);
  g_assert_cmpuint(starts.size(), ==, 1);
  g_assert_true(results[starts[0]].scene.transition == kind);
  g_assert_cmpint(std::abs(starts[0] - start), <=, slack);
  g_assert_cmpint(std::abs(ends[0] - end), <=, slack);
  g_assert_true(keyframes_of(results) == ends);
}

/// The luma of a file in $CLLOOKAHEAD_CLIPS. Without that folder, none, and the test is skipped.
Clip decode(const char* name, Size size) {
  const char* folder = g_getenv("CLLOOKAHEAD_CLIPS");
  if (folder == nullptr || *folder == '\0') {
    g_test_skip("CLLOOKAHEAD_CLIPS is not set");
    return {};
  }
  g_autofree char* path = g_build_filename(folder, name, nullptr);
  g_autofree char* quoted = g_shell_quote(path);
  const std::string command = std::string("ffmpeg -v error -nostdin -i ") + quoted +
                              " -vf extractplanes=y -fps_mode passthrough -f rawvideo -";
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "r"), pclose);
  g_assert_nonnull(pipe.get());
  Clip clip;
  Picture picture(size, [](int, int) { return 0; });
  while (std::fread(picture.pixels.data(), picture.pixels.size(), 1, pipe.get()) == 1)
    clip.push_back(picture);
  g_assert_false(clip.empty());
  return clip;
}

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

ENGINE_TEST(transitions, a_fade_down_and_up_is_one) {
  for (const Film& film : {fade(kBlack), fade(kWhite), letterboxed(fade(kWhite)),
                           noisy(fade(kBlack), 6), lit(fade(kBlack), 0.3)}) {
    const Clip clip = shoot(70, film);
    assert_one_transition(analyse(clip), Transition::kFade, 20, 49);
    assert_one_transition(analyse(clip, {.depth = 40}, false), Transition::kFade, 20, 49);
  }
  assert_one_transition(analyse(shoot(100, fade(kBlack, 20)), {.depth = 40}), Transition::kFade, 20,
                        69);
  // This one turns before it is quite black.
  const Film shallow = [](int frame, int x, int y) {
    return std::min((std::abs(frame - 34.5) + 0.5) / 16, 1.0) * texture(x + frame, y, frame / 35);
  };
  assert_one_transition(analyse(shoot(70, shallow)), Transition::kFade, 20, 50);
}

ENGINE_TEST(transitions, a_fade_between_fast_shots_is_one) {
  for (const double speed : {4, 20}) {
    const Film film = blend(blend(shot(1, speed), flat(kBlack), 20, 34), shot(2, -speed), 35, 49);
    assert_one_transition(analyse(shoot(70, film)), Transition::kFade, 20, 49);
  }
}

ENGINE_TEST(transitions, a_long_rest_parts_two_fades) {
  ASSERT_MARKS(analyse(shoot(110, fade(kBlack, 40))), "fade 20-34, fade 75-89");
}

ENGINE_TEST(transitions, a_dissolve_is_one) {
  for (const int length : {5, 15, 30, 70}) {
    const Film film = blend(shot(1, 0), shot(2, 0.1), 20, 19 + length);
    assert_one_transition(analyse(shoot(length + 40, film)), Transition::kDissolve, 20,
                          19 + length);
  }
  const Film doubled = [](int frame, int x, int y) {
    return blend(shot(1, 0), shot(2, 0), 10, 19)(frame / 2, x, y);
  };
  assert_one_transition(analyse(shoot(60, letterboxed(doubled))), Transition::kDissolve, 20, 38);
}

ENGINE_TEST(transitions, a_dissolve_between_moving_shots_is_one) {
  for (const double speed : {1, 2}) {
    const Film film = blend(shot(1, speed), shot(2, -speed), 20, 39);
    assert_one_transition(analyse(shoot(60, film)), Transition::kDissolve, 20, 39);
  }
}

ENGINE_TEST(transitions, a_dissolve_is_found_above_a_banner) {
  const Film film = above_banner(blend(shot(1, 0.5), shot(2, -0.5), 20, 31));
  assert_one_transition(analyse(shoot(50, film)), Transition::kDissolve, 20, 31);
}

ENGINE_TEST(transitions, a_wipe_or_a_slide_is_one) {
  const auto way = [](int frame) { return std::clamp((frame - 19) / 16.0, 0.0, 1.0); };
  const Film across = [&](int frame, int x, int y) {
    return texture(x + frame, y, x < way(frame) * kSceneSize.width ? 2 : 1);
  };
  const Film down = [&](int frame, int x, int y) {
    return texture(x, y, y < way(frame) * kSceneSize.height ? 2 : 1);
  };
  const Film iris = [&](int frame, int x, int y) {
    return texture(x, y, std::hypot(x - 96, y - 56) < 112 * way(frame) ? 2 : 1);
  };
  const Film push = [&](int frame, int x, int y) {
    const double place = x + way(frame) * kSceneSize.width;
    return place < kSceneSize.width ? 0.5 * texture(place, y, 1) : 20 + texture(place, y, 2);
  };
  for (const Film& film : {across, down, iris, push}) {
    assert_one_transition(analyse(shoot(55, film)), Transition::kWipe, 20, 35, 3);
  }
}

ENGINE_TEST(transitions, are_not_made_by_blended_motion_or_a_ball) {
  const Film blended = [](int frame, int x, int y) {
    const Film action = shot(1, 14);
    const int before = frame * 4 / 5;
    return std::lerp(action(before, x, y), action(before + 1, x, y), frame * 4 % 5 / 5.0);
  };
  ASSERT_MARKS(analyse(shoot(50, blended)), "");
  const Film ball = [](int frame, int x, int y) {
    const double away =
        std::hypot(x - 80 - 60 * std::sin(frame / 16.0), y - 60 - 40 * std::sin(frame / 22.0));
    return away < 20 ? kWhite : kBlack;
  };
  ASSERT_MARKS(analyse(shoot(150, ball, {160, 120})), "");
}

ENGINE_TEST(transitions, leave_the_keyframe_to_a_cut_and_need_none_at_the_end) {
  const Film fade_out = blend(shot(1), flat(kBlack), 20, 34);
  const Results cut_after = analyse(shoot(55, edit({{0, fade_out}, {40, shot(2)}})));
  ASSERT_MARKS(cut_after, "fade 20-34, cut 40");
  g_assert_true(keyframes_of(cut_after) == std::vector{40});
  const Results ending = analyse(shoot(35, fade_out));
  ASSERT_MARKS(ending, "fade 20-34");
  g_assert_true(keyframes_of(ending).empty());
}

ENGINE_TEST(transitions, stay_well_formed_at_any_depth_and_drain) {
  const Clip clip = shoot(70, fade(kBlack));
  for (const int depth : {8, 16, 25, 60}) {
    for (const int drain_every : {1, 7, 28, 36, 70}) {
      Lookahead engine(kSceneSize,
                       {.analysis = {}, .plan = {.depth = depth, .b_adapt = BAdapt::kNone}},
                       {.threads = 1});
      Results results;
      for (int pushed = 1; pushed <= 70; ++pushed) {
        engine.push({.luma = clip[pushed - 1].view()});
        const bool drains = pushed % drain_every == 0 || pushed == 70;
        if (drains) engine.drain();
        while (engine.held() > (drains ? 0 : engine.delay())) results.push_back(engine.pop());
      }
      g_test_message("depth %d, drain every %d: %s", depth, drain_every, marks_of(results).c_str());
      g_assert_false(frames_with(results, &SceneMarks::transition_end).empty());
    }
  }
}

ENGINE_TEST(clips, the_webb_dissolve_is_one_transition) {
  const Clip clip = decode("nasa_webb_dissolve.mp4", {480, 270});
  if (clip.empty()) return;
  for (const bool fade_weights : {true, false}) {
    Results results = analyse(clip, {.depth = 40}, fade_weights);
    g_assert_true(frames_with(results, &SceneMarks::cut) == std::vector{240});
    g_assert_cmpuint(frames_with(results, &SceneMarks::transition_start).size(), ==, 1);
    results.resize(240);
    assert_one_transition(results, Transition::kDissolve, 149, 180);
  }
}
