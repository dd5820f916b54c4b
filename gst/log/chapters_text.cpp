// Chapters in FFmpeg's metadata format.
#include <algorithm>
#include <cmath>

#include "gst/lib/common/text.hpp"
#include "gst/log/edit_timeline.hpp"

namespace cllookahead {
namespace {

std::string escaped_for_ffmpeg(const std::string& text) {
  std::string escaped;
  for (const char character : text) {
    if (std::string_view("=;#\\\n\r").find(character) != std::string_view::npos) escaped += '\\';
    escaped += character;
  }
  return escaped;
}

/// Rounded down, so that a seek to a chapter does not pass its first frame.
int64_t milliseconds_of(double seconds) { return std::llround(seconds * 1e6) / 1000; }

}  // namespace

std::string chapters_text(const EditTimeline& timeline, Warnings& /*warnings*/) {
  std::string text = ";FFMETADATA1\n";
  if (const std::string& name = timeline.media.front().name; !name.empty()) {
    text += "title=" + escaped_for_ffmpeg(name) + '\n';
  }

  // Chapters describe the video, in whatever order and however often seeks have played its parts.
  std::vector<Clip> clips = timeline.clips;
  std::ranges::stable_sort(clips, {}, [](const Clip& clip) { return clip.span.start; });
  int64_t covered = 0;
  for (const Clip& clip : clips) {
    // The first shot's chapter takes in any sound before the picture.
    const double opening = clip.span.start > 0 ? timeline.video_start + clip.span.start : 0;
    const int64_t start = std::max(milliseconds_of(opening), covered);
    const int64_t end = milliseconds_of(timeline.video_start + clip.span.end);
    if (end <= start) continue;
    // The empty line is needed: FFmpeg 5 reads on after a title that ends in an escaped backslash.
    text += format_text("\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=%" G_GINT64_FORMAT
                        "\nEND=%" G_GINT64_FORMAT "\ntitle=Shot %" G_GUINT64_FORMAT "\n",
                        start, end, clip.shot);
    covered = end;
  }
  return text;
}

}  // namespace cllookahead
