// The NEON loops give the same bytes as the plain ones. scripts/test-neon builds this for Arm with
// the compiler's own libraries alone, so it uses neither GLib nor OpenCL.
#include <hwy/targets.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "engine/light/light_sample.hpp"
#include "engine/lookahead/cpu/back_end.hpp"
#include "engine/motion/cpu/back_end.hpp"
#include "engine/simd/stream_rows.hpp"
#include "tests/support/pictures.hpp"

// In place of libhwy, which asks the processor.
int64_t hwy::SupportedTargets() { return HWY_STATIC_TARGET; }

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

using Bytes = std::vector<std::byte>;

template <typename... Items>
void append(Bytes& bytes, std::span<Items>... arrays) {
  (bytes.insert(bytes.end(), std::as_bytes(arrays).begin(), std::as_bytes(arrays).end()), ...);
}

Bytes lookahead_results(const cpu::Routines& form, const Clip& clip,
                        const AnalysisSettings& settings) {
  const auto back_end = cpu::make_lookahead_back_end(
      {.size = clip[0].size, .settings = settings, .span = 4, .capacity = 5}, form);
  for (int frame = 0; frame < 5; ++frame) back_end->add_frame(frame, clip[frame].view());
  Bytes bytes;
  for (const CostKey key : {CostKey{0}, {1, 1, 3}, {2, 2, 2}, {3, 1, 1}, {4, 4}}) {
    const Totals totals = back_end->cost(key);
    back_end->begin_finalizing({.frames = {{key, 8}}, .window = 1});
    const BlockResults blocks = back_end->finish_finalizing().at(0);
    append(bytes, std::span(&totals, 1), back_end->thumbnail(key.frame), blocks.motion,
           blocks.forward_motion, blocks.backward_motion, blocks.aq_offsets, blocks.intra_costs,
           blocks.inter_costs, blocks.modes);
  }
  return bytes;
}

Bytes motion_results(const cpu::MotionRoutines& form, const Clip& clip,
                     const motion::MotionSettings& settings) {
  const motion::Layout layout(clip[0].size, settings);
  cpu::MotionBackEnd back_end(layout, 1, form);
  for (int frame = 0; frame < 5; ++frame) back_end.add_frame(frame, clip[frame].view());
  const BlockPool results(result_bytes(layout, {}));
  const motion::Input plain;
  Bytes bytes;
  for (int frame = 0; frame < 4; ++frame) {
    const LightSample own(clip[frame].view());
    const motion::Lights lights{own.against(LightSample(clip[std::max(frame - 1, 0)].view())),
                                own.against(LightSample(clip[frame + 1].view()))};
    const motion::Task task = make_task(layout, frame, plain, &plain, lights, results);
    back_end.finish(task);
    const motion::Field& field = task.field;
    append(bytes, field.forward.motion, field.forward.residuals, field.backward.motion,
           field.backward.residuals, field.blend_residuals);
    for (const motion::IntraChoices& intra : field.intra)
      append(bytes, intra.modes, intra.residuals);
  }
  return bytes;
}

bool streams_last_row(const Picture& picture) {
  constexpr size_t kStride = 384;
  alignas(64) static uint8_t streamed[200][kStride];
  uint8_t expected[kStride];
  const int height = picture.size.height;
  cpu::stream_rows(picture.view(), 0, height, streamed[0], kStride);
  read_padded_row(picture.view(), height - 1, expected);
  return std::ranges::equal(streamed[height - 1], expected);
}

void require(bool holds, const std::string& what) {
  std::printf("%s: %s\n", holds ? "ok" : "FAILED", what.c_str());
  if (!holds) std::exit(EXIT_FAILURE);
}

bool lookahead_agrees(const Clip& clip) {
  const auto forms = cpu::supported_routines();
  const AnalysisSettings other{.search_range = 32, .lambda = kMaxLambda, .intra_modes = 8};
  return std::ranges::all_of(std::array{AnalysisSettings{}, other}, [&](const auto& settings) {
    return lookahead_results(*forms.front(), clip, settings) ==
           lookahead_results(*forms.back(), clip, settings);
  });
}

bool motion_agrees(const Clip& clip) {
  const auto forms = cpu::supported_motion_routines();
  for (const int block_size : {16, 8, 4}) {
    for (const auto distortion : {motion::Distortion::kSad, motion::Distortion::kHadamard}) {
      const motion::MotionSettings settings{.block_size = block_size,
                                            .radius = 2,
                                            .distortion = distortion,
                                            .bidirectional = true,
                                            .weight = motion::BlendWeight::kThird,
                                            .intra = true};
      if (motion_results(*forms.front(), clip, settings) !=
          motion_results(*forms.back(), clip, settings)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<Size> sizes{{2, 2}, {17, 17}, {3, 131}, {131, 19}};
  if (argc > 1 && std::strcmp(argv[1], "--full") == 0) sizes.push_back({321, 67});
  require(std::strstr(cpu::supported_routines().front()->name, "NEON") != nullptr &&
              std::strstr(cpu::supported_motion_routines().front()->name, "NEON") != nullptr,
          "the NEON forms are built");
  for (const auto& [name, paint] : {std::pair{"lifelike", &lifelike_clip},
                                    {"random", random_clip},
                                    {"extreme", extreme_clip}}) {
    for (const Size size : sizes) {
      const Clip clip = paint(size);
      const std::string where = std::string(name) + " pictures of " + std::to_string(size.width) +
                                "x" + std::to_string(size.height);
      require(lookahead_agrees(clip), "the lookahead on " + where);
      require(motion_agrees(clip), "motion on " + where);
      require(streams_last_row(clip[0]), "staging " + where);
    }
  }
}
