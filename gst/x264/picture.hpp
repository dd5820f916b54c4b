// A buffer's pixels and closed captions in the form that libx264 takes.
#pragma once

#include <gst/video/video.h>

#include <array>
#include <vector>

#include "gst/common/mapped_frame.hpp"
#include "gst/x264/libx264.hpp"

namespace cllookahead::x264 {

/// Keeps the buffer mapped. Where the encoder's size was rounded up, it holds a copy with the last
/// column and row repeated.
class Picture {
 public:
  /// Throws ElementError if the buffer does not hold a frame of `video`.
  Picture(GstBuffer* buffer, const GstVideoInfo& video, const x264_param_t& encoder);

  [[nodiscard]] const x264_image_t& image() const { return image_; }

 private:
  MappedFrame frame_;
  std::array<std::vector<uint8_t>, GST_VIDEO_MAX_PLANES> padded_;
  x264_image_t image_{};
};

/// A buffer's CEA-708 captions as ATSC A/53 SEI messages. libx264 reads them only when it writes
/// the frame, so this must live until then.
class Captions {
 public:
  Captions() = default;
  explicit Captions(GstBuffer* buffer);

  x264_sei_t messages() { return {static_cast<int>(messages_.size()), messages_.data(), nullptr}; }

 private:
  std::vector<std::vector<uint8_t>> payloads_;
  std::vector<x264_sei_payload_t> messages_;
};

}  // namespace cllookahead::x264
