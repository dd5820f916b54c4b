// Where cllookahead puts keyframes, and the events and messages that tell of them.
#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr const char* kKeyUnit = "GstForceKeyUnit";

std::string element(const char* settings) {
  return std::string("cllookahead backend=cpu threads=1 ") + settings;
}

std::string caps_at(int numerator, int denominator, int side = 64) {
  return format_text("video/x-raw,format=GRAY8,width=%d,height=%d,framerate=%d/%d", side, side,
                     numerator, denominator);
}

GstEvent* request_from_upstream(GstClockTime running_time, guint count = 0) {
  return gst_video_event_new_downstream_force_key_unit(GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE,
                                                       running_time, count > 0, count);
}

GstEvent* request_from_downstream(GstClockTime running_time) {
  return gst_video_event_new_upstream_force_key_unit(running_time, FALSE, 0);
}

guint64 number_in(const MessagePtr& message, const char* field) {
  guint64 number = 0;
  fail_unless(gst_structure_get_uint64(gst_message_get_structure(message.get()), field, &number));
  return number;
}

std::string cuts_in(const Feed& feed) {
  return feed.frames_where([](const auto& info) { return info.scene_cut; });
}

}  // namespace

ELEMENT_TEST(each_keyframe_but_the_first_has_one_timed_event) {
  Feed feed(element("key-int-max=30"));
  feed.film = shots({20});
  feed.send_segment(0, 5 * GST_SECOND);
  feed.finish(60);
  EXPECT_TEXT(feed.idr_frames(), "0 20 50");
  EXPECT_TEXT(feed.places_of(kKeyUnit), "20 50");
  for (const auto& [place, event] : feed.events) {
    GstClockTime timestamp = 0;
    GstClockTime running_time = 0;
    if (gst_video_event_parse_downstream_force_key_unit(event.get(), &timestamp, nullptr,
                                                        &running_time, nullptr, nullptr)) {
      fail_unless(timestamp == place * kFrameDuration &&
                  running_time == timestamp + 5 * GST_SECOND);
    }
  }
}

ELEMENT_TEST(with_events_off_only_those_from_upstream_pass) {
  Feed feed(element("key-int-max=10 force-key-units=false"));
  feed.push(13);
  feed.send(request_from_upstream(GST_CLOCK_TIME_NONE));
  feed.finish(5);
  EXPECT_TEXT(feed.idr_frames(), "0 10 13");
  EXPECT_TEXT(feed.places_of(kKeyUnit), "13");
}

ELEMENT_TEST(requests_come_from_either_side_and_the_application) {
  Feed feed(element(""));
  feed.send(request_from_upstream(30 * kFrameDuration - 1, 7));
  gst_harness_push_upstream_event(feed.harness(), request_from_downstream(30 * kFrameDuration));
  fail_unless(gst_element_send_event(feed.element(), request_from_downstream(40 * kFrameDuration)));
  feed.push(3);
  feed.send(request_from_upstream(GST_CLOCK_TIME_NONE));
  feed.push(1);
  fail_unless(gst_harness_push_upstream_event(feed.harness(),
                                              request_from_downstream(GST_CLOCK_TIME_NONE)));
  feed.push(6);
  fail_unless(gst_element_send_event(feed.element(), request_from_upstream(0)));
  feed.finish(40);
  EXPECT_TEXT(feed.idr_frames(), "0 3 4 10 30 40");
  EXPECT_TEXT(feed.places_of(kKeyUnit), "3 4 10 30 40");
  for (const auto& [place, event] : feed.events) {
    gboolean all_headers = FALSE;
    guint count = 0;
    if (gst_video_event_parse_downstream_force_key_unit(event.get(), nullptr, nullptr, nullptr,
                                                        &all_headers, &count)) {
      fail_unless(all_headers == (place == 30) && count == (place == 30 ? 7U : 0U));
    }
  }
}

ELEMENT_TEST(a_cut_just_before_a_grid_point_or_request_gets_no_keyframe) {
  for (const int depth : {0, 4, 60}) {
    Feed feed(element("segment-duration=2000000000 depth=") + std::to_string(depth),
              caps_at(30, 1));
    feed.film = shots({30, 119, 145});
    feed.send(request_from_upstream(5 * GST_SECOND));
    feed.finish(170);
    EXPECT_TEXT(feed.idr_frames(), "0 30 60 120 150");
    EXPECT_TEXT(cuts_in(feed), "30 119 145");
    fail_unless(frame_info(feed.out[119]).frame_type == GST_CL_LOOKAHEAD_FRAME_I);
  }
}

ELEMENT_TEST(the_grid_does_not_drift_over_an_hour) {
  for (const auto& [numerator, denominator] : {std::pair{30, 1}, {30000, 1001}}) {
    Feed feed(element("depth=0 segment-duration=2000000000"), caps_at(numerator, denominator, 2));
    const BufferPtr picture = feed.frame(0);
    // The hour's first and last minute in full; between them, the frames around each grid point.
    for (gint64 index = 0, point = 0; point <= 1800; ++index) {
      const gint64 due = (point * 2 * numerator + denominator - 1) / denominator;
      if (point > 30 && point < 1770 && index < due - 2) index = due - 2;
      BufferPtr buffer(gst_buffer_copy(picture.get()));
      GST_BUFFER_PTS(buffer.get()) =
          gst_util_uint64_scale(index + 1, GST_SECOND * denominator, numerator);
      feed.push(std::move(buffer));
      const bool keyframe = frame_info(feed.out.back()).frame_type == GST_CL_LOOKAHEAD_FRAME_IDR;
      fail_unless(keyframe == (index == due), "frame %d", static_cast<int>(index));
      point += keyframe;
      feed.out.clear();
    }
  }
}

ELEMENT_TEST(the_grid_needs_no_timestamps) {
  Feed feed(element("segment-duration=1000000000"), caps_at(30000, 1001));
  for (int index = 0; index < 100; ++index) {
    BufferPtr frame = feed.frame(index);
    if (index != 2) GST_BUFFER_PTS(frame.get()) = GST_CLOCK_TIME_NONE;
    GST_BUFFER_DURATION(frame.get()) = GST_CLOCK_TIME_NONE;
    feed.push(std::move(frame));
  }
  feed.finish();
  EXPECT_TEXT(feed.idr_frames(), "0 30 60 90");
}

ELEMENT_TEST(the_grid_outlasts_new_caps_and_restarts_after_a_flush) {
  Feed feed(element("depth=0 segment-duration=400000000"));
  feed.push(13);
  feed.send_caps(video_caps(32, 32));
  feed.push(10);
  feed.send(request_from_upstream(27 * kFrameDuration));
  feed.flush();
  feed.finish(15);
  EXPECT_TEXT(feed.idr_frames(), "0 10 13 20 23 33");
  EXPECT_TEXT(feed.places_of(kKeyUnit), "10 13 20 33");
}

ELEMENT_TEST(the_grid_copes_with_time_that_goes_back) {
  Feed feed(element("depth=0 segment-duration=400000000"));
  for (const int time : {0, 9, 10, 9, 11, 500, 501, 3, 12, 13}) {
    BufferPtr frame = feed.frame(feed.pushed);
    GST_BUFFER_PTS(frame.get()) = time * kFrameDuration;
    feed.push(std::move(frame));
  }
  EXPECT_TEXT(feed.idr_frames(), "0 2 5 7 9");
}

ELEMENT_TEST(cuts_are_posted_on_the_bus) {
  Feed feed(element(""));
  feed.film = shots({8, 30});
  feed.finish(50);
  for (const guint64 frame : {8, 30}) {
    const MessagePtr message = pop_message(feed.harness(), GST_MESSAGE_ELEMENT);
    fail_unless(message && gst_message_has_name(message.get(), "cllookahead-cut"));
    fail_unless_equals_int(number_in(message, "frame-number"), frame);
    fail_unless_equals_uint64(number_in(message, "running-time"), frame * kFrameDuration);
    gboolean keyframe = FALSE;
    gst_structure_get_boolean(gst_message_get_structure(message.get()), "keyframe", &keyframe);
    fail_unless(keyframe == (frame == 30));
  }
  fail_if(pop_message(feed.harness(), GST_MESSAGE_ELEMENT));
}

ELEMENT_TEST(a_transition_is_one_message_and_a_flash_is_none) {
  Feed feed(element(""), video_caps(160, 96));
  // A flash at 20 and 21; then 15 frames down to black from 50, and 15 up into another shot.
  feed.film = [](int index, int x, int y) {
    if (index == 20 || index == 21) return 235 - texture(0, x, y) / 16;
    const int light = std::min(std::abs(index - 65), 15);
    return 16 + (texture(index < 65 ? 0 : 1, x, y) - 16) * light / 15;
  };
  feed.finish(130);
  EXPECT_TEXT(feed.frames_where([](const auto& info) { return info.flash; }), "20 21");
  const MessagePtr message = pop_message(feed.harness(), GST_MESSAGE_ELEMENT);
  fail_unless(message && gst_message_has_name(message.get(), "cllookahead-transition"));
  fail_unless_equals_string(
      gst_structure_get_string(gst_message_get_structure(message.get()), "kind"), "fade");
  const guint64 first = number_in(message, "frame-number");
  const guint64 last = number_in(message, "end-frame-number");
  fail_unless(48 <= first && first <= 54 && 76 <= last && last <= 82);
  fail_unless(frame_info(feed.out[first]).transition_start &&
              frame_info(feed.out[last]).transition_end);
  fail_unless_equals_uint64(number_in(message, "end-running-time"), last * kFrameDuration);
  fail_if(pop_message(feed.harness(), GST_MESSAGE_ELEMENT));
}

ELEMENT_TEST(with_only_keyframes_nothing_propagates) {
  Feed feed("cllookahead backend=cpu threads=1 depth=8 key-int-max=1");
  feed.finish(12);
  const GstClLookaheadBlockInfo blocks = block_info(feed.out[0]);
  fail_unless(frame_info(feed.out[0]).propagation_strength == 0);
  for (guint i = 0; i < blocks.columns * blocks.rows; ++i)
    fail_unless(blocks.propagation_offsets[i] == 0);
}
