// How clx264enc follows a plan, and mends one that no longer fits its frames.
#include <cmath>
#include <cstring>

#include "gst/plan/quant_offsets.hpp"
#include "tests/elements/encoding.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

ELEMENT_TEST(follows_the_plan_with_any_settings) {
  for (const char* properties :
       {"", "speed-preset=ultrafast", "speed-preset=slower threads=3", "bitrate=100",
        "bitrate=100 vbv-buf-capacity=0", "crf=20 bitrate=100", "option-string=qp=30"}) {
    Encoding encoding(properties);
    CHECK_TYPES(encoding.play(kPlan), kPlan);
    fail_unless_equals_int(encoding.count_warnings(), 0);
  }
}

ELEMENT_TEST(keeps_the_longest_runs_and_plans_without_a_pyramid) {
  Encoding encoding;
  encoding.metas.frame.bframes = 16;
  encoding.metas.frame.b_pyramid = FALSE;
  const std::string plan = "I" + std::string(16, 'b') + "PbbP";
  CHECK_TYPES(encoding.play(plan), plan);
}

ELEMENT_TEST(turns_off_the_work_that_the_plan_replaces) {
  const std::string stream = Encoding().play("IP").bitstream();
  for (const char* setting : {"mbtree=0", "b_adapt=0", "scenecut=0", "keyint=infinite"}) {
    fail_unless(stream.find(setting) != stream.npos, "x264 does not report %s", setting);
  }
}

ELEMENT_TEST(offsets_land_on_the_right_part_at_any_size) {
  // Only the left half costs bits. The presets and tunes here include those that turn AQ off.
  for (const char* properties : {"", "speed-preset=ultrafast", "psy-tune=psnr"}) {
    for (const int scale : {1, 3}) {
      const auto size_with_favoured = [&](bool left) {
        Encoding encoding(std::string("crf=30 ") + properties);
        const GstClLookaheadFrameInfo frame = encoding.metas.frame;
        encoding.metas = SampleMetas(kWidth * scale, kHeight * scale);
        encoding.metas.frame = frame;
        const guint columns = encoding.metas.blocks.columns;
        for (size_t i = 0; float& offset : encoding.metas.propagation_offsets) {
          offset = (i++ % columns < columns / 2) == left ? -15 : 0;
        }
        encoding.paint = [](int x, int y, int n) { return x < kWidth / 2 ? noise(x, y, n) : 128; };
        return encoding.play("IPPP").bitstream().size();
      };
      fail_unless(size_with_favoured(true) > size_with_favoured(false) * 3 / 2);
    }
  }
}

ELEMENT_TEST(resampling_takes_the_mean_of_the_covered_area) {
  SampleMetas metas(56, 16);  // The fourth block is half a block wide.
  metas.propagation_offsets = {-8, -4, -2, -1};
  const BufferPtr buffer(gst_buffer_new());
  metas.attach_to(buffer.get());
  const auto check = [&](const OffsetGrid& grid, const std::vector<float>& expected) {
    fail_unless(std::ranges::equal(resample_offsets(buffer.get(), grid), expected,
                                   [](float a, float b) { return std::abs(a - b) < 1e-5; }));
  };
  check({56, 16, 4, 1}, {-8, -4, -2, -1});
  check({28, 8, 2, 1}, {-6, (-2 * 16 - 1 * 8) / 24.0F});
  check({112, 16, 7, 1}, {-8, -8, -4, -4, -2, -2, -1});
  check({28, 8, 2, 2}, {-6, -40 / 24.0F, -6, -40 / 24.0F});  // Interlacing pads with a whole row.

  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  crop->x = 8;
  crop->width = 32;
  crop->height = 16;
  check({32, 16, 2, 1}, {-6, -3});
}

ELEMENT_TEST(a_forced_keyframe_repairs_the_run_before_it) {
  const std::pair<size_t, const char*> cases[] = {
      {1, "IIBbbP"}, {2, "IPIBbP"}, {3, "IbPIbP"}, {4, "IbBPIP"}, {5, "IbBbPI"}};
  for (const auto& [frame, expected] : cases) {
    Encoding encoding;
    encoding.play("IbBbbP", 0, frame);
    gst_harness_push_upstream_event(encoding.harness.get(), upstream_request(GST_CLOCK_TIME_NONE));
    CHECK_TYPES(encoding.play("IbBbbP", frame), expected);
  }
}

ELEMENT_TEST(timed_requests_are_exact_from_the_start_and_announced) {
  for (const char* plan : {"IPPPPPPPPP", "----------"}) {
    Encoding encoding("option-string=bframes=0");
    GstHarness* harness = encoding.harness.get();
    for (const int frame : {0, 2, 3, 7}) {
      gst_harness_push_upstream_event(harness, upstream_request(frame * kFrameDuration));
    }
    gst_harness_push_event(
        harness, gst_video_event_new_downstream_force_key_unit(
                     GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, 7 * kFrameDuration, FALSE, 2));
    encoding.play(plan, 0, 9);
    gst_harness_push_upstream_event(harness, upstream_request(6 * kFrameDuration));  // Answered.
    CHECK_TYPES(encoding.play(plan, 9), "IPIIPPPIPP");

    std::vector<GstClockTime> announced;
    while (const EventPtr event{gst_harness_try_pull_event(harness)}) {
      GstClockTime time = 0;
      if (gst_video_event_parse_downstream_force_key_unit(event.get(), nullptr, nullptr, &time,
                                                          nullptr, nullptr)) {
        announced.push_back(time / kFrameDuration);
      }
    }
    fail_unless(announced == (std::vector<GstClockTime>{0, 2, 3, 7}));
  }
}

ELEMENT_TEST(requests_wait_for_the_minimum_interval) {
  Encoding encoding("min-force-key-unit-interval=160000000");
  encoding.play("IPPPPP", 0, 1);
  gst_harness_push_upstream_event(encoding.harness.get(), upstream_request(GST_CLOCK_TIME_NONE));
  CHECK_TYPES(encoding.play("IPPPPP", 1), "IPPPIP");
}

ELEMENT_TEST(dropped_frames_hand_their_duties_on) {
  constexpr char kPlanned[] = "IbBbPbBbPIbBbP";
  CHECK_TYPES(Encoding().pick(kPlanned, {0, 1, 3, 4}), "IbBP");
  CHECK_TYPES(Encoding().pick(kPlanned, {0, 1, 2, 3, 5, 6, 7, 8}), "IbBbPBbP");
  CHECK_TYPES(Encoding().pick(kPlanned, {0, 2, 4, 6, 8, 10, 12, 13}), "IbPbPIbP");
  CHECK_TYPES(Encoding().pick(kPlanned, {2, 3, 4, 5, 6}), "IbPbP");  // Joined and left midway.
}

ELEMENT_TEST(duplicates_repeat_no_keyframe_and_overrun_no_limit) {
  Encoding encoding;
  encoding.metas.frame.key_int_max = 5;
  CHECK_TYPES(encoding.pick("IbBbPI", {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}), "IbbbBPBbPPIP");
}

ELEMENT_TEST(the_plan_gives_way_to_the_encoders_limits) {
  constexpr char kPlanned[] = "IbBbPbBbP";
  CHECK_TYPES(Encoding("", ",profile=constrained-baseline").play(kPlanned), "IPPPPPPPP");
  CHECK_TYPES(Encoding("", ",profile=high-10-intra").play(kPlanned), "IIIIIIIII");
  CHECK_TYPES(Encoding("crf=0").play(kPlanned), "IPPPPPPPP");  // Lossless has no B-frames.
  CHECK_TYPES(Encoding("option-string=bframes=1").play(kPlanned), "IbPbPbPbP");
  CHECK_TYPES(Encoding("option-string=b-pyramid=none").play(kPlanned), "IbbbPbbbP");
  CHECK_TYPES(Encoding("key-int-max=3").play(kPlanned), "IbPIPPIbP");
  CHECK_TYPES(Encoding("option-string=keyint=6").play(kPlanned), "IbBbPPIbP");
}

ELEMENT_TEST(without_metas_it_warns_once_and_x264_looks_ahead) {
  Encoding encoding("option-string=min-keyint=5");
  encoding.paint = [](int x, int y, int number) { return noise(x / 2, y / 2, number / 12); };
  const std::string types = encoding.play(std::string(20, '-')).types();
  fail_unless(types.size() == 20 && types.rfind('I') == 12 && types.find('b') != types.npos);
  fail_unless_equals_int(encoding.count_warnings(), 1);
}

ELEMENT_TEST(metas_may_come_and_go) {
  Encoding encoding;
  const std::string plan = "Ib-bP" + std::string(20, '-') + "bPIbBbP";
  const std::string types = encoding.play(plan).types();
  fail_unless(types.size() == plan.size());
  fail_unless(types.starts_with("IbPbP" + std::string(16, 'P') + "I") && types.ends_with("IbBbP"));
  fail_unless_equals_int(encoding.count_warnings(), 1);
}

ELEMENT_TEST(without_the_block_meta_x264_keeps_its_tree) {
  Encoding encoding;
  for (size_t i = 0; i < std::strlen(kPlan); ++i) {
    BufferPtr buffer = encoding.frame(kPlan, i);
    gst_buffer_remove_meta(
        buffer.get(),
        &gst_buffer_get_custom_meta(buffer.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME)->meta);
    encoding.push(std::move(buffer));
  }
  CHECK_TYPES(encoding, kPlan);
  fail_unless(encoding.bitstream().find("mbtree=1") != std::string::npos);
  fail_unless_equals_int(encoding.count_warnings(), 1);
}

ELEMENT_TEST(forged_metas_lose_no_frame) {
  const Owned<GRand, g_rand_free> random(g_rand_new_with_seed(4));
  const auto one_of = [&]<typename T>(std::initializer_list<T> values) {
    return values.begin()[g_rand_int_range(random.get(), 0, values.size())];
  };
  for (const char* properties : {"crf=51", "crf=1", "bitrate=50"}) {
    Encoding encoding(properties);
    constexpr size_t kFrames = 60;
    for (size_t i = 0; i < kFrames; ++i) {
      BufferPtr buffer = encoding.frame("-", 0);
      SampleMetas metas(one_of({2, kWidth, 999}), one_of({2, kHeight, 17}));
      metas.frame.frame_number = one_of({guint64{i}, guint64{3}, ~guint64{0}});
      metas.frame.frame_type = static_cast<GstClLookaheadFrameType>(one_of({0, 1, 2, 3, 3, 4, 4}));
      metas.frame.bframes = one_of({0U, 2U, 16U, ~0U});
      metas.frame.b_pyramid = one_of({1, 0});
      metas.frame.depth = 60;
      metas.frame.propagation_strength = one_of({2.0, -1.0, 1e300, double{NAN}});
      std::ranges::generate(metas.propagation_offsets, [&] {
        return one_of({NAN, INFINITY, -INFINITY, 1e30F, -3.0F});
      });
      metas.attach_to(buffer.get());
      if (i % 7 == 6) {
        const BytesPtr truncated(g_bytes_new("abcd", 4));
        gst_structure_set(meta_structure(buffer.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME),
                          "propagation-offsets", G_TYPE_BYTES, truncated.get(), nullptr);
      }
      encoding.push(std::move(buffer));
    }
    fail_unless_equals_int(encoding.types().size(), kFrames);
  }
}
