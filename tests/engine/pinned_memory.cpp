// Engines that read pinned frames where they lie, and a device that takes over from the CPU.
#include "engine/opencl/pinned_memory.hpp"

#include <algorithm>
#include <thread>

#include "engine/lookahead/cpu/back_end.hpp"
#include "engine/lookahead/opencl/back_end.hpp"
#include "engine/lookahead/planner.hpp"
#include "engine/lookahead/replay.hpp"
#include "engine/opencl/background_compiler.hpp"
#include "tests/support/engine_test.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr Size kPinnedSize{81, 49};
constexpr LookaheadSettings kShortWindow{.analysis = {}, .plan = {.depth = 9}};

Clip slow_pan(int frames) {
  return make_clip(frames, [](int frame) { return moved_texture(kPinnedSize, 1.5 * frame, 0); });
}

/// A copy of a picture at an odd address, with white around it.
struct PinnedPicture {
  PinnedPicture(PinnedMemory& memory, const Picture& picture, ptrdiff_t stride)
      : block(memory.take(3 + stride * picture.size.height)) {
    g_assert_nonnull(block.get());
    wipe();
    auto* pixels = reinterpret_cast<uint8_t*>(block->bytes.data()) + 3;
    for (int y = 0; y < picture.size.height; ++y) {
      std::copy_n(picture.view().part(0, y, {}).data, picture.size.width, pixels + y * stride);
    }
    luma = {pixels, stride, picture.size, {}};
  }

  void wipe() const { std::ranges::fill(block->bytes, std::byte{0xff}); }

  std::shared_ptr<PinnedBlock> block;
  LumaView luma;
};

}  // namespace

// Each frame's block is overwritten as soon as its result is out, by this stream or another.
ENGINE_TEST(device, streams_share_pinned_memory_at_any_stride) {
  const Clip clip = slow_pan(170);
  const auto expected = run_engine(clip, kShortWindow);
  const auto memory = std::make_shared<PinnedMemory>(test_device(), kPatience, SIZE_MAX);
  const auto stream = [&](ptrdiff_t stride, bool live) {
    std::deque<PinnedPicture> held;
    Lookahead engine(kPinnedSize, kShortWindow,
                     {.device = test_device(), .timeouts = kPatience, .live = live});
    std::vector<FrameResult> results;
    for (size_t frame = 0; frame <= clip.size(); ++frame) {
      const bool ends = frame == clip.size();
      ends ? engine.drain()
           : engine.push({.luma = held.emplace_back(*memory, clip[frame], stride).luma});
      for (; engine.held() > (ends ? 0 : engine.delay()); held.pop_front()) {
        results.push_back(engine.pop());
        held.front().wipe();
      }
    }
    assert_same(results, expected);
  };
  const std::jthread streams[] = {std::jthread(stream, 81, false), std::jthread(stream, 81, true),
                                  std::jthread(stream, 128, false)};
}

ENGINE_TEST(device, pinned_memory_is_bounded_and_found_by_address) {
  auto memory = std::make_shared<PinnedMemory>(test_device(), kPatience, 2500);
  auto first = memory->take(1000);
  const auto second = memory->take(1000);
  g_assert_null(memory->take(1000).get());
  const std::span<const std::byte> bytes = first->bytes;
  g_assert_true(find_pinned(*test_device(), bytes.subspan(7)) == first);
  g_assert_null(find_pinned(*test_device(), {bytes.data() + 1, 1000}).get());

  first.reset();
  g_assert_null(find_pinned(*test_device(), bytes).get());
  g_assert_true(memory->take(1000)->bytes.data() == bytes.data());
  memory->close();
  g_assert_null(memory->take(1000).get());
  memory.reset();
  g_assert_true(find_pinned(*test_device(), second->bytes) == second);
}

// Finished frames are wiped, so a replay that still read them would give other results.
ENGINE_TEST(device, takes_over_from_the_cpu_at_any_frame) {
  constexpr int kFrames = 36;
  const Clip clip = slow_pan(kFrames);
  const auto expected = run_engine(clip, kShortWindow);
  const auto memory = std::make_shared<PinnedMemory>(test_device(), kPatience, SIZE_MAX);
  const BackEndConfig config{.size = kPinnedSize, .span = 4, .capacity = 20, .batch = 2};
  for (int ready_at = 0; ready_at < kFrames; ready_at += 5) {
    int moves = 0;
    const Resources resources{
        .device = test_device(),
        .on_fallback = [](const std::string& cause) { g_error("%s", cause.c_str()); },
        .compiler = std::make_shared<BackgroundCompiler>(),
        .on_move = [&](bool on_device) { moves += on_device; },
        .timeouts = kPatience};
    std::deque<PinnedPicture> pictures;
    std::promise<void> compiled;
    const auto back_end = with_replay(
        resources, {.on_device = [&] { return opencl::make_lookahead_back_end(config, resources); },
                    .on_cpu = [&] { return cpu::make_lookahead_back_end(config); },
                    .compile = [&] { return compiled.get_future().share(); }});
    Planner planner(*back_end, kPinnedSize, kShortWindow);
    std::vector<FrameResult> results;
    for (int frame = 0; frame <= kFrames; ++frame) {
      if (frame == ready_at) compiled.set_value();
      if (frame < kFrames) {
        back_end->add_frame(frame, pictures.emplace_back(*memory, clip[frame], 90).luma);
        std::vector<CostKey> keys;
        planner.list_costs(frame, keys);
        back_end->prefetch(keys);
      }
      g_assert_cmpint(moves, ==, frame >= ready_at);
      frame < kFrames ? planner.add_frame({.luma = clip[frame].view()}) : planner.drain();
      while (planner.pending() > (frame < kFrames ? 1 : 0)) {
        for (const FrameResult& result : planner.collect()) {
          pictures[results.size()].wipe();
          results.push_back(result);
          results.back().detail = expected[results.size() - 1].detail;  // Not the planner's.
        }
      }
    }
    assert_same(results, expected);
  }
}

ENGINE_TEST(device, a_program_is_compiled_once_in_the_background) {
  static constexpr std::string_view kBrokenProgram = "#error no_such_kernel";
  const Resources resources{.device = test_device(), .timeouts = kPatience};
  BackgroundCompiler compiler;
  const std::shared_future<void> first = compiler.prepare(kBrokenProgram, resources);
  const std::shared_future<void> second = compiler.prepare(kBrokenProgram, resources);
  const std::string message = message_of<DeviceError>([&] { second.get(); });
  g_assert_nonnull(g_strrstr(message.c_str(), "no_such_kernel"));
  g_assert_true(first.wait_for(std::chrono::seconds(0)) == std::future_status::ready);
}
