// The cllookaheadlog element's work: from a buffer's metas to the lines of a file.
#pragma once

#include <gst/base/gstbasetransform.h>

#include <memory>
#include <optional>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/keyframe_requests.hpp"
#include "gst/log/formats.hpp"
#include "gst/log/line_file.hpp"

namespace cllookahead {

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
  std::unique_ptr<LogFormat> make_format();
  void finish();

  GstBaseTransform* element_;
  LogSettings settings_;
  std::optional<MediaClock> clock_;  ///< For the formats with timecodes.
  std::unique_ptr<LogFormat> format_;
  LineFile file_;
  KeyframeRequests requests_;
  GstVideoInfo video_{};
  uint64_t buffers_seen_ = 0;
  WarnOnce no_frame_meta_;
  WarnOnce no_block_meta_;
};

}  // namespace cllookahead
