// What is particular to clx265enc: H.265's profiles, tiers and levels, and x265's settings.
#include <filesystem>

#include "tests/elements/encoding.hpp"
#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

ELEMENT_TEST(turns_off_the_work_that_the_plan_replaces) {
  const std::string stream = Encoding().play("IPI").bitstream();
  for (const char* setting : {"no-cutree", "b-adapt=0", "scenecut=0", "no-open-gop"}) {
    fail_unless(stream.find(setting) != stream.npos, "x265 does not report %s", setting);
  }
  fail_unless(stream.find("no-cutree") == stream.rfind("no-cutree"));
}

ELEMENT_TEST(under_a_ceiling_x265_looks_ahead_and_takes_the_keyframes) {
  for (const char* rate :
       {"crf=20 bitrate=100 option-string=", "option-string=vbv-maxrate=100:vbv-bufsize=60:"}) {
    Encoding encoding(std::string(rate) + "info=1:bframes=1:b-adapt=0");
    CHECK_TYPES(encoding.play("IPPPPIPP"), "IbPbPIbP");
    EXPECT_MENTION(encoding.bitstream(), " cutree");
    fail_unless_equals_int(encoding.count_warnings(), 0);
  }
}

ELEMENT_TEST(under_a_ceiling_the_plans_limits_on_b_frames_hold) {
  const auto types = [](guint bframes, gboolean pyramid) {
    Encoding encoding("crf=20 bitrate=100 option-string=b-adapt=0");
    encoding.metas.frame.bframes = bframes;
    encoding.metas.frame.b_pyramid = pyramid;
    return encoding.play("IPPPPPPPPPP").types();
  };
  EXPECT_TEXT(types(0, TRUE), "IPPPPPPPPPP");
  EXPECT_TEXT(types(2, FALSE), "IbbPbbPbbPP");
  EXPECT_TEXT(types(8, TRUE), "IbbBbPbbBbP");  // The preset has four.
}

ELEMENT_TEST(a_first_pass_under_a_ceiling_follows_the_plan_as_the_second_will) {
  const std::filesystem::path folder = StringPtr(g_dir_make_tmp(nullptr, nullptr)).get();
  CHECK_TYPES(Encoding("crf=20 bitrate=100 option-string=pass=1:stats=" + (folder / "s").string())
                  .play(kPlan),
              kPlan);
  std::filesystem::remove_all(folder);
}

ELEMENT_TEST(the_tuning_for_grain_takes_no_offsets) {
  fail_unless(Encoding("psy-tune=grain").play("IPI").bitstream().find(" aq-mode=0") !=
              std::string::npos);
}

ELEMENT_TEST(profile_tier_and_level_come_from_the_caps) {
  const char* const cases[][4] = {
      {"I420", "", "", "profile=main,tier=main,level=(string)1,stream-format=byte-stream"},
      {"I420", "", ",profile=main-10,level=(string)3.1", "profile=main-10,level=(string)3.1"},
      {"I420", "", ",level=(string){4,2}", "level=(string)2"},
      {"I420", "bitrate=25000", "", "tier=high,level=(string)4"},
      {"I420", "bitrate=25000", ",tier=main", "tier=main,level=(string)5"},
      {"I420", "bitrate=25000", ",level=(string)4", "tier=high,level=(string)4"},
      {"I420", "bitrate=25000", ",level=(string)4,tier=main", "tier=main,level=(string)4"},
      {"I420", "", ",tier=high", "tier=high,level=(string)4"},
      {"I420_10LE", "", "", "profile=main-10"},
      {"I420_12LE", "", "", "profile=main-12"},
      {"NV16", "", "", "profile=main-422-10"},
      {"I422_12LE", "", "", "profile=main-422-12"},
      {"Y444", "", "", "profile=main-444"},
      {"Y444_12LE", "", ",stream-format={byte-stream,hvc1}",
       "profile=main-444-12,stream-format=hvc1"},
      {"GRAY8", "", "", "profile=monochrome"},
  };
  for (const auto& [format, properties, wanted, expected] : cases) {
    Encoding encoding(properties, wanted, video_caps(kWidth, kHeight, format));
    fail_unless_equals_int(encoding.play("IbP").finish().output.size(), 3);
    fail_unless(encoding.has_caps(expected), "%s%s does not give %s", format, wanted, expected);
  }
  CHECK_TYPES(Encoding("", ",profile=main-intra").play("IbP"), "III");
}

ELEMENT_TEST(a_still_picture_has_a_profile_of_its_own) {
  Encoding encoding("", ",profile=main-still-picture");
  CHECK_TYPES(encoding.play("I"), "I");
  fail_unless(encoding.has_caps("profile=main-still-picture"));
}

// From level 5 on, a coding tree unit must have 32 pixels, and the picture must hold one.
ELEMENT_TEST(any_size_unit_and_level_is_coded_or_refused_by_name) {
  const std::pair<const char*, const char*> asks[] = {
      {"bitrate=25000", ""}, {"bitrate=100 level-bitrate=60000", ""}, {"", ",level=(string)5.1"}};
  for (const auto& [width, height] :
       {std::pair{16, 16}, {64, 64}, {1920, 24}, {24, 1920}, {4200, 16}, {8192, 16}, {8192, 32}}) {
    for (const int unit : {16, 32, 64}) {
      for (const auto& [properties, wanted] : asks) {
        Encoding encoding(
            format_text("speed-preset=ultrafast %s option-string=ctu=%d", properties, unit), wanted,
            video_caps(width, height));
        encoding.paint = [](int, int, int) { return 99; };
        const bool is_coded = gst_harness_push(encoding.harness.get(),
                                               encoding.frame("I", 0).release()) == GST_FLOW_OK;
        const bool is_flat = std::min(width, height) < 32;
        const bool is_too_long = std::max(width, height) > 4222;  // For level 4.1.
        const bool is_asked = *wanted != '\0' || strstr(properties, "level") != nullptr;
        const bool must_work =
            is_flat ? !is_asked && !is_too_long : unit > 16 || is_asked || !is_too_long;
        fail_unless(is_coded || !must_work, "%dx%d, ctu=%d %s%s", width, height, unit, properties,
                    wanted);
        if (is_coded) {
          CHECK_TYPES(encoding, "I");
          fail_unless(*wanted == '\0' || encoding.has_caps(wanted + 1));
        } else {
          encoding.check_error("level 5");
        }
      }
    }
  }
}

ELEMENT_TEST(a_buffer_is_not_enlarged_in_silence) {
  Encoding short_one("bitrate=100 vbv-buf-capacity=40 option-string=info=1");
  EXPECT_MENTION(short_one.play("IP").bitstream(), "vbv-bufsize=8 ");
  EXPECT_MENTION(pop_report(short_one.harness.get(), GST_MESSAGE_WARNING), "It is 80 ms instead");

  Encoding enough("bitrate=100 vbv-buf-capacity=80 option-string=info=1");
  EXPECT_MENTION(enough.play("IP").bitstream(), "vbv-bufsize=8 ");
  fail_unless_equals_int(enough.count_warnings(), 0);
}

ELEMENT_TEST(only_a_byte_stream_carries_its_parameter_sets) {
  const std::string_view video_parameter_set("\x40\x01\x0c\x01\xff\xff");
  Encoding in_band;
  in_band.play("IPI").finish();
  fail_unless(bytes_of(in_band.output[2].get()).find(video_parameter_set) != std::string::npos);
  fail_unless(
      Encoding("", ",stream-format=hvc1").play("IPI").bitstream().find(video_parameter_set) ==
      std::string::npos);
}

ELEMENT_TEST(small_pictures_and_rare_options_take_the_plan) {
  for (const char* properties : {"speed-preset=ultrafast", "speed-preset=placebo",
                                 "option-string=qg-size=8", "option-string=\"zones=0,2,b=2\""}) {
    for (const int side : {16, 24, 40}) {
      CHECK_TYPES(Encoding(properties, "", video_caps(side, side)).play("IbBbP"), "IbBbP");
    }
  }
}

ELEMENT_TEST(narrow_pictures_are_kept_from_the_tree_that_would_overrun_them) {
  for (const int width : {16, 48, 50}) {
    EXPECT_MENTION(Encoding("", "", video_caps(width, 48)).play("------").bitstream(),
                   width > 48 ? " cutree" : " no-cutree");
  }
}

ELEMENT_TEST(a_picture_has_two_columns_of_units) {
  EXPECT_MENTION(Encoding("", "", video_caps(64, 64)).play("I").bitstream(), " ctu=32");
  EXPECT_MENTION(Encoding("", "", video_caps(66, 64)).play("I").bitstream(), " ctu=64");
  EXPECT_MENTION(Encoding("option-string=slices=2", "", video_caps(64, 64)).play("I").bitstream(),
                 " slices=1");
}

ELEMENT_TEST(a_refresh_period_holds_a_p_frame) {
  for (const int period : {2, 3, 4}) {
    Encoding encoding(
        format_text("key-int-max=%d option-string=intra-refresh=1:b-adapt=0", period));
    EXPECT_MENTION(encoding.play("------------").bitstream(),
                   format_text(" bframes=%d ", period - 1));
    fail_unless_equals_int(encoding.output.size(), 12);
  }
}

ELEMENT_TEST(the_least_keyframe_interval_yields_to_the_longest) {
  Encoding encoding("key-int-max=2 option-string=open-gop=1:min-keyint=5");
  EXPECT_MENTION(encoding.play("-------").bitstream(), " min-keyint=2 ");
  fail_unless_equals_int(encoding.output.size(), 7);
}

ELEMENT_TEST(leading_pictures_need_a_fixed_keyframe_interval) {
  EXPECT_MENTION(Encoding("option-string=radl=2:keyint=9:min-keyint=9").play("--").bitstream(),
                 " radl=2 ");
  EXPECT_MENTION(Encoding("option-string=radl=2:keyint=9").play("--").bitstream(), " radl=0 ");
}

ELEMENT_TEST(strict_cbr_applies_only_to_a_bitrate) {
  EXPECT_MENTION(Encoding("bitrate=500 option-string=strict-cbr=1").play("IP").bitstream(),
                 " strict-cbr");
  EXPECT_MENTION(Encoding("crf=24 option-string=strict-cbr=1").play("IP").bitstream(),
                 " no-strict-cbr");
}

// A parser takes the last frame's duration from it, without which MP4 hides that frame.
ELEMENT_TEST(a_variable_rate_is_declared_only_if_fps_gives_one) {
  const std::string varying = "video/x-raw,format=I420,width=96,height=64,framerate=0/1";
  EXPECT_MENTION(Encoding("", "", varying).play("IP").bitstream(), " no-vui-timing-info");
  EXPECT_MENTION(Encoding("option-string=fps=25", "", varying).play("IP").bitstream(),
                 " vui-timing-info");
}

ELEMENT_TEST(captions_may_grow_and_hold_zeros) {
  Encoding encoding("tune=zerolatency");
  for (size_t i = 0; i < 31; ++i) {
    BufferPtr buffer = encoding.frame(std::string(31, 'P'), i);
    const std::vector<guint8> zeros(3 * (i + 1));
    gst_buffer_add_video_caption_meta(buffer.get(), GST_VIDEO_CAPTION_TYPE_CEA708_RAW, zeros.data(),
                                      zeros.size());
    encoding.push(std::move(buffer));
  }
  const std::string last = bytes_of(encoding.finish().output.back().get());
  fail_unless(last.find(std::string_view("GA94\x03\x5f\xff\0\0\3\0\0\3", 13)) != last.npos);
}

ELEMENT_TEST(bad_settings_are_named) {
  const char* const cases[][3] = {
      {"option-string=ref=2:nonsense=1", "", "no option \"nonsense\""},
      {"option-string=ref=many", "", "\"ref=many\""},
      {"option-string=frame-dup=1", "", "frame-dup"},
      {"option-string=rd=9", "", "refuses these settings"},
      {"tune=fastdecode psy-tune=grain", "", "psy-tune"},
      {"crf=20 bitrate=100 vbv-buf-capacity=0", "", "vbv-buf-capacity"},
      {"option-string=lossless=1", ",level=(string)4", "lossless"},
      {"", ",level=(string)1", "does not allow 320x240"},
  };
  for (const auto& [properties, wanted, words] : cases) {
    Encoding encoding(properties, wanted, video_caps(320, 240));
    fail_if(gst_harness_push(encoding.harness.get(), encoding.frame("I", 0).release()) ==
            GST_FLOW_OK);
    encoding.check_error(words);
  }
}
