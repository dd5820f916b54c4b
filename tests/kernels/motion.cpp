// Motion estimation finds the right vectors, residuals and modes.
#include <cmath>

#include "tests/kernels/motion_runs.hpp"
#include "tests/support/motion_truth.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

/// Calls `visit` with each block of the layout's region and its index.
void for_each_block(const Picture& picture, const motion::Layout& layout, int size,
                    const std::function<void(const Block&, int)>& visit) {
  const int columns = layout.grid(size).width;
  for (int i = 0; i < layout.blocks(size); ++i) {
    visit(
        {picture, layout.region.x + i % columns * size, layout.region.y + i / columns * size, size},
        i);
  }
}

int macroblock_of(const Block& block, const motion::Layout& layout) {
  return (block.y - layout.region.y) / 16 * layout.grid(16).width +
         (block.x - layout.region.x) / 16;
}

}  // namespace

ENGINE_TEST(motion, light_is_not_motion) {
  const Size size{256, 128};
  for (const Lighting& lighting : lightings()) {
    const Clip clip = lit_clip(size, 3, lighting, 0, 0.75);
    for (const int side : kBlockSizes) {
      const motion::MotionSettings settings{.block_size = side, .bidirectional = true};
      const Field field = estimate(inputs_of(clip), settings)[1];
      for (const int sign : {1, -1}) {
        const motion::Matches& matches = sign > 0 ? field.forward : field.backward;
        int wall = 0, moving = 0, square = 0, found = 0;
        for_each_block(clip[1], {size, settings}, side, [&](const Block& block, int i) {
          const Vector vector = matches.motion[i];
          if (block.y < 32 || block.y >= 96 || block.x < 48 || block.x >= 144) {
            ++wall;
            moving += vector != Vector{};
          } else if (block.x >= 80 && block.x < 128) {
            ++square;
            found += std::abs(vector.x + 3 * sign) <= 1 && std::abs(vector.y) <= 1;
          }
          if (block.y != 32) return;
          g_assert_cmpuint(matches.residuals[i], ==,
                           block.distortion(Distortion::kSad, block.match(clip[1 - sign], vector)));
        });
        g_test_message("%s, blocks of %d: %d of %d move, %d of %d found", lighting.name, side,
                       moving, wall, found, square);
        g_assert_cmpint(20 * moving, <, wall);
        // No one weight undoes the bands for the search.
        if (side == 16 && lighting.name != std::string_view("bands"))
          g_assert_cmpint(10 * found, >=, 9 * square);
      }
    }
  }
}

// Some blocks of the wall are too plain to show it.
ENGINE_TEST(motion, a_pan_is_found_in_a_fade) {
  const Clip clip = lit_clip({256, 128}, 2, lightings()[1], 3, 3);
  const Field field = estimate(inputs_of(clip), {})[1];
  const auto is_the_pan = [](Vector vector) {
    return std::abs(vector.x + 12) <= 2 && std::abs(vector.y) <= 2;
  };
  g_assert_cmpint(std::ranges::count_if(field.forward.motion, is_the_pan), >, 128 * 3 / 4);
}

ENGINE_TEST(motion, no_penalty_or_given_predictors_mean_the_least_distortion_in_any_light) {
  const Clip clip = lit_clip({48, 32}, 2, lightings()[2], 0, 0);
  const std::vector<uint8_t> counts(6, 1);
  const std::vector<Vector> zeros(6 * 8);
  for (const bool given : {false, true}) {
    const motion::MotionSettings settings{.precision = Precision::kWhole,
                                          .radius = 2,
                                          .penalty = given ? Penalty::kLow : Penalty::kNone};
    const motion::Request request{given ? motion::VectorSets{counts, zeros} : motion::VectorSets{}};
    const Field field = estimate(inputs_of(clip, request), settings)[1];
    for_each_block(clip[1], {clip[1].size, settings}, 16, [&](const Block& block, int i) {
      const uint32_t most_penalty = given ? 16 : 0;
      for (int16_t y = -8; y <= 8; y += 4) {
        for (int16_t x = -8; x <= 8; x += 4) {
          g_assert_cmpuint(
              field.forward.residuals[i], <=,
              block.distortion(Distortion::kSad, block.match(clip[0], {x, y})) + most_penalty);
        }
      }
    });
  }
}

ENGINE_TEST(motion, a_limited_delay_costs_only_the_search_ahead) {
  const Clip clip = make_clip(16, [](int t) { return moved_texture({70, 40}, 1.5 * t, -t); });
  const motion::MotionSettings settings{.bidirectional = true};
  const auto expected = estimate(inputs_of(clip), settings);
  motion::Estimator oracle(clip[0].size, settings, {.live = true});
  const auto without_ahead = run_limited(oracle, inputs_of(clip), 14, 0);
  for (const Resources& resources : every_pacing()) {
    motion::Estimator engine(clip[0].size, settings, resources);
    for (const int at : {1, 14}) {
      assert_same_fields(run_limited(engine, inputs_of(clip), at, 1), expected);
      engine.reset();
    }
    assert_same_fields(run_limited(engine, inputs_of(clip), 14, 0), without_ahead);
  }
}

ENGINE_TEST(motion, two_objects_moving_apart) {
  // A still background; the objects meet inside a column of macroblocks.
  constexpr Vector kLeft{9, -6}, kRight{-13, 3};
  const auto object_at = [](int x, int y) { return y < 24 || y >= 104 ? 0 : x < 88 ? 1 : 2; };
  const Clip clip = painted_frames({176, 128}, [&](int x, int y, int frame) {
    const int object = object_at(x, y);
    const Vector back = object == 0 ? Vector{} : object == 1 ? kLeft : kRight;
    return 2 * texture(x + frame * back.x / 4.0, y + frame * back.y / 4.0, object) - 128;
  });
  for (const int size : kBlockSizes) {
    for (const Distortion measure : kMeasures) {
      const motion::MotionSettings settings{
          .block_size = size, .distortion = measure, .bidirectional = true};
      const Field field = estimate(inputs_of(clip), settings)[1];
      std::array<int, 3> blocks{}, found{};
      for_each_block(clip[1], {clip[1].size, settings}, size, [&](const Block& block, int i) {
        const int object = object_at(block.x - 4, block.y - 4);
        if (object != object_at(block.x + size + 3, block.y + size + 3) || block.x < 4 ||
            block.x + size > 172) {
          return;
        }
        const Vector truth = object == 0 ? Vector{} : object == 1 ? kLeft : kRight;
        const auto is_near = [&](Vector vector, int sign) {
          const int error =
              std::max(std::abs(vector.x - sign * truth.x), std::abs(vector.y - sign * truth.y));
          return error <= (size == 16 ? 0 : 1);
        };
        ++blocks[object];
        found[object] +=
            is_near(field.forward.motion[i], 1) && is_near(field.backward.motion[i], -1);
      });
      for (int object = 0; object < 3; ++object) {
        g_test_message("blocks of %d: %d of %d", size, found[object], blocks[object]);
        g_assert_cmpint(found[object] * 100, >, blocks[object] * (size == 4 ? 80 : 95));
      }
    }
  }
}

ENGINE_TEST(motion, whole_pixels_equal_an_exhaustive_search) {
  const Clip clip = drifting({53, 37});
  for (const int size : kBlockSizes) {
    for (const Distortion measure : kMeasures) {
      const motion::MotionSettings settings{.block_size = size,
                                            .precision = Precision::kWhole,
                                            .radius = 3,
                                            .distortion = measure,
                                            .penalty = Penalty::kNone,
                                            .region = {.x = 3, .y = size == 8 ? 0 : 5}};
      const motion::Layout layout(clip[0].size, settings);
      RandomSets given(layout.blocks(16), 8, 1, 1);
      given.counts[0] = 0;
      const Field field = estimate(inputs_of(clip, {given.view()}), settings)[1];
      for_each_block(clip[1], layout, size, [&](const Block& block, int i) {
        const int macroblock = macroblock_of(block, layout);
        std::vector<Vector> centres(&given.vectors[8 * macroblock],
                                    &given.vectors[8 * macroblock] + given.counts[macroblock]);
        if (centres.empty()) centres.emplace_back();
        uint32_t least = UINT32_MAX;
        bool in_a_window = false;
        for (const Vector centre : centres) {
          for (int place = 0; place < 49; ++place) {
            const auto along = [](int quarters, int offset) -> int16_t {
              return 4 * (std::clamp<int>(std::floor(quarters / 4.0 + 0.5), -8188, 8188) + offset);
            };
            const Vector tried{along(centre.x, place % 7 - 3), along(centre.y, place / 7 - 3)};
            least = std::min(least, block.distortion(measure, block.match(clip[0], tried)));
            in_a_window |= tried == field.forward.motion[i];
          }
        }
        g_assert_true(in_a_window);
        g_assert_cmpuint(field.forward.residuals[i], ==, least);
        g_assert_cmpuint(block.distortion(measure, block.match(clip[0], field.forward.motion[i])),
                         ==, least);
      });
    }
  }
}

ENGINE_TEST(motion, the_penalty_is_as_documented) {
  const Clip clip =
      painted_frames({48, 32}, [](int x, int y, int t) { return 40 * noise(x, y, t); });
  for (const Penalty penalty : {Penalty::kLow, Penalty::kNormal, Penalty::kHigh}) {
    for (const int shift : {0, 1, 2, 3}) {
      const motion::MotionSettings settings{.block_size = 4,
                                            .precision = Precision::kWhole,
                                            .penalty = penalty,
                                            .cost_precision = static_cast<Precision>(shift)};
      const Vector centre{5, -7};
      const Field field = estimate(inputs_of(clip, {}, std::vector(6, centre)), settings)[1];
      for_each_block(clip[1], {clip[1].size, settings}, 4, [&](const Block& block, int i) {
        const auto cost = [&](Vector vector) {
          const auto digits = [&](int offset) {
            return std::bit_width(static_cast<unsigned>(std::abs(offset)) >> shift);
          };
          const int lambda = penalty == Penalty::kLow ? 1 : penalty == Penalty::kNormal ? 4 : 16;
          return block.distortion(Distortion::kSad, block.match(clip[0], vector)) +
                 2 * lambda * (digits(vector.x - centre.x) + digits(vector.y - centre.y));
        };
        uint32_t least = UINT32_MAX;
        for (int16_t y = -24; y <= 8; y += 4) {
          for (int16_t x = -12; x <= 20; x += 4) least = std::min<uint32_t>(least, cost({x, y}));
        }
        g_assert_cmpuint(cost(field.forward.motion[i]), ==, least);
      });
    }
  }
}

ENGINE_TEST(motion, flat_pictures_have_no_motion_even_without_a_penalty) {
  const Clip clip = painted_frames({40, 40}, [](int, int, int frame) { return 100 + frame; });
  const Field field = estimate(inputs_of(clip), {.penalty = Penalty::kNone})[1];
  g_assert_cmpint(std::ranges::count(field.forward.motion, Vector{}), ==, 9);
  g_assert_cmpint(std::ranges::count(field.forward.residuals, 256), ==, 9);
}

ENGINE_TEST(motion, residuals_are_those_of_h264_prediction) {
  constexpr int kNextShares[] = {16, 21, 32, 43, 48};
  for (int run = 0; run < 6; ++run) {
    const Clip clip = run == 5 ? worst_case({70, 21}) : drifting({45, 35});
    const Distortion measure = kMeasures[run % 2];
    const motion::MotionSettings settings{.block_size = kBlockSizes[run % 3],
                                          .distortion = measure,
                                          .region = {.x = run},
                                          .bidirectional = true,
                                          .weight = static_cast<motion::BlendWeight>(run % 5)};
    const motion::Layout layout(clip[0].size, settings);
    const RandomRequest random(layout.blocks(16), run < 3 ? 16 : 8);
    const Field field = estimate(inputs_of(clip, random.request), settings)[1];
    const auto single = [&](const Block& block, int frame, Vector vector) {
      return block.distortion(measure, block.match(clip[frame], vector));
    };
    const auto blended = [&](const Block& block, Vector before, Vector after) {
      return block.distortion(measure, [&, share = kNextShares[run % 5]](int x, int y) {
        return (block.match(clip[0], before)(x, y) * (64 - share) +
                block.match(clip[2], after)(x, y) * share + 32) /
               64;
      });
    };

    for_each_block(clip[1], layout, settings.block_size, [&](const Block& block, int i) {
      const Vector before = field.forward.motion[i], after = field.backward.motion[i];
      g_assert_cmpuint(field.forward.residuals[i], ==, single(block, 0, before));
      g_assert_cmpuint(field.backward.residuals[i], ==, single(block, 2, after));
      g_assert_cmpuint(field.blend_residuals[i], ==, blended(block, before, after));
    });
    const int size = field.check_block_size, parts = size == 16 ? 1 : 4;
    for_each_block(clip[1], layout, 16, [&](const Block& whole, int macroblock) {
      for (int i = 0; i < 8 * parts; ++i) {
        const int entry = i / parts, part = i % parts;
        const Block block{clip[1], whole.x + part % 2 * 8, whole.y + part / 2 * 8, size};
        const int skip = macroblock * 8 * parts + i, pair = macroblock * 4 * parts + i;
        g_assert_cmpuint(field.skip_residuals[skip], ==,
                         entry < random.skips.counts[macroblock]
                             ? single(block, 0, random.skips.vectors[skip])
                             : motion::kUnchecked);
        if (entry >= 4) continue;
        const Vector* vectors = &random.pairs.vectors[2 * pair];
        g_assert_cmpuint(field.pair_residuals[pair], ==,
                         entry < random.pairs.counts[macroblock]
                             ? blended(block, vectors[0], vectors[1])
                             : motion::kUnchecked);
      }
    });
  }
}

ENGINE_TEST(motion, intra_modes_are_the_best_of_h264) {
  // Rings have edges at every angle.
  const Clip clip{Picture({101, 77}, [](int x, int y) {
    return 128 + 150 * std::sin(std::hypot(x - 50, y - 35) / (x < 64 ? 2.5 : 14)) * (y < 60) +
           8 * noise(x, y, 1);
  })};
  for (const Distortion measure : kMeasures) {
    const int corner = measure == Distortion::kSad ? 0 : 5;
    const motion::MotionSettings settings{
        .distortion = measure, .region = {corner, corner}, .intra = true};
    const Field field = estimate(inputs_of(clip), settings)[0];
    for (size_t level = 0; level < motion::kIntraSizes.size(); ++level) {
      const int size = motion::kIntraSizes[level];
      const int modes = size == 16 ? 4 : 9;
      unsigned winners = 0;
      for_each_block(clip[0], {clip[0].size, settings}, size, [&](const Block& block, int i) {
        const Vector place{static_cast<int16_t>((block.x - corner) % 16),
                           static_cast<int16_t>((block.y - corner) % 16)};
        std::pair<uint32_t, int> best{UINT32_MAX, 0};
        for (int mode = 0; mode < modes; ++mode) {
          if (const Prediction prediction = block.intra(mode, place)) {
            best = std::min(best, {block.distortion(measure, prediction), mode});
          }
        }
        g_assert_cmpuint(field.intra[level].residuals[i], ==, best.first);
        g_assert_cmpint(field.intra[level].modes[i], ==, best.second);
        winners |= 1U << best.second;
      });
      g_assert_cmpint(std::popcount(winners), ==, modes);
    }
  }
}
