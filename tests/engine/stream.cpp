// The engine as a whole: delay, drains, resets, determinism and the take-over from a failed device.
#include <thread>

#include "engine/lookahead/cpu/back_end.hpp"
#include "engine/lookahead/delay.hpp"
#include "engine/lookahead/planner.hpp"
#include "engine/lookahead/replay.hpp"
#include "engine/opencl/device.hpp"
#include "tests/support/engine_test.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr Size kOddSize{97, 65};

/// A slow pan, a cut, and a pan that stops and starts.
Clip two_shots(int frames) {
  return make_clip(frames, [](int frame) {
    return frame < 31 ? moved_texture(kOddSize, 1.5 * frame, 0, 1)
                      : moved_texture(kOddSize, 0, frame - frame % 5, 2);
  });
}

/// Passes calls on until its fuse has burnt down, then fails as a device would.
class FailingBackEnd final : public LookaheadBackEnd {
 public:
  FailingBackEnd(const BackEndConfig& config, int fuse)
      : working_(cpu::make_lookahead_back_end(config)), fuse_(fuse) {}
  void add_frame(int64_t frame, const LumaView& luma) override { next().add_frame(frame, luma); }
  void prefetch(std::span<const CostKey> keys) override { next().prefetch(keys); }
  Totals cost(CostKey key) override { return next().cost(key); }
  std::span<const uint8_t> thumbnail(int64_t frame) override { return next().thumbnail(frame); }
  void begin_finalizing(const Finalization& finalization) override {
    next().begin_finalizing(finalization);
  }
  std::vector<BlockResults> finish_finalizing() override { return next().finish_finalizing(); }
  void reset() override { next().reset(); }

 private:
  LookaheadBackEnd& next() {
    if (fuse_-- == 0) throw DeviceError("burnt out");
    return *working_;
  }
  std::unique_ptr<LookaheadBackEnd> working_;
  int fuse_;
};

}  // namespace

ENGINE_TEST(stream, results_do_not_depend_on_threads_or_batches) {
  const Clip clip = two_shots(90);
  for (const int depth : {0, 1, 7, 30}) {
    const LookaheadSettings settings{.analysis = {}, .plan = {.depth = depth}};
    const auto expected = run_engine(clip, settings, {.threads = 1});
    g_assert_cmpuint(expected.size(), ==, clip.size());
    assert_same(run_engine(clip, settings, {.threads = 4}), expected);
    assert_same(run_engine(clip, settings, {.threads = 3, .live = true}), expected);
  }
}

ENGINE_TEST(device, gives_the_results_of_the_cpu) {
  const Clip clip = two_shots(230);
  for (const PlanSettings& plan :
       {PlanSettings{.depth = 0}, PlanSettings{.depth = 9}, PlanSettings{},
        PlanSettings{.depth = 20, .bframes = 16, .b_pyramid = false}}) {
    const LookaheadSettings settings{.analysis = {}, .plan = plan};
    const auto expected = run_engine(clip, settings);
    assert_same(run_engine(clip, settings, {.device = test_device()}), expected);
    assert_same(run_engine(clip, settings, {.device = test_device(), .live = true}), expected);
  }
}

// The streams differ, and come and go, so a result from another's slots or round would show.
ENGINE_TEST(device, streams_with_no_delay_keep_apart_in_a_group) {
  const auto stream = [](int number) {
    const Clip clip = make_clip(8 + 3 * number, [&](int frame) {
      return moved_texture(kOddSize, 0.5 * number * frame, frame, number + (frame > 5 ? 10 : 0));
    });
    const LookaheadSettings settings{.analysis = {.lambda = number == 3 ? 9 : 3},
                                     .plan = {.depth = 0, .key_int_max = 4 + number}};
    const auto expected = run_engine(clip, settings);
    for (int run = 0; run < 2; ++run) {
      assert_same(run_engine(clip, settings, {.device = test_device(), .timeouts = kPatience}),
                  expected);
    }
  };
  std::array<std::jthread, 14> streams;
  for (int number = 0; std::jthread & thread : streams) thread = std::jthread(stream, number++);
}

ENGINE_TEST(device, a_reset_engine_equals_a_new_one) {
  const Clip clip = two_shots(36);
  std::vector<InputFrame> inputs;
  for (const Picture& picture : clip) inputs.push_back({.luma = picture.view()});
  for (const int depth : {0, 9}) {
    const LookaheadSettings settings{.analysis = {}, .plan = {.depth = depth}};
    const auto expected = run_engine(clip, settings);
    for (const Resources& resources : every_pacing()) {
      Lookahead engine(kOddSize, settings, resources);
      for (const int frames : {5, 29, 80}) {
        abandon_run(engine, kOddSize, frames);
        assert_same(run_all(engine, inputs), expected);
      }
    }
  }
}

ENGINE_TEST(device, batches_end_at_any_frame_with_the_same_results) {
  const Clip clip = two_shots(50);
  std::vector<InputFrame> inputs;
  for (const Picture& picture : clip) inputs.push_back({.luma = picture.view()});
  const LookaheadSettings settings{.analysis = {}, .plan = {.depth = 9}};
  const auto expected = run_engine(clip, settings);
  for (const Resources& resources : every_pacing()) {
    Lookahead engine(kOddSize, settings, resources);
    const int full_delay = engine.delay();
    for (const int at : {3, 24, 47}) {
      assert_same(run_limited(engine, inputs, at, engine.needed_delay()), expected);
      engine.reset();
      g_assert_cmpint(engine.delay(), ==, full_delay);
    }
  }
}

ENGINE_TEST(device, a_limited_delay_shortens_the_window_until_a_reset) {
  const Clip clip = two_shots(50);
  std::vector<InputFrame> inputs;
  for (const Picture& picture : clip) inputs.push_back({.luma = picture.view()});
  const LookaheadSettings settings{.analysis = {}, .plan = {.depth = 30, .bframes = 5}};
  Lookahead on_cpu(kOddSize, settings, {});
  Lookahead on_device(kOddSize, settings, {.device = test_device()});
  for (const auto& [at, most, depth] : {std::array{20, 15, 12}, {45, 3, 3}, {10, 0, 0}}) {
    const auto results = run_limited(on_cpu, inputs, at, most);
    assert_same(run_limited(on_device, inputs, at, most), results);
    g_assert_cmpint(results[40].depth, ==, depth);
    g_assert_cmpint(results[40].coming_types.size(), <=, depth);
    for (int frame = 0; frame < 50; ++frame) {
      g_assert_cmpint(results[frame].type == FrameType::kIdr, ==, frame == 0 || frame == 31);
    }
    on_cpu.reset();
    on_device.reset();
  }
  assert_same(run_all(on_cpu, inputs), run_engine(clip, settings));
}

ENGINE_TEST(device, the_log_has_the_choice_and_the_batches) {
  std::mutex mutex;
  std::string lines;
  const Log log{.write = [&](LogLevel level, const std::string& text, Origin) {
    const std::lock_guard lock(mutex);
    lines += (level == LogLevel::kInfo ? "INFO " : "DEBUG ") + text + "\n";
  }};
  const std::string name = describe(*open_device({.log = log}, kPatience)).name;
  run_engine(two_shots(13), {}, {.threads = 2, .log = log});
  for (const std::string& part : std::vector<std::string>{
           "INFO OpenCL device ", name + " is chosen", "code runs with threads=2",
           "INFO the engine works in batches of 12, and holds 126 frames",
           "DEBUG the batch up to frame 11 took", "DEBUG the drain up to frame 12 took"}) {
    if (lines.find(part) == std::string::npos)
      g_error("no %s in:\n%s", part.c_str(), lines.c_str());
  }
}

ENGINE_TEST(stream, an_error_names_where_it_was_thrown) {
  const DeviceError error("burnt out");
  g_assert_cmpint(error.origin.line(), ==, __LINE__ - 1);
  g_assert_cmpstr(error.origin.file_name(), ==, __FILE__);
}

ENGINE_TEST(device, too_little_memory_is_an_error_that_says_so) {
  const LookaheadSettings settings{.analysis = {},
                                   .plan = {.depth = kMaxDepth, .bframes = kMaxBFrames}};
  const std::string message = message_of<DeviceError>([&] {
    const Lookahead engine({kMaxPictureSide, kMaxPictureSide}, settings, {.device = test_device()});
  });
  g_assert_nonnull(g_strrstr(message.c_str(), "MiB of device memory"));
}

ENGINE_TEST(stream, depth_zero_has_no_delay) {
  g_assert_cmpint(lookahead_pacing(kOddSize, {.depth = 0}, false, false).delay(), ==, 0);
}

ENGINE_TEST(stream, a_drain_keeps_the_reference) {
  const Clip clip = two_shots(30);
  Lookahead engine(kOddSize, {}, {});
  std::vector<FrameResult> results;
  for (size_t frame = 0; frame < clip.size(); ++frame) {
    engine.push({.luma = clip[frame].view()});
    if (frame % 10 != 9) continue;
    engine.drain();
    while (engine.held() > 0) results.push_back(engine.pop());
    g_assert_true(results.back().type == FrameType::kP);
  }
  g_assert_cmpint(results[10].forward_distance, ==, 1);
  g_assert_cmpint(results[10].blocks.motion[2 * 7 + 3].x, ==, -6);
}

ENGINE_TEST(stream, an_engine_can_be_dropped_at_any_time) {
  const Clip clip = two_shots(40);
  for (int frames = 0; frames < 40; frames += 7) {
    Lookahead engine(kOddSize, {.analysis = {}, .plan = {.depth = 30}}, {.threads = 3});
    for (int frame = 0; frame < frames; ++frame) engine.push({.luma = clip[frame].view()});
    g_assert_cmpint(engine.held(), ==, frames);
  }
}

ENGINE_TEST(stream, every_layout_reads_as_the_same_luma) {
  const Picture picture = moved_texture({33, 3}, 0, 0);
  for (const SampleLayout layout :
       {SampleLayout{2}, {4}, {2, 10}, {2, 10, 6}, {2, 12, 0, true}, {8, 16}}) {
    const ptrdiff_t stride = 33 * layout.step + 5;
    std::vector<uint8_t> bytes(3 * stride, 0xa5);
    for (int i = 0; i < 33 * 3; ++i) {
      uint8_t* sample = &bytes[i / 33 * stride + i % 33 * layout.step];
      const int word =
          picture.pixels[i] << (layout.bits - 8 + layout.shift) | (layout.bits > 8 ? 1 : 0);
      sample[layout.big_endian ? 1 : 0] = word & 0xff;
      if (layout.bits > 8) sample[layout.big_endian ? 0 : 1] = word >> 8;
    }
    LumaCopy copy;
    const LumaView plain = copy.assign({bytes.data(), stride, picture.size, layout});
    g_assert_cmpmem(plain.data, 33 * 3, picture.pixels.data(), 33 * 3);
  }
}

ENGINE_TEST(stream, bad_settings_are_named) {
  const std::string size = message_of<SettingsError>([] {
    const Lookahead engine({8193, 16}, {}, {});
  });
  g_assert_cmpstr(size.c_str(), ==, "the width is 8193, and must be from 2 to 8192");
  const std::string modes = message_of<SettingsError>(
      [] { const Lookahead engine(kOddSize, {.analysis = {.intra_modes = 9}, .plan = {}}, {}); });
  g_assert_nonnull(g_strrstr(modes.c_str(), "intra-modes"));
}

// Popped frames are wiped, so a take-over that still read them would give other results.
ENGINE_TEST(stream, a_spare_takes_over_at_any_call) {
  const LookaheadSettings settings{.analysis = {}, .plan = {.depth = 9}};
  const Clip original = two_shots(40);
  const auto expected = run_engine(original, settings);
  const BackEndConfig config{.size = kOddSize, .settings = {}, .span = 4, .capacity = 20};
  int faults = 0;
  for (int fuse = 0; faults == fuse / 19; fuse += 19) {
    Clip clip = original;
    const auto back_end =
        with_replay({.device = test_device(), .on_fallback = [&](const std::string&) { ++faults; }},
                    {.on_device = [&] { return std::make_unique<FailingBackEnd>(config, fuse); },
                     .on_cpu = [&] { return cpu::make_lookahead_back_end(config); }});
    Planner planner(*back_end, kOddSize, settings);
    std::vector<FrameResult> results;
    for (int frame = 0; frame <= 40; ++frame) {
      if (frame < 40) back_end->add_frame(frame, clip[frame].view());
      frame < 40 ? planner.add_frame({.luma = clip[frame].view()}) : planner.drain();
      while (planner.pending() > (frame < 40 ? 1 : 0)) {
        for (const FrameResult& result : planner.collect()) {
          std::ranges::fill(clip[results.size()].pixels, 0);
          results.push_back(result);
          results.back().detail = expected[results.size() - 1].detail;  // Not the planner's.
        }
      }
    }
    assert_same(results, expected);
  }
  g_assert_cmpint(faults, >, 20);
}
