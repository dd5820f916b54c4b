// The views of a frame's pixels, against GStreamer's own packing of each format.
#include "gst/lib/common/pixels.hpp"

#include <cmath>
#include <cstring>

#include "gst/lib/common/formats.hpp"
#include "tests/elements/support.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr int kSide = 32;
constexpr int kPatch = 8;  ///< A multiple of every format's subsampling.

int value_at(int component, int x, int y) {
  return 10 + 50 * component + x / kPatch + 4 * (y / kPatch);
}

/// Y, U or V at limited range, where `value_at` gives R, G and B.
double bt601_at(int component, int x, int y) {
  const double luma =
      0.299 * value_at(0, x, y) + 0.587 * value_at(1, x, y) + 0.114 * value_at(2, x, y);
  if (component == GST_VIDEO_COMP_Y) return 16 + luma * 219 / 255;
  const double difference = component == GST_VIDEO_COMP_U ? (value_at(2, x, y) - luma) / 1.772
                                                          : (value_at(0, x, y) - luma) / 1.402;
  return 128 + difference * 224 / 255;
}

BufferPtr pack_patches(const GstVideoInfo& info) {
  BufferPtr buffer(gst_buffer_new_allocate(nullptr, info.size, nullptr));
  MappedFrame frame(buffer.get(), info, GST_MAP_WRITE);
  const size_t bytes = gst_video_format_get_info(info.finfo->unpack_format)->bits / 8;
  std::vector<guint8> line(kSide * 4 * bytes);
  for (int y = 0; y < kSide; ++y) {
    for (int index = 0; index < kSide * 4; ++index) {
      // Packers take alpha first, and it is the last component.
      const guint16 deep = value_at((index + 3) % 4, index / 4, y) << 8;
      if (bytes == 1) line[index] = deep >> 8;
      if (bytes == 2) std::memcpy(&line[2 * index], &deep, 2);
    }
    info.finfo->pack_func(info.finfo, GST_VIDEO_PACK_FLAG_NONE, line.data(), 0, frame.get()->data,
                          frame.get()->info.stride, info.chroma_site, y, kSide);
  }
  return buffer;
}

void expect_cropped_patches(const char* format) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, gst_video_format_from_string(format), kSide, kSide);
  const BufferPtr buffer = pack_patches(info);
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  *crop = {crop->meta, 8, 16, 20, 12};
  const MappedFrame frame(buffer.get(), info);
  const bool is_rgb = GST_VIDEO_INFO_IS_RGB(&info);
  const bool has_full_chroma = info.finfo->format == GST_VIDEO_FORMAT_v210;

  for (guint component = 0; component < 3; ++component) {
    const LumaView view = yuv_view(frame, component);
    if (component >= info.finfo->n_components) {
      fail_unless(view.data == nullptr);
      continue;
    }
    const int across = has_full_chroma ? 1 : 1 << info.finfo->w_sub[component];
    const int down = 1 << info.finfo->h_sub[component];
    fail_unless(view.size == (Size{20 / across, 12 / down}));
    std::vector<uint8_t> row(view.size.width);
    std::vector<uint16_t> deep(view.size.width);
    int wrong = 0;
    for (int y = 0; y < view.size.height; ++y) {
      read_row(view, y, row.data());
      read_row(view, y, deep.data());
      for (int x = 0; x < view.size.width; ++x) {
        const int left = 8 + x * across;
        const int top = 16 + y * down;
        wrong += deep[x] != row[x] << (view.layout.bits - 8);
        wrong += is_rgb ? std::abs(row[x] - bt601_at(component, left, top)) > 1
                        : row[x] != value_at(component, left, top);
      }
    }
    fail_unless(wrong == 0, "%d wrong samples in component %u of %s", wrong, component, format);
  }
}

}  // namespace

ELEMENT_TEST(a_view_shows_the_visible_part_of_every_component) {
  const CapsPtr caps(gst_caps_from_string(CLLOOKAHEAD_VIDEO_CAPS));
  const GValue* formats = gst_structure_get_value(gst_caps_get_structure(caps.get(), 0), "format");
  for (guint index = 0; index < gst_value_list_get_size(formats); ++index) {
    expect_cropped_patches(g_value_get_string(gst_value_list_get_value(formats, index)));
  }
}
