// clx264bin and clx265bin, frame by frame beside the stock elements that they stand in for.
#include "tests/elements/feed.hpp"
#include "tests/elements/tested_codec.hpp"

namespace cllookahead::test {
namespace {

std::string bin_name() { return codec().is_x264 ? "clx264bin" : "clx265bin"; }

/// An encoder at a fast preset that has a window, which is fed by hand.
struct Coding : Feed {
  Coding(const std::string& element, const std::string& properties, bool live = false,
         const std::string& input = video_caps(64, 64))
      : Feed(element + (codec().is_x264 ? " threads=1" : " option-string=pools=none") +
                 " speed-preset=veryfast " + properties,
             "") {
    gst_harness_set_live(harness(), live);
    caps = input;
    gst_harness_set_src_caps_str(harness(), caps.c_str());
  }

  [[nodiscard]] std::string keyframes() const {
    GstClockTime first = GST_CLOCK_TIME_NONE;
    for (const BufferPtr& frame : out) first = std::min(first, GST_BUFFER_PTS(frame.get()));
    std::vector<int> found;
    for (const BufferPtr& frame : out) {
      if (GST_BUFFER_FLAG_IS_SET(frame.get(), GST_BUFFER_FLAG_DELTA_UNIT)) continue;
      found.push_back((GST_BUFFER_PTS(frame.get()) - first) / kFrameDuration);
    }
    return listed(found);
  }

  /// The most frames that were ever inside while `count` went in.
  int most_held(int count) {
    int most = 0;
    while (count-- > 0) {
      push(1);
      most = std::max<int>(most, pushed - out.size());
    }
    return most;
  }

  [[nodiscard]] bool was_planned() const {
    GstClLookaheadFrameInfo info;
    return gst_buffer_get_cl_lookahead_frame_info(out.back().get(), &info);
  }

  void ask_for_keyframe() const {
    fail_unless(gst_harness_push_upstream_event(
        harness(), gst_video_event_new_upstream_force_key_unit(GST_CLOCK_TIME_NONE, TRUE, 1)));
  }
};

/// Gives the frames a plan whose only IDR is the first.
void push_planned(Coding& coding, int count) {
  SampleMetas metas(64, 64);
  metas.frame.depth = 33;
  for (int i = 0; i < count; ++i) {
    metas.frame.frame_number = i;
    metas.frame.frame_type = i == 0 ? GST_CL_LOOKAHEAD_FRAME_IDR : GST_CL_LOOKAHEAD_FRAME_P;
    BufferPtr frame = coding.frame(coding.pushed);
    metas.attach_to(frame.get());
    coding.push(std::move(frame));
  }
}

ELEMENT_TEST(keyframes_keep_the_interval_that_was_set) {
  for (const bool live : {false, true}) {
    Coding fixed(bin_name(), "speed-preset=slow key-int-max=48 option-string=scenecut=0", live);
    fixed.film = shots({30});
    fixed.finish(100);
    EXPECT_TEXT(fixed.keyframes(), "0 48 96");
    EXPECT_TEXT(pop_report(fixed.harness(), GST_MESSAGE_WARNING), "");
    EXPECT_TEXT(fixed.places_of("GstForceKeyUnit"), "");
  }
  Coding rare(bin_name(), "key-int-max=600");
  rare.finish(610);
  EXPECT_TEXT(rare.keyframes(), "0 600");
  fail_unless(rare.was_planned());
}

ELEMENT_TEST(cuts_get_keyframes_unless_they_are_too_near) {
  Coding coding(bin_name(), "option-string=min-keyint=20");
  coding.film = shots({10, 30});
  coding.finish(50);
  EXPECT_TEXT(coding.keyframes(), "0 30");
}

ELEMENT_TEST(the_interval_counts_from_a_keyframe_that_was_asked_for) {
  Coding coding(bin_name(), "key-int-max=20");
  fail_unless(gst_harness_push_upstream_event(
      coding.harness(), gst_video_event_new_upstream_force_key_unit(7 * kFrameDuration, TRUE, 1)));
  coding.finish(60);
  EXPECT_TEXT(coding.keyframes(), "0 7 27 47");
  EXPECT_TEXT(coding.places_of("GstForceKeyUnit"), "7");
}

ELEMENT_TEST(x265_looks_ahead_itself_for_a_crf_with_a_ceiling) {
  if (codec().is_x264) return;
  for (const std::string ceiling : {"", ":vbv-maxrate=50:vbv-bufsize=50"}) {
    Coding coding(bin_name(), "option-string=pools=none:crf=20" + ceiling);
    coding.finish(5);
    fail_unless(coding.was_planned() == ceiling.empty());
  }
}

ELEMENT_TEST(zero_latency_holds_no_frame) {
  for (const bool live : {false, true}) {
    Coding coding(bin_name(), "tune=zerolatency", live);
    fail_unless_equals_int(coding.most_held(5), 0);
    fail_unless_equals_uint64(gst_harness_query_latency(coding.harness()), 0);
    coding.ask_for_keyframe();
    coding.push(2);
    EXPECT_TEXT(coding.keyframes(), "0 5");
    EXPECT_TEXT(pop_report(coding.harness(), GST_MESSAGE_WARNING), "");
  }
}

ELEMENT_TEST(live_it_holds_and_answers_no_later_than_the_stock_element) {
  for (const char* properties :
       {"speed-preset=ultrafast", "speed-preset=superfast", "", "speed-preset=medium",
        "key-int-max=90 option-string=rc-lookahead=60:bframes=5",
        "option-string=rc-lookahead=30:bframes=0"}) {
    std::vector<std::pair<int, int>> held_and_waited;
    for (const std::string& element : {bin_name(), codec().stock}) {
      Coding coding(element, properties, true);
      const int held = coding.most_held(75);
      const size_t before = coding.out.size();
      const std::string keyframes = coding.keyframes();
      coding.ask_for_keyframe();
      while (coding.keyframes() == keyframes) coding.push(1);
      held_and_waited.emplace_back(held, coding.out.size() - before);
    }
    const auto [ours, stock] = std::pair(held_and_waited[0], held_and_waited[1]);
    fail_unless(ours.first <= stock.first && ours.second <= stock.second,
                "%s: held %d and waited %d, against %d and %d", properties, ours.first, ours.second,
                stock.first, stock.second);
  }
}

ELEMENT_TEST(what_the_user_sets_on_a_child_holds) {
  // In a launch line, GStreamer 1.22 would leak the child.
  Coding coding(bin_name(), "tune=zerolatency", true);
  gst_child_proxy_set(GST_CHILD_PROXY(coding.element()), "cllookahead::segment-duration",
                      guint64{10 * kFrameDuration}, "cllookahead::depth", 3, nullptr);
  coding.send_caps(video_caps(96, 64));
  coding.finish(25);
  EXPECT_TEXT(coding.keyframes(), "0 10 20");
  fail_unless_equals_int(frame_info(coding.out.back()).depth, 3);

  Coding bad(bin_name(), "");
  gst_child_proxy_set(GST_CHILD_PROXY(bad.element()), (codec().element + "::option-string").c_str(),
                      "nonsense=1", nullptr);
  bad.send_caps(video_caps(96, 64));
  EXPECT_MENTION(pop_report(bad.harness()), "nonsense");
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
  fail_unless_equals_int(frame_info(coding.out[39]).depth, 33);
  fail_unless_equals_int(frame_info(coding.out[40]).depth, 100);
  EXPECT_TEXT(pop_report(coding.harness(), GST_MESSAGE_WARNING), "");
}

ELEMENT_TEST(an_option_that_a_plan_from_upstream_overrules_is_named) {
  Coding coding(bin_name(), "option-string=scenecut=0");
  push_planned(coding, 2);
  EXPECT_MENTION(pop_report(coding.harness(), GST_MESSAGE_WARNING), "\"scenecut=0\" has no effect");
  EXPECT_TEXT(pop_report(coding.harness(), GST_MESSAGE_WARNING), "");
}

ELEMENT_TEST(no_frame_is_lost_at_new_caps_or_kept_over_a_flush) {
  Coding coding(bin_name(), "");
  coding.push(7);
  coding.flush();
  coding.push(10);
  coding.send_caps(video_caps(96, 64, "YUY2"));
  coding.push(10);
  // Too wide for the analysis, where the library takes that.
  coding.send_caps(video_caps(codec().is_x264 ? 8200 : 128, 64));
  coding.push(2);
  coding.send_caps(video_caps(64, 64));
  coding.finish(3);
  fail_unless_equals_int(coding.out.size(), 25);
  EXPECT_TEXT(coding.keyframes(), "0 10 20 22");
}

ELEMENT_TEST(the_bitrate_changes_while_playing) {
  Coding coding(bin_name(), "tune=zerolatency bitrate=400", true);
  coding.film = [](int index, int x, int y) { return texture(index, 3 * x, 3 * y); };
  const auto bytes_of_next = [&](int count) {
    coding.push(count);
    size_t bytes = 0;
    for (int i = 1; i <= count / 2; ++i) bytes += gst_buffer_get_size(coding.out.end()[-i].get());
    return bytes;
  };
  const size_t before = bytes_of_next(50);
  g_object_set(coding.element(), "bitrate", 80U, nullptr);
  fail_unless(bytes_of_next(50) < before / 2);
}

ELEMENT_TEST(a_bad_option_is_an_error_that_names_it) {
  Coding coding(bin_name(), "option-string=scenecut=0:colour=blue");
  EXPECT_MENTION(pop_report(coding.harness()), "\"colour\"");
}

}  // namespace
}  // namespace cllookahead::test
