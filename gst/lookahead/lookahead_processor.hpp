// The cllookahead element's work: the engine, the forced keyframes and the reports.
#pragma once

#include <deque>
#include <optional>

#include "engine/lookahead/lookahead.hpp"
#include "gst/lib/common/keyframe_requests.hpp"
#include "gst/lib/neighbours/encoder_workaround.hpp"
#include "gst/lib/stream/frame_processor.hpp"
#include "gst/lookahead/keyframe_grid.hpp"
#include "gst/lookahead/reports.hpp"

namespace cllookahead {

struct LookaheadProperties {
  LookaheadSettings engine;
  bool key_int_min_is_set = false;  ///< Only then can it contradict the maximum.
  guint64 segment_duration = 0;
  bool force_key_units = true;
  bool encoder_workaround = true;
};

class LookaheadProcessor : public FrameProcessor {
 public:
  explicit LookaheadProcessor(GstElement* element) : element_(element) {}

  /// Use them under the element's object lock. A change holds from the next frame that comes in.
  LookaheadProperties& stored_properties() { return properties_; }

  void check_settings() const override;
  void reset() noexcept override;
  int open(Size size, const Resources& resources) override;
  void close() noexcept override;
  void restart() override;
  [[nodiscard]] int needed_delay() const override { return engine_->needed_delay(); }
  void limit_delay(int frames) override { engine_->limit_delay(frames); }
  [[nodiscard]] std::string delaying_setting() const override {
    return "depth=" + std::to_string(settings_.plan.depth);
  }
  [[nodiscard]] bool is_stale() const override;
  void push(HeldFrame& frame) override;
  void drain() override { engine_->drain(); }
  void pop(HeldFrame& frame) override;
  bool take_request(GstEvent* event) override;

 private:
  [[nodiscard]] LookaheadProperties properties() const;
  void forget_frames() noexcept;
  void announce_keyframe(const HeldFrame& frame, const std::optional<KeyframeRequest>& request);

  GstElement* element_;
  LookaheadProperties properties_;  ///< Under the element's object lock.
  KeyframeRequests requests_;
  KeyframeGrid grid_;
  EncoderWorkaround workaround_;

  LookaheadSettings settings_;  ///< Those of the open engine.
  std::unique_ptr<Lookahead> engine_;
  std::deque<std::optional<KeyframeRequest>> answered_;  ///< By each frame in the engine.
  SceneMessages messages_;
};

}  // namespace cllookahead
