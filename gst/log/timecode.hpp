// SMPTE timecode: the rates that it counts at, and the labels of frames.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cllookahead {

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
};

/// Each reads a property, and throws ElementError if it is malformed. Empty text gives none.
std::optional<TimecodeRate> parse_timecode_rate(const std::string& text);
std::optional<TimecodeLabel> parse_start_timecode(const std::string& text);

/// Labels the frames of one medium. Unlike GstVideoTimeCode, it counts on past 24 hours, so that a
/// later frame always has a later label.
class Timecodes {
 public:
  Timecodes() = default;
  /// With no `start`, from zero, and drop-frame where the rate has it. Throws ElementError if the
  /// rate has no frame with that label.
  Timecodes(TimecodeRate rate, const std::optional<TimecodeLabel>& start);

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
