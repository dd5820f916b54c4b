#include "tests/support/engine_test.hpp"

#include "engine/lookahead/cpu/back_end.hpp"
#include "engine/lookahead/opencl/back_end.hpp"
#include "engine/opencl/device.hpp"

namespace cllookahead::test {
namespace {

std::vector<std::pair<const char*, GTestFunc>>& all_tests() {
  static std::vector<std::pair<const char*, GTestFunc>> tests;
  return tests;
}

BackEnd on_cpu(const cpu::Routines* routines) {
  return {routines->name, [=](const BackEndConfig& config) {
            return cpu::make_lookahead_back_end(config, *routines);
          }};
}

template <typename Item>
void assert_same_array(const char* name, std::span<const Item> actual,
                       std::span<const Item> expected) {
  g_assert_cmpuint(actual.size(), ==, expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] != expected[i]) g_error("%s differ at %zu of %zu", name, i, actual.size());
  }
}

}  // namespace

bool add_engine_test(const char* path, GTestFunc test) {
  all_tests().emplace_back(path, test);
  return true;
}

std::shared_ptr<SharedDevice> test_device() {
  // Never released: a driver may be gone by the time static objects are destroyed.
  static const auto* const device = new std::shared_ptr(open_device({}, kPatience));
  return *device;
}

std::unique_ptr<LookaheadBackEnd> BackEnd::load(const Clip& clip,
                                                const AnalysisSettings& settings) const {
  const int frames = static_cast<int>(clip.size());
  g_test_message("%s, %dx%d", name.c_str(), clip[0].size.width, clip[0].size.height);
  auto back_end = make({.size = clip[0].size,
                        .settings = settings,
                        .span = std::min(frames, kMaxBFrames + 1),
                        .capacity = frames,
                        .batch = frames});
  for (int frame = 0; frame < frames; ++frame) back_end->add_frame(frame, clip[frame].view());
  return back_end;
}

BackEnd oracle() { return on_cpu(cpu::supported_routines().back()); }

std::vector<BackEnd> fast_back_ends() {
  std::vector<BackEnd> back_ends{{describe(*test_device()).name, [](const BackEndConfig& config) {
                                    return opencl::make_lookahead_back_end(
                                        config, {.device = test_device(), .timeouts = kPatience});
                                  }}};
  for (const cpu::Routines* routines : cpu::supported_routines())
    back_ends.push_back(on_cpu(routines));
  back_ends.pop_back();
  return back_ends;
}

BlockResults blocks_of(LookaheadBackEnd& back_end, CostKey key) {
  back_end.begin_finalizing({.frames = {{key, 8}}, .window = 1, .waves = {}});
  return back_end.finish_finalizing().at(0);
}

std::vector<Resources> every_pacing() {
  const auto never = [](const std::string& cause) { g_error("%s", cause.c_str()); };
  return {{.threads = 1},
          {.threads = 3},
          {.threads = 2, .live = true},
          {.device = test_device(), .timeouts = kPatience},
          {.device = test_device(), .on_fallback = never, .timeouts = kPatience},
          {.device = test_device(), .on_fallback = never, .timeouts = kPatience, .live = true}};
}

std::vector<FrameResult> run_engine(const Clip& clip, const LookaheadSettings& settings,
                                    const Resources& resources,
                                    const std::function<void(int, InputFrame&)>& adjust) {
  Resources patient = resources;
  patient.timeouts = kPatience;
  Lookahead engine(clip[0].size, settings, patient);
  std::vector<InputFrame> inputs;
  for (const Picture& picture : clip) {
    InputFrame& input = inputs.emplace_back(InputFrame{.luma = picture.view()});
    if (adjust) adjust(static_cast<int>(inputs.size()) - 1, input);
  }
  return run_all(engine, inputs);
}

std::string plan_of(const std::vector<FrameResult>& results) {
  std::string plan;
  for (const FrameResult& result : results) plan += "KIPBb"[static_cast<int>(result.type)];
  return plan;
}

void assert_same(const BlockResults& actual, const BlockResults& expected) {
#define ASSERT_SAME_ARRAY(array) assert_same_array(#array, actual.array, expected.array)
  ASSERT_SAME_ARRAY(aq_offsets);
  ASSERT_SAME_ARRAY(intra_costs);
  ASSERT_SAME_ARRAY(motion);
  ASSERT_SAME_ARRAY(forward_motion);
  ASSERT_SAME_ARRAY(backward_motion);
  ASSERT_SAME_ARRAY(coding_motion);
  ASSERT_SAME_ARRAY(inter_costs);
  ASSERT_SAME_ARRAY(modes);
  ASSERT_SAME_ARRAY(row_costs);
  ASSERT_SAME_ARRAY(propagation_offsets);
#undef ASSERT_SAME_ARRAY
}

void assert_same(const std::vector<FrameResult>& actual, const std::vector<FrameResult>& expected) {
  const std::string actual_plan = plan_of(actual);
  const std::string expected_plan = plan_of(expected);
  g_assert_cmpstr(actual_plan.c_str(), ==, expected_plan.c_str());
  const auto fields = [](const FrameResult& result) {
    return std::tie(result.scene, result.intra_cost, result.prev_cost, result.cost,
                    result.weighted_cost, result.forward_distance, result.backward_distance,
                    result.intra_blocks, result.detail, result.coming_types, result.coming_costs);
  };
  for (size_t frame = 0; frame < actual.size(); ++frame) {
    g_assert_true(fields(actual[frame]) == fields(expected[frame]));
    assert_same(actual[frame].blocks, expected[frame].blocks);
  }
}

}  // namespace cllookahead::test

int main(int argc, char** argv) {
  // GLib starts a test's subprocess by this name, and does not search the path.
  static const gchar* const program = argv[0] = g_find_program_in_path(argv[0]);
  g_assert_nonnull(program);
  g_test_init(&argc, &argv, nullptr);
  for (const auto& [path, test] : cllookahead::test::all_tests()) g_test_add_func(path, test);
  return g_test_run();
}
