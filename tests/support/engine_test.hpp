// What the tests of the kernels and the engine share. engine_test.cpp has `main`.
#pragma once

#include <glib.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/lookahead/back_end.hpp"
#include "engine/lookahead/lookahead.hpp"
#include "tests/support/pictures.hpp"

/// Defines a test. `-p /group/name` runs it alone.
#define ENGINE_TEST(group, name)                                                  \
  static void group##_##name();                                                   \
  static const bool group##_##name##_added =                                      \
      ::cllookahead::test::add_engine_test("/" #group "/" #name, group##_##name); \
  static void group##_##name()

namespace cllookahead::test {

/// An interpreter such as Oclgrind, on a busy machine, is not a hung device.
inline constexpr Timeouts kPatience{std::chrono::minutes(10), std::chrono::minutes(10)};

bool add_engine_test(const char* path, GTestFunc test);

/// The best OpenCL device: a GPU if there is one.
std::shared_ptr<SharedDevice> test_device();

struct BackEnd {
  std::string name;
  std::function<std::unique_ptr<LookaheadBackEnd>(const BackEndConfig&)> make;

  /// A back end that has been given all of `clip`, and can compare any two of its frames.
  [[nodiscard]] std::unique_ptr<LookaheadBackEnd> load(const Clip& clip,
                                                       const AnalysisSettings& settings = {}) const;
};

/// The CPU back end in plain C++.
BackEnd oracle();
/// OpenCL, and each SIMD version that this processor runs.
std::vector<BackEnd> fast_back_ends();

/// The block results of one frame coded as `key`, with nothing propagated to it.
BlockResults blocks_of(LookaheadBackEnd& back_end, CostKey key);

/// The CPU and the device, in batches and live, with and without a fallback.
std::vector<Resources> every_pacing();

/// Pushes all, drains, and returns all results.
template <typename Input, typename Result>
std::vector<Result> run_all(Worker<Input, Result>& engine, const std::vector<Input>& inputs) {
  std::vector<Result> results;
  for (const Input& input : inputs) {
    engine.push(input);
    if (engine.held() > engine.delay()) results.push_back(engine.pop());
  }
  engine.drain();
  while (engine.held() > 0) results.push_back(engine.pop());
  return results;
}

/// The same, but the delay is limited to `most` before frame `at` is pushed.
template <typename Input, typename Result>
std::vector<Result> run_limited(Worker<Input, Result>& engine, const std::vector<Input>& inputs,
                                int at, int most) {
  std::vector<Result> results;
  for (int frame = 0; frame < at; ++frame) {
    engine.push(inputs[frame]);
    if (engine.held() > engine.delay()) results.push_back(engine.pop());
  }
  engine.limit_delay(most);
  g_assert_cmpint(engine.delay(), ==, std::min(most, engine.needed_delay()));
  while (engine.held() > engine.delay()) results.push_back(engine.pop());
  for (Result& result : run_all(engine, std::vector(inputs.begin() + at, inputs.end()))) {
    results.push_back(std::move(result));
  }
  return results;
}

/// Resets the engine in the middle of other frames, and frees those at once.
template <typename Input, typename Result>
void abandon_run(Worker<Input, Result>& engine, Size size, int frames) {
  const Clip clip = random_clip(size);
  for (int frame = 0; frame < frames; ++frame) {
    engine.push({.luma = clip[frame % clip.size()].view()});
    if (engine.held() > engine.delay()) engine.pop();
  }
  engine.reset();
  g_assert_cmpint(engine.held(), ==, 0);
}

/// Runs a whole clip through an engine. `adjust` may change each frame on its way in.
std::vector<FrameResult> run_engine(
    const Clip& clip, const LookaheadSettings& settings, const Resources& resources = {},
    const std::function<void(int frame, InputFrame&)>& adjust = nullptr);

/// One letter a frame: K for IDR, I, P, B for BREF and b.
std::string plan_of(const std::vector<FrameResult>& results);

template <typename Error>
std::string message_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void assert_same(const BlockResults& actual, const BlockResults& expected);
void assert_same(const std::vector<FrameResult>& actual, const std::vector<FrameResult>& expected);

}  // namespace cllookahead::test
