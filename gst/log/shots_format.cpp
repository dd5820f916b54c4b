// The format with one line a shot.
#include <cmath>

#include "gst/log/csv_line.hpp"
#include "gst/log/shot_divider.hpp"

namespace cllookahead {
namespace {

class ShotsFormat final : public LogFormat {
 public:
  std::string header() override {
    return "shot,start-frame,end-frame,start-time,end-time,transition,transition-frames,"
           "mean-complexity\n";
  }

  std::string add(const LogRecord& record) override {
    return line_of(shots_.add(record, {static_cast<double>(record.frame.cost)}));
  }

  std::string finish() override { return line_of(shots_.finish()); }

 private:
  static std::string line_of(const std::optional<Shot>& shot) {
    if (!shot) return {};
    CsvLine line;
    line << shot->number << shot->first_frame << shot->last_frame << Seconds{shot->start}
         << Seconds{shot->end} << shot->transition << shot->transition_frames
         << static_cast<uint64_t>(std::llround(shot->sums[0] / static_cast<double>(shot->frames)));
    return line.str();
  }

  ShotDivider shots_;
};

}  // namespace

std::unique_ptr<LogFormat> make_shots_format() { return std::make_unique<ShotsFormat>(); }

}  // namespace cllookahead
