// cllookaheadoverlay: which pixels of a flat grey picture each layer changes.
#include <algorithm>
#include <random>

#include "gst/lib/common/formats.hpp"
#include "tests/elements/support.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr int kGrey = 100;
constexpr int kWidth = 320;
constexpr int kHeight = 272;
constexpr int kColumns = kWidth / 16;

const std::string kNothing =
    "cllookaheadoverlay heat-map=none show-motion=0 show-frame-type=0 show-cuts=0 show-chart=0 ";
const std::string kHeatOnly = kNothing + "heat-opacity=1 heat-map=";

/// The 8-bit luma of a frame in any format.
class Luma {
 public:
  Luma(const std::string& caps, GstBuffer* buffer) {
    GstVideoInfo info;
    gst_video_info_from_caps(&info, CapsPtr(gst_caps_from_string(caps.c_str())).get());
    GstVideoFrame frame;
    fail_unless(gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ));
    width_ = frame.info.width;
    const bool deep = gst_video_format_get_info(info.finfo->unpack_format)->bits == 16;
    std::vector<guint16> line(4 * (width_ + 8));
    const auto* bytes = reinterpret_cast<const guint8*>(line.data());
    for (int y = 0; y < frame.info.height; ++y) {
      info.finfo->unpack_func(info.finfo, GST_VIDEO_PACK_FLAG_NONE, line.data(), frame.data,
                              frame.info.stride, 0, y, width_);
      for (int x = 0; x < width_; ++x) {
        values_.push_back(deep ? line[4 * x + 1] >> 8 : bytes[4 * x + 1]);
      }
    }
    gst_video_frame_unmap(&frame);
  }

  [[nodiscard]] int at(int x, int y) const { return values_.at(y * width_ + x); }

  /// The box around all pixels that pass `test`; empty if none does.
  [[nodiscard]] GstVideoRectangle box_of(auto test) const {
    int left = G_MAXINT, top = G_MAXINT, right = -1, bottom = -1;
    for (int i = 0; i < std::ssize(values_); ++i) {
      if (!test(values_[i])) continue;
      left = std::min(left, i % width_);
      right = std::max(right, i % width_);
      top = std::min(top, i / width_);
      bottom = i / width_;
    }
    if (right < 0) return {};
    return {left, top, right - left + 1, bottom - top + 1};
  }
  [[nodiscard]] GstVideoRectangle changed() const {
    return box_of([](int value) { return value != kGrey; });
  }

  bool operator==(const Luma&) const = default;

 private:
  int width_;
  std::vector<int> values_;
};

BufferPtr grey_frame(const std::string& caps, const SampleMetas& metas) {
  BufferPtr buffer = make_frame(caps, 0, [](int, int) { return kGrey; });
  metas.attach_to(buffer.get());
  return buffer;
}

Luma pass(GstHarness* harness, BufferPtr buffer,
          const std::string& caps = video_caps(kWidth, kHeight)) {
  ck_assert_int_eq(gst_harness_push(harness, buffer.release()), GST_FLOW_OK);
  return {caps, BufferPtr(gst_harness_pull(harness)).get()};
}

Luma draw(const std::string& launch, const SampleMetas& metas,
          const std::string& caps = video_caps(kWidth, kHeight)) {
  return pass(make_harness(launch, caps).get(), grey_frame(caps, metas), caps);
}

/// The block at column 5, row 10 is the hottest that an intra cost gets; the rest are the coldest.
SampleMetas one_hot_block() {
  SampleMetas metas(kWidth, kHeight);
  metas.intra_costs[10 * kColumns + 5] = 5000;
  return metas;
}

void expect_hot_square(const Luma& luma, int x, int y, int side) {
  for (const int offset : {0, side - 1}) ck_assert_int_gt(luma.at(x + offset, y + offset), 200);
  for (const int offset : {-1, side}) {
    ck_assert_int_eq(luma.at(x + offset, y), kGrey);
    ck_assert_int_eq(luma.at(x, y + offset), kGrey);
  }
}

}  // namespace

ELEMENT_TEST(with_every_layer_off_nothing_changes) {
  SampleMetas metas = one_hot_block();
  metas.frame.scene_cut = TRUE;
  ck_assert_int_eq(draw(kNothing, metas).changed().w, 0);
}

ELEMENT_TEST(each_heat_map_shows_its_own_array_and_a_legend) {
  SampleMetas metas(kWidth, kHeight);
  const int row = 10 * kColumns;
  metas.intra_costs[row] = 5000;
  metas.inter_costs[row + 1] = 5000;
  metas.aq_offsets[row + 2] = -20;
  metas.propagation_offsets[row + 3] = -20;
  const std::pair<const char*, std::string> kCases[] = {{"intra-cost", "#..."},
                                                        {"inter-cost", ".#.."},
                                                        {"aq-offset", "..#."},
                                                        {"propagation-offset", "...#"},
                                                        {"qp-offset", "..##"}};
  for (const auto& [map, expected] : kCases) {
    const Luma luma = draw(kHeatOnly + map, metas);
    std::string hot;
    for (int column = 0; column < 4; ++column)
      hot += luma.at(16 * column + 8, 168) > 200 ? '#' : '.';
    ck_assert_str_eq(hot.c_str(), expected.c_str());
    ck_assert_int_gt(luma.at(kWidth - 15, 23), luma.at(kWidth - 109, 23) + 150);
  }
}

ELEMENT_TEST(it_draws_on_every_format_that_cllookahead_takes) {
  const CapsPtr all(gst_caps_from_string(CLLOOKAHEAD_VIDEO_CAPS));
  const GValue* formats = gst_structure_get_value(gst_caps_get_structure(all.get(), 0), "format");
  SampleMetas metas(97, 65);
  metas.intra_costs[2 * 7 + 1] = 5000;
  for (guint i = 0; i < gst_value_list_get_size(formats); ++i) {
    const char* format = g_value_get_string(gst_value_list_get_value(formats, i));
    expect_hot_square(draw(kHeatOnly + "intra-cost", metas, video_caps(97, 65, format)), 16, 32,
                      16);
  }
}

ELEMENT_TEST(blocks_follow_the_picture_through_a_scaler) {
  const std::string small = video_caps(kWidth / 2, kHeight / 2);
  const HarnessPtr harness = make_harness(
      "videoscale ! " + small + " ! " + kHeatOnly + "intra-cost", video_caps(kWidth, kHeight));
  BufferPtr frame = grey_frame(video_caps(kWidth, kHeight), one_hot_block());
  expect_hot_square(pass(harness.get(), std::move(frame), small), 40, 80, 8);
}

ELEMENT_TEST(only_what_a_crop_meta_leaves_is_drawn_on) {
  const std::string caps = video_caps(kWidth, kHeight);
  SampleMetas metas = one_hot_block();
  metas.frame.scene_cut = TRUE;
  BufferPtr frame = grey_frame(caps, metas);
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(frame.get());
  std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(20, 30, 200, 220);
  const Luma luma =
      pass(make_harness(kHeatOnly + "intra-cost show-cuts=1", caps).get(), std::move(frame));
  const GstVideoRectangle box = luma.changed();
  fail_unless(box.x == 20 && box.y == 30 && box.w == 200 && box.h == 220);
  expect_hot_square(luma, 80, 160, 16);
}

ELEMENT_TEST(an_arrow_points_the_way_that_the_content_moved) {
  SampleMetas metas(kWidth, kHeight);
  metas.motion[10 * kColumns + 5] = {-4 * 30, 4 * 20};  // From (88, 168): 30 right and 20 up.
  const GstVideoRectangle box = draw(kNothing + "show-motion=1 arrow-scale=1", metas).changed();
  const auto near = [](int a, int b) { return std::abs(a - b) <= 2; };
  fail_unless(near(box.x, 88) && near(box.x + box.w, 118), "x from %d, %d wide", box.x, box.w);
  fail_unless(near(box.y, 148) && near(box.y + box.h, 168), "y from %d, %d high", box.y, box.h);
}

ELEMENT_TEST(each_frame_type_and_scene_mark_looks_different) {
  std::vector<Luma> pictures;
  const auto expect_new = [&](auto change) {
    SampleMetas metas(kWidth, kHeight);
    change(metas.frame);
    Luma luma = draw(kNothing + "show-frame-type=1 show-cuts=1", metas);
    fail_unless(std::ranges::find(pictures, luma) == pictures.end());
    pictures.push_back(std::move(luma));
  };
  for (int type = 0; type <= GST_CL_LOOKAHEAD_FRAME_B; ++type) {
    expect_new([&](auto& frame) { frame.frame_type = static_cast<GstClLookaheadFrameType>(type); });
  }
  expect_new([](auto& frame) { frame.flash = TRUE; });
  expect_new([](auto& frame) { frame.transition = GST_CL_LOOKAHEAD_TRANSITION_FADE; });
  expect_new([](auto& frame) { frame.transition = GST_CL_LOOKAHEAD_TRANSITION_DISSOLVE; });
  expect_new([](auto& frame) { frame.transition = GST_CL_LOOKAHEAD_TRANSITION_WIPE; });
  expect_new([](auto& frame) { frame.scene_cut = TRUE; });
  ck_assert_int_eq(pictures.back().changed().w, kWidth);
}

ELEMENT_TEST(the_chart_shows_coming_and_past_costs_until_a_flush) {
  const std::string caps = video_caps(kWidth, kHeight);
  const HarnessPtr harness = make_harness(kNothing + "show-chart=1", caps);
  SampleMetas metas(kWidth, kHeight);
  metas.frame.cost = 1000;
  metas.frame.depth = 50;
  metas.coming_types.assign(50, GST_CL_LOOKAHEAD_FRAME_IDR);
  metas.coming_costs.assign(50, 0);
  std::fill_n(metas.coming_costs.end() - 10, 10, 1000);
  // Of 150 slots in 294 pixels from x = 13, the 100th is the current frame.
  const auto has_bar = [](const Luma& luma, int slot) {
    return luma.at(13 + 294 * (2 * slot + 1) / 300, kHeight - 25) > 80;
  };

  const Luma first = pass(harness.get(), grey_frame(caps, metas));
  ck_assert_int_gt(first.changed().y, kHeight * 3 / 4);
  fail_unless(!has_bar(first, 95) && !has_bar(first, 120) && has_bar(first, 145));
  for (int i = 0; i < 8; ++i) pass(harness.get(), grey_frame(caps, metas));
  fail_unless(has_bar(pass(harness.get(), grey_frame(caps, metas)), 95));

  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(harness.get(), gst_event_new_flush_start());
  gst_harness_push_event(harness.get(), gst_event_new_flush_stop(TRUE));
  gst_harness_push_event(harness.get(), gst_event_new_segment(&segment));
  fail_unless(pass(harness.get(), grey_frame(caps, metas)) == first);
}

ELEMENT_TEST(a_buffer_that_another_branch_holds_stays_clean) {
  const std::string caps = video_caps(kWidth, kHeight);
  const BufferPtr held = grey_frame(caps, one_hot_block());
  const Luma drawn = pass(make_harness("cllookaheadoverlay", caps).get(), share(held.get()));
  ck_assert_int_gt(drawn.changed().w, 0);
  ck_assert_int_eq(Luma(caps, held.get()).changed().w, 0);
}

ELEMENT_TEST(forged_metas_are_not_drawn_and_warn_once) {
  const std::string caps = video_caps(kWidth, kHeight);
  const HarnessPtr harness = make_harness("cllookaheadoverlay", caps);
  for (int i = 0; i < 2; ++i) {
    BufferPtr frame = grey_frame(caps, one_hot_block());
    gst_structure_set(meta_structure(frame.get(), GST_CL_LOOKAHEAD_BLOCK_META_NAME), "rows",
                      G_TYPE_UINT, 100000, nullptr);
    gst_structure_set(meta_structure(frame.get(), GST_CL_LOOKAHEAD_FRAME_META_NAME), "frame-type",
                      G_TYPE_STRING, "X", nullptr);
    ck_assert_int_eq(pass(harness.get(), std::move(frame)).changed().w, 0);
  }
  fail_if(pop_report(harness.get(), GST_MESSAGE_WARNING).empty());
  fail_unless(pop_report(harness.get(), GST_MESSAGE_WARNING).empty());
}

ELEMENT_TEST(a_short_buffer_is_an_error) {
  const HarnessPtr harness = make_harness("cllookaheadoverlay", video_caps(kWidth, kHeight));
  BufferPtr frame = grey_frame(video_caps(16, 16), one_hot_block());
  ck_assert_int_eq(gst_harness_push(harness.get(), frame.release()), GST_FLOW_ERROR);
  fail_if(pop_report(harness.get()).empty());
}

ELEMENT_TEST(extreme_metas_sizes_and_settings_lose_no_frame) {
  std::mt19937_64 random(1);
  const auto side = [&](int most) {
    return static_cast<int>(random() % 3 ? random() % (most - 1) + 2 : 2);
  };
  const HarnessPtr harness = make_harness("cllookaheadoverlay", "");
  for (int round = 0; round < 100; ++round) {
    SampleMetas metas(side(round % 2 ? 65536 : 100), side(round % 2 ? 100 : 65536));
    for (auto& vector : metas.motion) vector = {gint16(random()), gint16(random())};
    metas.frame.cost = random() % 2 ? random() : 0;
    metas.frame.depth = random();
    metas.frame.frame_number = random();
    metas.coming_types.resize(random() % 400);
    metas.coming_costs.assign(metas.coming_types.size(), random() % 2 ? G_MAXUINT64 : 0);
    g_object_set(harness->element, "heat-map", round % 6, "arrow-scale", 1.0 * (random() % 65),
                 nullptr);

    const std::string caps = video_caps(side(100), side(100));
    gst_harness_set_src_caps_str(harness.get(), caps.c_str());
    BufferPtr frame = grey_frame(caps, metas);
    GST_BUFFER_PTS(frame.get()) = GST_CLOCK_TIME_NONE;
    pass(harness.get(), std::move(frame), caps);
  }
  ck_assert_uint_eq(gst_harness_buffers_received(harness.get()), 100);
}
