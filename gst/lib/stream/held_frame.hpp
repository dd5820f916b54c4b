// A frame inside an analysing element.
#pragma once

#include <exception>
#include <optional>
#include <vector>

#include "gst/lib/common/frame_clock.hpp"
#include "gst/lib/common/pixels.hpp"
#include "gst/lib/common/pointers.hpp"
#include "gst/lib/stream/host_picture.hpp"

namespace cllookahead {

class HeldFrame {
 public:
  /// Maps the buffer, unless it is in a GPU's memory and so has a `picture` to be downloaded to.
  /// Throws ElementError if it does not fit `info`.
  HeldFrame(BufferPtr buffer, const GstVideoInfo& info, std::optional<HostPicture> picture);

  [[nodiscard]] GstBuffer* buffer() const { return buffer_.get(); }
  /// For a frame in a GPU's memory, points the engine's views at a copy; `chroma_read` may be null.
  /// Call it once, on any thread. A failure is thrown by `make_writable`, so that the frames before
  /// this one still go out.
  void download(LumaView& luma_read, ChromaViews* chroma_read);
  /// For a frame in a GPU's memory: gives upstream its buffer back.
  void replace_buffer(BufferPtr copy);
  /// Unmaps the pixels, so those of `luma` and `chroma` are no longer valid. They are not copied.
  GstBuffer* make_writable();
  BufferPtr release();

  LumaView luma;  ///< In a GPU's memory it has only a size, and `chroma` nothing.
  ChromaViews chroma;
  Size whole_size;
  GstVideoRectangle visible;       ///< The part of the whole frame that a crop meta leaves.
  guint64 number = 0;              ///< From 0 at a start or flush.
  bool starts_new_stream = false;  ///< Without a flush, as at a join of `concat`.
  bool holds_surface = false;      ///< Upstream's own, in a GPU's memory.
  FrameTime time;
  /// The serialized events that arrived between this frame and the next.
  std::vector<EventPtr> events_after;

 private:
  struct Download {
    BufferPtr source;  ///< Its own reference, as `buffer_` may be replaced meanwhile.
    GstVideoInfo info;
    HostPicture picture;
    std::exception_ptr failure;
  };

  BufferPtr buffer_;
  std::optional<MappedFrame> mapped_;
  std::optional<Download> download_;
};

}  // namespace cllookahead
