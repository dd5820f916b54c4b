#include "gst/motion/motion_analysis.hpp"

#include "engine/core/errors.hpp"
#include "engine/motion/task.hpp"
#include "gst/common/errors.hpp"
#include "gst/common/properties.hpp"
#include "gst/motion/metas.hpp"

namespace cllookahead {

motion::Settings MotionAnalysis::settings() const {
  const ObjectLock lock(element_);
  return settings_;
}

int MotionAnalysis::open(Size size, const Resources& resources) {
  opened_with_ = settings();
  try {
    engine_.emplace(size, opened_with_, resources);
  } catch (const SettingsError& error) {
    if (!last_used_ || last_used_->size != size) throw;
    // A change while playing may be the first of two, so the stream goes on.
    post_report(element_, GST_MESSAGE_WARNING, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS,
                (error.what() + std::string("; the settings before hold")).c_str());
    engine_.emplace(size, last_used_->settings, resources);
  }
  return engine_->delay();
}

void MotionAnalysis::check_frame(const HeldFrame& frame) const {
  validate(engine_->layout(), request_of(frame));
}

void MotionAnalysis::push(const HeldFrame& frame) {
  last_used_ = engine_->layout();
  engine_->push({frame.luma, guide_of(frame, engine_->layout()), request_of(frame)});
}

void MotionAnalysis::pop(HeldFrame& frame) {
  attach_field(frame, engine_->pop(), engine_->layout());
}

}  // namespace cllookahead
