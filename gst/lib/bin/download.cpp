#include "gst/lib/bin/download.hpp"

#include "gst/lib/common/mapped_frame.hpp"

namespace cllookahead::bin {

BufferPtr download(GstBuffer* frame, const GstVideoInfo& video) {
  const MappedFrame source(frame, video);
  GstVideoInfo whole;  // A crop meta may refer to more than the caps' size.
  gst_video_info_set_interlaced_format(&whole, video.finfo->format, video.interlace_mode,
                                       source.get()->info.width, source.get()->info.height);
  BufferPtr copy(gst_buffer_new_allocate(nullptr, whole.size, nullptr));
  // "Deep" leaves out the metas that refer to the frame's memory.
  constexpr int kAllButMemory = GST_BUFFER_COPY_METADATA | GST_BUFFER_COPY_DEEP;
  gst_buffer_copy_into(copy.get(), frame, static_cast<GstBufferCopyFlags>(kAllButMemory), 0, -1);
  gst_buffer_add_video_meta_full(copy.get(), source.get()->flags, whole.finfo->format, whole.width,
                                 whole.height, whole.finfo->n_planes, whole.offset, whole.stride);
  gst_video_frame_copy(MappedFrame(copy.get(), whole, GST_MAP_WRITE).get(), source.get());
  return copy;
}

}  // namespace cllookahead::bin
