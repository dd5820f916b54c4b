// One open libx264 encoder.
#pragma once

#include <gst/gst.h>

#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "gst/common/pointers.hpp"
#include "gst/x264/caps.hpp"
#include "gst/x264/libx264.hpp"

GST_DEBUG_CATEGORY_EXTERN(clx264enc_debug);

namespace cllookahead::x264 {

struct Packet {
  std::span<const uint8_t> bytes;  ///< Valid until the codec's next call.
  int64_t pts = 0;
  int64_t dts = 0;
  bool keyframe = false;
};

/// Failures throw ElementError with libx264's own words.
class Codec {
 public:
  /// libx264's messages go to the debug log of `element`.
  Codec(x264_param_t wanted, GstElement* element);

  /// As libx264 adjusted them on opening.
  [[nodiscard]] const x264_param_t& parameters() const { return parameters_; }
  [[nodiscard]] int longest_delay() const;
  [[nodiscard]] bool has_delayed_frames() const;
  ParameterSets parameter_sets();

  /// Copies `picture`. Null asks for a delayed frame, after which no picture may follow.
  std::optional<Packet> encode(x264_picture_t* picture);

  /// Takes over the CRF, bitrate and VBV of `wanted`. Returns false if that needs a new encoder.
  bool change_rate(const x264_param_t& wanted);

 private:
  static void log(void* self, int level, const char* format, va_list arguments) noexcept;
  [[noreturn]] void fail(const std::string& what);

  GstElement* element_;
  std::mutex error_mutex_;  ///< libx264 logs from its own threads.
  StringPtr last_error_;
  x264_param_t parameters_{};
  Owned<x264_t, x264_encoder_close> handle_;  ///< Last, since it logs while closing.
};

}  // namespace cllookahead::x264
