// Generated footage for the scene detector, and ways to read what it has marked.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "tests/support/engine_test.hpp"

namespace cllookahead::test::films {

inline constexpr Size kSceneSize{192, 112};
inline constexpr double kBlack = 16;
inline constexpr double kWhite = 235;

using Film = std::function<double(int frame, int x, int y)>;
using Results = std::vector<FrameResult>;

inline Clip shoot(int frames, const Film& film, Size size = kSceneSize) {
  return make_clip(frames, [&](int frame) {
    return Picture(size, [&](int x, int y) { return film(frame, x, y); });
  });
}

/// All shots have the same statistics, so only their content tells them apart.
inline Film shot(int seed, double speed = 1) {
  return [=](int frame, int x, int y) { return texture(x + speed * frame, y, seed); };
}

inline Film flat(double luma) {
  return [=](int, int, int) { return luma; };
}

/// Each film from its first frame on.
inline Film edit(const std::map<int, Film>& films) {
  return [=](int frame, int x, int y) {
    return std::prev(films.upper_bound(frame))->second(frame, x, y);
  };
}

/// `start` is the first frame with something of `to`, and `end` the first with nothing else.
inline Film blend(const Film& from, const Film& to, int start, int end) {
  return [=](int frame, int x, int y) {
    if (frame < start || frame >= end) return (frame < start ? from : to)(frame, x, y);
    return std::lerp(from(frame, x, y), to(frame, x, y), (frame - start + 1.0) / (end - start + 1));
  };
}

/// Fifteen frames down to `luma` from frame 20, a rest there, and fifteen up into another shot.
inline Film fade(double luma, int rest = 0) {
  return blend(blend(shot(1), flat(luma), 20, 34), shot(2), 35 + rest, 49 + rest);
}

inline Film letterboxed(const Film& film) {
  return [=](int frame, int x, int y) {
    return y < 22 || y >= kSceneSize.height - 22 ? kBlack : film(frame, x, y);
  };
}

inline Film noisy(const Film& film, double amplitude) {
  return [=](int frame, int x, int y) {
    return film(frame, x, y) + amplitude * (2 * noise(x, y, 1000 + frame) - 1);
  };
}

inline Film lit(const Film& film, double gain, double lift = 0) {
  return [=](int frame, int x, int y) {
    return std::min(kBlack + (film(frame, x, y) - kBlack) * gain + lift, kWhite);
  };
}

/// Soft, dull footage above a sharp, still banner.
inline Film above_banner(const Film& film) {
  return [=](int frame, int x, int y) {
    if (y >= 78) return noise(x / 4, y / 4, 7) < 0.5 ? kBlack : kWhite;
    return 60 + 0.5 * film(frame, x / 2, y / 2);
  };
}

inline constexpr Size kScreenSize{384, 216};

/// Lines of something like text under a rule, of which only the first `letters` show.
inline double page(int seed, int x, int y, int letters = 1000) {
  const int line = (y - 40) / 20;
  const int column = (x - 24) / 6;
  if (y >= 30 && y < 32) return 60;
  const bool is_letter = y >= 40 && (y - 40) % 20 < 9 && x >= 24 && 50 * line + column < letters &&
                         column < 25 + 25 * noise(line, 0, seed) &&
                         noise(column, line, seed) > 0.15;
  return is_letter && noise(x, y / 3, seed) < 0.35 ? kBlack : kWhite;
}

inline Results analyse(const Clip& clip, const PlanSettings& plan = {}, bool fade_weights = true) {
  return run_engine(clip, {.analysis = {.fade_weights = fade_weights}, .plan = plan},
                    {.threads = 1});
}

/// Such as "cut 9, flash 20, fade 30-59". It also checks that each transition is well formed.
inline std::string marks_of(const Results& results) {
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

inline std::vector<int> frames_with(const Results& results, bool SceneMarks::*mark) {
  std::vector<int> frames;
  for (size_t frame = 0; frame < results.size(); ++frame) {
    if (results[frame].scene.*mark) frames.push_back(static_cast<int>(frame));
  }
  return frames;
}

/// The intra frames after the first.
inline std::vector<int> keyframes_of(const Results& results) {
  std::vector<int> frames;
  for (size_t frame = 1; frame < results.size(); ++frame) {
    if (results[frame].forward_distance == 0) frames.push_back(static_cast<int>(frame));
  }
  return frames;
}

/// There is one transition, its ends are within `slack` frames of these, and the last is a
/// keyframe.
inline void assert_one_transition(const Results& results, Transition kind, int start, int end,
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

}  // namespace cllookahead::test::films
