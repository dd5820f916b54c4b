#include "tests/pipelines/beside_stock_video.hpp"

#include <cmath>

#include "tests/elements/feed.hpp"

namespace cllookahead::test {
namespace {

using ConverterPtr = Owned<GstVideoConverter, gst_video_converter_free>;

/// The samples' layout is AYUV, which has no padding at any width.
constexpr int kPlainPixelSize = 4;

/// The scan type must not change how a picture is converted, as an encoder may code either kind.
GstVideoInfo progressive_info(const GstCaps* caps) {
  GstVideoInfo video;
  if (!gst_video_info_from_caps(&video, caps)) g_error("the caps are not those of raw video");
  video.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  return video;
}

GstVideoInfo plain_counterpart(const GstVideoInfo& video) {
  GstVideoInfo plain;
  gst_video_info_set_format(&plain, GST_VIDEO_FORMAT_AYUV, video.width, video.height);
  gst_video_colorimetry_from_string(&plain.colorimetry, GST_VIDEO_COLORIMETRY_BT709);
  plain.fps_n = video.fps_n;
  plain.fps_d = video.fps_d;
  return plain;
}

void convert(GstVideoConverter* converter, const GstVideoInfo& from, GstBuffer* input,
             const GstVideoInfo& to, GstBuffer* output) {
  GstVideoFrame read;
  GstVideoFrame written;
  if (!gst_video_frame_map(&read, &from, input, GST_MAP_READ) ||
      !gst_video_frame_map(&written, &to, output, GST_MAP_WRITE)) {
    g_error("a frame does not fit its caps");
  }
  gst_video_converter_frame(converter, &read, &written);
  gst_video_frame_unmap(&written);
  gst_video_frame_unmap(&read);
}

BufferPtr lent(std::vector<guint8>& bytes) {
  return BufferPtr(gst_buffer_new_wrapped_full(GstMemoryFlags{}, bytes.data(), bytes.size(), 0,
                                               bytes.size(), nullptr, nullptr));
}

/// The colour is smooth, so that it looks the same at any subsampling and siting.
std::vector<guint8> paint(const GstVideoInfo& plain, int shot, int index) {
  std::vector<guint8> samples(plain.size, 255);
  guint8* pixel = samples.data();
  for (int y = 0; y < plain.height; ++y) {
    for (int x = 0; x < plain.width; ++x, pixel += kPlainPixelSize) {
      pixel[1] = texture(shot, x + index, y);
      pixel[2] = 90 + std::abs((x + index) % 64 - 32) / 2;
      pixel[3] = 150 + std::abs((y + 9 * shot) % 64 - 32) / 2;
    }
  }
  return samples;
}

/// Interlaced 4:2:0 has an even number of chroma rows, and a converter reads the spare one.
void fill_spare_chroma_row(GstBuffer* frame, const GstVideoInfo& video) {
  const int rows = GST_VIDEO_INFO_COMP_HEIGHT(&video, 1);
  if (video.finfo->h_sub[1] == 0 || rows % 2 == 0) return;
  for (guint plane = 1; plane < video.finfo->n_planes; ++plane) {
    std::vector<guint8> row(video.stride[plane]);
    const gsize spare = video.offset[plane] + rows * row.size();
    gst_buffer_extract(frame, spare - row.size(), row.data(), row.size());
    gst_buffer_fill(frame, spare, row.data(), row.size());
  }
}

}  // namespace

std::vector<SamplePtr> trial_video(const Trial& trial) {
  std::vector<SamplePtr> video;
  GstClockTime time = trial.start;
  for (const Stretch& stretch : trial.stretches) {
    const CapsPtr caps(gst_caps_from_string(stretch.caps().c_str()));
    const GstVideoInfo wanted = progressive_info(caps.get());
    const GstVideoInfo plain = plain_counterpart(wanted);
    const ConverterPtr converter(gst_video_converter_new(&plain, &wanted, nullptr));
    // A rate of 1000 or more is the clock of a container, and says as little as 0/1.
    const bool has_rate = wanted.fps_n > 0 && wanted.fps_n / wanted.fps_d < 1000;

    for (int left = stretch.frames; left > 0; --left) {
      const int index = video.size();
      std::vector<guint8> samples = paint(plain, index / trial.shot_length, index);
      const BufferPtr frame(gst_buffer_new_allocate(nullptr, wanted.size, nullptr));
      gst_buffer_memset(frame.get(), 0, 0, wanted.size);
      convert(converter.get(), plain, lent(samples).get(), wanted, frame.get());
      if (!stretch.scan.empty()) fill_spare_chroma_row(frame.get(), wanted);
      frame->pts = time;
      if (has_rate) frame->duration = GST_SECOND * wanted.fps_d / wanted.fps_n;
      time += has_rate ? frame->duration : (index % 7 == 3 ? 2 : 1) * kFrameDuration;
      if (stretch.scan.ends_with("mixed") && index % 5 < 3) {
        GST_BUFFER_FLAG_SET(frame.get(),
                            GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF);
      }
      video.emplace_back(gst_sample_new(frame.get(), caps.get(), nullptr, nullptr));
    }
  }
  return video;
}

double psnr_between(const Seen& decoded, const Seen& source) {
  const auto fits = [](int coded, int side) { return coded == side || coded == side + side % 2; };
  if (!fits(decoded.width, source.width) || !fits(decoded.height, source.height)) return 0;
  gint64 squares = 1;
  const size_t row = size_t{kPlainPixelSize} * source.width;
  const size_t decoded_row = size_t{kPlainPixelSize} * decoded.width;
  for (int y = 0; y < source.height; ++y) {
    for (size_t x = 0; x < row; ++x) {
      const int difference = decoded.samples[y * decoded_row + x] - source.samples[y * row + x];
      squares += difference * difference;
    }
  }
  return 10 * std::log10(255.0 * 255 * 3 * source.width * source.height / squares);
}

GstClockTime running_time_on(GstPad* pad, GstClockTime timestamp) {
  const EventPtr event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  if (!event) return GST_CLOCK_TIME_NONE;
  const GstSegment* segment = nullptr;
  gst_event_parse_segment(event.get(), &segment);
  if (segment->format != GST_FORMAT_TIME) return GST_CLOCK_TIME_NONE;
  return gst_segment_to_running_time(segment, GST_FORMAT_TIME, timestamp);
}

void Viewer::see(GstPad* pad, GstBuffer* buffer) {
  CapsPtr caps(gst_pad_get_current_caps(pad));
  if (!caps) return;  // The element refused them, and will refuse the frame.
  if (caps != caps_) {
    caps_ = std::move(caps);
    given_ = progressive_info(caps_.get());
    plain_ = plain_counterpart(given_);
    converter_.reset(gst_video_converter_new(&given_, &plain_, nullptr));
  }
  Seen seen{given_.width, given_.height, std::vector<guint8>(plain_.size),
            running_time_on(pad, buffer->pts),
            GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_CORRUPTED)};
  convert(converter_.get(), given_, buffer, plain_, lent(seen.samples).get());
  frames.push_back(std::move(seen));
}

}  // namespace cllookahead::test
