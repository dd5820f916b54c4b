// The formats that cllookaheadlog writes. Each turns frames into whole lines, whatever the locale.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gst/lib/meta/gstclmotionmeta.h"
#include "gst/log/media_clock.hpp"

namespace cllookahead {

/// One buffer. Its arrays are borrowed.
struct LogRecord {
  GstBuffer* buffer = nullptr;
  const GstVideoInfo* video = nullptr;  ///< Set for the formats that need raw video.
  uint64_t position = 0;                ///< How many buffers passed before it.
  GstClockTime pts = GST_CLOCK_TIME_NONE;
  GstClockTime duration = GST_CLOCK_TIME_NONE;
  GstClockTime stream_time = GST_CLOCK_TIME_NONE;
  MediaPlace place{};  ///< Set for the formats with timecodes.
  uint64_t size = 0;
  GstClLookaheadFrameInfo frame{};
  bool has_frame = true;  ///< Only JSON Lines takes a record with `motion` alone.
  std::optional<GstClLookaheadBlockInfo> blocks{};
  std::optional<GstClMotionInfo> motion{};
  bool wants_arrays = false;
  bool keyframe_requested = false;  ///< By a force-key-unit event from upstream.
};

class LogFormat {
 public:
  virtual ~LogFormat() = default;
  virtual std::string header() { return {}; }
  virtual std::string add(const LogRecord& record) = 0;
  /// Before the `finish` of a flush.
  virtual void flush() {}
  /// What was held back, at the end of a stream or a flush. More records may follow.
  virtual std::string finish() { return {}; }
  /// After the last `finish`.
  virtual std::string footer() { return {}; }
};

std::unique_ptr<LogFormat> make_jsonl_format();
std::unique_ptr<LogFormat> make_csv_format();
std::unique_ptr<LogFormat> make_qpfile_format();

}  // namespace cllookahead
