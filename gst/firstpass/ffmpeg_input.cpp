#include "gst/firstpass/ffmpeg_input.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "gst/lib/common/frame_clock.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/neighbours/demuxer.hpp"
#include "gst/lib/neighbours/upstream.hpp"

namespace cllookahead {

// x264 scales an MB-tree file to any size without complaint, even to that of a turned picture.
void FfmpegInput::check_orientation(GstEvent* tag_event) {
  GstTagList* tags = nullptr;
  gst_event_parse_tag(tag_event, &tags);
  const char* orientation = nullptr;
  if (!gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &orientation) ||
      g_str_equal(orientation, "rotate-0")) {
    return;
  }
  // In GStreamer 1.22.0, videoflip passes on the tag that it has obeyed.
  const auto turns = [](const ElementPtr& each) { return GST_IS_VIDEO_DIRECTION(each.get()); };
  if (std::ranges::any_of(upstream_elements(element_->sinkpad), turns)) return;
  turned_.post(
      element_, GST_STREAM_ERROR_FORMAT,
      std::string("The video is tagged ") + orientation +
          ". FFmpeg turns it before encoding, which puts the offsets in the wrong places. Give "
          "FFmpeg -noautorotate before -i, or put \"videoflip video-direction=auto\" before "
          "cllookahead.");
}

void FfmpegInput::check_streams() {
  const int streams = demuxed_video_streams(element_->sinkpad);
  if (streams < 2) return;
  post_warning(
      element_, GST_STREAM_ERROR_FORMAT,
      format_text("The file has %d video streams, and FFmpeg may choose another than this one. "
                  "Give FFmpeg -map, such as \"-map 0:v:0 -map 0:a\" for the first.",
                  streams));
}

// A decoder moves the start of a frame that an edit list cuts into, and shortens it. At a variable
// rate, an uncut first frame may be short and off the grid too, but it lasts until the second.
bool FfmpegInput::is_clipped(const GstBuffer* buffer, const GstVideoInfo& video) const {
  const GstClockTime start = GST_BUFFER_PTS(buffer);
  const GstClockTime duration = GST_BUFFER_DURATION(buffer);
  if (start != element_->segment.start || !GST_CLOCK_TIME_IS_VALID(duration)) return false;
  const bool is_whole =
      video.fps_n != 0 && std::abs(GST_CLOCK_DIFF(duration, nominal_duration(video))) < GST_USECOND;
  return !is_whole && is_inside_mp4_frame(element_->sinkpad, start) &&
         is_inside_mp4_frame(element_->sinkpad, duration);
}

bool FfmpegInput::drops(const GstBuffer* buffer, const GstVideoInfo& video) {
  if (keep_all_frames_) return false;
  const bool is_corrupt = GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_CORRUPTED);
  const bool is_before_keyframe = is_corrupt && !has_started_;
  if (is_before_keyframe || is_clipped(buffer, video)) {
    dropped_.post(
        element_, GST_STREAM_ERROR_FORMAT,
        format_text("The video starts %s. The statistics leave out what is incomplete, as FFmpeg "
                    "does. For a second pass by x264enc, set keep-all-frames=true.",
                    is_before_keyframe ? "before its first keyframe" : "in the middle of a frame"));
    return true;
  }
  if (is_corrupt) {
    damaged_.post(element_, GST_STREAM_ERROR_DECODE,
                  "The video is damaged. If FFmpeg drops other frames than GStreamer, the rest of "
                  "the plan lands on the wrong ones. Compare the numbers of frames.");
  }
  if (!std::exchange(has_started_, true)) check_streams();
  return false;
}

}  // namespace cllookahead
