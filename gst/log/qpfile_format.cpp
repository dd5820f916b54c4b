// Frame types for the --qpfile option of x264 and x265, repaired as the encoders repair them.
#include "engine/plan/type_repair.hpp"
#include "gst/lib/meta/plan_view.hpp"
#include "gst/log/formats.hpp"

namespace cllookahead {
namespace {

class QpfileFormat final : public LogFormat {
 public:
  std::string add(const LogRecord& record) override {
    // The encoder gets its frames from FFmpeg.
    if (!record.place.is_shown) {
      ++hidden_frames_;
      return {};
    }
    const uint64_t position = record.position - hidden_frames_;
    const GstClLookaheadFrameInfo& plan = record.frame;
    const GopLimits limits{static_cast<int>(plan.bframes), plan.b_pyramid != FALSE};
    std::string lines;
    if (plan.frame_type == GST_CL_LOOKAHEAD_FRAME_IDR && limits != limits_) lines = finish();
    if (!repair_) repair_.emplace(limits_ = limits);
    // The encoder chooses the types of frames that have no line, so no run can span them.
    if (position != next_arrival_) {
      lines += lines_for(repair_->close_run());
      next_line_ = position;
    }
    next_arrival_ = position + 1;
    return lines +
           lines_for(repair_->push(frame_plan_of(record.buffer), record.keyframe_requested));
  }

  std::string finish() override {
    std::string lines = repair_ ? lines_for(repair_->close_run()) : "";
    repair_.reset();
    return lines;
  }

 private:
  /// The encoder counts the pictures of its input, so the number is the position, which unlike the
  /// frame number never starts again. A QP of -1 leaves the quantizer to rate control.
  std::string lines_for(const std::vector<FrameType>& types) {
    std::string lines;
    for (const FrameType type : types) {
      lines += std::to_string(next_line_++) + ' ' + x264_letter(type) + " -1\n";
    }
    return lines;
  }

  GopLimits limits_;
  std::optional<TypeRepair> repair_;
  uint64_t hidden_frames_ = 0;
  uint64_t next_line_ = 0;
  uint64_t next_arrival_ = 0;
};

}  // namespace

std::unique_ptr<LogFormat> make_qpfile_format() { return std::make_unique<QpfileFormat>(); }

}  // namespace cllookahead
