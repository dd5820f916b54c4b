// The cuts of a film stay the same in any frame, at any rate, and next to flashes.
#include "engine/lookahead/scenes/active_area.hpp"
#include "engine/lookahead/scenes/features.hpp"
#include "tests/engine/films.hpp"

namespace cllookahead::test::films {
namespace {

using scenes::Area;

/// Fast shots of one kind.
Film action() { return edit({{0, shot(1, 8)}, {12, shot(2, -10)}, {24, shot(3, 6)}}); }

Film inside(const Film& film, const Area& area, const Film& ground) {
  return [=](int frame, int x, int y) {
    const bool is_inside = x >= area.left && x < area.left + area.size.width && y >= area.top &&
                           y < area.top + area.size.height;
    return is_inside ? film(frame, x - area.left, y - area.top) : ground(frame, x, y);
  };
}

/// It moves and cuts with `action`, and has no fine detail.
double blur(int frame, int x, int y) {
  const int number = frame / 12;
  return 120 + 50 * std::sin((x + 30 * frame) / 70.0 + 2 * number) * std::cos(y / 90.0 + number);
}

double panel(int /*frame*/, int x, int y) { return page(1, x % 200, y); }

Film held(const Film& film, double frames) {
  return [=](int frame, int x, int y) { return film(static_cast<int>(frame / frames), x, y); };
}

/// The active area of each frame, with a sketch that has every pixel.
std::vector<Area> areas_of(const Clip& clip) {
  scenes::ActiveArea tracker;
  std::vector<Area> areas;
  scenes::Sketch before{.size = clip[0].size, .luma = clip[0].pixels};
  for (const Picture& picture : clip) {
    const scenes::Sketch now{.size = picture.size, .luma = picture.pixels};
    areas.push_back(tracker.next(now, scenes::activity_between(before, now)));
    before = now;
  }
  return areas;
}

void assert_near(const Area& found, const Area& expected) {
  g_test_message("%dx%d at %d, %d", found.size.width, found.size.height, found.left, found.top);
  g_assert_cmpint(std::abs(found.left - expected.left), <=, 1);
  g_assert_cmpint(std::abs(found.top - expected.top), <=, 1);
  g_assert_cmpint(std::abs(found.size.width - expected.size.width), <=, 2);
  g_assert_cmpint(std::abs(found.size.height - expected.size.height), <=, 2);
}

constexpr Size kSketchSize{120, 68};
constexpr Area kWhole{0, 0, kSketchSize};
constexpr Area kLetterbox{0, 24, {120, 20}};
constexpr Area kPillarbox{41, 0, {38, 68}};

/// As fine as real video is at one sample a block.
Film fine(const Film& film) {
  return [=](int frame, int x, int y) { return film(frame, 3 * x, 3 * y); };
}

ENGINE_TEST(active_area, is_found_on_any_ground) {
  const Film film = fine(action());
  for (const Area& area : {kWhole, kLetterbox, kPillarbox, {0, 0, {70, 68}}, {30, 9, {66, 40}}}) {
    for (const Film& ground : {flat(kBlack), flat(200), Film(blur), Film(panel)}) {
      assert_near(areas_of(shoot(3, inside(film, area, ground), kSketchSize)).back(), area);
    }
  }
}

ENGINE_TEST(active_area, follows_a_change_and_outlasts_a_pause) {
  const Film film = fine(shot(1, 5));
  const Film still = inside(fine(shot(2, 0)), kPillarbox, flat(kBlack));
  const std::vector<Area> areas = areas_of(shoot(160,
                                                 edit({{0, inside(film, kLetterbox, flat(kBlack))},
                                                       {10, film},
                                                       {20, inside(film, kPillarbox, flat(kBlack))},
                                                       {80, still}}),
                                                 kSketchSize));
  assert_near(areas[9], kLetterbox);
  assert_near(areas[10], kWhole);
  assert_near(areas[79], kPillarbox);
  assert_near(areas[159], kPillarbox);
}

ENGINE_TEST(active_area, is_no_inset_and_no_passer_by) {
  const Film room = fine(shot(2, 0));
  const Film inset = inside(fine(action()), {80, 5, {36, 20}}, room);
  const Film passer_by = [&](int frame, int x, int y) {
    return std::hypot(x - 30 - 2 * frame, y - 40) < 24 ? texture(3 * x - 6 * frame, 3 * y, 5)
                                                       : room(frame, x, y);
  };
  for (const Film& film : {inset, passer_by}) {
    for (const Area& area : areas_of(shoot(30, film, kSketchSize))) g_assert_true(area == kWhole);
  }
}

ENGINE_TEST(invariance, to_bars_blur_and_panels) {
  const std::vector<std::pair<Size, Area>> layouts = {{{192, 360}, {0, 140, {192, 80}}},
                                                      {{352, 112}, {0, 0, kSceneSize}}};
  for (const auto& [size, area] : layouts) {
    for (const Film& ground : {flat(kBlack), Film(blur), Film(panel)}) {
      const Clip clip = shoot(32, inside(action(), area, ground), size);
      ASSERT_MARKS(analyse(clip), "cut 12, cut 24");
      ASSERT_MARKS(analyse(clip, {.depth = 0}), "cut 12, cut 24");
    }
  }
}

// It has too little detail for the bars to be found.
ENGINE_TEST(invariance, to_bars_around_a_calm_dark_film) {
  const Film calm = lit(edit({{0, shot(1, 0.1)}, {6, shot(2, 0.1)}}), 0.15, 20);
  const Film film = inside(calm, {0, 440, {560, 230}}, flat(kBlack));
  ASSERT_MARKS(analyse(shoot(10, film, {560, 1000})), "cut 6");
}

ENGINE_TEST(invariance, to_a_flat_grade_grain_and_flicker) {
  const Film flickering = [film = action()](int frame, int x, int y) {
    return film(frame, x, y) * (0.9 + 0.15 * noise(frame, 0, 3));
  };
  for (const Film& film : {noisy(lit(action(), 0.3, 80), 12), flickering}) {
    ASSERT_MARKS(analyse(shoot(32, film)), "cut 12, cut 24");
  }
}

ENGINE_TEST(invariance, to_held_frames) {
  ASSERT_MARKS(analyse(shoot(60, noisy(held(action(), 2), 3))), "cut 24, cut 48");
  ASSERT_MARKS(analyse(shoot(70, held(action(), 2.5)), {.depth = 0}), "cut 30, cut 60");
  ASSERT_MARKS(analyse(shoot(84, held(action(), 3))), "cut 36, cut 72");
  const Film flash = edit({{0, shot(1, 5)}, {12, flat(kWhite)}, {14, shot(1, 5)}});
  ASSERT_MARKS(analyse(shoot(44, held(flash, 2))), "flash 24, flash 25, flash 26, flash 27");
}

ENGINE_TEST(invariance, to_threads_and_batches_while_the_area_changes) {
  const Film boxed = inside(held(action(), 2), {0, 16, {192, 80}}, flat(kBlack));
  const Clip clip = shoot(70, edit({{0, boxed}, {31, shot(4, 3)}, {41, boxed}}));
  const Results expected = analyse(clip);
  ASSERT_MARKS(expected, "cut 24, cut 31, cut 41, cut 48");
  assert_same(run_engine(clip, {}, {.threads = 3}), expected);
}

/// Gives a still thumbnail of any size, and costs that grow with the number of blocks.
class ScaledCosts final : public LookaheadBackEnd {
 public:
  explicit ScaledCosts(Size grid) : grid_(grid), picture_(moved_texture(grid, 0, 0)) {}
  Totals cost(CostKey key) override {
    const uint64_t blocks = static_cast<uint64_t>(grid_.width - 2) * (grid_.height - 2);
    return {.cost = blocks * (key.past == 0 ? 300 : 100), .intra_blocks = blocks / 4};
  }
  std::span<const uint8_t> thumbnail(int64_t /*frame*/) override { return picture_.pixels; }
  void add_frame(int64_t /*frame*/, const LumaView& /*luma*/) override {}
  void prefetch(std::span<const CostKey> /*keys*/) override {}
  void begin_finalizing(const Finalization& /*finalization*/) override {}
  std::vector<BlockResults> finish_finalizing() override { return {}; }
  void reset() override {}

 private:
  Size grid_;
  Picture picture_;
};

ENGINE_TEST(invariance, of_the_search_features_up_to_the_largest_size) {
  const auto search_features = [](Size size) {
    ScaledCosts costs({size.width / 16, size.height / 16});
    ThreadPool pool(1);
    std::vector<int> last;
    scenes::Sketcher sketcher(costs, size);
    std::array sketches{sketcher.begin_next(), sketcher.begin_next()};
    for (scenes::Sketch& sketch : sketches) sketcher.complete({}, sketch);
    scenes::FeatureTracker().add(sketches, pool, [&](const scenes::Features& features) {
      last.assign(features.end() - 12, features.end());
    });
    return last;
  };
  const std::vector<int> expected = search_features({1920, 1088});
  for (const Size size : {Size{5120, 2880}, {8192, 8192}}) {
    g_assert_true(search_features(size) == expected);
  }
}

ENGINE_TEST(cuts, lead_into_and_out_of_a_short_still) {
  for (const Film& still : {flat(kBlack), flat(kWhite), shot(2, 0)}) {
    for (const int length : {4, 6, 8}) {
      const Film film = edit({{0, shot(1, 3)}, {15, still}, {15 + length, shot(1, 3)}});
      const std::string expected = "cut 15, cut " + std::to_string(15 + length);
      ASSERT_MARKS(analyse(shoot(32, film)), expected.c_str());
    }
  }
}

ENGINE_TEST(flashes, before_a_cut_leave_it_the_keyframe) {
  for (const Film& light : {lit(shot(1, 3), 1.8, 40), flat(kWhite)}) {
    for (const int length : {1, 2, 3}) {
      const Results results =
          analyse(shoot(32, edit({{0, shot(1, 3)}, {20 - length, light}, {20, shot(2, -3)}})));
      g_test_message("%s", marks_of(results).c_str());
      g_assert_true(frames_with(results, &SceneMarks::cut) == std::vector{20});
      g_assert_true(results[20].type == FrameType::kIdr);
    }
  }
}

}  // namespace
}  // namespace cllookahead::test::films
