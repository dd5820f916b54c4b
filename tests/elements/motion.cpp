// clmotion, its two metas, and the elements that read its field.
#include <glib/gstdio.h>
#include <rapidjson/document.h>

#include <span>

#include "gst/lib/meta/gstclmotionmeta.h"
#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

using Vector = GstClLookaheadVector;

const std::string kMotion = "clmotion backend=cpu ";
const std::string kLookahead = "cllookahead backend=cpu depth=0 ! ";

constexpr int kMacroblocks = 4 * 3;  // Of a Feed's default picture.

Film pan(int right, int down) {
  return [=](int index, int x, int y) { return texture(0, x - right * index, y - down * index); };
}

GstClMotionInfo motion_info(const BufferPtr& buffer) {
  GstClMotionInfo info;
  fail_unless(gst_buffer_get_cl_motion_info(buffer.get(), &info));
  return info;
}

bool has_motion_info(const BufferPtr& buffer) {
  GstClMotionInfo info;
  return gst_buffer_get_cl_motion_info(buffer.get(), &info);
}

std::string text_of(Vector vector) { return listed({vector.x, vector.y}); }

/// The index of the block at a pixel of the region.
int block_at(const GstClMotionInfo& info, int x, int y) {
  return y / info.block_size * info.columns + x / info.block_size;
}

/// Every macroblock has one entry in each group.
struct SampleRequest {
  [[nodiscard]] GstClMotionRequest view() const {
    const auto length = [](const auto& array) { return static_cast<guint>(array.size()); };
    return {counts.data(),      length(counts),   predictors.data(),
            length(predictors), counts.data(),    length(counts),
            backward.data(),    length(backward), 16,
            counts.data(),      length(counts),   skips.data(),
            length(skips),      counts.data(),    length(counts),
            pairs.data(),       length(pairs)};
  }

  std::vector<guint8> counts = std::vector<guint8>(kMacroblocks, 1);
  std::vector<Vector> predictors{8 * kMacroblocks}, backward = predictors, skips = predictors,
                                                    pairs = predictors;
};

BufferPtr with_request(BufferPtr buffer, const GstClMotionRequest& request) {
  gst_buffer_set_cl_motion_request(buffer.get(), &request);
  return buffer;
}

/// Three frames, of which the middle one has every array.
void run_with_everything(Feed& feed) {
  const SampleRequest request;
  for (int i = 0; i < 3; ++i) feed.push(with_request(feed.frame(i), request.view()));
  feed.finish();
}

const std::string kEverything = kMotion + "block-size=8 bidirectional=true intra=true ";

}  // namespace

ELEMENT_TEST(the_defaults_are_as_documented) {
  const Feed feed("clmotion");
  const std::pair<const char*, const char*> kDefaults[] = {
      {"block-size", "16"},       {"precision", "quarter"}, {"search-radius", "4"},
      {"distortion", "sad"},      {"cost-penalty", "low"},  {"cost-precision", "quarter"},
      {"bidirectional", "false"}, {"intra", "false"},       {"bidirectional-weight", "half"}};
  for (const auto& [name, expected] : kDefaults) {
    GValue value = G_VALUE_INIT;
    g_object_get_property(G_OBJECT(feed.element()), name, &value);
    EXPECT_TEXT(StringPtr(gst_value_serialize(&value)).get(), expected);
  }
}

ELEMENT_TEST(vectors_point_from_each_block_to_its_match_in_quarter_pixels) {
  for (const guint size : {16, 8, 4}) {
    Feed feed(kMotion + format_text("block-size=%u", size), video_caps(67, 50));
    feed.film = pan(3, -2);
    feed.finish(3);
    ck_assert_uint_eq(feed.out.size(), 3);
    const GstClMotionInfo first = motion_info(feed.out[0]), last = motion_info(feed.out[2]);
    ck_assert_uint_eq(last.frame_number, 2);
    ck_assert_uint_eq(last.columns, (67 + size - 1) / size);
    ck_assert_uint_eq(last.rows, (50 + size - 1) / size);
    fail_unless(!first.has_previous && last.has_previous && !last.has_next);
    fail_if(last.backward_motion || last.skip_residuals || last.intra_modes_4);
    const int middle = block_at(last, 32, 24);
    EXPECT_TEXT(text_of(first.motion[middle]), "0 0");
    EXPECT_TEXT(text_of(last.motion[middle]), "-12 8");
    ck_assert_uint_eq(last.residuals[middle], 0);
  }
}

ELEMENT_TEST(formats_and_back_ends_give_the_same_metas) {
  Feed expected(kEverything);
  run_with_everything(expected);
  for (const char* format : {"NV12", "UYVY", "P010_10LE"}) {
    Feed feed(kEverything + "backend=opencl", video_caps(64, 48, format));
    run_with_everything(feed);
    fail_unless(same_metas(feed, expected), "%s", format);
  }
}

ELEMENT_TEST(a_region_has_its_own_grid_and_matches_outside_it) {
  Feed feed(kMotion + "block-size=8 region-x=21 region-y=10 region-width=20 region-height=9");
  feed.film = pan(4, 4);
  feed.finish(2);
  const GstClMotionInfo info = motion_info(feed.out[1]);
  EXPECT_TEXT(listed({int(info.region_x), int(info.region_y), int(info.columns), int(info.rows)}),
              "21 10 3 2");
  for (const Vector vector : std::span(info.motion, 6)) EXPECT_TEXT(text_of(vector), "-16 -16");
}

ELEMENT_TEST(the_lookahead_leads_the_search_beyond_its_radius_even_through_a_scaler) {
  for (const int scale : {1, 2}) {
    Feed feed(kLookahead + "videoscale ! " + video_caps(320 / scale, 192 / scale) + " ! " +
                  kEverything + "intra=false",
              video_caps(320, 192));
    feed.film = [](int index, int x, int y) { return texture(0, (x - 24 * index) / 2, y / 2); };
    feed.finish(3);
    const GstClMotionInfo first = motion_info(feed.out[0]), info = motion_info(feed.out[1]);
    const int middle = block_at(info, 160 / scale, 96 / scale);
    EXPECT_TEXT(text_of(info.motion[middle]), listed({-96 / scale, 0}));
    EXPECT_TEXT(text_of(info.backward_motion[middle]), listed({96 / scale, 0}));
    EXPECT_TEXT(text_of(first.backward_motion[middle]), listed({96 / scale, 0}));
  }
}

ELEMENT_TEST(a_block_finds_its_object_through_a_neighbouring_macroblock) {
  Feed feed(kMotion + "block-size=8", video_caps(128, 16));
  feed.film = [](int index, int x, int y) {
    return x < 56 ? texture(0, x - 12 * index, y) : texture(2, x + 12 * index, y);
  };
  SampleMetas metas(128, 16);
  for (int i = 0; i < 8; ++i) metas.motion[i] = {static_cast<gint16>(i < 4 ? -48 : 48), 0};
  feed.push(1);
  BufferPtr frame = feed.frame(1);
  metas.attach_to(frame.get());
  feed.push(std::move(frame));
  feed.finish();
  const GstClMotionInfo info = motion_info(feed.out[1]);
  EXPECT_TEXT(text_of(info.motion[6]), "-48 0");
  EXPECT_TEXT(text_of(info.motion[7]), "48 0");
}

ELEMENT_TEST(a_request_gets_its_windows_and_its_checks) {
  Feed feed(kMotion + "precision=whole bidirectional=true bidirectional-weight=1/4");
  // Brightness rises so that only a quarter of the frame after gives the middle frame.
  feed.film = [](int index, int x, int y) {
    return texture(0, x - 14 * index, y) + (index == 0 ? 0 : index == 1 ? 1 : 4);
  };
  constexpr int kAsked = 5;
  SampleRequest request;
  request.counts[kAsked] = 2;
  request.predictors[8 * kAsked + 1] = {-50, 6};
  request.backward[8 * kAsked + 1] = {60, 0};
  request.skips[8 * kAsked + 1] = request.pairs[8 * kAsked + 2] = {-56, 0};
  request.pairs[8 * kAsked + 3] = {56, 0};
  for (int i = 0; i < 3; ++i) feed.push(with_request(feed.frame(i), request.view()));
  feed.finish();

  const GstClMotionInfo info = motion_info(feed.out[1]);
  EXPECT_TEXT(text_of(info.motion[kAsked]), "-56 0");
  EXPECT_TEXT(text_of(info.backward_motion[kAsked]), "56 0");
  ck_assert_int_gt(info.motion[kAsked + 1].x, -20);
  ck_assert_uint_eq(info.blend_residuals[kAsked], 0);
  ck_assert_uint_gt(info.skip_residuals[8 * kAsked], 1000);
  ck_assert_uint_eq(info.skip_residuals[8 * kAsked + 1], 256);
  ck_assert_uint_eq(info.skip_residuals[8 * kAsked + 2], GST_CL_MOTION_UNCHECKED);
  ck_assert_uint_eq(info.pair_residuals[4 * kAsked + 1], 0);
  ck_assert_uint_eq(motion_info(feed.out[0]).skip_residuals[0], GST_CL_MOTION_UNCHECKED);
  ck_assert_uint_eq(motion_info(feed.out[2]).pair_residuals[0], GST_CL_MOTION_UNCHECKED);
}

ELEMENT_TEST(a_bad_request_is_an_error_that_says_what_was_expected) {
  const auto error_for = [](const std::string& options, const auto& spoil) {
    Feed feed(kMotion + options);
    feed.push(2);
    const SampleRequest good;
    GstClMotionRequest request = good.view();
    BufferPtr frame = feed.frame(2);
    spoil(request, frame.get());
    if (!meta_structure(frame.get(), GST_CL_MOTION_REQUEST_META_NAME)) {
      gst_buffer_set_cl_motion_request(frame.get(), &request);
    }
    ck_assert_int_eq(feed.offer(std::move(frame)), GST_FLOW_ERROR);
    ck_assert_uint_eq(feed.out.size(), 2);
    return pop_report(feed.harness());
  };
  const std::vector<guint8> fives(kMacroblocks, 5);
  const std::pair<std::function<void(GstClMotionRequest&, GstBuffer*)>, const char*> kCases[] = {
      {[](auto& request, auto) { request.n_predictors = 12; },
       "predictors array has 12 entries; expected 96, which is 8 for each of 4x3 macroblocks"},
      {[](auto& request, auto) { request.skip_counts = nullptr; },
       "skip-counts array has 0 entries; expected 12"},
      {[](auto& request, auto) { request.check_block_size = 8; },
       "skip-vectors array has 96 entries; expected 384"},
      {[](auto& request, auto) { request.check_block_size = 4; }, "is 4, and must be 16 or 8"},
      {[&](auto& request, auto) { request.pair_counts = fives.data(); },
       "pair-counts[0] is 5, and must be from 0 to 4"},
      {[](auto& request, GstBuffer* buffer) {
         gst_buffer_set_cl_motion_request(buffer, &request);
         gst_structure_set(meta_structure(buffer, GST_CL_MOTION_REQUEST_META_NAME), "predictors",
                           G_TYPE_BYTES, BytesPtr(g_bytes_new("abcde", 5)).get(), nullptr);
       },
       "predictors field is malformed; expected"}};
  for (const auto& [spoil, message] : kCases) {
    EXPECT_MENTION(error_for("bidirectional=true", spoil), message);
  }
  EXPECT_MENTION(error_for("", [](auto&, auto) {}), "backward-predictors need bidirectional=true");
}

ELEMENT_TEST(impossible_settings_are_an_error_that_says_what_was_expected) {
  const std::pair<const char*, int> kSettings[] = {
      {"block-size", 32}, {"region-x", 64}, {"region-height", 49}};
  const char* const kMessages[] = {"block-size is 32, and must be 16, 8 or 4",
                                   "within its width of 64 pixels",
                                   "region-y=0 and region-height=49 reach outside"};
  for (int i = 0; i < 3; ++i) {
    Feed feed(kMotion);
    g_object_set(feed.element(), kSettings[i].first, kSettings[i].second, nullptr);
    ck_assert_int_eq(feed.offer(feed.frame(0)), GST_FLOW_ERROR);
    EXPECT_MENTION(pop_report(feed.harness()), kMessages[i]);
  }
}

ELEMENT_TEST(an_impossible_change_while_playing_is_a_warning_and_the_old_settings_hold) {
  Feed feed(kMotion + "region-width=48");
  feed.push(2);
  g_object_set(feed.element(), "region-x", 32, nullptr);
  feed.push(2);
  g_object_set(feed.element(), "region-width", 16, nullptr);
  feed.finish(1);
  EXPECT_MENTION(pop_report(feed.harness(), GST_MESSAGE_WARNING),
                 "region-x=32 and region-width=48");
  EXPECT_TEXT(pop_report(feed.harness(), GST_MESSAGE_WARNING), "");
  ck_assert_uint_eq(motion_info(feed.out.at(3)).region_x, 0);
  ck_assert_uint_eq(motion_info(feed.out.at(4)).region_x, 32);
}

ELEMENT_TEST(no_reference_crosses_a_break_but_a_gap_keeps_the_frame_before) {
  for (const char* backend : {"backend=cpu", "backend=opencl"}) {
    Feed feed(kMotion + "bidirectional=true " + backend);
    feed.push(3);
    feed.send(gst_event_new_gap(3 * kFrameDuration, kFrameDuration));
    feed.push(2);
    g_object_set(feed.element(), "block-size", 8, nullptr);
    feed.push(2);
    feed.send_caps(video_caps(32, 32));
    feed.push(2);
    feed.send(gst_event_new_gap(9 * kFrameDuration, kFrameDuration));
    feed.push(1);
    feed.flush();
    feed.finish(1);
    std::string references;
    for (const BufferPtr& buffer : feed.out) {
      const GstClMotionInfo info = motion_info(buffer);
      references += ".><="[2 * info.has_previous + info.has_next];
    }
    EXPECT_TEXT(references, ">=<=<><><.");
  }
}

ELEMENT_TEST(a_live_stream_waits_only_for_the_frame_after) {
  for (const int bidirectional : {0, 1}) {
    Feed feed(format_text("clmotion backend=opencl bidirectional=%d", bidirectional));
    gst_harness_set_live(feed.harness(), TRUE);
    feed.send_caps(video_caps(32, 32));
    feed.push(3);
    ck_assert_uint_eq(feed.out.size(), 3 - bidirectional);
    ck_assert_uint_eq(gst_harness_query_latency(feed.harness()), bidirectional * kFrameDuration);
  }
}

ELEMENT_TEST(the_meta_survives_scaling_and_not_a_crop_or_flip) {
  const std::pair<std::string, bool> kFilters[] = {
      {"videoconvertscale ! " + video_caps(32, 24, "NV12") + " ! identity", true},
      {"videocrop left=8", false},
      {"videoflip video-direction=horiz", false}};
  for (const auto& [filter, survives] : kFilters) {
    Feed feed(kMotion + "! " + filter);
    feed.finish(1);
    fail_unless(has_motion_info(feed.out.at(0)) == survives, "%s", filter.c_str());
  }
}

ELEMENT_TEST(a_forged_meta_is_refused) {
  Feed feed(kEverything);
  run_with_everything(feed);
  const auto is_taken_with = [&](const char* field, GType type, auto value) {
    const BufferPtr copy(gst_buffer_copy(feed.out[1].get()));
    gst_structure_set(meta_structure(copy.get(), GST_CL_MOTION_META_NAME), field, type, value,
                      nullptr);
    return has_motion_info(copy);
  };
  fail_unless(is_taken_with("columns", G_TYPE_UINT, 8));
  const GstStructure* fields = meta_structure(feed.out[1].get(), GST_CL_MOTION_META_NAME);
  const BytesPtr short_array(g_bytes_new("abcd", 4));
  for (int i = 0; i < gst_structure_n_fields(fields); ++i) {
    const char* name = gst_structure_nth_field_name(fields, i);
    fail_if(is_taken_with(name, G_TYPE_BYTES, short_array.get()), "%s", name);
    fail_if(is_taken_with(name, G_TYPE_UINT, G_MAXUINT), "%s", name);
  }
  fail_if(is_taken_with("block-size", G_TYPE_UINT, 0));
  const std::vector<guint8> fours(kMacroblocks, 4);
  fail_if(is_taken_with("intra-modes-16", G_TYPE_BYTES,
                        BytesPtr(g_bytes_new(fours.data(), fours.size())).get()));
}

ELEMENT_TEST(the_log_holds_every_field_with_and_without_a_lookahead) {
  for (const std::string& upstream : {std::string(), kLookahead}) {
    const StringPtr folder(g_dir_make_tmp(nullptr, nullptr));
    const std::string path = std::string(folder.get()) + "/log";
    Feed feed(upstream + kEverything + "! cllookaheadlog blocks=true location=" + path);
    run_with_everything(feed);
    gchar* text = nullptr;
    fail_unless(g_file_get_contents(path.c_str(), &text, nullptr, nullptr));
    const StringPtr lines(text);
    g_remove(path.c_str());
    g_rmdir(folder.get());
    EXPECT_TEXT(pop_report(feed.harness(), GST_MESSAGE_WARNING), "");

    rapidjson::Document line;
    line.Parse<rapidjson::kParseStopWhenDoneFlag>(strchr(text, '\n'));
    ck_assert_int_eq(line["frame-number"].GetInt(), 1);
    fail_unless(line.HasMember("frame-type") == !upstream.empty());
    const rapidjson::Value& logged = line["motion-field"];
    const GstStructure* fields = meta_structure(feed.out[1].get(), GST_CL_MOTION_META_NAME);
    for (int i = 1; i < gst_structure_n_fields(fields); ++i) {
      fail_unless(logged.HasMember(gst_structure_nth_field_name(fields, i)));
    }
    ck_assert_int_eq(logged["motion"][10][0].GetInt(), 4);
    ck_assert_uint_eq(logged["residuals"][47].GetUint(), motion_info(feed.out[1]).residuals[47]);
    ck_assert_uint_eq(logged["intra-modes-4"].Size(), 16 * kMacroblocks);
  }
}

ELEMENT_TEST(the_overlay_draws_the_field_where_its_region_is) {
  if (!ObjectPtr<GstElementFactory>(gst_element_factory_find("cllookaheadoverlay"))) return;
  constexpr int kWidth = 320, kHeight = 240;
  for (const char* layer : {"arrow-scale=2", "show-motion=false heat-map=residual"}) {
    Feed feed(kMotion + "block-size=4 region-x=64 region-y=128 region-width=96 region-height=64 " +
                  "! cllookaheadoverlay " + layer,
              video_caps(kWidth, kHeight, "GRAY8"));
    // The brighter frame leaves a residual to draw.
    feed.film = [](int index, int x, int y) { return pan(3, 0)(index, x, y) + 3 * index; };
    feed.finish(2);
    EXPECT_TEXT(pop_report(feed.harness(), GST_MESSAGE_WARNING), "");
    std::vector<guint8> pixels(kWidth * kHeight);
    gst_buffer_extract(feed.out[1].get(), 0, pixels.data(), pixels.size());
    int inside = 0, outside = 0;
    for (int y = kHeight / 3; y < kHeight; ++y) {  // Below the legend.
      for (int x = 0; x < kWidth; ++x) {
        const bool is_near = x >= 60 && x < 170 && y >= 124 && y < 196;
        (is_near ? inside : outside) += pixels[y * kWidth + x] != feed.film(1, x, y);
      }
    }
    ck_assert_int_gt(inside, 200);
    ck_assert_int_eq(outside, 0);
  }
}
