#include "tools/bench/footage.hpp"

#include <stdexcept>

#include "gst/lib/common/text.hpp"
#include "tools/common/samples.hpp"

namespace cllookahead::bench {

Footage::Footage(const std::string& path, Size size)
    : size_(size),
      caps_(gst_caps_from_string(
          format_text("video/x-raw,format=I420,width=%d,height=%d,pixel-aspect-ratio=1/1",
                      size.width, size.height)
              .c_str())) {
  Pipeline pipeline(
      "filesrc name=file ! decodebin ! videoconvertscale add-borders=false n-threads=0 ! "
      "appsink name=frames sync=false max-buffers=4");
  g_object_set(pipeline.element("file"), "location", path.c_str(), nullptr);
  g_object_set(pipeline.element("frames"), "caps", caps_.get(), nullptr);
  pipeline.play();
  constexpr size_t kMaxBytes = 1 << 30;
  for (size_t bytes = 0; bytes < kMaxBytes;) {
    const auto sample = next_sample(pipeline, "frames");
    if (!sample) break;
    GstBuffer* buffer = gst_sample_get_buffer(sample.get());
    auto& frame = frames_.emplace_back(gst_buffer_get_size(buffer));
    bytes += gst_buffer_extract(buffer, 0, frame.data(), frame.size());
  }
  if (frames_.size() < 2) throw std::runtime_error(path + " has fewer than two frames");
  caps_.reset(gst_caps_copy(caps_.get()));
  gst_caps_set_simple(caps_.get(), "framerate", GST_TYPE_FRACTION, kFrameRate, 1, nullptr);
}

const std::vector<uint8_t>& Footage::pixels(int64_t frame) const {
  const int64_t last = std::ssize(frames_) - 1;
  return frames_[last - std::abs(frame % (2 * last) - last)];
}

LumaView Footage::luma(int64_t frame) const {
  return {pixels(frame).data(), GST_ROUND_UP_4(size_.width), size_, {}};
}

BufferPtr Footage::buffer(int64_t frame) const {
  const std::vector<uint8_t>& bytes = pixels(frame);
  return BufferPtr(gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY,
                                               const_cast<uint8_t*>(bytes.data()), bytes.size(), 0,
                                               bytes.size(), nullptr, nullptr));
}

}  // namespace cllookahead::bench
