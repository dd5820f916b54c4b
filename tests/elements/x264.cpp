// What is particular to clx264enc: H.264's profiles, levels and messages, and x264's settings.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "gst/x264/libx264.hpp"
#include "tests/elements/encoding.hpp"
#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

ELEMENT_TEST(turns_off_the_work_that_the_plan_replaces) {
  const std::string stream = Encoding().play("IP").bitstream();
  for (const char* setting : {"mbtree=0", "b_adapt=0", "scenecut=0", "keyint=infinite"}) {
    fail_unless(stream.find(setting) != stream.npos, "x264 does not report %s", setting);
  }
}

ELEMENT_TEST(profile_and_level_come_from_the_caps) {
  const char* const cases[][3] = {
      {"I420", "", "profile=high,stream-format=byte-stream,alignment=au"},
      {"I420", ",profile=main,level=(string)3.1", "profile=main,level=(string)3.1"},
      {"I420", ",profile=baseline,level=(string)1b", "profile=baseline,level=(string)1b"},
      {"I420", ",profile={main,high},level=(string){4,2}", "profile=high,level=(string)2"},
      {"I420", ",profile=high-10", "profile=high-10"},
      {"I420_10LE", "", "profile=high-10"},
      {"NV16", "", "profile=high-4:2:2"},
      {"Y444_10LE", "", "profile=high-4:4:4"},
      {"GRAY8", ",stream-format={byte-stream,avc}", "profile=high,stream-format=avc"},
  };
  for (const auto& [format, wanted, expected] : cases) {
    Encoding encoding("", wanted, video_caps(kWidth, kHeight, format));
    fail_unless_equals_int(encoding.play("IbP").finish().output.size(), 3);
    fail_unless(encoding.has_caps(expected), "%s%s does not give %s", format, wanted, expected);
  }
}

ELEMENT_TEST(every_keyframe_has_the_parameter_sets_beside_the_codec_data) {
  Encoding encoding("", ",stream-format=avc");
  const std::string keyframe = bytes_of(encoding.play("IPI").finish().output[2].get());
  constexpr int kSequenceParameterSet = 0x67;
  fail_unless_equals_int(static_cast<guint8>(keyframe[4]), kSequenceParameterSet);
}

ELEMENT_TEST(seeding_the_search_leaves_level_and_tags_alone) {
  Encoding encoding("speed-preset=medium");
  fail_unless(encoding.play(kPlan).bitstream().find("vbv_maxrate") != std::string::npos);
  fail_unless(encoding.has_caps("level=(string)1"));
  while (const EventPtr event{gst_harness_try_pull_event(encoding.harness.get())}) {
    if (GST_EVENT_TYPE(event.get()) != GST_EVENT_TAG) continue;
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event.get(), &tags);
    fail_unless_equals_int(gst_tag_list_get_tag_size(tags, GST_TAG_MAXIMUM_BITRATE), 0);
  }
}

ELEMENT_TEST(bad_settings_are_named) {
  const char* const cases[][3] = {
      {"option-string=ref=2:nonsense=1", "", "no option \"nonsense\""},
      {"option-string=ref=many", "", "\"ref=many\""},
      {"tune=stillimage psy-tune=film", "", "psy-tune"},
      {"crf=20 bitrate=100 vbv-buf-capacity=0", "", "vbv-buf-capacity"},
      {"crf=0", ",profile=high", "lossless"},
      {"", ",level=(string)1", "does not allow 320x240"},
      {"option-string=crop-rect=400,0,0,0", "", "crop-rect"},
  };
  for (const auto& [properties, wanted, words] : cases) {
    Encoding encoding(properties, wanted,
                      "video/x-raw,format=I420,width=320,height=240,framerate=25/1");
    fail_if(gst_harness_push(encoding.harness.get(), encoding.frame("I", 0).release()) ==
            GST_FLOW_OK);
    encoding.check_error(words);
  }
}

ELEMENT_TEST(renegotiates_from_both_sides_without_losing_a_frame) {
  Encoding encoding("", ",profile=constrained-baseline");
  encoding.play(kPlan, 0, 3);
  encoding.want(",profile=high");
  encoding.play(kPlan, 3, 8);
  fail_unless(encoding.has_caps("profile=high,width=64"));
  encoding.caps = video_caps(32, 32, "NV12");
  gst_harness_push_event(
      encoding.harness.get(),
      gst_event_new_caps(CapsPtr(gst_caps_from_string(encoding.caps.c_str())).get()));
  encoding.play(kPlan, 8, 13).finish().check_decoding_times();
  fail_unless(encoding.has_caps("profile=high,width=32"));
  CHECK_TYPES(encoding, "IPPIPbPPIbBbP");
}

ELEMENT_TEST(profiles_and_lossless_coding_limit_the_plan) {
  constexpr char kPlanned[] = "IbBbPbBbP";
  CHECK_TYPES(Encoding("", ",profile=constrained-baseline").play(kPlanned), "IPPPPPPPP");
  CHECK_TYPES(Encoding("", ",profile=high-10-intra").play(kPlanned), "IIIIIIIII");
  CHECK_TYPES(Encoding("crf=0").play(kPlanned), "IPPPPPPPP");
}

// Naming every level in the caps leaves the choice to the element, and naming none to libx264.
ELEMENT_TEST(chooses_the_level_that_libx264_would) {
  const char* const cases[][2] = {
      {"I420,width=1280,height=720,interlace-mode=interleaved,framerate=30/1", ""},
      {"I420,width=320,height=240,framerate=25/1", "option-string=fake-interlaced=1"},
      {"I420,width=320,height=240,framerate=25/1", "bitrate=900"},
      {"I420,width=320,height=240,framerate=25/1", "bitrate=900 vbv-buf-capacity=0"},
      {"I420,width=320,height=240,framerate=25/1", "bitrate=900 speed-preset=ultrafast"},
      {"I420,width=320,height=240,framerate=25/1", "bitrate=400 vbv-buf-capacity=9000"},
      {"I420,width=320,height=240,framerate=25/1", "option-string=ref=12"},
      {"I420_10LE,width=320,height=240,framerate=25/1", "bitrate=29000"},
      {"Y42B,width=320,height=240,framerate=25/1", "bitrate=150000"},
  };
  for (const auto& [video, properties] : cases) {
    const auto level_for = [&, &video = video, &properties = properties](const char* wanted) {
      Encoding encoding(properties, wanted, std::string("video/x-raw,format=") + video);
      encoding.paint = [](int, int, int) { return 99; };
      encoding.play("I").finish();
      const CapsPtr caps(gst_pad_get_current_caps(encoding.harness->sinkpad));
      return std::string(gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "level"));
    };
    EXPECT_TEXT(level_for(",level=(string){1,1b,1.1,1.2,1.3,2,2.1,2.2,3,3.1,3.2,4,4.1,4.2,5,5.1}"),
                level_for(""));
  }
}

ELEMENT_TEST(a_level_allows_what_the_profile_adds) {
  const auto stream_of = [](const char* format) {
    return Encoding("bitrate=150000", ",level=(string)4.1", video_caps(kWidth, kHeight, format))
        .play("I")
        .bitstream();
  };
  fail_unless(stream_of("Y42B").find("vbv_maxrate=150000") != std::string::npos);
  fail_unless(stream_of("I420").find("vbv_maxrate=62500") != std::string::npos);
}

ELEMENT_TEST(fields_bring_rows_of_macroblocks_in_pairs) {
  x264_param_t param{.i_height = 240};
  fail_unless_equals_int(x264::rows_of(param), 15);
  param.b_fake_interlaced = 1;
  fail_unless_equals_int(x264::rows_of(param), 16);
  CHECK_TYPES(Encoding("option-string=fake-interlaced=1").play(kPlan), kPlan);
}

ELEMENT_TEST(a_stereo_layout_is_in_the_bitstream) {
  const auto stream_of = [](const char* fields) {
    return Encoding("", "", video_caps(kWidth, kHeight) + fields).play("I").bitstream();
  };
  const std::string_view frame_packing_message("\0\0\1\x06\x2d", 5);
  const std::string stereo = stream_of(",multiview-mode=top-bottom");
  fail_unless(stereo.find(frame_packing_message) != stereo.npos &&
              stereo.find("frame-packing=4") != stereo.npos);
  fail_unless(stream_of("").find(frame_packing_message) == std::string::npos);
}

#ifndef __SANITIZE_ADDRESS__
ELEMENT_TEST(running_out_of_memory_is_named) {
  Encoding encoding("threads=64", "", video_caps(4096, 2160));
  BufferPtr frame(gst_buffer_new_allocate(nullptr, 4096 * 2160 * 3 / 2, nullptr));
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * sysconf(_SC_PAGESIZE) + (20 << 20);
  const rlimit limit{bytes, bytes};
  fail_unless(setrlimit(RLIMIT_AS, &limit) == 0);
  fail_unless(gst_harness_push(encoding.harness.get(), frame.release()) == GST_FLOW_ERROR);
  encoding.check_error("out of memory");
}
#endif
