// SMPTE timecode: the rates that it counts at, and the labels of frames.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cllookahead {

inline constexpr int64_t kSecondsPerDay = 24 * 3600;

/// A whole number of frames a second, or 1000/1001 of one.
struct TimecodeRate {
  int base = 30;
  bool ntsc = false;

  /// The rate that `fps` stands for, as 23.98 does for 24000/1001. None if it has no timecode.
  static std::optional<TimecodeRate> matching(double fps);
  /// The best standard rate for video of about `fps`.
  static TimecodeRate standard_near(double fps);

  [[nodiscard]] double fps() const { return base * 1000.0 / (ntsc ? 1001 : 1000); }
  [[nodiscard]] bool can_drop() const { return ntsc && (base == 30 || base == 60); }
  /// Whether SMPTE ST 12 has it.
  [[nodiscard]] bool is_standard() const;
  /// The frame that starts nearest to `seconds`.
  [[nodiscard]] int64_t frame_at(double seconds) const;
  /// As editors say it: 25, 29.97, 23.976.
  [[nodiscard]] std::string name() const;

  bool operator==(const TimecodeRate&) const = default;
};

/// A timecode as it is written. Which frame it means depends on the rate.
struct TimecodeLabel {
  int64_t seconds = 0;
  int frames = 0;
  bool drops = false;

  /// Whether a frame has this label.
  [[nodiscard]] bool exists_at(TimecodeRate rate) const;
};

/// A timecode that came with the video: the one `frames_later` frames after `label`.
struct SourceTimecode {
  TimecodeLabel label;
  int base = 0;  ///< Its frames a second, or 0 for the video's.
  int64_t frames_later = 0;

  /// The same moment at `rate`, for a `base` above 0. None if no frame has this timecode.
  [[nodiscard]] std::optional<TimecodeLabel> label_at(TimecodeRate rate) const;
};

/// HH:MM:SS:FF, or HH:MM:SS;FF for drop-frame. None for other text.
std::optional<TimecodeLabel> parse_timecode(const std::string& text);

/// Each reads a property, and throws ElementError if it is malformed. Empty text gives none.
std::optional<TimecodeRate> parse_timecode_rate(const std::string& text);
std::optional<TimecodeLabel> parse_start_timecode(const std::string& text);

/// Labels the frames of one medium. Unlike GstVideoTimeCode, it counts on past 24 hours, so that a
/// later frame always has a later label.
class Timecodes {
 public:
  Timecodes() = default;
  /// The medium's first frame comes `frames_later` frames after `label`. Throws ElementError if the
  /// rate has no frame with that label.
  Timecodes(TimecodeRate rate, const TimecodeLabel& label, int64_t frames_later = 0);

  [[nodiscard]] TimecodeRate rate() const { return rate_; }
  [[nodiscard]] bool drops() const { return dropped_ > 0; }
  /// How many frames lie between 00:00:00:00 and the medium's first.
  [[nodiscard]] int64_t start() const { return start_; }
  /// `frame` counts from the medium's first.
  [[nodiscard]] TimecodeLabel label(int64_t frame) const;
  [[nodiscard]] std::string text(int64_t frame) const;

 private:
  TimecodeRate rate_;
  int dropped_ = 0;  ///< The labels skipped at the start of nine minutes in ten.
  int64_t start_ = 0;
};

}  // namespace cllookahead
