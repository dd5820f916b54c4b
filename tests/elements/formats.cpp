// RGB and v210, taken directly, against the same video behind videoconvert.
#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

const std::string kAnalysers =
    "cllookahead backend=cpu threads=1 depth=2 ! clmotion backend=cpu threads=1";
constexpr int kFrames = 3;

int pan(int shot, int index, int x, int y) {
  return std::clamp(2 * texture(shot, x + 3 * index, y) - 110, 0, 255);
}

/// Unless `grey`, red, green and blue have a texture each. Any fourth byte is noise.
BufferPtr colourful_frame(const Feed& feed, int index, bool grey = false) {
  BufferPtr buffer = feed.frame(index);
  GstVideoInfo info;
  gst_video_info_from_caps(&info, CapsPtr(gst_caps_from_string(feed.caps.c_str())).get());
  if (!GST_VIDEO_INFO_IS_RGB(&info)) return buffer;
  std::vector<guint8> bytes(info.size);
  std::ranges::generate(bytes, g_random_int);
  for (int y = 0; y < info.height; ++y) {
    for (int x = 0; x < info.width; ++x) {
      for (int component = 0; component < 3; ++component) {
        bytes[y * info.stride[0] + x * info.finfo->pixel_stride[0] +
              info.finfo->poffset[component]] = pan(grey ? 0 : component, index, x, y);
      }
    }
  }
  gst_buffer_fill(buffer.get(), 0, bytes.data(), bytes.size());
  return buffer;
}

void expect_metas_of_conversion(const std::string& caps, const char* converted_format) {
  Feed direct(kAnalysers, caps);
  Feed converted(
      format_text("videoconvert ! video/x-raw,format=%s ! ", converted_format) + kAnalysers, caps);
  for (int index = 0; index < kFrames; ++index) {
    direct.push(colourful_frame(direct, index));
    converted.push(colourful_frame(converted, index));
  }
  direct.finish();
  converted.finish();
  fail_unless(direct.out.size() == kFrames && same_metas(direct, converted), "%s", caps.c_str());
}

}  // namespace

ELEMENT_TEST(every_rgb_order_gives_the_metas_of_the_converted_video) {
  for (const char* format :
       {"RGB", "BGR", "RGBx", "BGRx", "xRGB", "xBGR", "RGBA", "BGRA", "ARGB", "ABGR"}) {
    expect_metas_of_conversion(video_caps(53, 38, format), "I420");
  }
}

ELEMENT_TEST(rgb_gets_the_matrix_of_its_size) {
  for (const int height : {576, 578, 2160}) {
    expect_metas_of_conversion(video_caps(16, height, "BGRx"), "Y444");
  }
}

ELEMENT_TEST(rgb_of_limited_range_is_not_narrowed_again) {
  Feed rgb(kAnalysers, video_caps(53, 38, "RGB") + ",colorimetry=2:1:7:1");
  Feed grey(kAnalysers, video_caps(53, 38, "GRAY8"));
  grey.film = [](int index, int x, int y) { return pan(0, index, x, y); };
  for (int index = 0; index < kFrames; ++index) rgb.push(colourful_frame(rgb, index, true));
  rgb.finish();
  grey.finish(kFrames);
  fail_unless(rgb.out.size() == kFrames && same_metas(rgb, grey));
}

ELEMENT_TEST(v210_of_any_width_gives_the_metas_of_the_converted_video) {
  for (const int width : {2, 48, 49, 50, 51, 52, 53}) {
    expect_metas_of_conversion(video_caps(width, 20, "v210"), "I422_10LE");
  }
}

ELEMENT_TEST(a_crop_may_start_anywhere_in_a_group_of_v210) {
  for (guint left = 0; left < 8; ++left) {
    Feed packed(kAnalysers, video_caps(54, 20, "v210"));
    Feed grey(kAnalysers, video_caps(54, 20, "GRAY8"));
    for (Feed* feed : {&packed, &grey}) {
      for (int index = 0; index < kFrames; ++index) {
        BufferPtr frame = feed->frame(index);
        GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(frame.get());
        *crop = {crop->meta, left, 1, 45, 18};
        feed->push(std::move(frame));
      }
      feed->finish();
    }
    fail_unless(packed.out.size() == kFrames && same_metas(packed, grey), "from %u", left);
  }
}

ELEMENT_TEST(a_cut_in_colour_alone_is_found_in_every_kind_of_format) {
  for (const char* format : {"I420", "NV21", "YUY2", "P010_10LE", "v210", "BGRx", "RGB", "GRAY8"}) {
    Feed feed(format_text("videoconvert ! video/x-raw,format=%s ! cllookahead backend=cpu", format),
              video_caps(96, 64, "v308"));
    for (int index = 0; index < 30; ++index) {
      // Only Cb changes at the first cut, and only Cr at the second.
      const guint8 cb = index < 10 ? 90 : 166;
      const guint8 cr = index < 20 ? 90 : 166;
      std::vector<guint8> bytes;
      for (int pixel = 0; pixel < 96 * 64; ++pixel) {
        const auto luma = static_cast<guint8>(90 + texture(0, pixel % 96, pixel / 96) / 3);
        bytes.insert(bytes.end(), {luma, cb, cr});
      }
      BufferPtr frame = feed.frame(index);
      gst_buffer_fill(frame.get(), 0, bytes.data(), bytes.size());
      feed.push(std::move(frame));
    }
    feed.finish();
    EXPECT_TEXT(feed.frames_where([](const auto& info) { return info.scene_cut; }),
                g_str_equal(format, "GRAY8") ? "" : "10 20");
  }
}

ELEMENT_TEST(a_stride_too_short_for_v210_is_an_error) {
  const Feed feed(kAnalysers, video_caps(50, 20, "v210"));
  BufferPtr frame = feed.frame(0);
  gst_buffer_add_video_meta(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_v210, 50, 20)
      ->stride[0] = 140;
  fail_unless_equals_int(feed.offer(std::move(frame)), GST_FLOW_ERROR);
  EXPECT_MENTION(pop_report(feed.harness()), "stride 140");
}
