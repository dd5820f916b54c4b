#include "gst/log/source_timecode.hpp"

#include <gst/video/video.h>

#include <array>
#include <cmath>
#include <fstream>
#include <string_view>

namespace cllookahead {
namespace {

/// The boxes of a QuickTime file. What lies past its end reads as zeros.
class BoxFile {
 public:
  /// Where a box's contents lie. Empty if the box was not found.
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;

    explicit operator bool() const { return start < end; }
  };

  explicit BoxFile(const std::string& path) : file_(path, std::ios::binary) {}

  uint64_t number(uint64_t place, int bytes) {
    std::array<char, 8> big_endian{};
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(place)).read(&big_endian[8 - bytes], bytes);
    return GST_READ_UINT64_BE(big_endian.data());
  }

  bool has_type(uint64_t box, const char* type) {
    return number(box + 4, 4) == GST_READ_UINT32_BE(type);
  }

  Range find(Range within, const char* type) {
    for (uint64_t box = within.start; box < within.end;) {
      uint64_t size = number(box, 4);
      const uint64_t header = size == 1 ? 16 : 8;
      if (size == 1) size = number(box + 8, 8);
      if (size == 0 && has_type(box, type)) size = within.end - box;
      if (size < header || size > within.end - box) break;
      if (has_type(box, type)) return {box + header, box + size};
      box += size;
    }
    return {};
  }

 private:
  std::ifstream file_;
};

std::optional<SourceTimecode> timecode_of_track(BoxFile& file, BoxFile::Range track) {
  BoxFile::Range tables = track;
  for (const char* type : {"mdia", "minf", "stbl"}) tables = file.find(tables, type);
  // Each table's first entry follows its version and its count.
  const BoxFile::Range descriptions = file.find(tables, "stsd");
  const uint64_t description = descriptions.start + 8;
  if (!descriptions || !file.has_type(description, "tmcd")) return std::nullopt;
  const BoxFile::Range short_offsets = file.find(tables, "stco");
  const BoxFile::Range offsets = short_offsets ? short_offsets : file.find(tables, "co64");
  if (!offsets || file.number(offsets.start + 4, 4) == 0) return std::nullopt;

  const uint64_t sample = file.number(offsets.start + 8, short_offsets ? 4 : 8);
  const uint64_t flags = file.number(description + 20, 4);
  return SourceTimecode{.label = {.drops = (flags & 1) != 0},
                        .base = static_cast<int>(file.number(description + 32, 1)),
                        .frames_later = static_cast<int32_t>(file.number(sample, 4))};
}

}  // namespace

std::optional<SourceTimecode> timecode_of_frame(GstBuffer* frame) {
  const GstVideoTimeCodeMeta* meta = gst_buffer_get_video_time_code_meta(frame);
  if (meta == nullptr) return std::nullopt;
  const GstVideoTimeCode& code = meta->tc;
  const double fps = 1.0 * code.config.fps_n / std::max(code.config.fps_d, 1U);
  return SourceTimecode{
      .label = {3600 * code.hours + 60 * code.minutes + code.seconds, static_cast<int>(code.frames),
                (code.config.flags & GST_VIDEO_TIME_CODE_FLAGS_DROP_FRAME) != 0},
      .base = static_cast<int>(std::lround(fps))};
}

std::optional<SourceTimecode> timecode_in_tags(const GstTagList* tags) {
  constexpr std::string_view kKey = "TIMECODE=";
  const char* comment = nullptr;
  for (guint i = 0; gst_tag_list_peek_string_index(tags, GST_TAG_EXTENDED_COMMENT, i, &comment);
       ++i) {
    if (g_ascii_strncasecmp(comment, kKey.data(), kKey.size()) != 0) continue;
    if (const auto label = parse_timecode(comment + kKey.size())) return SourceTimecode{*label};
  }
  return std::nullopt;
}

std::optional<SourceTimecode> timecode_of_gop(GstBuffer* gop) {
  std::string bytes(1024, '\0');
  gst_buffer_extract(gop, 0, bytes.data(), bytes.size() - 8);
  const uint32_t header = GST_READ_UINT32_BE(&bytes[4]);
  const auto field = [&](int shift, int bits) -> int {
    return (header >> shift) & ((1U << bits) - 1);
  };
  SourceTimecode code{.label = {3600 * field(26, 5) + 60 * field(20, 6) + field(13, 6), field(7, 6),
                                field(31, 1) != 0}};
  // The B-frames that lead an open GOP cannot be decoded. The I-frame's number says how many.
  const bool is_closed = field(6, 1) != 0;
  const size_t picture = bytes.find(std::string_view("\0\0\1\0", 4), 8);
  if (!is_closed && picture < bytes.size() - 6)
    code.frames_later = GST_READ_UINT16_BE(&bytes[picture + 4]) >> 6;
  return code;
}

std::optional<SourceTimecode> timecode_of_quicktime_file(const std::string& path) {
  BoxFile file(path);
  BoxFile::Range rest = file.find({0, G_MAXINT64}, "moov");
  while (const BoxFile::Range track = file.find(rest, "trak")) {
    if (const auto code = timecode_of_track(file, track)) return code;
    rest.start = track.end;
  }
  return std::nullopt;
}

}  // namespace cllookahead
