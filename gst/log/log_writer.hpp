// The cllookaheadlog element's work: from a buffer's metas to the lines of a file.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <memory>
#include <string>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/keyframe_requests.hpp"
#include "gst/log/edit_formats.hpp"
#include "gst/log/formats.hpp"
#include "gst/log/line_file.hpp"
#include "gst/log/rates_format.hpp"

namespace cllookahead {

enum class Format { kJsonl, kCsv, kQpfile, kShots, kRates, kEdl, kOtio, kChapters };

/// The values of the "format" property, in the order of `Format`.
inline constexpr GEnumValue kFormats[] = {
    {0, "JSON Lines, one object a frame", "jsonl"},
    {1, "CSV, one row a frame", "csv"},
    {2, "Frame types for the --qpfile option of x264 and x265", "qpfile"},
    {3, "CSV, one row a shot", "shots"},
    {4, "CSV, the predicted bitrate and PSNR of each shot and of the whole stream", "rates"},
    {5, "The shots as a CMX 3600 edit decision list", "edl"},
    {6, "The shots as an OpenTimelineIO timeline", "otio"},
    {7, "The shots as chapters in FFmpeg's metadata format", "chapters"},
    {},
};

struct LogSettings : RatesSettings, EditSettings {
  std::string location;
  Format format = Format::kJsonl;
  bool blocks = false;
};

/// One file, from a start to the next stop. Failures throw ElementError.
class LogWriter {
 public:
  LogWriter(GstBaseTransform* element, const LogSettings& settings);

  void check_caps(const GstCaps* caps);
  void add(GstBuffer* buffer);
  /// Sees each event from upstream.
  void note(GstEvent* event);
  /// Writes what the format held back, and its footer.
  void close();

 private:
  void finish();
  [[nodiscard]] bool has_timecodes() const;

  GstBaseTransform* element_;
  LogSettings settings_;
  MediaClock clock_;
  std::unique_ptr<LogFormat> format_;
  LineFile file_;
  KeyframeRequests requests_;
  GstVideoInfo video_{};
  uint64_t buffers_seen_ = 0;
  WarnOnce no_frame_meta_;
  WarnOnce no_block_meta_;
};

}  // namespace cllookahead
