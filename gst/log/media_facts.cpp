#include "gst/log/media_facts.hpp"

#include "gst/lib/neighbours/file_start.hpp"
#include "gst/log/source_timecode.hpp"

namespace cllookahead {
namespace {

/// Empty unless it is a file: URI.
std::string local_path(const std::string& uri) {
  const StringPtr path(g_filename_from_uri(uri.c_str(), nullptr, nullptr));
  return path ? path.get() : "";
}

void take_contents(const FileStart& file, const std::string& path, MediaFacts& facts) {
  facts.has_audio = file.has_audio;
  facts.timecode =
      file.container == Container::kQuickTime ? timecode_of_quicktime_file(path) : std::nullopt;
  if (!facts.timecode && file.first_gop) facts.timecode = timecode_of_gop(file.first_gop.get());
}

}  // namespace

std::string uri_of_media(const std::string& media) {
  if (media.empty()) return {};
  if (gst_uri_is_valid(media.c_str()) && media.find("://") != std::string::npos) return media;
  const StringPtr uri(gst_filename_to_uri(media.c_str(), nullptr));
  return uri ? uri.get() : "";
}

MediaFacts find_media_facts(GstPad* sink_pad, const GstSegment& segment, const std::string& uri,
                            const std::string& media_uri) {
  MediaFacts facts;
  const std::string path = local_path(uri);
  const std::optional<DemuxerView> demuxer = view_upstream_demuxer(sink_pad);
  if (const std::optional<FileStart> file = read_file_start(path)) {
    facts.container = file->container;
    facts.start = file->time;
    if (facts.start && demuxer && demuxer->is_pushed_transport_stream)
      *facts.start += GST_CLOCK_DIFF(file->segment_time, segment.time);
    facts.clips_first_frame = file->clips_first_frame;
    take_contents(*file, path, facts);
  } else if (demuxer) {
    facts.container = demuxer->container;
    facts.has_audio = demuxer->has_audio;
    if (demuxer->has_audio)
      facts.start = facts.container == Container::kQuickTime ? 0 : segment.time;
  } else {
    // Nothing is known of media that cannot be read, and most has sound.
    facts.has_audio =
        !media_uri.empty() && !g_file_test(local_path(media_uri).c_str(), G_FILE_TEST_IS_REGULAR);
  }

  if (const std::string media_path = local_path(media_uri); media_path != path) {
    if (const auto file = read_file_start(media_path)) take_contents(*file, media_path, facts);
  }
  return facts;
}

}  // namespace cllookahead
