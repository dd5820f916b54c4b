// Motion estimation gives the same bytes on every back end, and at any pacing.
#include "engine/light/light_sample.hpp"
#include "engine/motion/cpu/back_end.hpp"
#include "tests/kernels/motion_runs.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

std::vector<Field> estimate_with(const cpu::MotionRoutines& routines, const Inputs& inputs,
                                 const motion::Layout& layout) {
  cpu::MotionBackEnd back_end(layout, 1, routines);
  const BlockPool results(result_bytes(layout, {}));
  for (size_t i = 0; i < inputs.size(); ++i) back_end.add_frame(i, inputs[i].luma);
  std::vector<Field> fields;
  for (size_t frame = 0; frame < inputs.size(); ++frame) {
    const bool has_next = layout.settings.bidirectional && frame + 1 < inputs.size();
    const auto light_against = [&](size_t other) {
      return LightSample(inputs[frame].luma).against(LightSample(inputs[other].luma));
    };
    const motion::Task task = make_task(
        layout, frame, inputs[frame], has_next ? &inputs[frame + 1] : nullptr,
        {light_against(frame > 0 ? frame - 1 : 0), light_against(frame + has_next)}, results);
    back_end.finish(task);
    fields.push_back(task.field);
  }
  return fields;
}

void assert_all_agree_on(const Inputs& inputs, const motion::MotionSettings& settings) {
  const motion::Layout layout(inputs[0].luma.size, settings);
  std::vector<const cpu::MotionRoutines*> forms = cpu::supported_motion_routines();
  const std::vector<Field> expected = estimate_with(*forms.back(), inputs, layout);
  forms.pop_back();
  for (const auto* form : forms) assert_same_fields(estimate_with(*form, inputs, layout), expected);
  assert_same_fields(estimate(inputs, settings, {.device = test_device()}), expected);
}

/// With every kind of pass and of predictor.
void assert_all_agree(const Clip& clip, motion::MotionSettings settings) {
  settings.bidirectional = settings.intra = true;
  const motion::Layout layout(clip[0].size, settings);
  g_test_message("%dx%d, blocks of %d", layout.size.width, layout.size.height, settings.block_size);
  const RandomRequest random(layout.blocks(16), settings.block_size == 8 ? 16 : 8);
  Inputs inputs = inputs_of(clip, random.request, RandomSets(layout.blocks(16), 1, 1, 5).vectors);
  inputs.back() = {inputs.back().luma};
  assert_all_agree_on(inputs, settings);
}

}  // namespace

// Small enough for an interpreter that checks every access.
ENGINE_TEST(small, motion) {
  assert_all_agree(drifting({19, 9}), {.block_size = 4, .radius = 1});
  assert_all_agree(drifting({2, 2}), {.radius = 0, .distortion = Distortion::kHadamard});
  assert_all_agree_on(inputs_of(lit_clip({33, 15}, 2, lightings()[1], 0, 0)),
                      {.block_size = 8, .precision = Precision::kWhole, .radius = 1});
}

ENGINE_TEST(motion, back_ends_agree) {
  for (const int block_size : kBlockSizes) {
    for (const Distortion measure : kMeasures) {
      const motion::MotionSettings settings{
          .block_size = block_size, .radius = 2, .distortion = measure};
      assert_all_agree(drifting({83, 45}), settings);
      assert_all_agree(worst_case({81, 19}), settings);
      assert_all_agree(
          painted_frames({3, 67}, [](int x, int y, int t) { return 256 * noise(x, y, t); }),
          settings);
      assert_all_agree(painted_frames({17, 17}, [](int, int, int t) { return 128 * t; }), settings);
    }
  }
}

ENGINE_TEST(motion, back_ends_agree_at_the_limits) {
  assert_all_agree(drifting({2, 2}), {.radius = motion::kMaxRadius, .penalty = Penalty::kNone});
  assert_all_agree(drifting({90, 70}), {.block_size = 4,
                                        .precision = Precision::kHalf,
                                        .penalty = Penalty::kHigh,
                                        .cost_precision = Precision::kDouble,
                                        .region = {35, 21, 41, 0},
                                        .weight = motion::BlendWeight::kThird});
  const motion::MotionSettings least{.block_size = 8, .precision = Precision::kWhole, .radius = 0};
  assert_all_agree(worst_case({kMaxPictureSide, 2}), least);
  assert_all_agree(worst_case({2, kMaxPictureSide}), least);
}

ENGINE_TEST(motion, back_ends_agree_in_changing_light) {
  for (int run = 0; const Lighting& lighting : lightings()) {
    const motion::MotionSettings settings{.block_size = kBlockSizes[run % 3],
                                          .radius = 2,
                                          .distortion = kMeasures[run % 2],
                                          .region = {.x = run, .y = run / 2},
                                          .bidirectional = true};
    assert_all_agree_on(inputs_of(lit_clip({171, 53}, 3, lighting, 0, 1.5)), settings);
    ++run;
  }
  // The largest sums, with a weight that clips.
  assert_all_agree_on(
      inputs_of(painted_frames(
          {81, 35}, [](int x, int y, int t) { return noise(x - t, y, 1) < 0.3 ? 100 * t : 255; })),
      {.radius = 1, .bidirectional = true});
}

ENGINE_TEST(motion, pacing_and_threads_change_nothing) {
  const Clip clip = make_clip(20, [](int t) { return moved_texture({70, 40}, t * t / 12.0, -t); });
  for (const bool bidirectional : {false, true}) {
    const motion::MotionSettings settings{.block_size = 8, .bidirectional = bidirectional};
    const auto expected = estimate(inputs_of(clip), settings, {.threads = 1, .live = true});
    for (const Resources& resources : {Resources{.threads = 5}, Resources{.device = test_device()},
                                       Resources{.device = test_device(), .live = true}}) {
      assert_same_fields(estimate(inputs_of(clip), settings, resources), expected);
    }
  }
}

ENGINE_TEST(motion, a_reset_engine_equals_a_new_one) {
  const Clip clip = make_clip(6, [](int t) { return moved_texture({70, 40}, 1.5 * t, -t); });
  for (const bool bidirectional : {false, true}) {
    const motion::MotionSettings settings{.bidirectional = bidirectional};
    const auto expected = estimate(inputs_of(clip), settings);
    for (const Resources& resources : every_pacing()) {
      motion::Estimator engine(clip[0].size, settings, resources);
      for (const int frames : {0, 1, 2, 5, 19}) {
        abandon_run(engine, clip[0].size, frames);
        assert_same_fields(run_all(engine, inputs_of(clip)), expected);
      }
    }
  }
}
