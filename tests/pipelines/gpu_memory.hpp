// What the tests of frames in a GPU's memory share.
#pragma once

#include <string>
#include <vector>

#include "tests/pipelines/pipeline.hpp"

namespace cllookahead::test {

inline constexpr int kGpuFrames = 40;
inline const std::string kAnalysis = "cllookahead name=tested backend=cpu threads=1 depth=8";
inline const std::string kMotion = "clmotion name=tested backend=cpu threads=1 bidirectional=true";

/// Moving colour, which the scene detector reads too.
inline std::string colour_source(const char* format = "NV12", int frames = kGpuFrames) {
  return format_text("videotestsrc num-buffers=%d horizontal-speed=3 ! ", frames) +
         video_caps(100, 60, format);
}

/// A pool that blocks once `most` buffers are out.
inline std::shared_ptr<GstBufferPool> bounded_pool(guint most) {
  GstBufferPool* pool = gst_buffer_pool_new();
  GstStructure* config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, nullptr, 1, 0, most);
  fail_unless(gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE));
  return {pool, [](GstBufferPool* done) {
            gst_buffer_pool_set_active(ObjectPtr<GstBufferPool>(done).get(), FALSE);
          }};
}

inline BufferPtr acquire_from(GstBufferPool* pool) {
  GstBuffer* buffer = nullptr;
  fail_unless(gst_buffer_pool_acquire_buffer(pool, &buffer, nullptr) == GST_FLOW_OK);
  return BufferPtr(buffer);
}

/// A launch line with a fakesink added. Records what that gets, without holding its memory.
class MemoryRun {
 public:
  explicit MemoryRun(const std::string& launch)
      : pipeline(launch + " ! fakesink name=end enable-last-sample=false") {
    Pipeline::probe(pipeline.pad("end", "sink"), GST_PAD_PROBE_TYPE_BUFFER,
                    [this](GstPadProbeInfo* info) {
                      note(GST_PAD_PROBE_INFO_BUFFER(info));
                      return GST_PAD_PROBE_OK;
                    });
    gst_bus_set_sync_handler(
        pipeline.bus(),
        [](GstBus*, GstMessage* message, gpointer run) {
          if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING) {
            static_cast<MemoryRun*>(run)->warnings += report_text(message);
          }
          return GST_BUS_PASS;
        },
        this, nullptr);
  }

  /// All frames came out in `memory`, with the metas of that line in system memory.
  void expect(const char* memory, const std::string& reference) const {
    MemoryRun plain(reference);
    plain.pipeline.run();
    EXPECT_TEXT(warnings, "");
    fail_unless(!out.empty() && same_metas(plain.out, out), "%s", reference.c_str());
    expect_memory(memory);
  }
  void expect_memory(const char* memory) const {
    fail_if(memories.empty());
    for (const std::string& each : memories) EXPECT_MENTION(each, memory);
  }

  std::vector<BufferPtr> out;         ///< With no memory.
  std::vector<std::string> memories;  ///< The type of each frame's.
  std::vector<std::string> digests;   ///< Of each frame's bytes.
  std::string caps;
  std::string warnings;
  const Pipeline pipeline;

 private:
  void note(GstBuffer* frame) {
    constexpr int kMetasOnly = GST_BUFFER_COPY_METADATA | GST_BUFFER_COPY_DEEP;
    out.emplace_back(
        gst_buffer_copy_region(frame, static_cast<GstBufferCopyFlags>(kMetasOnly), 0, -1));
    memories.emplace_back(gst_buffer_peek_memory(frame, 0)->allocator->mem_type);
    std::vector<guint8> bytes(gst_buffer_get_size(frame));
    gst_buffer_extract(frame, 0, bytes.data(), bytes.size());
    digests.emplace_back(
        StringPtr(g_compute_checksum_for_data(G_CHECKSUM_MD5, bytes.data(), bytes.size())).get());
    const CapsPtr current(gst_pad_get_current_caps(pipeline.pad("end", "sink")));
    caps = StringPtr(gst_caps_to_string(current.get())).get();
  }
};

}  // namespace cllookahead::test
