// What an encoder's input caps say.
#pragma once

#include <gst/video/video.h>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead::encode {

/// Read from the caps event, as GstVideoEncoder does not pass on a change of the field order or of
/// the HDR metadata alone.
class InputFormat {
 public:
  /// Throws ElementError unless `caps` describe raw video.
  explicit InputFormat(GstCaps* caps);
  InputFormat(const InputFormat&) = delete;
  InputFormat& operator=(const InputFormat&) = delete;

  /// Only to be read, and not to be referenced.
  [[nodiscard]] GstVideoCodecState* state() { return &state_; }
  [[nodiscard]] const GstVideoInfo& info() const { return state_.info; }
  [[nodiscard]] bool has_caps(const GstCaps* caps) const;
  /// Whether a stream's headers would say the same of the colours, HDR and stereo views.
  [[nodiscard]] bool looks_like(const InputFormat& other) const;

 private:
  CapsPtr caps_;
  GstVideoMasteringDisplayInfo display_{};
  GstVideoContentLightLevel light_{};
  GstVideoCodecState state_{};
};

}  // namespace cllookahead::encode
