#include "tools/bench/sources.hpp"

#include <map>
#include <mutex>
#include <vector>

#include "tools/common/samples.hpp"

namespace cllookahead::bench {
namespace {

BufferPtr stamped(BufferPtr buffer, int64_t frame, int frame_rate) {
  GST_BUFFER_DURATION(buffer.get()) = GST_SECOND / frame_rate;
  GST_BUFFER_PTS(buffer.get()) = frame * (GST_SECOND / frame_rate);
  return buffer;
}

/// The pool that is offered, or else an ordinary one, as a decoder would take.
ObjectPtr<GstBufferPool> negotiate_pool(GstPad* pad, GstCaps* caps, guint size) {
  const QueryPtr query(gst_query_new_allocation(caps, TRUE));
  GstBufferPool* pool = nullptr;
  if (gst_pad_peer_query(pad, query.get()) && gst_query_get_n_allocation_pools(query.get()) > 0) {
    gst_query_parse_nth_allocation_pool(query.get(), 0, &pool, nullptr, nullptr, nullptr);
  }
  if (pool == nullptr) pool = gst_buffer_pool_new();
  GstStructure* config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, size, 0, 0);
  gst_buffer_pool_set_config(pool, config);
  gst_buffer_pool_set_active(pool, TRUE);
  return ObjectPtr<GstBufferPool>(pool);
}

using PooledFrames = std::map<const uint8_t*, BufferPtr>;

PooledFrames write_into_pool(const Footage& footage, GstPad* pad, GstCaps* caps) {
  const ObjectPtr<GstBufferPool> pool = negotiate_pool(pad, caps, footage.pixels(0).size());
  PooledFrames frames;
  for (int64_t frame = 0; !frames.contains(footage.pixels(frame).data()); ++frame) {
    const std::vector<uint8_t>& pixels = footage.pixels(frame);
    GstBuffer* buffer = nullptr;
    gst_buffer_pool_acquire_buffer(pool.get(), &buffer, nullptr);
    gst_buffer_fill(buffer, 0, pixels.data(), pixels.size());
    frames.emplace(pixels.data(), buffer);
  }
  gst_buffer_pool_set_active(pool.get(), FALSE);
  return frames;
}

}  // namespace

Source::Source(const Footage& footage, int frame_rate)
    : caps(CapsPtr(gst_caps_copy(footage.caps()))),
      buffer([&footage, frame_rate](GstPad*, int64_t frame) {
        return stamped(footage.buffer(frame), frame, frame_rate);
      }) {
  gst_caps_set_simple(caps.get(), "framerate", GST_TYPE_FRACTION, frame_rate, 1, nullptr);
}

Source Source::from_pool(const Footage& footage, int frame_rate) {
  struct Shared {
    std::once_flag written;
    PooledFrames frames;
  };
  Source source(footage, frame_rate);
  source.buffer = [&footage, frame_rate, caps = source.caps, shared = std::make_shared<Shared>()](
                      GstPad* pad, int64_t frame) {
    std::call_once(shared->written,
                   [&] { shared->frames = write_into_pool(footage, pad, caps.get()); });
    const BufferPtr& written = shared->frames.at(footage.pixels(frame).data());
    // A share of it, as one memory can be mapped only 255 times at once.
    BufferPtr buffer(gst_buffer_new());
    gst_buffer_append_memory(buffer.get(),
                             gst_memory_share(gst_buffer_peek_memory(written.get(), 0), 0, -1));
    return stamped(std::move(buffer), frame, frame_rate);
  };
  return source;
}

Source Source::coded(const std::string& path) {
  Pipeline pipeline(
      "filesrc name=file ! parsebin ! appsink name=frames sync=false "
      "caps=video/x-h264;video/x-h265;video/x-vp8;video/x-vp9;video/x-av1");
  g_object_set(pipeline.element("file"), "location", path.c_str(), nullptr);
  pipeline.play();
  Source source;
  const auto frames = std::make_shared<std::vector<BufferPtr>>();
  while (const auto sample = next_sample(pipeline, "frames")) {
    source.caps = share(gst_sample_get_caps(sample.get()));
    frames->push_back(share(gst_sample_get_buffer(sample.get())));
  }
  if (frames->empty()) throw std::runtime_error(path + " has no coded video");
  source.buffer = [frames](GstPad*, int64_t frame) {
    BufferPtr buffer(gst_buffer_copy(frames->at(frame % frames->size()).get()));
    GST_BUFFER_DTS(buffer.get()) = GST_CLOCK_TIME_NONE;
    return stamped(std::move(buffer), frame, Footage::kFrameRate);
  };
  return source;
}

}  // namespace cllookahead::bench
