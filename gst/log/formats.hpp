// The formats that cllookaheadlog writes. Each turns frames into whole lines, whatever the locale.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "engine/plan/preset.hpp"
#include "gst/lib/meta/gstclmotionmeta.h"
#include "gst/log/edit_timeline.hpp"

namespace cllookahead {

enum class Format {
  kJsonl,
  kCsv,
  kQpfile,
  kShots,
  kRates,
  kEdl,
  kOtio,
  kChapters,
  kAv1an,
  kKeyframes,
  kSvtAv1
};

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
    {8, "The shots as a file for Av1an's --scenes option", "av1an"},
    {9, "The shots' times for FFmpeg's -force_key_frames option", "keyframes"},
    {10, "The shots' frames for SVT-AV1's --force-key-frames option", "svt-av1"},
    {},
};

struct LogSettings {
  std::string location;
  Format format = Format::kJsonl;
  bool blocks = false;
  std::string heights = "100%";
  std::string crfs = "18,23,28,33,38";
  Preset speed_preset = Preset::kMedium;
  std::string media;
  std::string timecode_rate;
  std::string start_timecode;
  std::string reel = "AX";
  bool audio_track = true;
  bool audio_track_is_set = false;
  int max_scene_length = -1;
  gint64 video_start = -1;
};

/// One buffer. Its arrays are borrowed.
struct LogRecord {
  GstBuffer* buffer = nullptr;
  const GstVideoInfo* video = nullptr;  ///< Set for the formats that need raw video.
  uint64_t position = 0;                ///< How many buffers passed before it.
  GstClockTime pts = GST_CLOCK_TIME_NONE;
  GstClockTime duration = GST_CLOCK_TIME_NONE;
  GstClockTime stream_time = GST_CLOCK_TIME_NONE;
  MediaPlace place{};  ///< Set for `qpfile` and the formats of shots.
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

// Each throws ElementError if a setting is malformed, and keeps a reference to any `clock`.

std::unique_ptr<LogFormat> make_jsonl_format();
std::unique_ptr<LogFormat> make_csv_format();
std::unique_ptr<LogFormat> make_qpfile_format();
std::unique_ptr<LogFormat> make_rates_format(const LogSettings& settings);
std::unique_ptr<LogFormat> make_shots_format(const MediaClock& clock);
/// Keeps the whole timeline in the file at `location`, which must exist by the time of `header`.
/// Only if that is a pipe or a device does it return text, as its footer. Warnings are `element`'s.
std::unique_ptr<LogFormat> make_timeline_format(TimelineText text, const LogSettings& settings,
                                                const MediaClock& clock, gpointer element);

}  // namespace cllookahead
