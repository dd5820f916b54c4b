#include "gst/motion/motion_processor.hpp"

#include "engine/core/errors.hpp"
#include "engine/motion/task.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/motion/metas.hpp"

namespace cllookahead {

motion::MotionSettings MotionProcessor::settings() const {
  const ObjectLock lock(element_);
  return settings_;
}

int MotionProcessor::open(Size size, const Resources& resources) {
  opened_with_ = settings();
  try {
    engine_.emplace(size, opened_with_, resources);
  } catch (const SettingsError& error) {
    if (!last_used_ || last_used_->size != size) throw;
    // A change while playing may be the first of two, so the stream goes on.
    post_warning(element_, GST_LIBRARY_ERROR_SETTINGS,
                 error.what() + std::string("; the settings before hold"));
    engine_.emplace(size, last_used_->settings, resources);
  }
  const motion::Layout& layout = engine_->layout();
  CL_INFO(element_, "searching %dx%d pixels at %d,%d, with block-size=%d search-radius=%d",
          layout.region.width, layout.region.height, layout.region.x, layout.region.y,
          layout.settings.block_size, layout.settings.radius);
  return engine_->delay();
}

void MotionProcessor::check_frame(const HeldFrame& frame) const {
  validate(engine_->layout(), request_of(frame));
}

void MotionProcessor::push(const HeldFrame& frame) {
  last_used_ = engine_->layout();
  std::vector<Vector> guide = guide_of(frame, engine_->layout());
  CL_LOG(element_, "frame %" G_GUINT64_FORMAT " is searched %s cllookahead's vectors", frame.number,
         guide.empty() ? "without" : "from");
  engine_->push({frame.luma, std::move(guide), request_of(frame)});
}

void MotionProcessor::pop(HeldFrame& frame) {
  attach_field(frame, engine_->pop(), engine_->layout());
}

}  // namespace cllookahead
