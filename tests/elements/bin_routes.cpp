// Who looks ahead in a bin, and how many frames it holds for that.
#include "tests/elements/bin.hpp"

namespace cllookahead::test {
namespace {

/// A plan from upstream that serves as well as a bin's own.
SampleMetas ample_plan() {
  SampleMetas metas(64, 64);
  metas.frame.depth = 77;
  metas.frame.bframes = 3;
  metas.frame.b_pyramid = TRUE;
  metas.frame.propagation_strength = 2;
  return metas;
}

/// The plan has IDRs at frames 0, 13 and 31.
void push_planned(Coding& coding, int count, SampleMetas metas = ample_plan(), bool blocks = true) {
  for (int i = 0; i < count; ++i) {
    metas.frame.frame_number = i;
    metas.frame.frame_type =
        i == 0 || i == 13 || i == 31 ? GST_CL_LOOKAHEAD_FRAME_IDR : GST_CL_LOOKAHEAD_FRAME_P;
    BufferPtr frame = coding.frame(coding.pushed);
    metas.attach_to(frame.get());
    if (metas.frame.has_coded_type) {
      gst_buffer_set_cl_lookahead_coded_type(frame.get(), metas.frame.frame_type);
    }
    if (!blocks) {
      gst_buffer_remove_meta(
          frame.get(),
          &gst_buffer_get_custom_meta(frame.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME)->meta);
    }
    coding.push(std::move(frame));
  }
}

/// The most frames held, and those that came out between a request and its keyframe.
std::pair<int, int> held_and_waited(Coding& coding) {
  const int held = coding.most_held(75);
  const size_t before = coding.out.size();
  const std::string keyframes = coding.keyframes();
  coding.ask_for_keyframe();
  while (coding.keyframes() == keyframes) coding.push(1);
  return {held, coding.out.size() - before};
}

ELEMENT_TEST(without_a_file_it_holds_and_answers_no_later_than_the_stock_element) {
  for (const char* properties :
       {"speed-preset=ultrafast", "speed-preset=superfast", "", "speed-preset=medium",
        "key-int-max=90 option-string=rc-lookahead=60:bframes=5",
        "option-string=rc-lookahead=30:bframes=0", "option-string=rc-lookahead=41:bframes=10"}) {
    Coding peer(codec().stock, properties, Upstream::kLive);
    const auto stock = held_and_waited(peer);
    for (const Upstream upstream : {Upstream::kLive, Upstream::kPipe}) {
      Coding coding(bin_name(), properties, upstream);
      const auto ours = held_and_waited(coding);
      fail_unless(ours.first <= stock.first && ours.second <= stock.second,
                  "%s: held %d and waited %d, against %d and %d", properties, ours.first,
                  ours.second, stock.first, stock.second);
    }
  }
}

ELEMENT_TEST(a_source_that_answers_nothing_is_no_file_to_the_analysis_either) {
  Coding coding(bin_name(), "speed-preset=slow", Upstream::kPipe, video_caps(96, 64));
  gst_pad_add_probe(
      coding.harness()->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM,
      [](GstPad*, GstPadProbeInfo*, gpointer) { return GST_PAD_PROBE_DROP; }, nullptr, nullptr);
  coding.send_caps(video_caps(64, 64));
  Coding stock(codec().stock, "speed-preset=slow");
  fail_unless(coding.most_held(90) <= stock.most_held(90));
  fail_unless(coding.was_planned());
}

ELEMENT_TEST(a_live_source_after_a_file_gets_the_stock_delay) {
  for (const char* properties : {"", "speed-preset=slow"}) {
    Coding coding(bin_name(), properties);
    coding.push(30);
    gst_harness_set_live(coding.harness(), TRUE);
    coding.send(gst_event_new_stream_start("camera"));
    Coding stock(codec().stock, properties, Upstream::kLive);
    fail_unless(coding.most_held(90) <= stock.most_held(90), "%s", properties);
    coding.finish();
    fail_unless_equals_int(coding.out.size(), 120);
  }
}

ELEMENT_TEST(a_plan_from_upstream_is_not_made_again) {
  Coding coding(bin_name(), "");
  push_planned(coding, 40);
  fail_unless(!coding.out.empty());
  const ObjectPtr<GstElement> analysis(
      gst_bin_get_by_name(GST_BIN(coding.element()), "cllookahead"));
  fail_unless_equals_int(GST_STATE(analysis.get()), GST_STATE_NULL);

  // The next stream has none.
  coding.send(gst_event_new_stream_start("second"));
  coding.finish(10);
  fail_unless_equals_int(coding.out.size(), 50);
  fail_unless_equals_int(frame_info(coding.out[39]).depth, 77);
  fail_unless_equals_int(frame_info(coding.out[40]).depth, 60);
  EXPECT_TEXT(pop_report(coding.harness(), GST_MESSAGE_WARNING), "");
}

ELEMENT_TEST(a_lesser_plan_from_upstream_gives_only_its_keyframes) {
  std::vector plans(5, ample_plan());
  plans[0].frame.depth = 0;
  plans[1].frame.bframes = 0;
  plans[2].frame.b_pyramid = FALSE;
  plans[3].frame.propagation_strength = 0;
  for (const SampleMetas& plan : plans) {
    Coding coding(bin_name(), "");
    coding.film = shots({22});
    push_planned(coding, 45, plan, &plan != &plans.back());
    coding.finish();
    EXPECT_TEXT(coding.keyframes(), "0 13 31");
    fail_unless_equals_int(frame_info(coding.out.back()).depth, 60);
    EXPECT_TEXT(pop_report(coding.harness(), GST_MESSAGE_WARNING), "");
  }
}

ELEMENT_TEST(a_plan_that_an_earlier_encoder_has_followed_is_dropped) {
  for (const char* properties : {"", "tune=zerolatency"}) {
    Coding coding(bin_name(), properties);
    Coding clean(bin_name(), properties);
    coding.film = clean.film = shots({22});
    SampleMetas spent = ample_plan();
    spent.frame.has_coded_type = TRUE;
    push_planned(coding, 45, spent);
    coding.finish();
    clean.finish(45);
    EXPECT_TEXT(coding.keyframes(), clean.keyframes());
  }
}

ELEMENT_TEST(a_plan_from_upstream_keeps_its_keyframes_and_adds_no_delay) {
  for (const char* properties :
       {"tune=zerolatency", "speed-preset=ultrafast", "speed-preset=slow"}) {
    for (const guint depth : {0, 77}) {
      SampleMetas plan = ample_plan();
      plan.frame.depth = depth;
      Coding coding(bin_name(), properties, Upstream::kLive);
      Coding stock(codec().stock, properties, Upstream::kLive);
      coding.film = shots({22});
      push_planned(coding, 70, plan);
      fail_unless(70 - std::ssize(coding.out) <= stock.most_held(70), "%s", properties);
      coding.finish();
      EXPECT_TEXT(coding.keyframes(), "0 13 31");
    }
  }
}

ELEMENT_TEST(an_option_that_a_plan_from_upstream_overrules_is_named) {
  Coding coding(bin_name(), "option-string=scenecut=0");
  push_planned(coding, 2);
  EXPECT_MENTION(pop_report(coding.harness(), GST_MESSAGE_WARNING), "\"scenecut=0\" has no effect");
  EXPECT_TEXT(pop_report(coding.harness(), GST_MESSAGE_WARNING), "");
}

}  // namespace
}  // namespace cllookahead::test
