// A buffer's pixels, fields and closed captions in the form that a codec takes.
#pragma once

#include <gst/video/video.h>

#include <array>
#include <optional>
#include <vector>

#include "gst/lib/common/mapped_frame.hpp"
#include "gst/lib/common/pointers.hpp"

namespace cllookahead::encode {

/// What a codec reads: the input's samples, perhaps in another layout, and at a size rounded up.
struct PictureFormat {
  GstVideoFormat layout = GST_VIDEO_FORMAT_UNKNOWN;
  int width = 0;
  int height = 0;
};

struct Fields {
  bool interlaced = false;
  bool top_first = true;
  bool repeats_first = false;
};

struct Plane {
  uint8_t* data = nullptr;  ///< Only to be read.
  int stride = 0;
};

/// Keeps the buffer mapped. Where it must be converted it holds a copy, and so it does where the
/// size was rounded up, with the last column and row repeated.
class Picture {
 public:
  /// `coded` is the video that the codec was opened for, whose size and colours the picture gets.
  /// Throws ElementError if the buffer does not hold a frame of `video`.
  Picture(GstBuffer* buffer, const GstVideoInfo& video, const GstVideoInfo& coded,
          const PictureFormat& format);

  std::vector<Plane> planes;
  Fields fields;
  /// The CEA-708 captions, each the payload of an ATSC A/53 SEI message.
  std::vector<std::vector<uint8_t>> captions;

 private:
  void convert(const GstVideoInfo& coded, GstVideoFormat layout);

  MappedFrame frame_;
  BufferPtr converted_buffer_;
  std::optional<MappedFrame> converted_;
  std::array<std::vector<uint8_t>, GST_VIDEO_MAX_PLANES> padded_;
};

}  // namespace cllookahead::encode
