// Frames in DMABuf and other GPU memory, from a stand-in for a decoder that has few surfaces.
#include <fcntl.h>
#include <gst/allocators/gstdmabuf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "gst/lib/common/mapped_frame.hpp"
#include "tests/pipelines/gpu_memory.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

const std::string kSize = ",width=100,height=60,framerate=25/1,pixel-aspect-ratio=1/1";
const std::string kSystem = "video/x-raw,format=NV12" + kSize;
const std::string kCuda = "video/x-raw(memory:CUDAMemory),format=NV12" + kSize;
const std::string kVa = "video/x-raw(memory:VAMemory),format=NV12" + kSize;
const std::string kOldDmaBuf = "video/x-raw(memory:DMABuf),format=NV12" + kSize;
const std::string kDrm = "video/x-raw(memory:DMABuf),format=DMA_DRM" + kSize + ",drm-format=NV12";
const std::string kDmaBuf = GST_CHECK_VERSION(1, 24, 0) ? kDrm : kOldDmaBuf;

CapsPtr parsed(const std::string& caps) { return CapsPtr(gst_caps_from_string(caps.c_str())); }

GstMemory* dmabuf_of(int file, gsize size) {
  return gst_dmabuf_allocator_alloc(ObjectPtr<GstAllocator>(gst_dmabuf_allocator_new()).get(), file,
                                    size);
}

/// With padded rows, as a GPU's surfaces have.
BufferPtr to_surface(GstBuffer* frame, bool is_dmabuf) {
  GstVideoInfo tight;
  fail_unless(gst_video_info_from_caps(&tight, parsed(kSystem).get()));
  GstVideoInfo wide = tight;
  GstVideoAlignment margins = {0, 4, 0, 28, {}};
  fail_unless(gst_video_info_align(&wide, &margins));
  BufferPtr surface(gst_buffer_new());
  if (is_dmabuf) {
    const int file = memfd_create("surface", 0);
    fail_unless(ftruncate(file, wide.size) == 0);
    gst_buffer_append_memory(surface.get(), dmabuf_of(file, wide.size));
  } else {
    gst_buffer_append_memory(surface.get(), gst_allocator_alloc(nullptr, wide.size, nullptr));
  }
  gst_buffer_memset(surface.get(), 0, 0, wide.size);
  gst_buffer_copy_into(surface.get(), frame, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  gst_buffer_add_video_meta_full(surface.get(), GST_VIDEO_FRAME_FLAG_NONE, wide.finfo->format,
                                 wide.width, wide.height, 2, wide.offset, wide.stride);
  gst_video_frame_copy(MappedFrame(surface.get(), tight, GST_MAP_WRITE).get(),
                       MappedFrame(frame, tight).get());
  return surface;
}

struct Surfaces {
  /// CUDA's and VA's are system memory here, which can be copied as theirs can.
  std::string caps = kDmaBuf;
  guint count = 0;  ///< 0 is unlimited.
  bool shows_count = false;
};

/// Turns an identity into a decoder that waits for a free surface, whatever happens meanwhile.
class Decoding : public MemoryRun {
 public:
  Decoding(const std::string& tested, const Surfaces& surfaces)
      : MemoryRun(colour_source() + " ! identity name=decoder ! " + tested),
        surfaces_(surfaces),
        pool_(bounded_pool(surfaces.count)) {
    Pipeline::probe(
        pipeline.pad("decoder", "src"),
        GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
        [this](GstPadProbeInfo* info) {
          if (GST_IS_BUFFER(info->data)) {
            info->data = decode(BufferPtr(GST_PAD_PROBE_INFO_BUFFER(info))).release();
          } else if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS) {
            gst_event_unref(GST_PAD_PROBE_INFO_EVENT(info));
            info->data = gst_event_new_caps(parsed(surfaces_.caps).get());
          } else if (GST_IS_QUERY(info->data) &&
                     GST_QUERY_TYPE(info->data) == GST_QUERY_ALLOCATION) {
            return GST_PAD_PROBE_HANDLED;
          }
          return GST_PAD_PROBE_OK;
        });
  }
  ~Decoding() { gst_element_set_state(pipeline.get(), GST_STATE_NULL); }

  std::atomic<guint> begun = 0;
  std::function<void(GstBuffer*)> on_frame = [](GstBuffer*) {};

 private:
  BufferPtr decode(const BufferPtr& frame) {
    ++begun;
    BufferPtr ticket = acquire_from(pool_.get());
    BufferPtr surface = to_surface(frame.get(), surfaces_.caps.find("DMABuf") != std::string::npos);
    if (surfaces_.shows_count) gst_buffer_add_parent_buffer_meta(surface.get(), ticket.get());
    gst_mini_object_set_qdata(GST_MINI_OBJECT(gst_buffer_peek_memory(surface.get(), 0)),
                              g_quark_from_static_string("ticket"), ticket.release(),
                              [](gpointer done) { gst_buffer_unref(GST_BUFFER_CAST(done)); });
    on_frame(surface.get());
    return surface;
  }

  Surfaces surfaces_;
  std::shared_ptr<GstBufferPool> pool_;
};

std::string plain(const std::string& tested) { return colour_source() + " ! " + tested; }

std::string contents_of(const std::string& path) {
  gchar* text = nullptr;
  gsize size = 0;
  fail_unless(g_file_get_contents(path.c_str(), &text, &size, nullptr) && size > 0);
  return {StringPtr(text).get(), size};
}

/// The memories that a decoder with these caps is offered by the launch line's "tested".
std::string offer_to(const std::string& decoder_caps, const std::string& launch) {
  const Pipeline pipeline(launch + " ! fakesink");
  const CapsPtr offer(
      gst_pad_query_caps(pipeline.pad("tested", "sink"), parsed(decoder_caps).get()));
  std::string memories;
  for (guint index = 0; index < gst_caps_get_size(offer.get()); ++index) {
    const StringPtr name(gst_caps_features_to_string(gst_caps_get_features(offer.get(), index)));
    if (memories.find(name.get()) == std::string::npos) memories += name.get();
  }
  return memories;
}

std::vector<std::string> all_readers() {
  return {
      kAnalysis,
      kMotion,
      "clfirstpass name=tested",
#ifdef CLLOOKAHEAD_HAVE_X264
      "clx264bin name=tested",
#endif
#ifdef CLLOOKAHEAD_HAVE_X265
      "clx265bin name=tested",
#endif
  };
}

}  // namespace

ELEMENT_TEST(surfaces_go_on_untouched_with_the_metas_of_system_memory) {
  for (const std::string& tested : {kAnalysis, kMotion}) {
    for (const std::string& caps : {kDmaBuf, kOldDmaBuf, kCuda, kVa}) {
      Decoding run(tested, {caps});
      Decoding untested("identity", {caps});
      run.pipeline.run();
      untested.pipeline.run();
      run.expect(untested.memories.at(0).c_str(), plain(tested));
      EXPECT_TEXT(run.caps, untested.caps);
      fail_unless(run.digests == untested.digests);
    }
  }
}

ELEMENT_TEST(a_change_of_colour_alone_is_a_cut_in_any_memory) {
  const auto cuts = [](const std::string& caps) {
    Feed feed(kAnalysis, caps);
    feed.caps = kSystem;
    feed.film = [](int, int x, int y) { return texture(0, x, y); };
    for (int index = 0; index < 30; ++index) {
      BufferPtr frame = feed.frame(index);
      if (index >= 15) gst_buffer_memset(frame.get(), 100 * 60, 220, 100 * 30);
      feed.push(to_surface(frame.get(), true));
    }
    feed.finish();
    return feed.frames_where([](const auto& info) { return info.scene_cut; });
  };
  EXPECT_TEXT(cuts(kSystem), "15");
  EXPECT_TEXT(cuts(kDmaBuf), "15");
}

ELEMENT_TEST(a_change_of_memory_keeps_the_gop) {
  Feed feed(kAnalysis, kSystem);
  for (const std::string& caps : {kDmaBuf, kSystem, kCuda}) {
    feed.send_caps(caps);
    feed.caps = kSystem;
    for (int count = 5; count-- > 0;) feed.push(to_surface(feed.frame(feed.pushed).get(), true));
  }
  feed.finish();
  fail_unless_equals_int(feed.out.size(), 15);
  EXPECT_TEXT(feed.idr_frames(), "0");
}

ELEMENT_TEST(the_log_and_the_first_pass_write_the_same_files) {
  const TemporaryFolder folder;
  const auto writers = [&](const char* name) {
    const std::string path = folder.path + name;
    return kAnalysis + " ! cllookaheadlog format=rates location=" + path +
           ".csv ! clfirstpass bitrate=100 location=" + path + ".log";
  };
  Decoding run(writers("/gpu"), {});
  run.pipeline.run();
  run.expect("dmabuf", plain(writers("/host")));
  for (const char* ending : {".csv", ".log", ".log.mbtree"}) {
    EXPECT_TEXT(contents_of(folder.path + "/gpu" + ending),
                contents_of(folder.path + "/host" + ending));
  }
}

ELEMENT_TEST(memory_that_cannot_be_read_is_refused_in_negotiation) {
  for (const std::string& tested : all_readers()) {
    const Pipeline pipeline(tested + " ! fakesink");
    const auto accepts = [&](const std::string& caps) {
      return gst_pad_query_accept_caps(pipeline.pad("tested", "sink"), parsed(caps).get());
    };
    const std::string texture = "video/x-raw(memory:GLMemory),format=RGBA" + kSize;
    fail_unless(accepts(kDmaBuf) && accepts(texture + ",texture-target=2D"));
    for (const std::string& caps :
         {kDrm + ":0x0100000000000002", "video/x-raw(memory:DMABuf),format=NV12_4L4" + kSize,
          texture + ",texture-target=external-oes",
          "video/x-raw(memory:NVMM),format=NV12" + kSize}) {
      fail_if(accepts(caps), "%s takes %s", tested.c_str(), caps.c_str());
      EXPECT_TEXT(offer_to(caps, tested), "");
      EXPECT_TEXT(offer_to(caps + ";" + kSystem, tested), "memory:SystemMemory");
    }
  }
}

ELEMENT_TEST(a_decoder_is_offered_its_memory_if_downstream_names_it_or_it_has_no_other) {
  const std::string both = kCuda + ";" + kSystem;
  for (const std::string& tested : all_readers()) {
    EXPECT_TEXT(offer_to(both, tested), "memory:SystemMemory");
    EXPECT_TEXT(offer_to(kCuda, tested), "memory:CUDAMemory");
  }
  const auto before = [](const std::string& caps) {
    return kAnalysis + " ! clmotion ! cllookaheadlog ! capsfilter caps=\"" + caps + '"';
  };
  EXPECT_TEXT(offer_to(both, before(both)), "memory:CUDAMemorymemory:SystemMemory");
  // Such a DMABuf may be tiled.
  EXPECT_TEXT(offer_to(kOldDmaBuf + ";" + kSystem, before(kOldDmaBuf + ";" + kSystem)),
              "memory:SystemMemory");

  const Pipeline pipeline(before(kSystem) + " ! fakesink");
  fail_if(gst_pad_query_accept_caps(pipeline.pad("tested", "sink"), parsed(kCuda).get()));
}

ELEMENT_TEST(a_decoder_is_asked_for_the_held_frames_and_offered_no_pinned_memory) {
  const Feed feed("cllookahead backend=cpu depth=8 batching=false", kCuda);
  const Feed on_device("cllookahead backend=opencl", "");
  const auto ask = [](const Feed& tested, const std::string& caps) {
    QueryPtr query(gst_query_new_allocation(parsed(caps).get(), TRUE));
    fail_unless(gst_pad_peer_query(tested.harness()->srcpad, query.get()));
    return query;
  };
  guint least = 0;
  gst_query_parse_nth_allocation_pool(ask(feed, kCuda).get(), 0, nullptr, nullptr, &least, nullptr);
  fail_unless_equals_int(least, 10);
  fail_unless_equals_int(gst_query_get_n_allocation_pools(ask(on_device, kSystem).get()), 1);
  fail_unless_equals_int(gst_query_get_n_allocation_pools(ask(on_device, kCuda).get()), 0);
}

ELEMENT_TEST(few_surfaces_that_can_be_copied_change_nothing) {
  for (const bool shows_count : {true, false}) {
    Decoding run(kAnalysis, {kCuda, 4, shows_count});
    run.pipeline.run();
    run.expect("SystemMemory", plain(kAnalysis));
  }
}

ELEMENT_TEST(dmabufs_that_suffice_without_batches_change_nothing) {
  for (const bool shows_count : {true, false}) {
    Decoding run(kAnalysis, {kDmaBuf, 10, shows_count});
    run.pipeline.run();
    run.expect("dmabuf", plain(kAnalysis));
  }
}

ELEMENT_TEST(too_few_dmabufs_shorten_the_window_with_a_warning) {
  for (const bool shows_count : {true, false}) {
    Decoding run(kAnalysis, {kDmaBuf, 4, shows_count});
    run.pipeline.run();
    EXPECT_MENTION(run.warnings, "depth=8 must hold 9 frames");
    fail_unless_equals_int(run.out.size(), kGpuFrames);
    run.expect_memory("dmabuf");
    // A drain at each fourth frame would leave that one with nothing to see.
    for (int index = 20; index < 30; ++index) fail_if(frame_info(run.out[index]).n_coming == 0);
  }
}

ELEMENT_TEST(a_pause_or_a_slow_source_is_no_lack_of_surfaces) {
  constexpr gulong kPause = 1'300'000;
  const std::string tested = kAnalysis + " batching=false";
  Decoding pausing(tested, {});
  pausing.on_frame = [](GstBuffer* surface) {
    if (GST_BUFFER_OFFSET(surface) == 20) g_usleep(kPause);
  };
  Decoding slow(tested, {});
  slow.on_frame = [](GstBuffer* surface) {
    if (GST_BUFFER_OFFSET(surface) == 2) GST_BUFFER_DURATION(surface) = kPause * GST_USECOND;
    if (GST_BUFFER_OFFSET(surface) == 3) g_usleep(kPause);
  };
  gst_element_set_state(slow.pipeline.get(), GST_STATE_PLAYING);
  pausing.pipeline.run();
  pausing.expect("dmabuf", plain(tested));
  EXPECT_TEXT(slow.pipeline.wait() + slow.warnings, "");
}

ELEMENT_TEST(a_decoder_that_waits_for_a_surface_can_be_flushed) {
  Decoding run(kAnalysis, {kDmaBuf, 4});
  gst_element_set_state(run.pipeline.get(), GST_STATE_PAUSED);
  while (run.begun < 5) g_usleep(1000);
  const auto flags = static_cast<GstSeekFlags>(GST_SEEK_FLAG_FLUSH);
  fail_unless(gst_element_seek_simple(run.pipeline.get(), GST_FORMAT_TIME, flags, GST_SECOND));
  while (run.begun < 10) g_usleep(1000);
}

ELEMENT_TEST(a_surface_that_cannot_be_mapped_is_an_error_after_the_good_ones) {
  Decoding run(kAnalysis, {});
  run.on_frame = [](GstBuffer* surface) {
    if (GST_BUFFER_OFFSET(surface) != 5) return;
    gst_buffer_replace_all_memory(
        surface, dmabuf_of(open("/dev/null", O_RDONLY), gst_buffer_get_size(surface)));
  };
  gst_element_set_state(run.pipeline.get(), GST_STATE_PLAYING);
  EXPECT_MENTION(run.pipeline.wait(), "cannot be mapped");
  fail_unless_equals_int(run.out.size(), 5);
}

ELEMENT_TEST(the_bins_code_few_surfaces_as_they_do_system_memory) {
  for (const std::string& bin : all_readers()) {
    if (!bin.starts_with("clx26")) continue;
    const std::string tested =
        bin + (bin.starts_with("clx264") ? " threads=1" : " option-string=pools=none");
    Decoding run(tested, {kDmaBuf, 2});
    MemoryRun reference(plain(tested));
    run.pipeline.run();
    reference.pipeline.run();
    EXPECT_TEXT(run.warnings, "");
    fail_unless(run.digests.size() == kGpuFrames && run.digests == reference.digests);
  }
}
