// What cllookahead takes in: formats, layouts, sizes and settings, good and bad.
#include <sys/resource.h>

#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr const char* kShallowElement = "cllookahead backend=cpu threads=1 depth=4";

GstVideoInfo info_of(const std::string& caps) {
  GstVideoInfo info;
  fail_unless(gst_video_info_from_caps(&info, CapsPtr(gst_caps_from_string(caps.c_str())).get()));
  return info;
}

GstVideoMeta* describe_layout(GstBuffer* buffer, GstVideoInfo info) {
  return gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, info.finfo->format,
                                        info.width, info.height, info.finfo->n_planes, info.offset,
                                        info.stride);
}

/// The same picture, with random bytes on every side of each plane.
BufferPtr padded(const BufferPtr& tight, const std::string& caps) {
  const GstVideoInfo info = info_of(caps);
  GstVideoInfo wide = info;
  GstVideoAlignment margins = {2, 4, 6, 10, {}};
  fail_unless(gst_video_info_align(&wide, &margins));
  auto* bytes = static_cast<guint8*>(g_malloc(wide.size));
  std::generate_n(bytes, wide.size, g_random_int);
  BufferPtr buffer(gst_buffer_new_wrapped(bytes, wide.size));
  gst_buffer_copy_into(buffer.get(), tight.get(), GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  describe_layout(buffer.get(), wide);
  GstVideoFrame from;
  GstVideoFrame to;
  fail_unless(gst_video_frame_map(&from, &info, tight.get(), GST_MAP_READ));
  fail_unless(gst_video_frame_map(&to, &info, buffer.get(), GST_MAP_WRITE));
  gst_video_frame_copy(&to, &from);
  gst_video_frame_unmap(&from);
  gst_video_frame_unmap(&to);
  return buffer;
}

void add_crop(GstBuffer* buffer, guint x, guint y, guint width, guint height) {
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer);
  *crop = {crop->meta, x, y, width, height};
}

int pan_right_and_up(int index, int x, int y) { return texture(0, x - 6 * index, y + 2 * index); }

void expect_pan_vectors(const GstClLookaheadBlockInfo& blocks, const GstClLookaheadVector* vectors,
                        int frames_back) {
  int inner = 0;
  int right = 0;
  for (guint row = 2; row + 2 < blocks.rows; ++row) {
    for (guint column = 2; column + 2 < blocks.columns; ++column, ++inner) {
      const GstClLookaheadVector vector = vectors[row * blocks.columns + column];
      right +=
          std::abs(vector.x + 24 * frames_back) <= 2 && std::abs(vector.y - 8 * frames_back) <= 2;
    }
  }
  fail_unless(right * 100 >= inner * 90, "%d of %d at distance %d", right, inner, frames_back);
}

}  // namespace

ELEMENT_TEST(every_format_gives_the_metas_of_its_luma) {
  Feed grey(kShallowElement, video_caps(54, 38, "GRAY8"));
  grey.finish(4);
  const CapsPtr accepted(gst_pad_get_pad_template_caps(GST_PAD_PEER(grey.harness()->srcpad)));
  const GValue* formats =
      gst_structure_get_value(gst_caps_get_structure(accepted.get(), 0), "format");
  fail_unless(gst_value_list_get_size(formats) > 40);
  std::string different;
  for (guint index = 0; index < gst_value_list_get_size(formats); ++index) {
    const char* format = g_value_get_string(gst_value_list_get_value(formats, index));
    if (GST_VIDEO_FORMAT_INFO_IS_RGB(info_of(video_caps(54, 38, format)).finfo)) continue;
    Feed feed(kShallowElement, video_caps(54, 38, format));
    feed.finish(4);
    if (!same_metas(grey, feed)) different += std::string(format) + " ";
  }
  EXPECT_TEXT(different, "");
}

ELEMENT_TEST(padding_does_not_change_the_metas) {
  for (const auto& [width, height] : {std::pair{321, 181}, {2, 2}, {17, 17}}) {
    for (const char* format : {"I420", "NV12", "UYVY", "P010_10LE", "BGR", "xRGB"}) {
      Feed tight(kShallowElement, video_caps(width, height, format));
      Feed wide(kShallowElement, tight.caps);
      for (int index = 0; index < 4; ++index) {
        BufferPtr frame = tight.frame(index);
        wide.push(padded(frame, tight.caps));
        tight.push(std::move(frame));
      }
      tight.finish();
      wide.finish();
      fail_unless(tight.out.size() == 4 && same_metas(tight, wide), "%s", tight.caps.c_str());
      fail_unless_equals_int(block_info(tight.out[0]).columns, (width + 15) / 16);
    }
  }
}

ELEMENT_TEST(interlacing_and_missing_times_do_not_change_the_metas) {
  Feed clean(kShallowElement);
  Feed odd(kShallowElement, clean.caps + ",interlace-mode=interleaved");
  clean.finish(12);
  for (int index = 0; index < 12; ++index) {
    BufferPtr frame = clean.frame(index);
    GST_BUFFER_PTS(frame.get()) = GST_BUFFER_DURATION(frame.get()) = GST_CLOCK_TIME_NONE;
    odd.push(std::move(frame));
  }
  odd.finish();
  fail_unless(same_metas(clean, odd));
}

ELEMENT_TEST(the_longest_sides_are_taken) {
  for (const auto& [width, height] : {std::pair{8192, 2}, {2, 8192}}) {
    Feed feed(kShallowElement, video_caps(width, height, "GRAY8"));
    feed.finish(2);
    const GstClLookaheadBlockInfo blocks = block_info(feed.out.at(1));
    fail_unless_equals_int(blocks.columns * blocks.rows, 512);
  }
}

ELEMENT_TEST(only_the_part_inside_a_crop_meta_is_analysed) {
  Feed cut_out(kShallowElement);
  Feed cropped(kShallowElement);
  cut_out.film = [](int index, int x, int y) { return shots()(index, x + 10, y + 6); };
  cut_out.finish(3);
  const std::string whole = video_caps(100, 60);
  for (int index = 0; index < 3; ++index) {
    BufferPtr frame = make_frame(whole, index, [&](int x, int y) { return shots()(index, x, y); });
    describe_layout(frame.get(), info_of(whole));
    add_crop(frame.get(), 10, 6, 64, 48);
    cropped.push(std::move(frame));
  }
  cropped.finish();
  const GstClLookaheadBlockInfo blocks = block_info(cropped.out.at(2));
  fail_unless(blocks.width == 64 && blocks.crop_x == 10 && blocks.crop_y == 6 &&
              blocks.frame_width == 100);
  fail_unless(std::equal(blocks.intra_costs, blocks.intra_costs + 12,
                         block_info(cut_out.out[2]).intra_costs));
}

ELEMENT_TEST(vectors_have_the_documented_sign_unit_and_distance) {
  Feed feed("cllookahead backend=cpu depth=8 b-adapt=none bframes=2 key-int-max=7",
            video_caps(320, 192));
  // From frame 4 on, an object covers one block.
  feed.film = [](int index, int x, int y) {
    const bool on_object = index >= 4 && x / 16 == 10 && y / 16 == 6;
    return on_object ? texture(5, 3 * x, 3 * y) : pan_right_and_up(index, x, y);
  };
  feed.finish(10);
  EXPECT_TEXT(feed.idr_frames(), "0 7");
  int b_frames = 0;
  for (int index = 1; index < 10; ++index) {
    const GstClLookaheadFrameInfo frame = frame_info(feed.out[index]);
    const GstClLookaheadBlockInfo blocks = block_info(feed.out[index]);
    expect_pan_vectors(blocks, blocks.motion, 1);
    expect_pan_vectors(blocks, blocks.forward_motion, frame.forward_distance);
    expect_pan_vectors(blocks, blocks.backward_motion, -static_cast<int>(frame.backward_distance));
    b_frames += frame.backward_distance > 0;
    for (guint block = 0; block < blocks.columns * blocks.rows; ++block) {
      fail_unless(blocks.intra_costs[block] > 0 &&
                  blocks.inter_costs[block] <= blocks.intra_costs[block]);
    }
  }
  fail_unless(b_frames >= 4);
}

ELEMENT_TEST(other_caps_fail_negotiation) {
  for (const std::string& caps :
       {video_caps(64, 48, "RGB16"), video_caps(64, 48, "UYVP"), video_caps(8193, 2),
        video_caps(1, 16),
        std::string("video/x-raw(memory:NVMM),format=I420,width=64,height=48,framerate=25/1")}) {
    Feed feed(kShallowElement, "");
    gst_harness_push_event(feed.harness(),
                           gst_event_new_caps(CapsPtr(gst_caps_from_string(caps.c_str())).get()));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_harness_push_event(feed.harness(), gst_event_new_segment(&segment));
    fail_unless_equals_int(feed.offer(BufferPtr(gst_buffer_new())), GST_FLOW_NOT_NEGOTIATED);
    if (caps == video_caps(8193, 2)) {
      EXPECT_MENTION(pop_report(feed.harness(), GST_MESSAGE_WARNING), "2 to 8192");
    }
  }
}

ELEMENT_TEST(a_bad_buffer_is_an_error_after_the_good_ones) {
  const GstVideoInfo info = info_of(video_caps(64, 48));
  const std::pair<const char*, std::function<void(GstBuffer*)>> faults[] = {
      {"too short", [](GstBuffer* buffer) { gst_buffer_set_size(buffer, 4607); }},
      {"too short", [](GstBuffer* buffer) { gst_buffer_remove_all_memory(buffer); }},
      {"video meta", [&](GstBuffer* buffer) { describe_layout(buffer, info)->offset[0] = 2000; }},
      {"video meta",
       [&](GstBuffer* buffer) { describe_layout(buffer, info)->offset[2] = G_MAXSIZE; }},
      {"video meta",
       [&](GstBuffer* buffer) { describe_layout(buffer, info)->stride[0] = G_MAXINT; }},
      {"video meta", [&](GstBuffer* buffer) { describe_layout(buffer, info)->stride[0] = -64; }},
      {"video meta", [&](GstBuffer* buffer) { describe_layout(buffer, info)->stride[0] = 0; }},
      {"video meta", [&](GstBuffer* buffer) { describe_layout(buffer, info)->width = 32; }},
      {"video meta", [&](GstBuffer* buffer) { describe_layout(buffer, info)->n_planes = 9; }},
      {"crop meta", [](GstBuffer* buffer) { add_crop(buffer, 1, 0, 64, 48); }},
      {"crop meta", [](GstBuffer* buffer) { add_crop(buffer, 0, G_MAXUINT, 16, 16); }},
      {"crop meta", [](GstBuffer* buffer) { add_crop(buffer, 0, 0, 1, 1); }}};
  for (const auto& [cause, spoil] : faults) {
    Feed feed(kShallowElement);
    feed.push(2);
    BufferPtr bad = feed.frame(2);
    spoil(bad.get());
    fail_unless_equals_int(feed.offer(std::move(bad)), GST_FLOW_ERROR);
    EXPECT_MENTION(pop_report(feed.harness()), cause);
    fail_unless_equals_int(feed.out.size(), 2);
  }
}

ELEMENT_TEST(contradictory_settings_name_both_properties) {
  EXPECT_MENTION(error_on_start("cllookahead backend=cpu key-int-min=30 key-int-max=20"),
                 "key-int-min=30 contradicts key-int-max=20");
  EXPECT_MENTION(error_on_start("cllookahead backend=cpu device=0"),
                 "device=0 contradicts backend=cpu");
  EXPECT_TEXT(error_on_start("cllookahead backend=cpu key-int-min=300 key-int-max=0"), "");

  Feed feed("cllookahead backend=cpu key-int-max=5");
  feed.push(12);
  EXPECT_TEXT(pop_report(feed.harness(), GST_MESSAGE_WARNING), "");
  g_object_set(feed.element(), "key-int-min", 9, nullptr);
  feed.finish(6);
  EXPECT_MENTION(pop_report(feed.harness(), GST_MESSAGE_WARNING), "key-int-min=9");
  EXPECT_TEXT(feed.idr_frames(), "0 5 10 12 17");
}

ELEMENT_TEST(every_setting_reaches_the_engine) {
  const auto run = [](const std::string& setting) {
    auto feed = std::make_unique<Feed>("cllookahead backend=cpu threads=1 depth=12 " + setting,
                                       video_caps(160, 96));
    // A pan, a jump, a cut, and a fade.
    feed->film = [](int index, int x, int y) {
      if (index < 14) return texture(0, x + index + (index >= 6 ? 72 : 0), y);
      return texture(1, x, y) * (100 - 4 * (index - 14)) / 100;
    };
    feed->finish(24);
    return feed;
  };
  const auto standard = run("");
  fail_unless(same_metas(*standard, *run("threads=3 force-key-units=false")));
  for (const char* setting :
       {"depth=2", "bframes=1", "b-adapt=none", "b-pyramid=false", "b-bias=-90", "scenecut=0",
        "key-int-min=20", "key-int-max=7", "segment-duration=200000000", "search-range=16",
        "lambda=20", "intra-modes=8", "aq-strength=0", "fade-weights=false",
        "weighted-bipred=false", "propagation-strength=1"}) {
    fail_if(same_metas(*standard, *run(setting)), "%s changed nothing", setting);
  }
}

#ifndef __SANITIZE_ADDRESS__  // The sanitizer's shadow memory does not fit under a cap.
ELEMENT_TEST(settings_that_need_too_much_memory_are_refused_at_once) {
  const rlimit cap = {rlim_t{2} << 30, rlim_t{2} << 30};
  fail_unless(setrlimit(RLIMIT_AS, &cap) == 0);
  // The first overflows with the engine's own memory, the second only with the frames held.
  for (const std::string& caps : {video_caps(8192, 8192), video_caps(1920, 1080, "Y444_16LE")}) {
    Feed feed("cllookahead backend=cpu threads=1 depth=200", caps);
    EXPECT_MENTION(pop_report(feed.harness()), "memory");
    fail_unless_equals_int(feed.offer(BufferPtr(gst_buffer_new())), GST_FLOW_ERROR);
  }
}

ELEMENT_TEST(what_the_process_has_mapped_counts_against_its_cap) {
  const rlimit cap = {rlim_t{2} << 30, rlim_t{2} << 30};
  fail_unless(setrlimit(RLIMIT_AS, &cap) == 0);
  const auto complaint = [] {
    return pop_report(Feed("cllookahead backend=cpu threads=1", video_caps(1920, 1080)).harness());
  };
  EXPECT_TEXT(complaint(), "");
  const StringPtr applications_own(static_cast<gchar*>(g_malloc(size_t{1300} << 20)));
  EXPECT_MENTION(complaint(), "does not fit in the 2048 MiB");
}
#endif
