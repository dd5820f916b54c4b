// clfirstpass on made-up metas: its files, and what is left of them after a fault. The programs
// that read the files are in tests/tools.
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "engine/plan/qp_offsets.hpp"
#include "gst/lib/common/formats.hpp"
#include "gst/lib/meta/plan_view.hpp"
#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

using Files = std::map<std::string, std::string>;

/// The element, writing to a folder that has the files of an earlier run.
class PassUnderTest {
 public:
  explicit PassUnderTest(const std::string& settings = "", const char* format = "I420",
                         const std::string& upstream = "")
      : folder_(StringPtr(g_dir_make_tmp(nullptr, nullptr)).get()),
        caps_(video_caps(32, 16, format)) {
    for (const auto& [name, text] : earlier) std::ofstream(folder_ / name) << text;
    harness = make_harness(
        upstream + "clfirstpass location=" + (folder_ / "s.log").string() + " " + settings, caps_);
    gst_harness_set_drop_buffers(harness.get(), TRUE);
    std::ranges::fill(metas.intra_costs, 900);
    std::ranges::fill(metas.inter_costs, 300);
    metas.frame.bframes = 3;
    metas.frame.b_pyramid = TRUE;
    metas.frame.depth = 60;
    metas.frame.key_int_max = 250;
    metas.frame.propagation_strength = 2;
  }
  ~PassUnderTest() {
    harness.reset();
    std::filesystem::remove_all(folder_);
  }

  /// Letters as in the statistics. Returns the last flow.
  GstFlowReturn push(std::string_view types) {
    GstFlowReturn flow = GST_FLOW_OK;
    for (const char letter : types) {
      BufferPtr buffer = make_frame(caps_, frames++, luma);
      metas.frame.frame_type =
          static_cast<GstClLookaheadFrameType>(std::string_view("IiPBb").find(letter));
      metas.attach_to(buffer.get());
      ++metas.frame.frame_number;
      if (is_corrupt) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_CORRUPTED);
      flow = gst_harness_push(harness.get(), buffer.release());
    }
    return flow;
  }
  void send(GstEvent* event) const { gst_harness_push_event(harness.get(), event); }

  /// Ends the stream, and returns all that is in the folder.
  [[nodiscard]] Files finish() const {
    send(gst_event_new_eos());
    Files files;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      std::ostringstream text;
      text << std::ifstream(entry.path()).rdbuf();
      files[entry.path().filename()] = text.str();
    }
    return files;
  }

  void expect_failure(const char* cause) const {
    ck_assert(finish() == earlier);
    const std::string text = pop_report(harness.get());
    ck_assert_msg(text.find(cause) != std::string::npos, "the error is \"%s\"", text.c_str());
  }

  const Files earlier = {{"s.log", "statistics"}, {"s.log.mbtree", "tree"}};
  SampleMetas metas{32, 16};
  Painter luma = [](int x, int /*y*/) { return 16 + 6 * x; };
  int frames = 0;  ///< Gives the next frame's timestamp.
  bool is_corrupt = false;
  HarnessPtr harness;

 private:
  std::filesystem::path folder_;
  std::string caps_;
};

/// The values that follow `key` in the lines of the frames, each with a space.
std::string column_of(const Files& files, const std::string& key) {
  std::string values;
  std::istringstream words(files.at("s.log").substr(files.at("s.log").find('\n')));
  for (std::string word; words >> word;) {
    if (const size_t at = word.find(key); at != std::string::npos) {
      values += word.substr(at + key.size()) + " ";
    }
  }
  return values;
}

/// What clx264enc would give the third frame of "IbB", above a frame that has no record.
std::vector<float> offsets_of_b_reference(SampleMetas metas) {
  OffsetRules rules{.tuning = x264_tuning(Preset::kMedium), .includes_aq = true};
  rules.tuning.window.top = {.level = rules.tuning.window.top.level};
  rules.tuning.window.aq = 0;
  QpOffsets offsets({{32, 16}, 2, 1}, rules);
  std::vector<float> last;
  metas.frame.frame_number = 0;
  for (const FrameType type : {FrameType::kIdr, FrameType::kB, FrameType::kBRef}) {
    const BufferPtr buffer(gst_buffer_new());
    metas.frame.frame_type = public_type(type);
    metas.attach_to(buffer.get());
    ++metas.frame.frame_number;
    const std::span own = offsets.next(plan_of(buffer.get()), type, kNeutralDuration).offsets;
    last.assign(own.begin(), own.end());
  }
  for (float& offset : last) offset -= offsets.base_qp();
  return last;
}

}  // namespace

ELEMENT_TEST(frames_are_in_coding_order_and_references_are_in_the_tree) {
  PassUnderTest pass;
  pass.metas.aq_offsets = {1.5F, 0};
  pass.metas.propagation_offsets = {0, -10};
  pass.push("IbBbPibb");
  const Files files = pass.finish();
  ck_assert_uint_eq(files.size(), 2);
  ck_assert(column_of(files, "in:") == "0 4 2 1 3 5 7 6 ");
  ck_assert(column_of(files, "type:") == "I P B b b i P b ");
  ck_assert(column_of(files, "cpbdur:") == "2 2 2 2 2 2 2 2 ");
  const std::string& tree = files.at("s.log.mbtree");
  ck_assert_uint_eq(tree.size(), 5 * 5);
  // The B-reference: its slice type, then its blocks' offsets, big-endian, in 256ths.
  ck_assert_int_eq(tree[10], 1);
  const std::vector<float> expected = offsets_of_b_reference(pass.metas);
  for (const size_t block : {0, 1}) {
    const auto offset = static_cast<int16_t>(GST_READ_UINT16_BE(&tree[11 + 2 * block]));
    ck_assert(std::abs(offset - 256 * expected[block]) <= 1);
  }
  ck_assert(expected[1] < expected[0] - 3);
}

ELEMENT_TEST(the_sizes_add_up_to_the_bitrate) {
  for (const int kilobits : {8, 20}) {
    PassUnderTest pass("bitrate=" + std::to_string(kilobits));
    pass.push("I" + std::string(24, 'P'));
    const Files files = pass.finish();
    std::istringstream sizes(column_of(files, "tex:") + column_of(files, "mv:") +
                             column_of(files, "misc:"));
    int total = 0;
    for (int bits = 0; sizes >> bits;) total += bits;
    ck_assert_int_lt(std::abs(total - 1000 * kilobits), 10 * kilobits);
  }
}

ELEMENT_TEST(a_shorter_interval_moves_the_plans_keyframe_and_adds_none) {
  PassUnderTest pass("key-int-max=4");
  pass.metas.frame.key_int_max = 5;
  pass.push("IPPPPIPPP");
  pass.send(gst_video_event_new_downstream_force_key_unit(GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE,
                                                          GST_CLOCK_TIME_NONE, FALSE, 0));
  pass.push("P");
  ck_assert(column_of(pass.finish(), "type:") == "I P P P I P P P I I ");
}

ELEMENT_TEST(a_shorter_interval_keeps_every_keyframe_that_has_another_reason) {
  const std::string analysis = "cllookahead backend=cpu depth=0 key-int-max=5 ";
  const auto types = [](PassUnderTest& pass) {
    pass.push("PPPPPPP");
    return column_of(pass.finish(), "type:");
  };
  PassUnderTest plain("key-int-max=4", "I420", analysis + "! ");
  EXPECT_TEXT(types(plain), "I P P P I P P ");
  PassUnderTest grid("key-int-max=4", "I420", analysis + "segment-duration=200000000 ! ");
  EXPECT_TEXT(types(grid), "I P P P I I P ");

  for (const std::string& upstream : {std::string(), analysis + "! "}) {
    PassUnderTest asked("key-int-max=4", "I420", upstream);
    asked.metas.frame.key_int_max = 5;
    asked.push("IPPPP");
    asked.send(gst_video_event_new_downstream_force_key_unit(
        GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, FALSE, 0));
    asked.push("IP");
    EXPECT_TEXT(column_of(asked.finish(), "type:"), "I P P P I I P ");
  }

  PassUnderTest dissolve("key-int-max=4");
  dissolve.metas.frame.key_int_max = 5;
  dissolve.metas.frame.transition_end = TRUE;
  dissolve.push("IPPPPIP");
  EXPECT_TEXT(column_of(dissolve.finish(), "type:"), "I P P P I I P ");
}

ELEMENT_TEST(a_repeated_timestamp_does_not_lengthen_the_pass) {
  PassUnderTest pass;
  pass.push("IP");
  pass.frames -= 1;
  pass.push("P");
  pass.frames += 1;
  pass.push("PP");
  ck_assert(column_of(pass.finish(), "cpbdur:") == "2 2 2 2 2 ");
}

ELEMENT_TEST(only_corrupt_frames_at_the_start_are_left_out) {
  for (const bool keeps_all : {false, true}) {
    PassUnderTest pass(keeps_all ? "keep-all-frames=true" : "");
    for (const char* types : {"Ib", "bP", "P", "P"}) {
      pass.is_corrupt = !pass.is_corrupt;
      pass.push(types);
    }
    EXPECT_TEXT(column_of(pass.finish(), "type:"), keeps_all ? "I P B b P P " : "I P P P ");
    if (keeps_all) continue;
    ck_assert(pop_report(pass.harness.get(), GST_MESSAGE_WARNING).find("first keyframe") !=
              std::string::npos);
    ck_assert(pop_report(pass.harness.get(), GST_MESSAGE_WARNING).find("damaged") !=
              std::string::npos);
  }
}

ELEMENT_TEST(a_fade_gets_its_weights_and_a_still_gets_none) {
  PassUnderTest pass;
  pass.push("IP");
  pass.luma = [](int x, int /*y*/) { return 16 + 3 * x; };
  pass.push("bP");
  ck_assert(column_of(pass.finish(), "w:") == "7,64,8 ");
}

ELEMENT_TEST(a_fade_gets_the_same_weights_in_every_layout) {
  const CapsPtr caps(gst_caps_from_string(CLLOOKAHEAD_CAPS_OF(CLLOOKAHEAD_YUV_FORMATS ", v210")));
  const GValue* formats = gst_structure_get_value(gst_caps_get_structure(caps.get(), 0), "format");
  for (guint index = 0; index < gst_value_list_get_size(formats); ++index) {
    const char* format = g_value_get_string(gst_value_list_get_value(formats, index));
    PassUnderTest pass("", format);
    pass.push("I");
    pass.luma = [](int x, int /*y*/) { return 16 + 3 * x; };
    pass.push("P");
    const std::string weights = column_of(pass.finish(), "w:");
    ck_assert_msg(weights == "7,64,8 ", "%s gets the weights %s", format, weights.c_str());
  }
}

ELEMENT_TEST(a_flush_is_an_error_only_after_the_first_frame) {
  PassUnderTest pass;
  for (const bool is_early : {true, false}) {
    pass.send(gst_event_new_flush_start());
    pass.send(gst_event_new_flush_stop(FALSE));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    pass.send(gst_event_new_segment(&segment));
    ck_assert_int_eq(pass.push("IPP"), is_early ? GST_FLOW_OK : GST_FLOW_ERROR);
  }
  pass.expect_failure("seek");
}

ELEMENT_TEST(a_seek_without_a_flush_is_an_error) {
  PassUnderTest pass;
  pass.push("IPP");
  GstEvent* seek = gst_event_new_seek(1, GST_FORMAT_TIME, GST_SEEK_FLAG_NONE, GST_SEEK_TYPE_SET, 0,
                                      GST_SEEK_TYPE_NONE, 0);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  GstEvent* answer = gst_event_new_segment(&segment);
  gst_event_set_seqnum(answer, gst_event_get_seqnum(seek));
  gst_harness_push_upstream_event(pass.harness.get(), seek);
  pass.send(answer);
  pass.expect_failure("seek");
}

ELEMENT_TEST(a_change_of_size_is_an_error) {
  PassUnderTest pass;
  pass.push("IPP");
  pass.send(gst_event_new_caps(CapsPtr(gst_caps_from_string(video_caps(64, 16).c_str())).get()));
  pass.expect_failure("from 32x16 to 64x16");
}

ELEMENT_TEST(a_missing_meta_is_an_error) {
  PassUnderTest pass;
  pass.push("IPP");
  BufferPtr bare = make_frame(video_caps(32, 16), 3, pass.luma);
  ck_assert_int_eq(gst_harness_push(pass.harness.get(), bare.release()), GST_FLOW_ERROR);
  pass.expect_failure("Frame 3 has no valid " GST_CL_LOOKAHEAD_FRAME_META_NAME);
}

ELEMENT_TEST(an_empty_stream_is_an_error) { PassUnderTest().expect_failure("no frames"); }

ELEMENT_TEST(a_failed_write_is_an_error_at_any_stage) {
  std::signal(SIGXFSZ, SIG_IGN);
  for (const bool only_at_the_end : {false, true}) {
    PassUnderTest pass;
    rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{4000, usual.rlim_max};
    if (!only_at_the_end) setrlimit(RLIMIT_FSIZE, &small);
    for (int i = 0; i < 200 && pass.push("P") == GST_FLOW_OK; ++i) continue;
    setrlimit(RLIMIT_FSIZE, &small);
    pass.send(gst_event_new_eos());
    setrlimit(RLIMIT_FSIZE, &usual);
    pass.expect_failure("Could not write");
  }
}

ELEMENT_TEST(a_stop_before_the_end_leaves_the_earlier_files) {
  PassUnderTest pass;
  pass.push("IPP");
  gst_element_set_state(pass.harness->element, GST_STATE_NULL);
  ck_assert(pass.finish() == pass.earlier);
}

ELEMENT_TEST(a_location_that_is_no_file_is_refused_at_the_start) {
  const ObjectPtr<GstElement> pipeline(GST_ELEMENT(
      g_object_ref_sink(gst_parse_launch("clfirstpass name=pass ! fakesink", nullptr))));
  const ObjectPtr<GstElement> pass(gst_bin_get_by_name(GST_BIN(pipeline.get()), "pass"));
  for (const auto& [location, cause] : Files{{"", "Set \"location\""},
                                             {g_get_tmp_dir(), "not a regular file"},
                                             {"no such folder/s.log", "No such file"}}) {
    g_object_set(pass.get(), "location", location.c_str(), nullptr);
    ck_assert(gst_element_set_state(pipeline.get(), GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE);
    ck_assert(pop_report(GST_ELEMENT_BUS(pipeline.get())).find(cause) != std::string::npos);
    gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  }
}

ELEMENT_TEST(the_memory_of_a_pass_does_not_grow) {
  PassUnderTest pass;
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  pass.push("IbBbPbBbP");
  const size_t before = heap();
  for (int i = 0; i < 500; ++i) pass.push("bBbP");
  ck_assert_uint_lt(heap(), before + 20'000);
}
