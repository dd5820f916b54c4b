// The parts that follow a plan, each by itself.
#include <cmath>

#include "engine/plan/qp_offsets.hpp"
#include "gst/lib/encode/timeline.hpp"
#include "gst/lib/meta/plan_view.hpp"
#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr FrameType kIdr = FrameType::kIdr;
constexpr FrameType kP = FrameType::kP;
constexpr FrameType kBRef = FrameType::kBRef;
constexpr FrameType kB = FrameType::kB;

bool near(std::span<const float> actual, const std::vector<float>& expected) {
  return std::ranges::equal(actual, expected,
                            [](float a, float b) { return std::abs(a - b) < 1e-4; });
}

/// Passes the plan's offsets on as they are.
OffsetTuning plain_tuning() {
  const LayerTuning layer{.worth = -2};
  return {.intra = layer, .base = layer, .middle = layer, .top = layer, .widest_gap = 100};
}

OffsetRules rules_for(const OffsetTuning& tuning, OffsetRules rules = {}) {
  rules.tuning.window = tuning;
  return rules;
}

/// Takes frames of one row of blocks through the offsets, which last 40 ms unless told otherwise.
struct OffsetRow {
  OffsetRow(int columns, const OffsetRules& rules)
      : size{16 * columns, 16}, offsets({size, columns, 1}, rules) {}

  std::span<const float> next(const std::vector<float>& planned_offsets, FrameType type,
                              FrameType planned, GstClockTime duration = 40 * GST_MSECOND) {
    FramePlan plan{
        .type = planned,
        .limits = {.depth = depth, .key_int_max = key_int_max, .propagation_strength = 2}};
    if (!planned_offsets.empty()) {
      plan.blocks = {.size = size,
                     .columns = size.width / 16,
                     .rows = 1,
                     .visible_size = size,
                     .motion = motion.data(),
                     .inter_costs = costs.data(),
                     .aq_offsets = aq.data(),
                     .propagation_offsets = planned_offsets.data()};
    }
    const FrameQps qps = offsets.next(plan, type, duration, quantizer);
    slice_qp = qps.slice_qp;
    return qps.offsets;
  }

  Size size;
  QpOffsets offsets;
  unsigned depth = 8;  ///< Its shallowness is one half.
  unsigned key_int_max = 0;
  std::vector<Vector> motion{{0, 0}, {10, -5}, {}};
  std::vector<uint16_t> costs{64, 256, 64};
  std::vector<float> aq{1, -1, 0};
  Quantizer quantizer;
  std::optional<int> slice_qp;
};

/// Takes frames with these timestamps through one encoder, and gives their decoding times in
/// `coding_order`. All are in milliseconds.
std::string decoding_times(Timeline& timeline, const std::vector<int>& timestamps,
                           int reorder_depth, const std::vector<int>& coding_order) {
  std::vector<int64_t> times;
  times.reserve(timestamps.size());
  for (const int pts : timestamps)
    times.push_back(timeline.advance(pts * GST_MSECOND, kFrameDuration));
  timeline.begin_encoder(reorder_depth);
  std::vector<int> decoded;
  decoded.reserve(coding_order.size());
  for (const int frame : coding_order) {
    decoded.push_back(timestamps[frame] -
                      static_cast<int>(timeline.decoding_lead(times[frame]) / GST_MSECOND));
  }
  return listed(decoded);
}

}  // namespace

ELEMENT_TEST(resampling_takes_the_mean_of_the_covered_area) {
  SampleMetas metas(56, 16);  // The fourth block is half a block wide.
  metas.propagation_offsets = {-8, -4, -2, -1};
  const BufferPtr buffer(gst_buffer_new());
  metas.attach_to(buffer.get());
  const auto check = [&](const OffsetGrid& grid, const std::vector<float>& expected) {
    const BlockPlan blocks =
        plan_of(buffer.get()).value_or(FramePlan{}).blocks.value_or(BlockPlan{});
    fail_unless(near(resample_offsets(blocks.propagation_offsets, blocks, grid), expected));
  };
  check({{56, 16}, 4, 1}, {-8, -4, -2, -1});
  check({{28, 8}, 2, 1}, {-6, (-2 * 16 - 1 * 8) / 24.0F});
  check({{112, 16}, 7, 1}, {-8, -8, -4, -4, -2, -2, -1});
  check({{28, 8}, 2, 2}, {-6, -40 / 24.0F, -6, -40 / 24.0F});  // Interlacing pads with a whole row.
  check({{56, 16}, 2, 1, 32}, {-6, -40 / 24.0F});
  check({{56, 8}, 7, 1, 8}, {-8, -8, -4, -4, -2, -2, -1});
  check({.samples = {3, 1}}, {-1, -4});

  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  crop->x = 8;
  crop->width = 32;
  crop->height = 16;
  check({{32, 16}, 2, 1}, {-6, -3});
}

ELEMENT_TEST(a_tuning_of_zeros_gives_no_offsets) {
  OffsetRow offsets(2, {});
  for (const FrameType type : {kIdr, kP, kBRef, kB}) {
    fail_unless(near(offsets.next({-8, -4}, type, type), {0, 0}));
  }
}

ELEMENT_TEST(offsets_are_scaled_and_shifted_by_type_and_duration) {
  OffsetRow offsets(2, rules_for({.intra = {.level = -3, .worth = -4},
                                  .base = {.level = -1, .worth = -4},
                                  .middle = {.level = 1, .worth = -2},
                                  .top = {.anchor_worth = -2},
                                  .widest_gap = 100,
                                  .with_mbtree = {.level = 8}}));
  fail_unless(near(offsets.next({-4, 0}, kIdr, kIdr), {-3, 5}));
  fail_unless(near(offsets.next({-4, 0}, kP, kP), {-1, 7}));
  fail_unless(near(offsets.next({-2, 0}, kBRef, kBRef), {7, 9}));
  fail_unless(near(offsets.next({0, 0}, kB, kB), {4, 8}));
  fail_unless(near(offsets.next({-4, 0}, kP, kP, 80 * GST_MSECOND), {-3.4, 4.6}));
  fail_unless(near(offsets.next({-4, 0}, kP, kP, 300 * GST_SECOND),
                   {-1 - 2.4F * std::log2(25.0F), 7 - 2.4F * std::log2(25.0F)}));
}

ELEMENT_TEST(the_shift_and_the_doubt_follow_a_change_of_depth) {
  OffsetTuning tuning = plain_tuning();
  tuning.doubt = 0.5;
  tuning.with_mbtree = {.level = 10, .shallowness = -10};
  tuning.without_mbtree = {.level = 3};
  OffsetRow offsets(2, rules_for(tuning));
  fail_unless(near(offsets.next({-20, -4}, kP, kP), {-10, 2}));
  offsets.depth = 2;
  fail_unless(near(offsets.next({-20, -4}, kP, kP), {-10, -0.4}));
  offsets.depth = 0;
  fail_unless(near(offsets.next({-20, -4}, kP, kP), {-7, 1}));
}

ELEMENT_TEST(a_block_is_shifted_by_its_cost_its_motion_and_its_neighbours) {
  fail_unless(near(OffsetRow(2, rules_for({.base = {.cost = 2}})).next({0, 0}, kP, kP), {-1, 3}));
  fail_unless(near(OffsetRow(2, rules_for({.base = {.motion = 1}})).next({0, 0}, kP, kP), {-2, 2}));
  OffsetTuning tuning = plain_tuning();
  tuning.smoothing = 0.5;
  fail_unless(near(OffsetRow(3, rules_for(tuning)).next({0, -8, 0}, kP, kP), {0, -6, 0}));
}

ELEMENT_TEST(without_a_window_p_frames_take_turns_in_the_layers) {
  const OffsetTuning instant{
      .intra = {.level = -4}, .base = {.level = -2}, .middle = {.level = 1}, .top = {.level = 3}};
  OffsetRow offsets(1, {.tuning = {.instant = instant}, .has_b_frames = false});
  offsets.depth = 0;
  std::vector<float> levels;
  for (const FrameType type : {kIdr, kP, kP, kP, kP, kP, kIdr, kP, kP}) {
    levels.push_back(offsets.next(std::vector{0.0F}, type, type)[0]);
  }
  fail_unless(near(levels, {-4, 3, 1, 3, -2, 3, -4, 3, 1}));
}

ELEMENT_TEST(a_b_frame_stays_within_a_gap_of_its_anchor) {
  OffsetTuning tuning = plain_tuning();
  tuning.widest_gap = 3;
  OffsetRow offsets(2, rules_for(tuning));
  offsets.next({-10, -4}, kP, kP);
  fail_unless(near(offsets.next({0, 0}, kB, kB), {-4, 0}));
}

ELEMENT_TEST(no_block_is_worth_more_than_the_frames_left_before_a_keyframe) {
  OffsetRow offsets(2, rules_for(plain_tuning()));
  offsets.key_int_max = 3;
  fail_unless(near(offsets.next({-10, -1}, kIdr, kIdr), {-4, -1}));
  offsets.next({-10, -1}, kP, kP);
  fail_unless(near(offsets.next({-10, -1}, kP, kP), {-2, -1}));
}

ELEMENT_TEST(a_repaired_frame_takes_after_the_last_anchor) {
  OffsetRow offsets(1, rules_for(plain_tuning()));
  offsets.next(std::vector{-10.0F}, kP, kP);
  fail_unless(near(offsets.next(std::vector{0.0F}, kP, kB), {-10}));
  fail_unless(near(offsets.next(std::vector{0.0F}, kBRef, kB), {-4}));
  fail_unless(near(offsets.next(std::vector{-5.0F}, kB, kBRef), {0}));
  fail_unless(near(offsets.next(std::vector<float>{}, kP, kP), {-10}));
}

ELEMENT_TEST(qcomp_scales_the_offsets_but_not_the_aq) {
  OffsetRules rules = rules_for(plain_tuning(), {.qcomp = 0.8});
  fail_unless(near(OffsetRow(2, rules).next({-8, -4}, kP, kP), {-4, -2}));
  rules.includes_aq = true;
  fail_unless(near(OffsetRow(2, rules).next({-8, -4}, kP, kP), {-3, -3}));
}

ELEMENT_TEST(blocks_keep_their_qps_under_a_lowest_qp_and_a_slice_qp) {
  OffsetRow offsets(2, rules_for(plain_tuning()));
  offsets.quantizer = {.crf_qp = 20, .min_qp = 23};  // The library codes the frame at 23.
  fail_unless(near(offsets.next({4, 8}, kP, kP), {1, 5}));
  fail_if(offsets.slice_qp.has_value());
  offsets.quantizer = {.crf_qp = 30, .takes_slice_qp = true};
  fail_unless(near(offsets.next({-8, -4}, kP, kP), {0, 4}));
  fail_unless(offsets.slice_qp == 22);
}

ELEMENT_TEST(a_bias_and_a_buffer_shift_every_block) {
  OffsetTuning tuning = plain_tuning();
  tuning.buffered_worth = -0.5;
  tuning.buffered_intra = 2;
  OffsetRow offsets(2, rules_for(tuning, {.mode = RateMode::kBuffered}));
  offsets.quantizer = {.bias = 1};
  fail_unless(near(offsets.next({-12, -8}, kIdr, kIdr), {-3, -1}));
  fail_unless(near(offsets.next({-12, -8}, kP, kP), {-5, -3}));
}

ELEMENT_TEST(frames_are_decoded_as_earlier_ones_are_shown) {
  Timeline timeline;
  EXPECT_TEXT(decoding_times(timeline, {100, 140, 180, 220, 900}, 2, {0, 4, 2, 1, 3}),
              "20 60 100 140 180");
}

ELEMENT_TEST(repeated_timestamps_never_turn_decoding_back) {
  Timeline timeline;
  EXPECT_TEXT(decoding_times(timeline, {100, 100, 180, 180, 260}, 1, {0, 2, 1, 4, 3}),
              "100 100 100 180 180");
}

ELEMENT_TEST(an_encoder_that_reorders_more_squeezes_its_first_times) {
  Timeline timeline;
  EXPECT_TEXT(decoding_times(timeline, {0, 40}, 0, {0, 1}), "0 40");
  EXPECT_TEXT(decoding_times(timeline, {80, 120, 160, 200}, 2, {0, 3, 1, 2}), "41 42 80 120");
}

ELEMENT_TEST(an_encoder_of_one_frame_leaves_room_only_for_a_next_one) {
  Timeline timeline;
  EXPECT_TEXT(decoding_times(timeline, {0}, 2, {0}), "-80");
  EXPECT_TEXT(decoding_times(timeline, {40, 80, 120, 160}, 2, {0, 3, 1, 2}), "-40 0 40 80");

  Timeline still;
  const int64_t time = still.advance(0, kFrameDuration);
  still.begin_encoder(2);
  still.end_stream();
  fail_unless_equals_uint64(still.decoding_lead(time), 0);
}

ELEMENT_TEST(a_new_segment_runs_on_from_the_old_one) {
  Timeline timeline;
  EXPECT_TEXT(decoding_times(timeline, {0, 40, 80}, 1, {0, 2, 1}), "-40 0 40");
  timeline.begin_segment();
  EXPECT_TEXT(decoding_times(timeline, {0, 40, 80}, 1, {0, 2, 1}), "-40 0 40");
}

ELEMENT_TEST(a_plan_keeps_the_vectors_that_follow_the_light) {
  Feed feed("cllookahead backend=cpu depth=0 fade-weights=false", video_caps(96, 64));
  feed.film = [](int index, int x, int y) { return 40 + x + y / 2 + 4 * std::min(index, 1); };
  feed.finish(3);
  const auto moving = [&](int frame) {
    const BlockPlan blocks = *plan_of(feed.out[frame].get())->blocks;
    const Vector* planned = blocks.motion;
    fail_unless(std::equal(planned, planned + 24, blocks.forward_motion));
    return std::count_if(planned, planned + 24, [](Vector vector) { return vector != Vector{}; });
  };
  const GstClLookaheadBlockInfo shown = block_info(feed.out[1]);
  fail_unless(std::all_of(shown.motion, shown.motion + 24,
                          [](auto vector) { return vector.x == 0 && vector.y == 0; }));
  ck_assert_int_gt(moving(1), 12);
  fail_if(gst_structure_has_field(
      meta_structure(feed.out[2].get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME), kCodingMotionField));

  const BytesPtr too_short(g_bytes_new_static("four", 4));
  gst_structure_set(meta_structure(feed.out[1].get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME),
                    kCodingMotionField, G_TYPE_BYTES, too_short.get(), nullptr);
  ck_assert_int_eq(moving(1), 0);
}
