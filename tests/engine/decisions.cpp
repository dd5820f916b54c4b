// Frame types and propagation.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "engine/lookahead/b_frames.hpp"
#include "engine/lookahead/keyframes.hpp"
#include "engine/lookahead/propagation.hpp"
#include "kernels/lookahead/model.h"
#include "tests/support/engine_test.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr Size kSize{160, 96};

/// Gives each key an arbitrary cost; an odd seed makes many of them equal.
class RandomCosts final : public LookaheadBackEnd {
 public:
  explicit RandomCosts(int seed) : seed_(seed) {}
  Totals cost(CostKey key) override {
    const double draw = noise(static_cast<int>(key.frame), key.past * 32 + key.future, seed_);
    return {.cost = static_cast<uint64_t>(draw * (seed_ % 2 == 0 ? 1000 : 4) *
                                          (key.past + key.future))};
  }
  void add_frame(int64_t /*frame*/, const LumaView& /*luma*/) override {}
  void prefetch(std::span<const CostKey> /*keys*/) override {}
  std::span<const uint8_t> thumbnail(int64_t /*frame*/) override { return {}; }
  void begin_finalizing(const Finalization& /*finalization*/) override {}
  std::vector<BlockResults> finish_finalizing() override { return {}; }
  void reset() override {}

 private:
  int seed_;
};

Window window_of(int first, int frames) {
  Window window(frames);
  for (int i = 0; i < frames; ++i) window[i].key = {first + i, first + i > 0 ? 1 : 0};
  return window;
}

/// Tries every way to split the frames after `anchor`.
uint64_t brute_force(BFramePlanner& planner, int anchor, int frames, int longest) {
  uint64_t least = frames == 0 ? 0 : UINT64_MAX;
  for (int length = 1; length <= std::min(longest, frames); ++length) {
    least = std::min(least, planner.mini_gop_cost(anchor, length) +
                                brute_force(planner, anchor + length, frames - length, longest));
  }
  return least;
}

/// The intra frames of 100, as "0K 20I".
std::string keyframes_for(const PlanSettings& settings, const std::vector<int>& cuts,
                          const std::vector<int>& forced = {}, int forecast = 0) {
  Window window = window_of(0, 100);
  for (const int frame : cuts) window[frame].scene.cut = true;
  for (const int frame : forced) window[frame].input.keyframe = true;
  window.back().input.frames_to_keyframe = forecast;
  place_keyframes(window, {settings.key_int_max}, settings);
  std::string list;
  for (const PlannedFrame& frame : window) {
    if (!frame.is_intra()) continue;
    if (!list.empty()) list += ' ';
    list += std::to_string(frame.key.frame);
    list += frame.type == FrameType::kIdr ? 'K' : 'I';
  }
  return list;
}

void assert_equal(const std::string& actual, const char* expected) {
  g_assert_cmpstr(actual.c_str(), ==, expected);
}

Clip still(int frames) { return {static_cast<size_t>(frames), moved_texture(kSize, 0, 0)}; }

/// The offset of a block that `later` frames copy in turn, each of which needs only the least inter
/// cost: each passes on that fraction of its own weight and of its propagate_in.
double chain_offset(double intra_cost, int later) {
  const double fraction = 1 - int{model::kInterPenalty} / intra_cost;
  double received = 0;
  for (int i = 0; i < later; ++i) received = fraction * (1 + received);
  return -2 * std::log2(1 + received);
}

double predicted_fraction(const BlockResults& blocks, int block) {
  return 1 - static_cast<double>(blocks.inter_costs[block]) / blocks.intra_costs[block];
}

void for_each_back_end(const std::function<void(const Resources&)>& test) {
  test({});
  test({.device = test_device()});
}

}  // namespace

ENGINE_TEST(b_frames, the_trellis_equals_brute_force) {
  for (int seed = 0; seed < 300; ++seed) {
    const PlanSettings settings{
        .bframes = seed % 9, .b_pyramid = seed % 4 < 2, .b_bias = seed % 7 * 30 - 90};
    RandomCosts costs(seed);
    BFramePlanner planner(costs, settings);
    Window window = window_of(1, 1 + seed % 11);
    planner.plan(window);
    uint64_t planned = 0;
    for (const PlannedFrame& frame : window) {
      if (!frame.is_b())
        planned += planner.mini_gop_cost(frame.key.frame - frame.key.past, frame.key.past);
    }
    g_assert_cmpuint(
        planned, ==,
        brute_force(planner, 0, static_cast<int>(window.size()), settings.bframes + 1));
  }
}

// These are the rules by which libx264 takes a plan without changing a type.
ENGINE_TEST(b_frames, every_plan_is_well_formed) {
  const Clip clip = make_clip(70, [](int frame) {
    return moved_texture({64, 48}, frame * frame % 37 / 9.0, 0, 1 + frame / 29);
  });
  for (int variant = 0; variant < 36; ++variant) {
    const PlanSettings plan{.depth = std::array{0, 2, 9, 40}[variant % 4],
                            .bframes = std::array{1, 3, 16}[variant / 12],
                            .b_adapt = static_cast<BAdapt>(variant % 3),
                            .b_pyramid = variant % 5 != 0,
                            .key_int_max = 23};
    const auto results = run_engine(clip, {.plan = plan});
    const std::string types = plan_of(results);
    g_assert_true(types.front() == 'K' && !std::strchr("bB", types.back()));
    int anchor = 0;
    for (int end = 1; end < 70; ++end) {
      if (std::strchr("bB", types[end]) != nullptr) continue;
      const std::string run = types.substr(anchor + 1, end - anchor - 1);
      g_assert_cmpint(run.size(), <=, plan.longest_b_run());
      g_assert_cmpint(std::ranges::count(run, 'B'), ==, plan.b_pyramid && run.size() > 1 ? 1 : 0);
      g_assert_true(types[end] == 'P' || run.empty());
      g_assert_cmpint(results[end].forward_distance, ==, types[end] == 'P' ? end - anchor : 0);
      for (int frame = anchor + 1; frame < end; ++frame) {
        g_assert_true(std::strchr("KIPB", types[frame - results[frame].forward_distance]));
        g_assert_true(std::strchr("PB", types[frame + results[frame].backward_distance]));
      }
      anchor = end;
    }
  }
}

ENGINE_TEST(b_frames, a_still_gets_the_longest_runs) {
  for (const BAdapt adapt : {BAdapt::kNone, BAdapt::kFast, BAdapt::kTrellis}) {
    assert_equal(plan_of(run_engine(still(9), {.plan = {.b_adapt = adapt}})), "KbBbPbBbP");
    assert_equal(plan_of(run_engine(still(9), {.plan = {.b_adapt = adapt, .b_pyramid = false}})),
                 "KbbbPbbbP");
  }
}

ENGINE_TEST(b_frames, the_bias_moves_their_number) {
  const Clip clip = make_clip(25, [](int frame) { return moved_texture(kSize, 3.3 * frame, 0); });
  for (const BAdapt adapt : {BAdapt::kFast, BAdapt::kTrellis}) {
    const auto p_frames = [&](int bias) {
      return std::ranges::count(
          plan_of(run_engine(clip, {.plan = {.b_adapt = adapt, .b_bias = bias}})), 'P');
    };
    g_assert_cmpint(p_frames(-90), ==, 24);
    g_assert_cmpint(p_frames(100), <, 9);
  }
}

ENGINE_TEST(b_frames, coming_costs_and_types_are_those_of_the_next_frames) {
  const Clip clip = make_clip(12, [](int frame) { return moved_texture(kSize, 2.5 * frame, 0); });
  const auto results = run_engine(clip, {});
  for (size_t frame = 0; frame < 12; ++frame) {
    g_assert_cmpuint(results[frame].coming_costs.size(), ==, 11 - frame);
    for (size_t later = frame + 1; later < 12; ++later) {
      g_assert_cmpuint(results[frame].coming_costs[later - frame - 1], ==, results[later].cost);
      g_assert_true(results[frame].coming_types[later - frame - 1] == results[later].type);
    }
  }
}

ENGINE_TEST(b_frames, estimates_at_the_end_of_the_window_are_near_the_final_costs) {
  const Clip clip = make_clip(60, [](int frame) {
    return Picture({160, 240},
                   [=](int x, int y) { return texture(x, y, 1) + 20 * noise(x, y, frame); });
  });
  const auto results = run_engine(clip, {.plan = {.depth = 24, .b_adapt = BAdapt::kNone}});
  int estimates = 0;
  for (size_t frame = 0; frame < 20; ++frame) {
    for (size_t i = 0; i < results[frame].coming_costs.size(); ++i) {
      const FrameResult& later = results[frame + 1 + i];
      if (results[frame].coming_types[i] != later.type) continue;
      const auto foreseen = static_cast<double>(results[frame].coming_costs[i]);
      g_assert_cmpfloat_with_epsilon(foreseen / later.cost, 1, 0.1);
      estimates += results[frame].coming_costs[i] != later.cost ? 1 : 0;
    }
  }
  g_assert_cmpint(estimates, >, 0);
}

ENGINE_TEST(b_frames, a_settled_mini_gop_stays_while_it_fits) {
  RandomCosts costs(2);
  BFramePlanner planner(costs, {.b_bias = 100});
  Window window = window_of(1, 30);
  planner.plan(window, 20);
  const Window first_plan = window;
  BFramePlanner averse(costs, {.b_bias = -90});
  averse.plan(window);
  const auto same_up_to = [&](int end) {
    return std::ranges::equal(std::span(window).first(end), std::span(first_plan).first(end), {},
                              &PlannedFrame::key, &PlannedFrame::key);
  };
  g_assert_true(same_up_to(16));
  g_assert_false(same_up_to(30));
  // A keyframe after any frame cuts the run short.
  for (int end = 1; end < 16; ++end) {
    window = first_plan;
    planner.plan(std::span(window).first(end));
    g_assert_true(window[end - 1].type == FrameType::kP);
  }
}

ENGINE_TEST(keyframes, follow_cuts_within_the_limits) {
  assert_equal(keyframes_for({}, {11, 20, 31, 32}), "0K 11I 20K 31I 32K");
  assert_equal(keyframes_for({}, {20, 23, 50, 54}), "0K 20I 23K 50K 54I");
  assert_equal(keyframes_for({.key_int_min = 2}, {20, 22}), "0K 20K 22K");
  assert_equal(keyframes_for({}, {20, 23, 26, 29, 32}), "0K 20K 23I 26I 29I 32K");
  assert_equal(keyframes_for({.key_int_max = 30}, {40}), "0K 30K 40I 60K 90K");
  assert_equal(keyframes_for({.key_int_max = 30}, {45}), "0K 30K 45K 75K");
  assert_equal(keyframes_for({.scenecut = 0, .key_int_max = 0}, {40}), "0K");
}

ENGINE_TEST(keyframes, forced_ones_overrule_the_minimum_and_a_cut_yields_to_them) {
  assert_equal(keyframes_for({}, {}, {17, 18}), "0K 17K 18K");
  assert_equal(keyframes_for({}, {49, 68}, {60, 80}), "0K 49I 60K 68I 80K");
  assert_equal(keyframes_for({}, {48}, {60}), "0K 48K 60K");
  assert_equal(keyframes_for({}, {95}, {}, 7), "0K 95I");
  assert_equal(keyframes_for({}, {95}, {}, 8), "0K 95K");
}

ENGINE_TEST(keyframes, transitions_can_go_without_while_cuts_keep_theirs) {
  for (const bool wanted : {true, false}) {
    Window window(60);
    for (int i = 0; i < 60; ++i) window[i].key = {i};
    window[20].scene.transition_end = true;
    window[40].scene.cut = true;
    place_keyframes(window, {}, {.transition_keyframes = wanted});
    g_assert_true(window[20].type == (wanted ? FrameType::kIdr : FrameType::kP));
    g_assert_true(window[40].type == FrameType::kIdr);
  }
}

ENGINE_TEST(propagation, on_a_still) {
  for_each_back_end([](const Resources& resources) {
    const auto results = run_engine(still(10), {.plan = {.bframes = 0}}, resources);
    for (int frame = 0; frame < 10; ++frame) {
      const BlockResults& blocks = results[frame].blocks;
      for (size_t block = 0; block < blocks.modes.size(); ++block) {
        g_assert_cmpfloat_with_epsilon(blocks.propagation_offsets[block],
                                       chain_offset(blocks.intra_costs[block], 9 - frame), 0.03);
      }
    }
  });
}

// The picture moves one block left a frame, so a block in column x is seen by x more frames.
ENGINE_TEST(propagation, on_a_pan) {
  const Clip clip = make_clip(6, [](int frame) {
    return moved_texture({320, 96}, -16 * frame, 0);
  });
  for_each_back_end([&](const Resources& resources) {
    const BlockResults blocks = run_engine(clip, {.plan = {.bframes = 0}}, resources)[0].blocks;
    const auto offset = [&](int x) { return blocks.propagation_offsets[2 * blocks.columns + x]; };
    for (int x = 7; x < 14; ++x) {
      g_assert_cmpfloat_with_epsilon(
          offset(x), chain_offset(blocks.intra_costs[2 * blocks.columns + x], 5), 0.05);
    }
    for (int x = 0; x < 4; ++x)
      g_assert_cmpfloat_with_epsilon(offset(x), -2 * std::log2(1 + x), 0.5);
  });
}

// Half a block a frame: each match covers two blocks, and each block gets two halves.
ENGINE_TEST(propagation, is_shared_among_the_blocks_a_match_covers) {
  const Clip clip{moved_texture({320, 96}, 0, 0), moved_texture({320, 96}, -8, 0)};
  for_each_back_end([&](const Resources& resources) {
    const auto results = run_engine(clip, {.analysis = {.aq_strength = 0}}, resources);
    const BlockResults& later = results[1].blocks;
    for (int block = 2 * 20 + 3; block < 2 * 20 + 17; ++block) {
      const auto saved = [&](int at) { return predicted_fraction(later, at); };
      const double received = (saved(block - 1) + saved(block)) / 2.0;
      g_assert_cmpfloat_with_epsilon(results[0].blocks.propagation_offsets[block],
                                     -2 * std::log2(1 + received), 0.02);
    }
  });
}

ENGINE_TEST(propagation, stops_at_a_cut_but_not_at_a_periodic_keyframe) {
  Clip two_stills = still(15);
  two_stills.resize(30, moved_texture(kSize, 0, 0, 2));
  for_each_back_end([&](const Resources& resources) {
    const auto assert_chain = [&](const Clip& clip, int key_int_max, int later) {
      const auto results =
          run_engine(clip, {.plan = {.bframes = 0, .key_int_max = key_int_max}}, resources);
      g_assert_true(results[15].type == FrameType::kIdr);
      const BlockResults& blocks = results[12].blocks;
      g_assert_cmpfloat_with_epsilon(blocks.propagation_offsets[25],
                                     chain_offset(blocks.intra_costs[25], later), 0.03);
    };
    assert_chain(two_stills, 250, 2);
    assert_chain(still(30), 15, 17);
  });
}

ENGINE_TEST(propagation, stops_at_the_keyframe_that_ends_a_transition) {
  Window window(6);
  for (int i = 0; i < 6; ++i) window[i].key = {i, 1};
  window[4] = {.input = {}, .scene = {}, .type = FrameType::kIdr, .key = {4}};
  g_assert_cmpint(schedule_propagation(window, 1, true).window, ==, 6);
  window[4].scene.transition_end = true;
  g_assert_cmpint(schedule_propagation(window, 1, true).window, ==, 4);
}

ENGINE_TEST(propagation, follows_duration_and_strength) {
  for_each_back_end([&](const Resources& resources) {
    const LookaheadSettings settings{.analysis = {.propagation_strength = 1}};
    const BlockResults blocks = run_engine(still(2), settings, resources,
                                           [](int frame, InputFrame& input) {
                                             input.duration_ns = frame == 0 ? 10 : 30;
                                           })[0]
                                    .blocks;
    const double fraction = 1 - double{model::kInterPenalty} / blocks.intra_costs[25];
    g_assert_cmpfloat_with_epsilon(blocks.propagation_offsets[25], -std::log2(1 + 3 * fraction),
                                   0.02);
  });
}

// The middle frame is a blend of the others, so each gets half of it.
ENGINE_TEST(propagation, splits_a_b_frame_between_its_references) {
  const Clip clip = make_clip(3, [](int frame) {
    return Picture(kSize, [=](int x, int y) {
      return std::lerp(texture(x, y, 1), texture(x, y, 2), frame / 2.0);
    });
  });
  for_each_back_end([&](const Resources& resources) {
    const auto results =
        run_engine(clip, {.analysis = {.aq_strength = 0}, .plan = {.scenecut = 0}}, resources);
    assert_equal(plan_of(results), "KbP");
    const double saved = predicted_fraction(results[1].blocks, 25);
    g_assert_cmpfloat(results[1].blocks.propagation_offsets[25], ==, 0);
    g_assert_cmpfloat_with_epsilon(results[2].blocks.propagation_offsets[25],
                                   -2 * std::log2(1 + saved / 2), 0.02);
  });
}

ENGINE_TEST(b_frames, a_long_run_at_a_small_depth_hides_no_flash) {
  for (int start = 12; start < 24; ++start) {
    Clip clip = still(40);
    clip[start] = clip[start + 1] = moved_texture(kSize, 0, 0, 2);
    const auto results = run_engine(clip, {.plan = {.depth = 8, .bframes = 8, .scenecut = 0}});
    for (int frame = 0; frame < 40; ++frame) {
      g_assert_false(results[frame].scene.cut);
      g_assert_cmpint(results[frame].scene.flash, ==, frame == start || frame == start + 1);
    }
  }
}
