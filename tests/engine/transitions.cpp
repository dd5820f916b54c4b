// Fades, dissolves and wipes, on generated footage and on the clips.
#include <cstdio>

#include "tests/engine/films.hpp"

using namespace cllookahead;
using namespace cllookahead::test;
using namespace cllookahead::test::films;

namespace {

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

}  // namespace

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
