// How the encoders follow a plan, and mend one that no longer fits its frames.
#include <cmath>
#include <cstring>

#include "gst/lib/common/keyframe_requests.hpp"
#include "tests/elements/encoding.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

ELEMENT_TEST(follows_the_plan_with_any_settings) {
  for (const char* properties :
       {"", "speed-preset=ultrafast", "speed-preset=slower threads=3", "bitrate=100",
        "bitrate=100 vbv-buf-capacity=0", "crf=20 bitrate=100", "option-string=qp=30"}) {
    // x265.cpp has the test for what it does under a ceiling.
    if (!codec().is_x264 && g_str_has_prefix(properties, "crf=20 bitrate")) continue;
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
  CHECK_TYPES(Encoding("tune=zerolatency").play(kPlanned), "IPPPPPPPP");
  CHECK_TYPES(Encoding("option-string=bframes=1").play(kPlanned), "IbPbPbPbP");
  CHECK_TYPES(Encoding("option-string=b-pyramid=0").play(kPlanned), "IbbbPbbbP");
  CHECK_TYPES(Encoding("key-int-max=3").play(kPlanned), "IbPIPPIbP");
  CHECK_TYPES(Encoding("option-string=keyint=6").play(kPlanned), "IbBbPPIbP");
}

ELEMENT_TEST(without_metas_it_warns_once_and_the_library_looks_ahead) {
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

ELEMENT_TEST(without_the_block_meta_the_library_builds_its_own_tree) {
  Encoding encoding;
  for (size_t i = 0; i < std::strlen(kPlan); ++i) {
    BufferPtr buffer = encoding.frame(kPlan, i);
    gst_buffer_remove_meta(
        buffer.get(),
        &gst_buffer_get_custom_meta(buffer.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME)->meta);
    encoding.push(std::move(buffer));
  }
  // x265 builds none over given types, so it takes only the keyframes.
  const std::string types = encoding.types();
  for (size_t i = 0; i < types.size(); ++i) {
    fail_unless(codec().is_x264 ? types[i] == kPlan[i] : (types[i] == 'I') == (kPlan[i] == 'I'));
  }
  fail_unless_equals_int(types.size(), std::strlen(kPlan));
  fail_unless(encoding.bitstream().find(codec().is_x264 ? "mbtree=1" : " cutree") !=
              std::string::npos);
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
      metas.propagation_offsets.back() = one_of({NAN, INFINITY, 1e30F, -3.0F, -3.0F});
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

ELEMENT_TEST(the_wildest_offsets_that_a_meta_can_hold_are_bounded) {
  const auto stream_with = [](float offset) {
    Encoding encoding("crf=30");
    std::ranges::fill(encoding.metas.propagation_offsets, 0);
    encoding.metas.propagation_offsets.front() = offset;
    encoding.metas.propagation_offsets.back() = -offset;
    std::string stream = encoding.play("IbBbP").bitstream();
    fail_unless_equals_int(encoding.count_warnings(), 0);  // So the reader took the meta.
    return stream;
  };
  fail_unless(stream_with(1000) == stream_with(51));
  fail_unless(stream_with(1000) != stream_with(0));
}

ELEMENT_TEST(the_plans_own_event_follows_its_frame_whatever_the_times) {
  constexpr char kPlanned[] = "IbPbPIbP";
  const auto encode = [&](std::initializer_list<size_t> before, std::initializer_list<size_t> after,
                          bool foresees) {
    Encoding encoding;
    encoding.pick(foresees ? kPlanned : "IbPbP", before);
    GstEvent* event =
        gst_video_event_new_downstream_force_key_unit(0, 0, 3 * kFrameDuration, TRUE, 7);
    mark_as_planned(event, 5);
    gst_harness_push_event(encoding.harness.get(), event);
    return encoding.pick(kPlanned, after).types();
  };
  fail_unless(encode({0, 1, 2}, {3, 4, 5, 6, 7}, true) == kPlanned);
  fail_unless(encode({0, 1, 2}, {3, 4, 6, 7}, true) == "IbPbPIP");
  fail_unless(encode({0, 1, 2, 3, 4}, {6, 7}, false) == "IbPbPIP");  // As at depth 0.
}

ELEMENT_TEST(requests_cross_pad_offsets) {
  for (const GstClockTimeDiff offset : {GST_SECOND, -GST_SECOND}) {
    for (const bool timed : {false, true}) {
      Encoding encoding;
      encoding.pushed = 50;
      encoding.play("IPPPPP", 0, 2);
      GstEvent* request =
          upstream_request(timed ? 54 * kFrameDuration - offset : GST_CLOCK_TIME_NONE);
      gst_event_set_running_time_offset(request, offset);
      gst_harness_push_upstream_event(encoding.harness.get(), request);
      CHECK_TYPES(encoding.play("IPPPPP", 2), timed ? "IPPPIP" : "IPIPPP");
    }
  }
}

ELEMENT_TEST(coded_buffers_tell_their_real_type) {
  Encoding encoding("option-string=bframes=1");
  for (const BufferPtr& buffer : encoding.play("IbBbP").finish().output) {
    GstClLookaheadFrameInfo info;
    fail_unless(gst_buffer_get_cl_lookahead_frame_info(buffer.get(), &info) && info.has_coded_type);
    fail_unless(kLetters[info.frame_type] == "IbBbP"[info.frame_number]);
    fail_unless(kLetters[info.coded_type] == "IbPbP"[info.frame_number]);
  }
}

ELEMENT_TEST(a_setting_that_the_plan_overrules_is_named_once) {
  const char* const cases[][2] = {{"tune=zerolatency", "set depth=0"},
                                  {"option-string=scenecut=0", "set scenecut on cllookahead"},
                                  {"option-string=ref=2:min_keyint=5", "set key-int-min"}};
  for (const auto& [properties, words] : cases) {
    Encoding encoding(properties);
    encoding.play(kPlan, 0, 5);
    gst_pad_peer_query(encoding.harness->srcpad, QueryPtr(gst_query_new_drain()).get());
    encoding.play(kPlan, 5).finish();
    fail_unless(pop_report(encoding.harness.get(), GST_MESSAGE_WARNING).find(words) !=
                std::string::npos);
    fail_unless_equals_int(encoding.count_warnings(), 0);
  }
  Encoding prompt("tune=zerolatency");
  prompt.metas.frame.depth = 0;
  fail_unless_equals_int(prompt.play("IP").count_warnings(), 0);
}
