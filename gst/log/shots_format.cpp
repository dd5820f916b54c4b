// The format with one line a shot.
#include <cmath>

#include "gst/log/csv_line.hpp"
#include "gst/log/shot_divider.hpp"

namespace cllookahead {
namespace {

constexpr int kTimecodeColumns = 5;

double to_microsecond(double seconds) { return std::round(seconds * 1e6) / 1e6; }

class ShotsFormat final : public LogFormat {
 public:
  explicit ShotsFormat(const MediaClock& clock) : clock_(clock) {}

  std::string header() override {
    return "shot,start-frame,end-frame,start-time,end-time,transition,transition-frames,"
           "mean-complexity,start-timecode,end-timecode,timecode-rate,start-seconds,end-seconds\n";
  }

  std::string add(const LogRecord& record) override {
    // This shows at once whether the settings suit the video.
    if (!has_row_ && clock_.rate_is_settled()) timecodes_ = clock_.timecodes();
    has_run_backward_ = has_run_backward_ || clock_.runs_backward();
    return line_of(shots_.add(record, {static_cast<double>(record.frame.cost)}));
  }

  std::string finish() override {
    std::string line = line_of(shots_.finish());
    has_run_backward_ = false;
    return line;
  }

 private:
  std::string line_of(const std::optional<Shot>& shot) {
    if (!shot) return {};
    CsvLine line;
    line << shot->number << shot->first_frame << shot->last_frame << Seconds{shot->start}
         << Seconds{shot->end} << shot->transition << shot->transition_frames
         << std::llround(shot->sums[0] / static_cast<double>(shot->frames));
    if (has_run_backward_) {
      for (int column = 0; column < kTimecodeColumns; ++column) line << "";
      return line.str();
    }

    // All rows share one rate, so the first with a length fixes it, even if it is still a guess.
    if (!has_row_) timecodes_ = clock_.timecodes();
    has_row_ = has_row_ || shot->span.end > 0;
    const TimecodeRate rate = timecodes_.rate();
    line << timecodes_.text(rate.frame_at(shot->span.start))
         << timecodes_.text(rate.frame_at(shot->span.end)) << rate.name()
         << to_microsecond(clock_.video_start() + shot->span.start)
         << to_microsecond(clock_.video_start() + shot->span.end);
    return line.str();
  }

  const MediaClock& clock_;
  Timecodes timecodes_;
  bool has_row_ = false;
  bool has_run_backward_ = false;
  ShotDivider shots_;
};

}  // namespace

std::unique_ptr<LogFormat> make_shots_format(const MediaClock& clock) {
  return std::make_unique<ShotsFormat>(clock);
}

}  // namespace cllookahead
