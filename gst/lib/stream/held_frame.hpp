// A frame inside an analysing element.
#pragma once

#include <optional>
#include <vector>

#include "gst/lib/common/frame_clock.hpp"
#include "gst/lib/common/pixels.hpp"
#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

class HeldFrame {
  // First, as the views below are made from them.
  BufferPtr buffer_;
  std::optional<MappedFrame> mapped_;

 public:
  /// Maps the buffer. Throws ElementError if it does not fit `info`.
  HeldFrame(BufferPtr buffer, const GstVideoInfo& info);

  [[nodiscard]] GstBuffer* buffer() const { return buffer_.get(); }
  /// Unmaps the pixels, so those of `luma` and `chroma` are no longer valid. They are not copied.
  GstBuffer* make_writable();
  BufferPtr release();

  LumaView luma;
  ChromaViews chroma;
  Size whole_size;
  GstVideoRectangle visible;       ///< The part of the whole frame that a crop meta leaves.
  guint64 number = 0;              ///< From 0 at a start or flush.
  bool starts_new_stream = false;  ///< Without a flush, as at a join of `concat`.
  FrameTime time;
  /// The serialized events that arrived between this frame and the next.
  std::vector<EventPtr> events_after;
};

}  // namespace cllookahead
