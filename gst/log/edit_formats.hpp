// The formats with timecodes, for editors. Each keeps a reference to the MediaClock. The make_
// functions throw ElementError if a setting is malformed.
#pragma once

#include "gst/log/edit_timeline.hpp"
#include "gst/log/formats.hpp"

namespace cllookahead {

struct EditSettings {
  std::string media;
  std::string timecode_rate;
  std::string start_timecode;
  std::string reel = "AX";
  bool audio_track = true;
};

/// The timecodes that the settings ask for. Unset ones follow the video.
class TimecodeChoice {
 public:
  explicit TimecodeChoice(const EditSettings& settings)
      : rate_(parse_timecode_rate(settings.timecode_rate)),
        start_(parse_start_timecode(settings.start_timecode)) {}

  [[nodiscard]] bool sets_rate() const { return rate_.has_value(); }
  [[nodiscard]] bool is_settled(const MediaClock& clock) const {
    return sets_rate() || clock.rate_is_settled();
  }
  [[nodiscard]] Timecodes timecodes(const MediaClock& clock) const {
    return Timecodes(rate_.value_or(clock.rate()), start_);
  }

 private:
  std::optional<TimecodeRate> rate_;
  std::optional<TimecodeLabel> start_;
};

std::unique_ptr<LogFormat> make_shots_format(const EditSettings& settings, const MediaClock& clock);

/// Keeps the whole timeline in the file at `path`, which must exist by the time of `header`. Only
/// if that is a pipe or a device does it return any text, as its footer. Warnings are `element`'s.
std::unique_ptr<LogFormat> make_timeline_format(TimelineText text, const EditSettings& settings,
                                                const std::string& path, const MediaClock& clock,
                                                gpointer element);

}  // namespace cllookahead
