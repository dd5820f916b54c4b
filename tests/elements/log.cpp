// cllookaheadlog, fed with metas of known contents.
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "tests/elements/logger.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

void expect_members(const rapidjson::Value& object, const std::string& members) {
  const rapidjson::Document expected = parse("{" + members + "}");
  for (const auto& [key, value] : expected.GetObject()) {
    fail_unless(object.HasMember(key) && object[key] == value, "wrong %s", key.GetString());
  }
}

void expect_every_field(const rapidjson::Value& object, const GstStructure* fields) {
  for (int i = 0; i < gst_structure_n_fields(fields); ++i) {
    const char* name = gst_structure_nth_field_name(fields, i);
    fail_unless(object.HasMember(name), "%s is not in the log", name);
  }
}

void expect_in(const std::string& text, const char* part) {
  fail_if(text.find(part) == std::string::npos, "no '%s' in '%s'", part, text.c_str());
}

std::string start_error(const char* launch) {
  const ObjectPtr<GstElement> pipeline(gst_parse_launch(launch, nullptr));
  ck_assert_int_eq(gst_element_set_state(pipeline.get(), GST_STATE_PAUSED),
                   GST_STATE_CHANGE_FAILURE);
  const MessagePtr error(gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), GST_MESSAGE_ERROR));
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  const GValue* cause = gst_structure_get_value(gst_message_get_structure(error.get()), "gerror");
  return static_cast<const GError*>(g_value_get_boxed(cause))->message;
}

}  // namespace

ELEMENT_TEST(jsonl_holds_every_field_of_both_metas) {
  Logger log("blocks=true");
  log.next = 3;
  log.metas.frame.frame_type = GST_CL_LOOKAHEAD_FRAME_BREF;
  log.metas.frame.intra_cost = G_MAXUINT64;
  log.metas.frame.prev_cost = 7;
  log.metas.frame.scene_cut = TRUE;
  log.metas.coming_types = {GST_CL_LOOKAHEAD_FRAME_B, GST_CL_LOOKAHEAD_FRAME_IDR};
  log.metas.coming_costs = {5, 6};
  log.metas.motion[1] = {-24, 8};
  log.metas.propagation_offsets[5] = -2.25;
  log.metas.row_costs = {10, 20};
  const BufferPtr sent = log.frame();
  ck_assert_int_eq(log.push(share(sent.get())), GST_FLOW_OK);
  fail_unless(BufferPtr(gst_harness_pull(log.harness())) == sent);

  const rapidjson::Document line = parse(log.lines().at(0));
  expect_every_field(line, meta_structure(sent.get(), GST_CL_LOOKAHEAD_FRAME_META_NAME));
  expect_every_field(line["blocks"], meta_structure(sent.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME));
  expect_members(line, R"("version": 1, "frame-number": 3, "time": 0.12, "pts": 120000000,
      "duration": 40000000, "frame-type": "BREF", "intra-cost": 18446744073709551615,
      "prev-cost": 7, "scene-cut": true, "flash": false, "transition": "none",
      "coming-types": ["B", "IDR"], "coming-costs": [5, 6], "buffer-size": 1200)");
  expect_members(line["blocks"], R"("columns": 3, "rows": 2, "row-costs": [10, 20],
      "motion": [[0, 0], [-24, 8], [0, 0], [0, 0], [0, 0], [0, 0]],
      "propagation-offsets": [0, 0, 0, 0, 0, -2.25])");
}

ELEMENT_TEST(time_is_stream_time_or_null) {
  Logger log("");
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = 4 * GST_SECOND;
  gst_harness_push_event(log.harness(), gst_event_new_segment(&segment));
  log.next = 125;
  log.push_frame();
  BufferPtr untimed = log.frame();
  GST_BUFFER_PTS(untimed.get()) = GST_BUFFER_DURATION(untimed.get()) = GST_CLOCK_TIME_NONE;
  log.push(std::move(untimed));

  expect_members(parse(log.lines().at(0)), R"("time": 1, "pts": 5000000000)");
  expect_members(parse(log.lines().at(1)), R"("time": null, "pts": null, "duration": null)");
  fail_if(parse(log.lines().at(0)).HasMember("blocks"));
}

ELEMENT_TEST(csv_has_a_header_and_a_row_a_frame) {
  Logger log("format=csv");
  log.next = 1;
  log.metas.frame.cost = 1234567;
  log.metas.frame.flash = TRUE;
  log.metas.frame.propagation_strength = 1.5;
  log.push_frame();
  log.expect_lines(
      {"frame-number,time,pts,duration,frame-type,intra-cost,prev-cost,cost,weighted-cost,"
       "forward-distance,backward-distance,intra-blocks,scene-cut,flash,transition,"
       "transition-start,transition-end,bframes,b-pyramid,depth,key-int-max,propagation-strength,"
       "buffer-size",
       "1,0.04,40000000,40000000,IDR,0,0,1234567,0,0,0,0,0,1,none,0,0,0,0,0,0,1.5,1200"});
}

ELEMENT_TEST(the_coded_type_is_shown_where_an_encoder_set_it) {
  Logger json("", "video/x-h264");
  json.metas.frame.frame_type = GST_CL_LOOKAHEAD_FRAME_B;
  BufferPtr coded = json.frame();
  gst_buffer_set_cl_lookahead_coded_type(coded.get(), GST_CL_LOOKAHEAD_FRAME_P);
  json.push(std::move(coded));
  json.push_frame();
  expect_members(parse(json.lines().at(0)), R"("frame-type": "B", "coded-type": "P")");
  fail_if(parse(json.lines().at(1)).HasMember("coded-type"));
}

ELEMENT_TEST(qpfile_counts_buffers_across_a_flush) {
  Logger log("format=qpfile");
  log.metas.frame.bframes = 3;
  log.metas.frame.b_pyramid = TRUE;
  for (const char letter : std::string_view("Ii|IBbP")) {
    if (letter == '|') {
      log.flush();
      continue;
    }
    log.metas.frame.frame_type =
        static_cast<GstClLookaheadFrameType>(std::string_view("IiPBb").find(letter));
    log.push_frame();
  }
  log.expect_lines({"0 I -1", "1 i -1", "2 I -1", "3 B -1", "4 b -1", "5 P -1"});
}

ELEMENT_TEST(shots_divide_at_cuts_and_in_the_middle_of_transitions) {
  Logger log("format=shots");
  log.push_scenes("...C..DDDD..C");
  log.end();
  expect_in(log.lines().at(0),
            "shot,start-frame,end-frame,start-time,end-time,transition,transition-frames,"
            "mean-complexity,start-timecode,end-timecode,timecode-rate,start-seconds,end-seconds");
  log.expect_columns(0, 8,
                     {"0,0,2,0,0.12,none,0,100", "1,3,7,0.12,0.32,cut,0,500",
                      "2,8,11,0.32,0.48,dissolve,4,950", "3,12,12,0.48,0.52,cut,0,1200"});
}

ELEMENT_TEST(opening_and_closing_fades_make_no_shot_of_their_own) {
  Logger log("format=shots");
  log.push_scenes("FF...FF");
  log.end();
  log.expect_columns(0, 8, {"0,0,6,0,0.28,fade,2,300"});
}

ELEMENT_TEST(rates_have_a_row_for_each_shot_size_and_crf_and_add_up) {
  Logger log(R"(format=rates heights="100%,10,20" crfs="20.5, 30")");
  std::ranges::fill(log.metas.intra_costs, 900);
  std::ranges::fill(log.metas.inter_costs, 300);
  log.push_scenes(".");
  log.metas.frame.frame_type = GST_CL_LOOKAHEAD_FRAME_P;
  log.push_scenes("C..");
  log.end();
  const Lines lines = log.lines();
  ck_assert_uint_eq(lines.size(), 1 + 3 * 4);
  expect_in(lines[0], "shot,start-frame,end-frame,start-time,end-time,width,height,crf,bitrate,");
  const auto bitrate = [&](size_t line, const std::string& start) {
    fail_unless(lines[line].starts_with(start), "%s", lines[line].c_str());
    return g_ascii_strtod(&lines[line][start.size()], nullptr);
  };
  const double first = bitrate(1, "0,0,0,0,0.04,40,20,20.5,");
  const double second = bitrate(5, "1,1,3,0.04,0.16,40,20,20.5,");
  const double whole = bitrate(9, "all,0,3,0,0.16,40,20,20.5,");
  ck_assert(first > second && std::abs(whole - (first + 3 * second) / 4) < 0.02);
  ck_assert(bitrate(12, "all,0,3,0,0.16,20,10,30,") < whole / 2);
}

ELEMENT_TEST(rates_refuse_bad_lists_and_frames_without_blocks) {
  for (const char* list : {"heights=720p", "heights=0", "heights=1.5", "crfs=52", "crfs=nan",
                           "crfs=23%", "crfs=\"\""}) {
    const std::string launch =
        "cllookaheadlog location=/dev/null format=rates " + std::string(list);
    expect_in(start_error((launch + " ! fakesink").c_str()), "is a list with commas");
  }
  Logger log("format=rates");
  BufferPtr buffer = log.frame();
  gst_buffer_remove_meta(
      buffer.get(),
      &gst_buffer_get_custom_meta(buffer.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME)->meta);
  ck_assert_int_eq(log.push(std::move(buffer)), GST_FLOW_ERROR);
  expect_in(pop_report(log.harness()), GST_CL_LOOKAHEAD_BLOCK_META_NAME);
}

ELEMENT_TEST(a_flush_or_a_stop_ends_the_shot) {
  Logger log("format=shots");
  log.push_scenes("..");
  log.flush();
  log.push_scenes("...");
  gst_element_set_state(log.harness()->element, GST_STATE_READY);
  log.expect_columns(0, 8, {"0,0,1,0,0.08,none,0,50", "1,0,2,0,0.12,none,0,100"});
}

ELEMENT_TEST(a_repeated_cut_frame_is_one_cut) {
  Logger log("format=shots");
  log.push_scenes(".C");
  --log.next;
  log.push_scenes("C.");
  log.end();
  log.expect_columns(0, 8, {"0,0,0,0,0.04,none,0,0", "1,1,2,0.04,0.12,cut,0,133"});
}

ELEMENT_TEST(an_empty_stream_leaves_only_the_header) {
  Logger log("format=shots");
  log.end();
  log.expect_lines({}, 1);
}

ELEMENT_TEST(missing_and_forged_metas_pass_with_one_warning_each) {
  Logger log("blocks=true");
  for (int i = 0; i < 2; ++i) {
    ck_assert_int_eq(log.push(BufferPtr(gst_buffer_new())), GST_FLOW_OK);
    BufferPtr forged = log.frame();
    gst_structure_set(meta_structure(forged.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME), "rows",
                      G_TYPE_UINT, 100000, nullptr);
    ck_assert_int_eq(log.push(std::move(forged)), GST_FLOW_OK);
  }
  ck_assert_uint_eq(gst_harness_buffers_received(log.harness()), 4);
  ck_assert_uint_eq(log.lines().size(), 2);
  fail_if(parse(log.lines().at(1)).HasMember("blocks"));
  expect_in(pop_report(log.harness(), GST_MESSAGE_WARNING), "FrameMeta");
  expect_in(pop_report(log.harness(), GST_MESSAGE_WARNING), "BlockMeta");
  fail_unless(pop_report(log.harness(), GST_MESSAGE_WARNING).empty());
}

ELEMENT_TEST(a_failed_write_is_an_error_and_leaves_whole_lines) {
  Logger log("");
  log.push_frame();
  const rlim_t line_size = log.lines().at(0).size();
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{line_size * 5 / 2, usual.rlim_max};
  BufferPtr second = log.frame();
  BufferPtr third = log.frame();

  // Check itself writes to a file at each assertion, so none is made under the limit.
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const GstFlowReturn fits = log.push(std::move(second));
  const GstFlowReturn overflows = log.push(std::move(third));
  setrlimit(RLIMIT_FSIZE, &usual);

  ck_assert_int_eq(fits, GST_FLOW_OK);
  ck_assert_int_eq(overflows, GST_FLOW_ERROR);
  expect_in(pop_report(log.harness()), "/log\": File too large");
  ck_assert_uint_eq(log.lines().size(), 2);
}

ELEMENT_TEST(bad_settings_fail_at_the_start_and_name_the_cause) {
  expect_in(start_error("cllookaheadlog ! fakesink"), "location");
  expect_in(start_error("cllookaheadlog location=/dev/null/log ! fakesink"), "/dev/null/log");
  expect_in(start_error("cllookaheadlog location=/dev/full format=csv ! fakesink"), "No space");
  expect_in(start_error("cllookaheadlog location=/dev/null format=csv blocks=1 ! fakesink"),
            "blocks");
}

ELEMENT_TEST(encoded_video_suits_only_the_formats_that_need_no_order) {
  Logger frames("", "video/x-h264");
  frames.push_frame();
  ck_assert_uint_eq(frames.lines().size(), 1);

  Logger shots("format=shots", "video/x-h264");
  fail_if(shots.push(shots.frame()) == GST_FLOW_OK);
  expect_in(pop_report(shots.harness()), "before the encoder");
}

ELEMENT_TEST(changes_while_playing_wait_for_the_next_start) {
  Logger log("format=qpfile");
  log.push_frame();
  gst_util_set_object_arg(G_OBJECT(log.harness()->element), "format", "csv");
  gst_harness_set_src_caps_str(log.harness(), video_caps(64, 64).c_str());
  log.push_frame();
  log.expect_lines({"0 I -1", "1 I -1"});

  gst_element_set_state(log.harness()->element, GST_STATE_READY);
  gst_element_set_state(log.harness()->element, GST_STATE_PLAYING);
  log.expect_lines({}, 1);
}
