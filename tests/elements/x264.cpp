// clx264enc, with plans written here and frame types read from the bitstream.
#include <gst/base/gstbitreader.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string_view>
#include <tuple>

#include "gst/x264/quant_offsets.hpp"
#include "tests/elements/support.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr int kWidth = 64;
constexpr int kHeight = 48;

/// A plan is a letter a frame, in the order of GstClLookaheadFrameType, as in x264's qpfiles.
/// A '-' is a frame without metas.
constexpr std::string_view kLetters = "IiPBb";

int noise(int x, int y, int seed) {
  guint32 hash = (x * 73856093U) ^ (y * 19349663U) ^ (seed * 83492791U);
  hash = (hash ^ (hash >> 13)) * 0x5bd1e995U;
  return 64 + static_cast<int>(hash >> 25);
}

std::string bytes_of(GstBuffer* buffer) {
  std::string bytes(gst_buffer_get_size(buffer), '\0');
  gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
  return bytes;
}

guint32 read_exp_golomb(GstBitReader& reader) {
  int zeros = 0;
  while (gst_bit_reader_get_bits_uint8_unchecked(&reader, 1) == 0) ++zeros;
  return (1U << zeros) - 1 + gst_bit_reader_get_bits_uint32_unchecked(&reader, zeros);
}

/// The letter for the first slice of a byte-stream access unit.
char coded_type(GstBuffer* buffer) {
  const std::string bytes = bytes_of(buffer);
  for (size_t at = 0; (at = bytes.find(std::string_view("\0\0\1", 3), at)) != bytes.npos; at += 3) {
    const int header = static_cast<guint8>(bytes[at + 3]);
    if ((header & 0x1f) == 5) return 'I';
    if ((header & 0x1f) != 1) continue;
    GstBitReader reader;
    gst_bit_reader_init(&reader, reinterpret_cast<const guint8*>(&bytes[at + 4]),
                        bytes.size() - at - 4);
    read_exp_golomb(reader);  // The first macroblock.
    const char type = "Pbi"[read_exp_golomb(reader) % 5];
    return type == 'b' && (header & 0x60) != 0 ? 'B' : type;
  }
  return '?';
}

/// A clx264enc that is fed by hand.
struct Encoding {
  explicit Encoding(const std::string& properties = "", const char* wanted = "",
                    std::string input = video_caps(kWidth, kHeight))
      : harness(make_harness("clx264enc threads=1 speed-preset=veryfast " + properties, "")),
        caps(std::move(input)) {
    want(wanted);
    gst_harness_set_src_caps_str(harness.get(), caps.c_str());
    metas.frame.bframes = 4;
    metas.frame.b_pyramid = TRUE;
    metas.frame.depth = 60;
    metas.frame.propagation_strength = 2;
  }

  void want(const std::string& fields) const {
    gst_harness_set_sink_caps_str(harness.get(), ("video/x-h264" + fields).c_str());
  }

  /// The next frame, as frame `number` of `plan`.
  BufferPtr frame(std::string_view plan, size_t number) {
    BufferPtr buffer = make_frame(
        caps, pushed, [&](int x, int y) { return paint(x, y, static_cast<int>(number)); });
    ++pushed;
    if (plan[number] == '-') return buffer;
    metas.frame.frame_number = number;
    metas.frame.frame_type = static_cast<GstClLookaheadFrameType>(kLetters.find(plan[number]));
    metas.coming_types.clear();
    for (const char letter : plan.substr(number + 1, plan.find('-', number) - number - 1)) {
      metas.coming_types.push_back(kLetters.find(letter));
    }
    metas.coming_costs.resize(metas.coming_types.size());
    metas.attach_to(buffer.get());
    return buffer;
  }

  void push(BufferPtr buffer) const {
    fail_unless_equals_int(gst_harness_push(harness.get(), buffer.release()), GST_FLOW_OK);
  }

  Encoding& play(std::string_view plan, size_t begin = 0, size_t end = std::string_view::npos) {
    for (size_t i = begin; i < std::min(end, plan.size()); ++i) push(frame(plan, i));
    return *this;
  }

  Encoding& pick(std::string_view plan, std::initializer_list<size_t> numbers) {
    for (const size_t number : numbers) push(frame(plan, number));
    return *this;
  }

  /// Ends the stream and collects the frames, in coding order.
  Encoding& finish() {
    gst_harness_push_event(harness.get(), gst_event_new_eos());
    while (GstBuffer* buffer = gst_harness_try_pull(harness.get())) output.emplace_back(buffer);
    return *this;
  }

  /// Ends the stream, and gives the coded types in display order.
  std::string types() {
    finish();
    std::ranges::stable_sort(output, {}, [](const BufferPtr& buffer) { return buffer->pts; });
    std::string letters;
    for (const BufferPtr& buffer : output) {
      letters += coded_type(buffer.get());
      fail_unless((letters.back() != 'I') ==
                  GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_DELTA_UNIT));
    }
    return letters;
  }

  std::string bitstream() {
    std::string bytes;
    for (const BufferPtr& buffer : finish().output) bytes += bytes_of(buffer.get());
    return bytes;
  }

  [[nodiscard]] bool has_caps(const std::string& fields) const {
    const CapsPtr actual(gst_pad_get_current_caps(harness->sinkpad));
    const CapsPtr expected(gst_caps_from_string(("video/x-h264," + fields).c_str()));
    return actual && gst_caps_is_subset(actual.get(), expected.get());
  }

  void check_decoding_times() const {
    for (size_t i = 0; i < output.size(); ++i) {
      fail_unless(GST_BUFFER_DTS_IS_VALID(output[i].get()) && output[i]->dts <= output[i]->pts);
      fail_unless(i == 0 || output[i - 1]->dts < output[i]->dts);
    }
  }

  void check_error(const char* words) const {
    const std::string text = pop_report(harness.get());
    fail_unless(text.find(words) != text.npos, "\"%s\" lacks \"%s\"", text.c_str(), words);
  }

  [[nodiscard]] int count_warnings() const {
    int count = 0;
    while (pop_message(harness.get(), GST_MESSAGE_WARNING)) ++count;
    return count;
  }

  HarnessPtr harness;
  std::string caps;
  SampleMetas metas{kWidth, kHeight};
  std::function<int(int x, int y, int number)> paint = [](int x, int y, int number) {
    return noise((x + number) / 4, y / 4, 0);
  };
  int pushed = 0;
  std::vector<BufferPtr> output;
};

/// A macro, so that a failure names its line.
#define CHECK_TYPES(encoding, expected)                          \
  do {                                                           \
    const std::string actual = (encoding).types();               \
    fail_unless(actual == (expected), "got %s", actual.c_str()); \
  } while (false)

constexpr char kPlan[] = "IbBbPbPPbbBbPiBbPIbBP";

GstEvent* upstream_request(GstClockTime running_time) {
  return gst_video_event_new_upstream_force_key_unit(running_time, TRUE, 1);
}

}  // namespace

ELEMENT_TEST(follows_the_plan_with_any_settings) {
  for (const char* properties :
       {"", "speed-preset=ultrafast", "speed-preset=slower threads=3", "bitrate=100",
        "bitrate=100 vbv-buf-capacity=0", "crf=20 bitrate=100", "option-string=qp=30"}) {
    Encoding encoding(properties);
    CHECK_TYPES(encoding.play(kPlan), kPlan);
    fail_unless_equals_int(encoding.count_warnings(), 0);
  }
}

ELEMENT_TEST(keeps_the_longest_runs_and_plans_without_a_pyramid) {
  Encoding encoding;
  encoding.metas.frame.bframes = 16;
  encoding.metas.frame.b_pyramid = FALSE;
  const std::string plan = "I" + std::string(16, 'b') + "PbbP";
  CHECK_TYPES(encoding.play(plan), plan);
}

ELEMENT_TEST(turns_off_the_work_that_the_plan_replaces) {
  const std::string stream = Encoding().play("IP").bitstream();
  for (const char* setting : {"mbtree=0", "b_adapt=0", "scenecut=0", "keyint=infinite"}) {
    fail_unless(stream.find(setting) != stream.npos, "x264 does not report %s", setting);
  }
}

ELEMENT_TEST(offsets_land_on_the_right_part_at_any_size) {
  // Only the left half costs bits. The presets and tunes here include those that turn AQ off.
  for (const char* properties : {"", "speed-preset=ultrafast", "psy-tune=psnr"}) {
    for (const int scale : {1, 3}) {
      const auto size_with_favoured = [&](bool left) {
        Encoding encoding(std::string("crf=30 ") + properties);
        const GstClLookaheadFrameInfo frame = encoding.metas.frame;
        encoding.metas = SampleMetas(kWidth * scale, kHeight * scale);
        encoding.metas.frame = frame;
        const guint columns = encoding.metas.blocks.columns;
        for (size_t i = 0; float& offset : encoding.metas.propagation_offsets) {
          offset = (i++ % columns < columns / 2) == left ? -15 : 0;
        }
        encoding.paint = [](int x, int y, int n) { return x < kWidth / 2 ? noise(x, y, n) : 128; };
        return encoding.play("IPPP").bitstream().size();
      };
      fail_unless(size_with_favoured(true) > size_with_favoured(false) * 3 / 2);
    }
  }
}

ELEMENT_TEST(resampling_takes_the_mean_of_the_covered_area) {
  SampleMetas metas(56, 16);  // The fourth block is half a block wide.
  metas.propagation_offsets = {-8, -4, -2, -1};
  const BufferPtr buffer(gst_buffer_new());
  metas.attach_to(buffer.get());
  const auto check = [&](const x264::MacroblockGrid& grid, const std::vector<float>& expected) {
    fail_unless(std::ranges::equal(x264::resample_offsets(buffer.get(), grid), expected,
                                   [](float a, float b) { return std::abs(a - b) < 1e-5; }));
  };
  check({56, 16, 4, 1}, {-8, -4, -2, -1});
  check({28, 8, 2, 1}, {-6, (-2 * 16 - 1 * 8) / 24.0F});
  check({112, 16, 7, 1}, {-8, -8, -4, -4, -2, -2, -1});
  check({28, 8, 2, 2}, {-6, -40 / 24.0F, -6, -40 / 24.0F});  // Interlacing pads with a whole row.

  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  crop->x = 8;
  crop->width = 32;
  crop->height = 16;
  check({32, 16, 2, 1}, {-6, -3});
}

ELEMENT_TEST(a_forced_keyframe_repairs_the_run_before_it) {
  const std::pair<size_t, const char*> cases[] = {
      {1, "IIBbbP"}, {2, "IPIBbP"}, {3, "IbPIbP"}, {4, "IbBPIP"}, {5, "IbBbPI"}};
  for (const auto& [frame, expected] : cases) {
    Encoding encoding;
    encoding.play("IbBbbP", 0, frame);
    gst_harness_push_upstream_event(encoding.harness.get(), upstream_request(GST_CLOCK_TIME_NONE));
    CHECK_TYPES(encoding.play("IbBbbP", frame), expected);
  }
}

ELEMENT_TEST(timed_requests_are_exact_from_the_start_and_announced) {
  for (const char* plan : {"IPPPPPPPPP", "----------"}) {
    Encoding encoding("option-string=bframes=0");
    GstHarness* harness = encoding.harness.get();
    for (const int frame : {0, 2, 3, 7}) {
      gst_harness_push_upstream_event(harness, upstream_request(frame * kFrameDuration));
    }
    gst_harness_push_event(
        harness, gst_video_event_new_downstream_force_key_unit(
                     GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, 7 * kFrameDuration, FALSE, 2));
    encoding.play(plan, 0, 9);
    gst_harness_push_upstream_event(harness, upstream_request(6 * kFrameDuration));  // Answered.
    CHECK_TYPES(encoding.play(plan, 9), "IPIIPPPIPP");

    std::vector<GstClockTime> announced;
    while (const EventPtr event{gst_harness_try_pull_event(harness)}) {
      GstClockTime time = 0;
      if (gst_video_event_parse_downstream_force_key_unit(event.get(), nullptr, nullptr, &time,
                                                          nullptr, nullptr)) {
        announced.push_back(time / kFrameDuration);
      }
    }
    fail_unless(announced == (std::vector<GstClockTime>{0, 2, 3, 7}));
  }
}

ELEMENT_TEST(requests_wait_for_the_minimum_interval) {
  Encoding encoding("min-force-key-unit-interval=160000000");
  encoding.play("IPPPPP", 0, 1);
  gst_harness_push_upstream_event(encoding.harness.get(), upstream_request(GST_CLOCK_TIME_NONE));
  CHECK_TYPES(encoding.play("IPPPPP", 1), "IPPPIP");
}

ELEMENT_TEST(dropped_frames_hand_their_duties_on) {
  constexpr char kPlanned[] = "IbBbPbBbPIbBbP";
  CHECK_TYPES(Encoding().pick(kPlanned, {0, 1, 3, 4}), "IbBP");
  CHECK_TYPES(Encoding().pick(kPlanned, {0, 1, 2, 3, 5, 6, 7, 8}), "IbBbPBbP");
  CHECK_TYPES(Encoding().pick(kPlanned, {0, 2, 4, 6, 8, 10, 12, 13}), "IbPbPIbP");
  CHECK_TYPES(Encoding().pick(kPlanned, {2, 3, 4, 5, 6}), "IbPbP");  // Joined and left midway.
}

ELEMENT_TEST(duplicates_repeat_no_keyframe_and_overrun_no_limit) {
  Encoding encoding;
  encoding.metas.frame.key_int_max = 5;
  CHECK_TYPES(encoding.pick("IbBbPI", {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}), "IbbbBPBbPPIP");
}

ELEMENT_TEST(the_plan_gives_way_to_the_encoders_limits) {
  constexpr char kPlanned[] = "IbBbPbBbP";
  CHECK_TYPES(Encoding("", ",profile=constrained-baseline").play(kPlanned), "IPPPPPPPP");
  CHECK_TYPES(Encoding("", ",profile=high-10-intra").play(kPlanned), "IIIIIIIII");
  CHECK_TYPES(Encoding("crf=0").play(kPlanned), "IPPPPPPPP");  // Lossless has no B-frames.
  CHECK_TYPES(Encoding("option-string=bframes=1").play(kPlanned), "IbPbPbPbP");
  CHECK_TYPES(Encoding("option-string=b-pyramid=none").play(kPlanned), "IbbbPbbbP");
  CHECK_TYPES(Encoding("key-int-max=3").play(kPlanned), "IbPIPPIbP");
  CHECK_TYPES(Encoding("option-string=keyint=6").play(kPlanned), "IbBbPPIbP");
}

ELEMENT_TEST(without_metas_it_warns_once_and_x264_looks_ahead) {
  Encoding encoding("option-string=min-keyint=5");
  encoding.paint = [](int x, int y, int number) { return noise(x / 2, y / 2, number / 12); };
  const std::string types = encoding.play(std::string(20, '-')).types();
  fail_unless(types.size() == 20 && types.rfind('I') == 12 && types.find('b') != types.npos);
  fail_unless_equals_int(encoding.count_warnings(), 1);
}

ELEMENT_TEST(metas_may_come_and_go) {
  Encoding encoding;
  const std::string plan = "Ib-bP" + std::string(20, '-') + "bPIbBbP";
  const std::string types = encoding.play(plan).types();
  fail_unless(types.size() == plan.size());
  fail_unless(types.starts_with("IbPbP" + std::string(16, 'P') + "I") && types.ends_with("IbBbP"));
  fail_unless_equals_int(encoding.count_warnings(), 1);
}

ELEMENT_TEST(without_the_block_meta_x264_keeps_its_tree) {
  Encoding encoding;
  for (size_t i = 0; i < std::strlen(kPlan); ++i) {
    BufferPtr buffer = encoding.frame(kPlan, i);
    gst_buffer_remove_meta(
        buffer.get(),
        &gst_buffer_get_custom_meta(buffer.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME)->meta);
    encoding.push(std::move(buffer));
  }
  CHECK_TYPES(encoding, kPlan);
  fail_unless(encoding.bitstream().find("mbtree=1") != std::string::npos);
  fail_unless_equals_int(encoding.count_warnings(), 1);
}

ELEMENT_TEST(forged_metas_lose_no_frame) {
  const Owned<GRand, g_rand_free> random(g_rand_new_with_seed(4));
  const auto one_of = [&]<typename T>(std::initializer_list<T> values) {
    return values.begin()[g_rand_int_range(random.get(), 0, values.size())];
  };
  for (const char* properties : {"crf=51", "crf=1", "bitrate=50"}) {
    Encoding encoding(properties);
    constexpr size_t kFrames = 60;
    for (size_t i = 0; i < kFrames; ++i) {
      BufferPtr buffer = encoding.frame("-", 0);
      SampleMetas metas(one_of({2, kWidth, 999}), one_of({2, kHeight, 17}));
      metas.frame.frame_number = one_of({guint64{i}, guint64{3}, ~guint64{0}});
      metas.frame.frame_type = static_cast<GstClLookaheadFrameType>(one_of({0, 1, 2, 3, 3, 4, 4}));
      metas.frame.bframes = one_of({0U, 2U, 16U, ~0U});
      metas.frame.b_pyramid = one_of({1, 0});
      metas.frame.depth = 60;
      metas.frame.propagation_strength = one_of({2.0, -1.0, 1e300, double{NAN}});
      std::ranges::generate(metas.propagation_offsets, [&] {
        return one_of({NAN, INFINITY, -INFINITY, 1e30F, -3.0F});
      });
      metas.attach_to(buffer.get());
      if (i % 7 == 6) {
        const BytesPtr truncated(g_bytes_new("abcd", 4));
        gst_structure_set(meta_structure(buffer.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME),
                          "propagation-offsets", G_TYPE_BYTES, truncated.get(), nullptr);
      }
      encoding.push(std::move(buffer));
    }
    fail_unless_equals_int(encoding.types().size(), kFrames);
  }
}

ELEMENT_TEST(decoding_times_step_a_frame_at_a_time_and_metas_follow) {
  Encoding encoding;
  encoding.play(kPlan).finish();
  const GstClockTime start = encoding.output.front()->pts;
  for (size_t i = 0; const BufferPtr& buffer : encoding.output) {
    fail_unless_equals_uint64(buffer->dts, start + i++ * kFrameDuration - 2 * kFrameDuration);
    GstClLookaheadFrameInfo info;
    fail_unless(gst_buffer_get_cl_lookahead_frame_info(buffer.get(), &info));
    fail_unless_equals_uint64(buffer->pts, start + info.frame_number * kFrameDuration);
  }
  encoding.check_decoding_times();
}

ELEMENT_TEST(missing_repeated_and_backward_timestamps_lose_no_frame) {
  const std::function<GstClockTime(size_t)> clocks[] = {
      [](size_t) { return GST_CLOCK_TIME_NONE; },
      [](size_t) { return GST_SECOND; },
      [](size_t i) { return (100 - i) * kFrameDuration; },
      [](size_t i) { return i * i * GST_MSECOND; },
  };
  for (const char* rate : {"25/1", "0/1"}) {
    for (const auto& clock : clocks) {
      Encoding encoding("bitrate=100", "", video_caps(kWidth, kHeight) + ",framerate=" + rate);
      for (size_t i = 0; i < std::strlen(kPlan); ++i) {
        BufferPtr buffer = encoding.frame(kPlan, i);
        buffer->pts = clock(i);
        buffer->duration = GST_CLOCK_TIME_NONE;
        encoding.push(std::move(buffer));
      }
      fail_unless_equals_int(encoding.finish().output.size(), std::strlen(kPlan));
      for (const BufferPtr& buffer : encoding.output) fail_unless(buffer->dts <= buffer->pts);
    }
  }
}

ELEMENT_TEST(a_gap_in_the_timestamps_is_filled) {
  Encoding encoding;
  for (size_t i = 0; i < std::strlen(kPlan); ++i) {
    BufferPtr buffer = encoding.frame(kPlan, i);
    if (i % 3 != 0) buffer->pts = GST_CLOCK_TIME_NONE;
    encoding.push(std::move(buffer));
  }
  encoding.finish().check_decoding_times();
  CHECK_TYPES(encoding, kPlan);
}

ELEMENT_TEST(latency_covers_the_frames_held) {
  for (const char* properties : {"", "threads=4", "bitrate=100", "tune=zerolatency"}) {
    Encoding encoding(properties);
    std::string plan = "I";
    while (plan.size() < 40) plan += "bBbbP";
    guint most_held = 0;
    for (size_t i = 0; i < plan.size(); ++i) {
      encoding.push(encoding.frame(plan, i));
      most_held =
          std::max<guint>(most_held, i + 1 - gst_harness_buffers_received(encoding.harness.get()));
    }
    fail_unless_equals_uint64(gst_harness_query_latency(encoding.harness.get()),
                              most_held * kFrameDuration);
    fail_unless((most_held == 0) == (std::string(properties) == "tune=zerolatency"));
  }
}

ELEMENT_TEST(input_buffers_are_let_go_once_copied) {
  Encoding encoding("threads=4");
  const BufferPtr first = encoding.frame(kPlan, 0);
  encoding.push(share(first.get()));
  fail_unless_equals_int(gst_harness_buffers_received(encoding.harness.get()), 0);
  ASSERT_BUFFER_REFCOUNT(first.get(), "first", 1);
}

ELEMENT_TEST(a_flush_drops_held_frames_and_requests) {
  Encoding encoding;
  GstHarness* harness = encoding.harness.get();
  encoding.play(kPlan, 0, 3);
  gst_harness_push_upstream_event(harness, upstream_request(GST_CLOCK_TIME_NONE));
  gst_harness_push_upstream_event(harness, upstream_request(5 * kFrameDuration));
  gst_harness_push_event(harness, gst_event_new_flush_start());
  gst_harness_push_event(harness, gst_event_new_flush_stop(TRUE));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(harness, gst_event_new_segment(&segment));
  encoding.pushed = 0;
  CHECK_TYPES(encoding.play(kPlan), kPlan);
}

ELEMENT_TEST(drains_on_a_query_and_at_the_end_of_a_segment) {
  Encoding encoding;
  GstHarness* harness = encoding.harness.get();
  encoding.play(kPlan, 0, 3);
  gst_pad_peer_query(harness->srcpad, QueryPtr(gst_query_new_drain()).get());
  fail_unless_equals_int(gst_harness_buffers_received(harness), 3);
  encoding.play(kPlan, 3, 6);
  gst_harness_push_event(harness, gst_event_new_segment_done(GST_FORMAT_TIME, 0));
  fail_unless_equals_int(gst_harness_buffers_received(harness), 6);
  CHECK_TYPES(encoding, "IbPIPP");
}

ELEMENT_TEST(a_stream_without_frames_still_has_caps) {
  Encoding encoding;
  fail_unless(encoding.finish().output.empty() && encoding.has_caps("width=64"));
  fail_unless_equals_int(encoding.count_warnings(), 0);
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

ELEMENT_TEST(the_rate_changes_while_playing) {
  struct Change {
    const char* before;
    const char* property;
    const char* value;
    bool needs_keyframe;
  };
  for (const Change& change :
       {Change{"crf=15", "crf", "45", false}, Change{"bitrate=400", "bitrate", "40", false},
        Change{"bitrate=400 vbv-buf-capacity=0", "bitrate", "40", true},
        Change{"", "bitrate", "20", true}}) {
    Encoding encoding(change.before);
    encoding.paint = noise;
    const std::string plan = "I" + std::string(79, 'P');
    encoding.play(plan, 0, 40);
    const ObjectPtr<GstElement> encoder(
        gst_harness_find_element(encoding.harness.get(), "clx264enc"));
    gst_util_set_object_arg(G_OBJECT(encoder.get()), change.property, change.value);
    fail_unless((encoding.play(plan, 40).types().rfind('I') == 40) == change.needs_keyframe);
    fail_unless(gst_buffer_get_size(encoding.output[25].get()) >
                3 * gst_buffer_get_size(encoding.output[75].get()));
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

ELEMENT_TEST(offers_only_formats_that_the_profile_carries) {
  const Encoding encoding("", ",profile=main");
  const CapsPtr offered(gst_pad_peer_query_caps(encoding.harness->srcpad, nullptr));
  const auto takes = [&](const char* format) {
    const CapsPtr caps(gst_caps_from_string(video_caps(kWidth, kHeight, format).c_str()));
    return gst_caps_can_intersect(offered.get(), caps.get());
  };
  fail_unless(takes("NV12") && !takes("I420_10LE") && !takes("Y444") && !takes("GRAY8"));
}

ELEMENT_TEST(odd_sizes_grow_by_repeating_the_edge) {
  for (const char* format : {"I420", "NV12", "I420_10LE"}) {
    Encoding odd("", "", video_caps(kWidth - 1, kHeight - 1, format));
    Encoding even("", "", video_caps(kWidth, kHeight, format));
    odd.paint = even.paint = [](int x, int y, int number) {
      return noise(std::min(x, kWidth - 2), std::min(y, kHeight - 2), number);
    };
    fail_unless(odd.play("IbP").bitstream() == even.play("IbP").bitstream());
    fail_unless(odd.has_caps("width=64,height=48"));
  }
}

ELEMENT_TEST(strides_and_crops_do_not_change_the_stream) {
  Encoding cropped;
  const auto paint = cropped.paint;
  cropped.caps = video_caps(kWidth + 20, kHeight + 10);
  cropped.paint = [&](int x, int y, int number) { return paint(x - 4, y - 2, number); };
  for (size_t i = 0; i < 3; ++i) {
    BufferPtr buffer = cropped.frame("IbP", i);
    gst_buffer_add_video_meta(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_I420,
                              kWidth + 20, kHeight + 10);
    GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
    std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(4, 2, kWidth, kHeight);
    cropped.push(std::move(buffer));
  }
  fail_unless(cropped.bitstream() == Encoding().play("IbP").bitstream());
}

ELEMENT_TEST(captions_go_into_their_frame) {
  Encoding encoding;
  encoding.play("IbP", 0, 1);
  BufferPtr buffer = encoding.frame("IbP", 1);
  const guint8 triplet[] = {0xfc, 'h', 'i'};
  gst_buffer_add_video_caption_meta(buffer.get(), GST_VIDEO_CAPTION_TYPE_CEA708_RAW, triplet, 3);
  encoding.push(std::move(buffer));
  CHECK_TYPES(encoding.play("IbP", 2), "IbP");
  fail_unless(bytes_of(encoding.output[1].get()).find("GA94\x03\x41\xff\xfchi\xff") !=
              std::string::npos);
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

ELEMENT_TEST(a_short_buffer_is_an_error_at_once) {
  Encoding encoding;
  encoding.play(kPlan, 0, 1);
  BufferPtr buffer = encoding.frame(kPlan, 1);
  gst_buffer_resize(buffer.get(), 0, 100);
  fail_unless_equals_int(gst_harness_push(encoding.harness.get(), buffer.release()),
                         GST_FLOW_ERROR);
  encoding.check_error("100");
}
