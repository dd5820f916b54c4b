// A frame inside an analysing element.
#pragma once

#include <optional>
#include <vector>

#include "engine/core/luma.hpp"
#include "gst/common/mapped_frame.hpp"
#include "gst/common/pointers.hpp"
#include "gst/stream/frame_clock.hpp"

namespace cllookahead {

class HeldFrame {
 public:
  /// Maps the buffer. Throws ElementError if it does not fit `info`.
  HeldFrame(BufferPtr buffer, const GstVideoInfo& info);

  [[nodiscard]] GstBuffer* buffer() const { return buffer_.get(); }
  /// Unmaps the pixels, so `luma` is no longer valid. They are not copied.
  GstBuffer* make_writable();
  BufferPtr release();

  LumaView luma;   ///< The visible part.
  int crop_x = 0;  ///< Where that part lies in the whole frame.
  int crop_y = 0;
  Size whole;
  guint64 number = 0;              ///< From 0 at a start or flush.
  bool starts_new_stream = false;  ///< Without a flush, as at a join of `concat`.
  FrameTime time;
  /// The serialized events that arrived between this frame and the next.
  std::vector<EventPtr> events_after;

 private:
  BufferPtr buffer_;
  std::optional<MappedFrame> mapped_;
};

}  // namespace cllookahead
