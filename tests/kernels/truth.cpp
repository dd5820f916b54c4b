// Each back end against answers that are known without it.
#include <cmath>
#include <numeric>

#include "engine/lookahead/slot_table.hpp"
#include "kernels/light.h"
#include "kernels/lookahead/model.h"
#include "tests/support/engine_test.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr Size kSmall{320, 192};

/// The share of blocks within `tolerance` pixels of the true motion, among those that lie at least
/// a block inside both pictures.
double share_found(const BlockResults& blocks, Size size, double right, double down,
                   double tolerance) {
  const auto inner = [](double start, int side) { return start >= 16 && start + 32 <= side; };
  int counted = 0;
  int found = 0;
  for (int y = 0; y < blocks.rows; ++y) {
    for (int x = 0; x < blocks.columns; ++x) {
      if (!inner(16 * x, size.width) || !inner(16 * x - right, size.width) ||
          !inner(16 * y, size.height) || !inner(16 * y - down, size.height)) {
        continue;
      }
      const Vector vector = blocks.motion[y * blocks.columns + x];
      ++counted;
      found += std::abs(vector.x / 4.0 + right) <= tolerance &&
               std::abs(vector.y / 4.0 + down) <= tolerance;
    }
  }
  g_assert_cmpint(counted, >, 50);
  return static_cast<double>(found) / counted;
}

void assert_pans_found(Size size, const std::function<Picture(double, double)>& moved,
                       const std::vector<std::pair<double, double>>& pans) {
  const Picture first = moved(0, 0);
  for (const auto& [right, down] : pans) {
    const Clip clip{first, moved(right, down)};
    for (const BackEnd& form : fast_back_ends()) {
      const double share = share_found(blocks_of(*form.load(clip), {1, 1}), size, right, down, 1);
      g_test_message("pan %g, %g: %.3f", right, down, share);
      g_assert_cmpfloat(share, >=, 0.95);
    }
  }
}

void assert_texture_pans_found(Size size, const std::vector<std::pair<double, double>>& pans) {
  assert_pans_found(
      size, [=](double right, double down) { return moved_texture(size, right, down); }, pans);
}

/// Each value of `half` fills 2x2 pixels, so that it is exactly the half-resolution picture.
Picture doubled(Size size, const std::function<double(int, int)>& half) {
  return {size, [&](int x, int y) { return half(x / 2, y / 2); }};
}

uint64_t inner_intra_cost(const BackEnd& form, const Picture& picture, int modes = 10) {
  const Clip clip{picture};
  return form.load(clip, {.intra_modes = modes})->cost({0}).cost;
}

}  // namespace

ENGINE_TEST(truth, slow_pans) {
  assert_texture_pans_found(kSmall,
                            {{0.25, 0}, {0, -0.5}, {1, 1}, {-2.75, 1.25}, {6, -2}, {13.5, 7}});
}

ENGINE_TEST(truth, fast_pans_at_360p) {
  assert_texture_pans_found({640, 360}, {{24, -9}, {-41, 40}, {80, 0}, {0, -80}, {-72, 56}});
}

ENGINE_TEST(truth, fast_pans_at_1080p) {
  assert_texture_pans_found({1920, 1080}, {{128, 0}, {-103.5, 121}});
}

// The hardest texture for a pyramid: little of it is left at the coarse levels.
ENGINE_TEST(truth, pans_of_fine_noise) {
  const Size size{640, 360};
  const auto moved = [=](double right, double down) {
    return Picture(size, [=](int x, int y) {
      return 256 * noise(x - static_cast<int>(right), y - static_cast<int>(down), 1);
    });
  };
  assert_pans_found(size, moved, {{6, -2}, {1, 1}, {-13, 7}, {24, 8}, {-40, 24}, {77, 3}});
}

ENGINE_TEST(truth, vectors_resolve_half_a_pixel) {
  const Clip clip{moved_texture(kSmall, 0, 0), moved_texture(kSmall, 6.5, -2.5)};
  for (const BackEnd& form : fast_back_ends()) {
    g_assert_cmpfloat(share_found(blocks_of(*form.load(clip), {1, 1}), kSmall, 6.5, -2.5, 0), >,
                      0.9);
  }
}

// A dim still under sensor noise, whose last row and column of blocks are mostly padding.
ENGINE_TEST(truth, noise_is_not_motion) {
  const Clip clip = make_clip(2, [](int frame) {
    return Picture({643, 355}, [=](int x, int y) {
      return 16 + 0.1 * texture(x, y, 1) + 24 * noise(x, y, 5 + frame);
    });
  });
  for (const BackEnd& form : fast_back_ends()) {
    const BlockResults blocks = blocks_of(*form.load(clip), {1, 1});
    const auto wandering = [&](int first, int count, int step) {
      int found = 0;
      for (int i = 0; i < count; ++i) {
        const Vector vector = blocks.motion[first + i * step];
        found += std::max(std::abs(vector.x), std::abs(vector.y)) > 8 ? 1 : 0;
      }
      return static_cast<double>(found) / count;
    };
    g_assert_cmpfloat(wandering(0, blocks.rows * blocks.columns, 1), <, 0.05);
    g_assert_cmpfloat(wandering((blocks.rows - 1) * blocks.columns, blocks.columns, 1), <, 0.1);
    g_assert_cmpfloat(wandering(blocks.columns - 1, blocks.rows, blocks.columns), <, 0.1);
  }
}

// The middle frame is lit, so the light changes both ways.
ENGINE_TEST(truth, light_is_not_motion) {
  for (const Lighting& lighting : lightings()) {
    const Clip clip = lit_clip({256, 128}, 3, lighting, 0, 1);
    for (const BackEnd& form : fast_back_ends()) {
      const auto back_end = form.load(clip);
      const BlockResults lit = blocks_of(*back_end, {1, 1, 1});
      const BlockResults after = blocks_of(*back_end, {2, 1});
      for (const auto& [field, right] : {std::pair{lit.motion, -4},
                                         {lit.forward_motion, -4},
                                         {lit.backward_motion, 4},
                                         {after.motion, -4}}) {
        int moving = 0;
        int found = 0;
        for (int block = 0; block < 16 * 8; ++block) {
          const int x = block % 16;
          const int y = block / 16;
          if (y < 2 || y > 5 || x < 3 || x > 8) {
            moving += field[block] != Vector{};
          } else if (x > 4 && x < 8) {
            found += std::abs(field[block].x - right) <= 2 && std::abs(field[block].y) <= 2;
          }
        }
        g_test_message("%s: %d of 104 move, %d of 12 found", lighting.name, moving, found);
        g_assert_cmpint(moving, <=, 5);
        g_assert_cmpint(found, >=, 11);
      }
    }
  }
}

ENGINE_TEST(truth, noise_and_motion_are_not_light) {
  const auto light_of = [](const Picture& frame, const Picture& reference) {
    return LightSample(frame.view()).against(LightSample(reference.view()));
  };
  const Lighting steady{"steady", [](double luma, int, int) { return luma; }};
  const Clip fixed = lit_clip(kSmall, 2, steady, 0, 9);
  g_assert_false(model::has_changed(light_of(fixed[1], fixed[0])));
  const Picture first = moved_texture(kSmall, 0, 0);
  for (const double pan : {0.5, 3.0, 40.0})
    g_assert_false(model::has_changed(light_of(moved_texture(kSmall, pan, -pan / 2), first)));
}

// Four frames apart, the pan is beyond the steps of a search that starts from nothing.
ENGINE_TEST(truth, a_sample_costs_as_much_a_block_as_the_picture) {
  const Clip clip = make_clip(5, [](int frame) {
    return Picture({960, 360}, [=](int x, int y) {
      return texture(x - 7.5 * frame, y + 1.5 * frame, 1) + 8 * noise(x, y, 5 + frame);
    });
  });
  for (const BackEnd& form : fast_back_ends()) {
    const auto back_end = form.load(clip);
    const auto blocks = [&](bool sampled) {
      return back_end->cost({0, 0, 0, sampled}).intra_blocks;
    };
    g_assert_cmpuint(3 * blocks(true), <, blocks(false));
    for (CostKey key : {CostKey{4, 4}, {1, 0, 3}, {2, 2, 2}}) {
      const double whole = static_cast<double>(back_end->cost(key).cost) / blocks(false);
      key.sampled = true;
      const double sample = static_cast<double>(back_end->cost(key).cost) / blocks(true);
      g_assert_cmpfloat_with_epsilon(sample / whole, 1, 0.1);
    }
  }
}

ENGINE_TEST(truth, weights_make_a_fade_cheap) {
  for (const double pan : {0.0, 10.0}) {
    const Clip clip{moved_texture(kSmall, 0, 0), Picture(kSmall, [=](int x, int y) {
                      return 16 + 0.7 * (texture(x - pan, y, 1) - 16);
                    })};
    for (const BackEnd& form : fast_back_ends()) {
      const uint64_t plain = form.load(clip, {.fade_weights = false})->cost({1, 1}).cost;
      const auto weighted = form.load(clip);
      g_assert_cmpuint(weighted->cost({1, 1}).cost * 4, <, plain);
      g_assert_cmpfloat(share_found(blocks_of(*weighted, {1, 1}), kSmall, pan, 0, 1), >=, 0.95);
    }
  }
}

ENGINE_TEST(truth, a_blend_is_cheap_from_both_sides) {
  const Clip clip = make_clip(5, [](int frame) {
    return Picture(kSmall, [=](int x, int y) {
      return std::lerp(texture(x, y, 1), texture(x, y, 2), frame / 4.0);
    });
  });
  for (const BackEnd& form : fast_back_ends()) {
    const auto back_end = form.load(clip);
    const uint64_t blended = back_end->cost({1, 1, 3}).cost;
    g_assert_cmpuint(blended * 4, <, back_end->cost({1, 1}).cost);
    g_assert_cmpuint(blended * 4, <, back_end->cost({1, 0, 3}).cost);
    g_assert_cmpuint(blended * 4, <,
                     form.load(clip, {.weighted_bipred = false})->cost({1, 1, 3}).cost);
    for (const BlockMode mode : blocks_of(*back_end, {1, 1, 3}).modes) {
      g_assert_true(mode == BlockMode::kBidirectional);
    }
  }
}

// The reference is grey, so every vector gives the same prediction, and only the transform is left.
// The blocks' last rows and columns are white, which spoils every intra prediction.
ENGINE_TEST(truth, satd_is_a_matrix_product) {
  const auto half = [](int x, int y) {
    return x % 8 == 7 || y % 8 == 7 ? 255 : static_cast<int>(200 * noise(x, y, 3));
  };
  const Size size{96, 64};
  const Clip clip{Picture(size, [](int, int) { return 100; }), doubled(size, half)};
  constexpr int kHadamard[4][4] = {{1, 1, 1, 1}, {1, -1, 1, -1}, {1, 1, -1, -1}, {1, -1, -1, 1}};
  const auto transformed = [&](int left, int top) {
    int sum = 0;
    for (int frequency = 0; frequency < 16; ++frequency) {
      int value = 0;
      for (int i = 0; i < 16; ++i) {
        value += kHadamard[frequency / 4][i / 4] * (half(left + i % 4, top + i / 4) - 100) *
                 kHadamard[frequency % 4][i % 4];
      }
      sum += std::abs(value);
    }
    return sum;
  };
  for (const BackEnd& form : fast_back_ends()) {
    const BlockResults blocks = blocks_of(*form.load(clip, {.fade_weights = false}), {1, 1});
    for (int y = 1; y < blocks.rows; ++y) {
      for (int x = 1; x < blocks.columns; ++x) {
        int sum = 0;
        for (int part = 0; part < 4; ++part)
          sum += transformed(8 * x + part % 2 * 4, 8 * y + part / 2 * 4);
        g_assert_cmpint(blocks.inter_costs[y * blocks.columns + x], ==,
                        sum / 2 + model::kInterPenalty);
      }
    }
  }
}

ENGINE_TEST(truth, intra_modes_follow_their_directions) {
  const auto stripes = [](int across, int down) {
    const double length = std::hypot(across, down);
    return doubled(kSmall, [=](int x, int y) {
      return 128 + 100 * std::sin((across * x + down * y) / length / 3);
    });
  };
  const Picture ramp = doubled({128, 128}, [](int x, int y) { return x + 2 * y; });
  for (const BackEnd& form : fast_back_ends()) {
    const uint64_t free_blocks = 18 * 10 * model::kIntraPenalty;
    g_assert_cmpuint(inner_intra_cost(form, stripes(1, 0)), ==, free_blocks);
    g_assert_cmpuint(inner_intra_cost(form, stripes(0, 1)), ==, free_blocks);
    g_assert_cmpuint(inner_intra_cost(form, ramp), ==, 6 * 6 * model::kIntraPenalty);
    // No mode runs at this angle.
    const uint64_t unmatched = inner_intra_cost(form, stripes(1, 4));
    for (const auto& [across, down] : {std::pair{1, 1}, {1, -1}, {2, -1}, {1, -2}, {2, 1}}) {
      g_assert_cmpuint(inner_intra_cost(form, stripes(across, down)) * 3, <, unmatched);
    }
    // The last two modes are those that the faster setting leaves out.
    for (const Picture& picture : {stripes(2, 1), stripes(1, 2)}) {
      g_assert_cmpuint(inner_intra_cost(form, picture) * 3, <,
                       inner_intra_cost(form, picture, 8) * 2);
    }
  }
}

ENGINE_TEST(truth, aq_follows_the_log_of_the_energy) {
  const auto amplitude = [](int block) { return 1 + 9 * block; };
  const Clip clip{
      Picture({160, 16}, [&](int x, int y) { return 128 + amplitude(x / 16) * (y % 2 * 2 - 1); })};
  for (const BackEnd& form : fast_back_ends()) {
    const auto back_end = form.load(clip, {.aq_strength = 1.5});
    const BlockResults blocks = blocks_of(*back_end, {0});
    double weighted = 0;
    for (int block = 0; block < 10; ++block) {
      const double offset = 1.5 * (std::log2(256.0 * amplitude(block) * amplitude(block)) - 14.427);
      g_assert_cmpfloat_with_epsilon(blocks.aq_offsets[block], offset, 0.01);
      weighted += blocks.intra_costs[block] * std::exp2(-offset / 6);
    }
    g_assert_cmpfloat_with_epsilon(back_end->cost({0}).weighted_cost, weighted, 5);
  }
}

ENGINE_TEST(truth, totals_leave_out_the_border_and_rows_do_not) {
  const Clip clip{moved_texture({90, 70}, 0, 0), moved_texture({90, 70}, 20, 3)};
  for (const BackEnd& form : fast_back_ends()) {
    const auto back_end = form.load(clip);
    const Totals totals = back_end->cost({1, 1});
    const BlockResults blocks = blocks_of(*back_end, {1, 1});
    uint64_t inner = 0;
    uint64_t intra_blocks = 0;
    for (int y = 0; y < 5; ++y) {
      const auto row = blocks.inter_costs.subspan(6 * y, 6);
      g_assert_cmpuint(blocks.row_costs[y], ==, std::accumulate(row.begin(), row.end(), 0U));
      for (int x = 1; x < 5 && y > 0 && y < 4; ++x) {
        inner += row[x];
        intra_blocks += blocks.modes[6 * y + x] == BlockMode::kIntra;
      }
    }
    g_assert_cmpuint(totals.cost, ==, inner);
    g_assert_cmpuint(totals.intra_blocks, ==, intra_blocks);
  }
}

ENGINE_TEST(truth, only_blocks_that_stand_still_add_to_the_still_saving) {
  const Picture first = moved_texture({90, 70}, 0, 0);
  const Clip clip{first, first, moved_texture({90, 70}, 4, 2)};
  for (const BackEnd& form : fast_back_ends()) {
    const auto back_end = form.load(clip);
    g_assert_cmpuint(back_end->cost({1, 1}).still_saving, ==,
                     back_end->cost({1}).cost - back_end->cost({1, 1}).cost);
    g_assert_cmpuint(back_end->cost({2, 1}).still_saving, ==, 0);
  }
}

ENGINE_TEST(truth, nothing_is_computed_twice) {
  SlotTable slots({.size = kSmall, .settings = {}, .span = 4, .capacity = 5});
  for (int frame = 0; frame < 5; ++frame) slots.add_frame(frame);
  const auto claim = [&](const std::vector<CostKey>& keys) {
    const Work work = slots.claim(keys);
    return std::tuple(work.frames.size(), work.searches.size(), work.costs.size());
  };
  g_assert_true(claim({{2, 2, 2}, {2, 2, 2}}) == std::tuple(5, 2, 1));
  g_assert_true(claim({{2, 2, 2}}) == std::tuple(0, 0, 0));
  g_assert_true(claim({{4, 4}, {2, 2}, {2, 0, 2}}) == std::tuple(0, 1, 3));
  // A sample follows the whole searches from each frame to the one before.
  g_assert_true(claim({{3, 3, 0, true}}) == std::tuple(0, 4, 1));
  g_assert_true(claim({{2, 2, 1, true}, {3, 1}}) == std::tuple(0, 2, 2));
  for (int frame = 5; frame < 10; ++frame) slots.add_frame(frame);
  g_assert_true(claim({{7, 2, 2}}) == std::tuple(5, 2, 1));
}
