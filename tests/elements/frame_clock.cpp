// The repair of timestamps that all elements share.
#include "gst/lib/common/frame_clock.hpp"

#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

/// One member of each frame's repaired time. All are in milliseconds, and -1 is no timestamp.
std::string repaired(const std::vector<int>& timestamps,
                     GstClockTimeDiff RepairedTime::*member = &RepairedTime::start,
                     int duration = 40) {
  TimestampRepair repair;
  std::vector<int> times;
  times.reserve(timestamps.size());
  for (const int timestamp : timestamps) {
    const RepairedTime time = repair.advance(
        timestamp < 0 ? GST_CLOCK_TIME_NONE : timestamp * GST_MSECOND, duration * GST_MSECOND);
    times.push_back(static_cast<int>(time.*member / GST_MSECOND));
  }
  return listed(times);
}

}  // namespace

ELEMENT_TEST(time_follows_the_timestamps_and_not_the_durations) {
  EXPECT_TEXT(repaired({500, 580, 600, 9500}), "0 80 100 9000");
  EXPECT_TEXT(repaired({500, 580, 600, 9500}, &RepairedTime::step), "0 80 20 8900");
}

ELEMENT_TEST(one_bad_timestamp_shifts_no_later_frame) {
  EXPECT_TEXT(repaired({0, 40, -1, 200, 240}), "0 40 80 200 240");
  EXPECT_TEXT(repaired({0, 40, 40, 120, 160}), "0 40 80 120 160");
  EXPECT_TEXT(repaired({0, 80, 40, 120, 160}), "0 80 120 120 160");
  EXPECT_TEXT(repaired({0, 80, 40, 120, 160}, &RepairedTime::stamped), "0 80 40 120 160");
}

ELEMENT_TEST(time_runs_on_across_a_break) {
  EXPECT_TEXT(repaired({-1, -1, 7000, 7100}), "0 40 80 180");
  EXPECT_TEXT(repaired({9000, 9040, 0, 100}), "0 40 80 180");
  EXPECT_TEXT(repaired({0, 40, 900'000'000, 900'000'100}), "0 40 80 180");
}

ELEMENT_TEST(a_short_loop_runs_on_but_a_leap_ahead_is_made_up_for) {
  EXPECT_TEXT(repaired({0, 40, 80, 120, 0, 40, 80, 120, 0, 40}),
              "0 40 80 120 160 200 240 280 320 360");
  EXPECT_TEXT(repaired({0, 240, 80, 120, 160, 200, 240, 280, 320}),
              "0 240 280 280 280 280 280 280 320");
}

ELEMENT_TEST(timestamps_that_stood_still_do_not_hold_up_the_clock) {
  EXPECT_TEXT(repaired({0, 0, 0, 0, 500, 1100}, &RepairedTime::start, 600),
              "0 600 1200 1800 2400 3000");
}

ELEMENT_TEST(an_unknown_duration_is_a_recent_step_but_no_pause) {
  EXPECT_TEXT(repaired({0, 20, 5020, 5040, 5140, 5240}, &RepairedTime::interval, 0),
              "40 20 20 20 20 100");
}

ELEMENT_TEST(unknown_durations_add_up_to_the_time_that_passed) {
  EXPECT_TEXT(repaired({0, 10, 80, 90, 160}, &RepairedTime::length, 0), "40 10 70 10 70");
  EXPECT_TEXT(repaired({0, 10, 80}, &RepairedTime::length), "40 40 40");
}
