// clratecontrol around a stand-in for hardware encoders.
#include <set>

#include "tests/pipelines/channels.hpp"
#include "tests/pipelines/stand_in_encoder.hpp"

namespace cllookahead::test {
namespace {

/// No machine has these devices.
constexpr const char* kSeamless = "nvcudah264device99enc";
constexpr const char* kRestarting = "varenderD999h264enc";
constexpr const char* kV4l2 = "v4l2video999h264enc";
constexpr const char* kShortGops = "cllookahead backend=cpu threads=1 depth=25 key-int-max=25 ! ";

ELEMENT_TEST(encoders_with_threads_and_deep_queues_share_a_pool) {
  for (const char* factory : {kSeamless, kRestarting}) {
    StandInEncoder::register_as(factory);
    const std::string pool = "pool=p pool-bitrate=600";
    const Pipeline pipeline(
        channel_line("a", 400, pool, factory, "", kShortGops) +
        channel_line("b", 400, pool, factory, "", kShortGops) +
        channel_line("c", 400, pool, kQuickX264, "identity sleep-time=3000 ! "));
    const Recording hard(pipeline, "a", churning(4));
    const Recording easy(pipeline, "b", churning(0));
    const Recording other(pipeline, "c", churning(2));
    pipeline.run();
    EXPECT_WITHIN(hard.rate(0, 16) + easy.rate(0, 16) + other.rate(0, 16), 555, 600);
    EXPECT_WITHIN(hard.rate(0, 16) / easy.rate(0, 16), 1.5, 20);
  }
}

ELEMENT_TEST(v4l2_gets_its_rate_beside_the_other_controls) {
  StandInEncoder::register_as(kV4l2);
  const Pipeline pipeline(
      channel_line("a", 400, "bitrate=150",
                   kV4l2 + std::string(" name=x extra-controls=c,h264_i_frame_period=9")));
  const Recording coded(pipeline, "a", easy_and_hard());
  const auto controls = [&] {
    GstStructure* fields = nullptr;
    g_object_get(pipeline.element("x"), "extra-controls", &fields, nullptr);
    return std::string(StringPtr(gst_structure_to_string(StructurePtr(fields).get())).get());
  };
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  EXPECT_TEXT(pipeline.wait(), "");
  EXPECT_MENTION(controls(), "h264_i_frame_period=(int)9, video_bitrate=(int)");
  EXPECT_WITHIN(coded.rate(0, 16), 142, 158);
  EXPECT_WITHIN(coded.rate(6, 8) / coded.rate(8, 10), 1.5, 30);
}

ELEMENT_TEST(a_restarting_encoder_is_held_within_a_level_that_downstream_has_stored) {
  StandInEncoder::register_as(kRestarting);
  const Pipeline pipeline(channel_line("a", 400, "bitrate=300", kRestarting, "", kShortGops));
  Recording coded(pipeline, "a", easy_and_hard());
  std::set<std::string> levels;
  coded.on_frame = [&](int frame) {
    const CapsPtr caps(gst_pad_get_current_caps(pipeline.pad("a", "src")));
    levels.insert(gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "level"));
    if (frame == 200) g_object_set(pipeline.element("a"), "bitrate", 1000, nullptr);
  };
  const auto warnings = play_and_listen(pipeline, GST_MESSAGE_WARNING);
  fail_unless(levels == std::set<std::string>{"1.2"});
  EXPECT_WITHIN(coded.rate(0, 8), 280, 350);
  EXPECT_WITHIN(coded.rate(12, 16), 340, 384);
  fail_unless_equals_int(warnings.size(), 1);
  EXPECT_MENTION(report_text(warnings[0].get()), "holds the rate to 384 kbit/s");
}

}  // namespace
}  // namespace cllookahead::test
