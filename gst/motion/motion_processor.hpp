// The clmotion element's work: the engine, with the metas on both sides of it.
#pragma once

#include <optional>

#include "engine/motion/estimator.hpp"
#include "gst/lib/stream/frame_processor.hpp"

namespace cllookahead {

class MotionProcessor : public FrameProcessor {
 public:
  explicit MotionProcessor(GstElement* element) : element_(element) {}

  /// Use them under the element's object lock. A change holds from the next frame that comes in.
  motion::MotionSettings& stored_settings() { return settings_; }

  void check_settings() const override { validate(settings()); }
  void reset() noexcept override { last_used_.reset(); }
  int open(Size size, const Resources& resources) override;
  void close() noexcept override { engine_ = std::nullopt; }
  void restart() override { engine_->reset(); }
  [[nodiscard]] int needed_delay() const override { return engine_->needed_delay(); }
  void limit_delay(int frames) override { engine_->limit_delay(frames); }
  [[nodiscard]] std::string delaying_setting() const override { return "bidirectional=true"; }
  [[nodiscard]] bool is_stale() const override { return settings() != opened_with_; }
  void check_frame(const HeldFrame& frame) const override;
  void push(const HeldFrame& frame) override;
  void drain() override { engine_->drain(); }
  void pop(HeldFrame& frame) override;

 private:
  [[nodiscard]] motion::MotionSettings settings() const;

  GstElement* element_;
  motion::MotionSettings settings_;  ///< Under the element's object lock.
  motion::MotionSettings opened_with_;
  std::optional<motion::Layout> last_used_;  ///< For a frame since the last start or flush.
  std::optional<motion::Estimator> engine_;
};

}  // namespace cllookahead
