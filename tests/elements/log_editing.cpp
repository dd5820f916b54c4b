// The formats of cllookaheadlog that have timecodes. tests/tools/test_editing.py has real files.
#include "tests/elements/feed.hpp"
#include "tests/elements/logger.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr int kFirstTimecodeColumn = 8;
constexpr int kShotColumns = 13;

std::string caps_at(int frames, int seconds = 1) {
  return format_text("video/x-raw,framerate=%d/%d", frames, seconds);
}

/// Timestamps in whole milliseconds and no durations, as from Matroska.
auto stamped_at(int frames, int seconds) {
  return [=](GstBuffer* buffer, int index) {
    GST_BUFFER_PTS(buffer) =
        gst_util_uint64_scale_round(index, 1000 * seconds, frames) * GST_MSECOND;
    GST_BUFFER_DURATION(buffer) = GST_CLOCK_TIME_NONE;
  };
}

/// -1 is no timestamp.
auto stamped_with(const std::vector<int>& milliseconds) {
  return [=](GstBuffer* buffer, int index) {
    const int time = milliseconds.at(index);
    GST_BUFFER_PTS(buffer) = time < 0 ? GST_CLOCK_TIME_NONE : time * GST_MSECOND;
    GST_BUFFER_DURATION(buffer) = GST_CLOCK_TIME_NONE;
  };
}

/// The lines of an EDL that have an event number.
std::string edits_in(const Logger& log) {
  std::string edits;
  for (const std::string& line : log.lines()) {
    if (g_ascii_isdigit(line[0])) edits += line.substr(0, line.size() - 1) + '\n';
  }
  return edits;
}

/// Such as "0+3 <1,2> 3+4": each clip's first frame and length, and each transition's offsets.
std::string otio_track(const Logger& log, int track) {
  const rapidjson::Document timeline = parse(log.text());
  std::string text;
  for (const auto& item : timeline["tracks"]["children"][track]["children"].GetArray()) {
    const auto frames = [](const rapidjson::Value& time) { return time["value"].GetDouble(); };
    if (!text.empty()) text += ' ';
    text += item.HasMember("in_offset")
                ? format_text("<%.0f,%.0f>", frames(item["in_offset"]), frames(item["out_offset"]))
                : format_text("%.0f+%.0f", frames(item["source_range"]["start_time"]),
                              frames(item["source_range"]["duration"]));
  }
  return text;
}

std::string warnings_of(Logger& log) {
  std::string all;
  while (const MessagePtr warning = pop_message(log.harness(), GST_MESSAGE_WARNING)) {
    all += report_text(warning.get()) + '\n';
  }
  return all;
}

}  // namespace

ELEMENT_TEST(timecodes_agree_with_gstreamers_through_a_day) {
  for (const auto& [frames, seconds] :
       {std::pair{24000, 1001}, {25, 1}, {30000, 1001}, {50, 1}, {60000, 1001}, {120, 1}}) {
    Logger log("format=shots", caps_at(frames, seconds));
    log.retime = stamped_at(frames, seconds);
    const bool drops = frames >= 30000;
    Lines expected;
    for (const int minute : {0, 1, 2, 9, 10, 11, 59, 60, 61, 1439}) {
      const int near = static_cast<int>(gst_util_uint64_scale(60 * minute, frames, seconds));
      for (log.next = std::max(near - 4, 0); log.next < near + 5;) {
        GstVideoTimeCode code;
        gst_video_time_code_init(
            &code, frames, seconds, nullptr,
            drops ? GST_VIDEO_TIME_CODE_FLAGS_DROP_FRAME : GST_VIDEO_TIME_CODE_FLAGS_NONE, 0, 0, 0,
            0, 0);
        gst_video_time_code_add_frames(&code, log.next);
        expected.emplace_back(StringPtr(gst_video_time_code_to_string(&code)).get());
        log.push_scenes("C");
      }
    }
    log.end();
    log.expect_columns(kFirstTimecodeColumn, kFirstTimecodeColumn + 1, expected);
  }
}

ELEMENT_TEST(new_columns_count_from_the_first_frame_and_old_ones_do_not) {
  Logger log("format=shots");
  log.retime = stamped_with({783, 823, 863});
  log.push_scenes("..C");
  log.end();
  log.expect_lines({"0,0,1,0.783,0.823,none,0,50,00:00:00:00,00:00:00:02,25,0,0.08",
                    "1,2,2,0.863,0.863,cut,0,200,00:00:00:02,00:00:00:03,25,0.08,0.12"},
                   1);
}

ELEMENT_TEST(the_start_timecode_shifts_labels_and_chooses_drop_frame) {
  for (const auto& [start, row] : {std::pair{"00:59:59;29", "00:59:59;29,01:00:00;01"},
                                   {"01:00:59;29", "01:00:59;29,01:01:00;03"},
                                   {"01:00:59:29", "01:00:59:29,01:01:00:01"}}) {
    Logger log(format_text("format=shots start-timecode=\"%s\"", start), caps_at(2997, 100));
    log.retime = stamped_at(30000, 1001);
    log.push_scenes("..");
    log.end();
    log.expect_columns(kFirstTimecodeColumn, kFirstTimecodeColumn + 2, {row});
  }
}

ELEMENT_TEST(missing_repeated_and_restarting_timestamps_count_as_frames) {
  for (const std::vector<int>& times : {std::vector{-1, -1, -1, -1, -1},
                                        {-1, 5040, -1, 5120, 5160},
                                        {0, 40, 40, 120, 160},
                                        {0, 0, 0, 0, 0},
                                        {9000, 9040, 0, 40, 80}}) {
    Logger log("format=otio media=a.mp4");
    log.retime = stamped_with(times);
    log.push_scenes("..C.C");
    log.end();
    EXPECT_TEXT(otio_track(log, 0), "0+2 2+2 4+1");
    EXPECT_TEXT(warnings_of(log), "");
  }
}

ELEMENT_TEST(an_unknown_rate_is_found_from_the_timestamps_and_named) {
  Logger log("format=otio media=a.mkv", caps_at(0));
  log.retime = stamped_at(24000, 1001);
  log.push_scenes(".C" + std::string(298, '.'));
  log.next = 24000;  // A pause, which the last frame fills.
  log.push_scenes("C");
  log.end();
  EXPECT_TEXT(otio_track(log, 0), "0+1 1+23999 24000+1");
  EXPECT_MENTION(warnings_of(log), "rounded to 23.976 frames a second");
}

ELEMENT_TEST(a_time_base_in_the_caps_is_no_frame_rate) {
  Logger log("format=shots", caps_at(90000));
  log.retime = stamped_at(25, 1);
  log.push_scenes(".....");
  log.end();
  log.expect_columns(kFirstTimecodeColumn, kShotColumns, {"00:00:00:00,00:00:00:05,25,0,0.2"});
}

ELEMENT_TEST(a_rate_with_no_timecode_is_rounded_to_a_usual_one) {
  Logger log("format=shots", caps_at(25, 2));
  log.retime = stamped_at(25, 2);
  log.push_scenes(".....");
  log.end();
  log.expect_columns(kFirstTimecodeColumn, kShotColumns, {"00:00:00:00,00:00:00:12,30,0,0.4"});
}

ELEMENT_TEST(a_chosen_rate_leaves_out_shots_that_are_too_short_for_it) {
  Logger log("format=otio media=a.mp4 timecode-rate=25", caps_at(100));
  log.retime = stamped_at(100, 1);
  log.push_scenes("....CC......");
  log.end();
  EXPECT_TEXT(otio_track(log, 0), "0+1 1+2");
  EXPECT_TEXT(warnings_of(log), "");
}

ELEMENT_TEST(an_edl_has_cuts_dissolves_and_wipes) {
  Logger log("format=edl media=/films/a.mov reel=A001 start-timecode=01:00:00:00");
  log.push_scenes("FF.C..DDD.WW.FF");
  log.end();
  const std::string notes = "* OTIO REFERENCE FROM: /films/a.mov\r\n";
  const std::string cut = "* FROM CLIP NAME: a.mov\r\n" + notes;
  const std::string blend = "* FROM CLIP NAME: a.mov\r\n* TO CLIP NAME: a.mov\r\n" + notes;
  EXPECT_TEXT(
      log.text(),
      "TITLE: a.mov\r\nFCM: NON-DROP FRAME\r\n\r\n"
      "001  A001     V     C        01:00:00:00 01:00:00:03 01:00:00:00 01:00:00:03\r\n" +
          cut +
          "\r\n002  A001     V     C        01:00:00:03 01:00:00:06 01:00:00:03 01:00:00:06\r\n" +
          cut +
          "\r\n003  A001     V     C        01:00:00:06 01:00:00:06 01:00:00:06 01:00:00:06\r\n"
          "003  A001     V     D    003 01:00:00:06 01:00:00:10 01:00:00:06 01:00:00:10\r\n" +
          blend +
          "\r\n004  A001     V     C        01:00:00:10 01:00:00:10 01:00:00:10 01:00:00:10\r\n"
          "004  A001     V     W001 002 01:00:00:10 01:00:00:15 01:00:00:10 01:00:00:15\r\n" +
          blend);
  EXPECT_TEXT(warnings_of(log), "");
}

ELEMENT_TEST(a_timeline_has_transitions_in_its_picture_only) {
  Logger log("format=otio media=a.mp4");
  log.push_scenes("FF.C..DDD.WW.FF");
  log.end();
  EXPECT_TEXT(otio_track(log, 0), "0+3 3+4 <1,2> 7+4 <1,1> 11+4");
  EXPECT_TEXT(otio_track(log, 1), "0+3 3+4 7+4 11+4");
  EXPECT_MENTION(log.text(), "Custom_Transition");

  Logger silent("format=otio media=a.mp4 audio-track=false");
  ck_assert_uint_eq(parse(silent.text())["tracks"]["children"].Size(), 1);
}

ELEMENT_TEST(an_edl_past_its_limits_is_whole_and_says_so) {
  Logger many("format=edl media=a.mp4");
  many.push_scenes(std::string(999, 'C'));
  many.flush(999);
  EXPECT_TEXT(warnings_of(many), "");
  many.push_scenes("..");
  many.end();
  EXPECT_MENTION(many.text(), "\n1000  AX       V     C        00:00:39:24 00:00:40:01 ");
  EXPECT_MENTION(warnings_of(many), "999 events");

  Logger lengthy("format=edl media=a.mp4");
  lengthy.push_scenes(".D");
  lengthy.next = 25 * 3600 * 25;
  lengthy.push_scenes("D.");
  lengthy.end();
  EXPECT_TEXT(edits_in(lengthy),
              "001  AX       V     C        00:00:00:00 25:00:00:00 00:00:00:00 25:00:00:00\n"
              "002  AX       V     C        25:00:00:00 25:00:00:02 25:00:00:00 25:00:00:02\n");
  EXPECT_MENTION(warnings_of(lengthy), "24 hours");

  Logger slow("format=edl media=a.mp4", caps_at(15));
  slow.push_frame();
  EXPECT_MENTION(warnings_of(slow), "EDL at 15 frames");
}

ELEMENT_TEST(after_seeks_clips_lie_end_to_end_and_chapters_in_the_videos_order) {
  const auto play = [](Logger& log) {
    log.push_scenes(".");  // The preroll.
    log.flush(50);
    log.push_scenes("..C.");
    log.start_segment(25);
    log.push_scenes("..");
    log.flush(52);
    log.push_scenes("...");
    log.end();
  };
  Logger edl("format=edl media=a.mp4");
  play(edl);
  EXPECT_TEXT(edits_in(edl),
              "001  AX       V     C        00:00:02:00 00:00:02:02 00:00:00:00 00:00:00:02\n"
              "002  AX       V     C        00:00:02:02 00:00:02:04 00:00:00:02 00:00:00:04\n"
              "003  AX       V     C        00:00:01:00 00:00:01:02 00:00:00:04 00:00:00:06\n"
              "004  AX       V     C        00:00:02:02 00:00:02:05 00:00:00:06 00:00:00:09\n");

  Logger chapters("format=chapters");
  play(chapters);
  std::string times;
  for (const std::string& line : chapters.lines()) {
    if (line.starts_with("START") || line.starts_with("END")) times += line + ' ';
  }
  EXPECT_TEXT(times,
              "START=1000 END=1080 START=2000 END=2080 START=2080 END=2160 START=2160 END=2200 ");
}

ELEMENT_TEST(a_seek_before_the_first_frame_keeps_the_place_and_warns) {
  Logger log("format=otio media=a.mp4");
  log.flush(50);
  log.push_scenes("..");
  log.end();
  EXPECT_TEXT(otio_track(log, 0), "50+2");
  EXPECT_MENTION(warnings_of(log), "before the first frame");
}

ELEMENT_TEST(reverse_play_gets_no_timecodes) {
  Logger shots("format=shots");
  shots.start_segment(0, -1);
  shots.retime = stamped_with({-1});
  shots.push_frame();
  shots.end();
  shots.expect_columns(kFirstTimecodeColumn, kShotColumns, {",,,,"});

  Logger edl("format=edl");
  edl.start_segment(0, -1);
  ck_assert_int_eq(edl.push(edl.frame()), GST_FLOW_ERROR);
  EXPECT_MENTION(pop_report(edl.harness()), "plays forward");
}

ELEMENT_TEST(a_timeline_is_whole_at_every_moment) {
  Logger log("format=otio media=a.mp4");
  EXPECT_TEXT(otio_track(log, 0), "");
  log.push_scenes("..C.");
  EXPECT_TEXT(otio_track(log, 0), "0+2");
  gst_element_set_state(log.harness()->element, GST_STATE_READY);
  EXPECT_TEXT(otio_track(log, 0), "0+2 2+2");
}

ELEMENT_TEST(an_empty_stream_gives_an_empty_timeline) {
  for (const auto& [options, text] :
       {std::pair{"format=edl", "TITLE: Shots\r\nFCM: NON-DROP FRAME\r\n"},
        {"format=chapters", ";FFMETADATA1\n"},
        {"format=keyframes", "0\n"},
        {"format=svt-av1", "0f\n"}}) {
    Logger log(options);
    log.end();
    EXPECT_TEXT(log.text(), text);
    EXPECT_TEXT(warnings_of(log), "");
  }
}

ELEMENT_TEST(unknown_media_gets_one_warning_and_a_password_stays_out) {
  Logger unknown("format=otio");
  unknown.push_scenes(".C");
  unknown.end();
  EXPECT_MENTION(unknown.text(), "MissingReference.1");
  EXPECT_MENTION(pop_report(unknown.harness(), GST_MESSAGE_WARNING), "Set \"media\"");
  EXPECT_TEXT(warnings_of(unknown), "");

  Logger remote("format=edl media=https://me:secret@example.org/a%20b.mp4");
  remote.push_scenes(".C");
  EXPECT_MENTION(remote.text(),
                 "NAME: a b.mp4\r\n* OTIO REFERENCE FROM: https://example.org/a%20b.mp4\r\n");
}

ELEMENT_TEST(the_frames_own_timecode_is_the_default) {
  struct Case {
    const char* options;
    int first_frame;
    guint frames;
    const char* expected;
  };
  for (const Case& one : {Case{"", 0, 28, "01:00:59;28,01:01:00;02"},
                          {"start-timecode=02:00:00:00", 0, 28, "02:00:00:00,02:00:00:02"},
                          {"timecode-rate=60", 0, 28, "01:00:59:56,01:01:00:00"},
                          {"", 50, 28, "01:00:59;28,01:01:00;02"},
                          {"", 0, 31, "00:00:00;00,00:00:00;02"}}) {
    Logger log(format_text("format=shots %s", one.options), caps_at(30000, 1001));
    log.retime = [&](GstBuffer* buffer, int index) {
      stamped_at(30000, 1001)(buffer, index);
      if (index != one.first_frame) return;
      GstVideoTimeCodeMeta* meta = gst_buffer_add_video_time_code_meta_full(
          buffer, 30000, 1001, nullptr, GST_VIDEO_TIME_CODE_FLAGS_DROP_FRAME, 1, 0, 59, 0, 0);
      meta->tc.frames = one.frames;
    };
    if (one.first_frame > 0) log.flush(one.first_frame);
    log.push_scenes("..");
    log.end();
    log.expect_columns(kFirstTimecodeColumn, kFirstTimecodeColumn + 2, {one.expected});
  }
}

ELEMENT_TEST(a_late_video_shifts_times_and_a_timecode_that_it_does_not_have) {
  for (const auto& [options, timecodes] :
       {std::pair{"", "00:00:00:18,00:00:00:20"},
        {"start-timecode=01:00:00:00", "01:00:00:00,01:00:00:02"}}) {
    Logger log(format_text("format=shots video-start=750000000 %s", options));
    log.push_scenes("..");
    log.end();
    log.expect_columns(kFirstTimecodeColumn, kShotColumns,
                       {format_text("%s,25,0.75,0.83", timecodes)});
  }
}

ELEMENT_TEST(av1an_gets_long_shots_in_equal_parts) {
  for (const auto& [options, expected] :
       {std::pair{"", "0-250 250-375 375-501 501-502 "},
        {"max-scene-length=0", "0-250 250-501 501-502 "},
        {"max-scene-length=125", "0-125 125-250 250-333 333-417 417-501 501-502 "}}) {
    Logger log(format_text("format=av1an %s", options));
    log.push_scenes(std::string(250, '.') + 'C' + std::string(250, '.') + 'C');
    log.end();
    const rapidjson::Document file = parse(log.text());
    ck_assert_int_eq(file["frames"].GetInt(), 502);
    fail_unless(file["scenes"] == file["split_scenes"]);
    std::string scenes;
    for (const auto& scene : file["scenes"].GetArray()) {
      fail_unless(scene["zone_overrides"].IsNull());
      scenes += format_text("%d-%d ", scene["start_frame"].GetInt(), scene["end_frame"].GetInt());
    }
    EXPECT_TEXT(scenes, expected);
  }
}

// FFmpeg 5, which the other tests run, rounds a time to the nearest tick. Later ones round it up.
ELEMENT_TEST(a_keyframes_time_is_in_the_half_tick_before_its_frames) {
  constexpr double kFps = 60000.0 / 1001;
  for (const auto& [milliseconds, ticks] : {std::pair{0, 0}, {7, 0}, {21, 1}, {26, 2}, {750, 45}}) {
    Logger log(format_text("format=keyframes video-start=%d000000", milliseconds),
               caps_at(60000, 1001));
    log.retime = [](GstBuffer* buffer, int index) {
      GST_BUFFER_PTS(buffer) = gst_util_uint64_scale(index, 1001 * GST_SECOND, 60000);
    };
    log.push_scenes("...CC..C");
    log.end();
    const Owned<gchar*, g_strfreev> times(g_strsplit(log.text().c_str(), ",", -1));
    ck_assert_uint_eq(g_strv_length(times.get()), 4);
    ck_assert_str_eq(times.get()[0], "0");
    for (const auto& [place, frame] : {std::pair{1, 3}, {2, 4}, {3, 7}}) {
      const double early = ticks + frame - kFps * g_ascii_strtod(times.get()[place], nullptr);
      fail_unless(early > 0 && early < 0.5, "%s is %f ticks early", times.get()[place], early);
    }
  }
}

ELEMENT_TEST(bad_editing_settings_are_named) {
  for (const std::string setting :
       {"timecode-rate=12.5", "timecode-rate=25fps", "timecode-rate=1/0", "timecode-rate=nan",
        "start-timecode=1:00:00:00", "start-timecode=00:60:00:00", "reel=\"a b\"",
        "media=fd://0"}) {
    EXPECT_MENTION(error_on_start("cllookaheadlog location=/dev/null format=edl " + setting),
                   '"' + setting.substr(0, setting.find('=')) + '"');
  }
  for (const auto& [start, caps] : {std::pair{"00:00:00:25", caps_at(25)},
                                    {"00:00:00;00", caps_at(24000, 1001)},
                                    {"00:01:00;01", caps_at(30000, 1001)}}) {
    Logger log(format_text("format=edl start-timecode=\"%s\"", start), caps);
    ck_assert_int_eq(log.push(log.frame()), GST_FLOW_ERROR);
    EXPECT_MENTION(pop_report(log.harness()), "which no frame has");
  }
}
