// The format with one line a shot. Every frame belongs to exactly one shot, and a fade or dissolve
// is divided at its middle.
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "gst/log/csv_line.hpp"
#include "gst/log/formats.hpp"

namespace cllookahead {
namespace {

struct Frame {
  uint64_t number = 0;
  uint64_t cost = 0;
  GstClockTime start = GST_CLOCK_TIME_NONE;
  GstClockTime end = GST_CLOCK_TIME_NONE;
};

struct Shot {
  const char* transition = "none";  ///< What led into it.
  uint64_t transition_frames = 0;
  Frame first{};
  Frame last{};
  uint64_t frames = 0;
  double total_cost = 0;

  void extend(std::span<const Frame> more) {
    for (const Frame& frame : more) {
      if (frames++ == 0) first = frame;
      last = frame;
      total_cost += static_cast<double>(frame.cost);
    }
  }
};

class ShotsFormat final : public LogFormat {
 public:
  std::string header() override {
    return "shot,start-frame,end-frame,start-time,end-time,transition,transition-frames,"
           "mean-complexity\n";
  }

  std::string add(const LogRecord& record) override {
    const GstClLookaheadFrameInfo& info = record.frame;
    std::string lines;
    // A repeated frame, as from videorate, repeats its marks too.
    if (info.frame_number != last_number_) {
      if (info.frame_number < last_number_) {
        lines = finish();
      } else if (info.scene_cut) {
        lines = finish();
        if (!lines.empty()) shot_.transition = "cut";
      } else if (info.transition == GST_CL_LOOKAHEAD_TRANSITION_NONE || info.transition_start) {
        lines = divide_transition();
      }
    }
    last_number_ = info.frame_number;

    Frame frame{.number = info.frame_number, .cost = info.cost, .start = record.stream_time};
    if (GST_CLOCK_TIME_IS_VALID(frame.start)) {
      frame.end = frame.start + (GST_CLOCK_TIME_IS_VALID(record.duration) ? record.duration : 0);
    }
    if (info.transition == GST_CL_LOOKAHEAD_TRANSITION_NONE) {
      shot_.extend({&frame, 1});
    } else {
      transition_.push_back(frame);
      transition_kind_ = gst_cl_lookahead_transition_get_name(info.transition);
    }
    return lines;
  }

  /// A transition that no picture follows, such as a final fade to black, stays with its shot.
  std::string finish() override {
    shot_.extend(transition_);
    transition_.clear();
    last_number_.reset();
    return close_shot();
  }

 private:
  std::string divide_transition() {
    if (transition_.empty()) return {};
    // An opening fade has no shot before it to share with.
    const size_t middle = shot_.frames == 0 ? 0 : transition_.size() / 2;
    shot_.extend(std::span(transition_).first(middle));
    std::string line = close_shot();
    shot_ = {.transition = transition_kind_, .transition_frames = transition_.size()};
    shot_.extend(std::span(transition_).subspan(middle));
    transition_.clear();
    return line;
  }

  std::string close_shot() {
    if (shot_.frames == 0) return {};
    const Shot shot = std::exchange(shot_, {});
    CsvLine line;
    line << shots_written_++ << shot.first.number << shot.last.number << Seconds{shot.first.start}
         << Seconds{shot.last.end} << shot.transition << shot.transition_frames
         << static_cast<uint64_t>(std::llround(shot.total_cost / static_cast<double>(shot.frames)));
    return line.str();
  }

  Shot shot_;
  std::vector<Frame> transition_;  ///< Its frames so far; they wait until the middle is known.
  const char* transition_kind_ = nullptr;
  std::optional<uint64_t> last_number_;
  uint64_t shots_written_ = 0;
};

}  // namespace

std::unique_ptr<LogFormat> make_shots_format() { return std::make_unique<ShotsFormat>(); }

}  // namespace cllookahead
