// The pinned pool: who is offered it, that it saves the copy, its bound, and its buffers' lives.
#include <set>

#include "tests/faults/device.hpp"

using namespace cllookahead;
using namespace cllookahead::test;
using faults::Fault;

namespace {

QueryPtr ask_for_pool(const Feed& feed) {
  QueryPtr query(
      gst_query_new_allocation(CapsPtr(gst_caps_from_string(feed.caps.c_str())).get(), TRUE));
  fail_unless(gst_pad_peer_query(feed.harness()->srcpad, query.get()));
  return query;
}

ObjectPtr<GstBufferPool> pool_in(const QueryPtr& query) {
  GstBufferPool* pool = nullptr;
  if (gst_query_get_n_allocation_pools(query.get()) > 0) {
    gst_query_parse_nth_allocation_pool(query.get(), 0, &pool, nullptr, nullptr, nullptr);
  }
  return ObjectPtr<GstBufferPool>(pool);
}

ObjectPtr<GstAllocator> allocator_in(const QueryPtr& query) {
  GstAllocator* allocator = nullptr;
  if (gst_query_get_n_allocation_params(query.get()) > 0) {
    gst_query_parse_nth_allocation_param(query.get(), 0, &allocator, nullptr);
  }
  return ObjectPtr<GstAllocator>(allocator);
}

GstVideoInfo info_of(const std::string& caps) {
  GstVideoInfo info;
  fail_unless(gst_video_info_from_caps(&info, CapsPtr(gst_caps_from_string(caps.c_str())).get()));
  return info;
}

const void* luma_of(GstBuffer* buffer) {
  GstMapInfo map;
  fail_unless(gst_buffer_map(buffer, &map, GST_MAP_READ));
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  const guint8* luma = map.data + (meta != nullptr ? meta->offset[0] : 0);
  gst_buffer_unmap(buffer, &map);
  return luma;
}

int count_uncopied(const std::vector<BufferPtr>& frames) {
  const faults::Record record = faults::record();
  return std::ranges::count_if(frames, [&](const BufferPtr& frame) {
    return record.uploaded.contains(luma_of(frame.get()));
  });
}

/// Writes a feed's film into the pool that it offers, as a decoder would.
class Writer {
 public:
  explicit Writer(const Feed& feed, GstVideoAlignment margins = {})
      : pool_(pool_in(ask_for_pool(feed))), info_(info_of(feed.caps)) {
    fail_unless(pool_ != nullptr);
    GstStructure* config = gst_buffer_pool_get_config(pool_.get());
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_ALIGNMENT);
    gst_buffer_pool_config_set_video_alignment(config, &margins);
    fail_unless(gst_buffer_pool_set_config(pool_.get(), config));
    fail_unless(gst_buffer_pool_set_active(pool_.get(), TRUE));
  }
  ~Writer() { gst_buffer_pool_set_active(pool_.get(), FALSE); }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  /// With white in its margins, which no result may depend on.
  [[nodiscard]] BufferPtr blank() const {
    GstBuffer* buffer = nullptr;
    fail_unless(gst_buffer_pool_acquire_buffer(pool_.get(), &buffer, nullptr) == GST_FLOW_OK);
    fail_unless(gst_buffer_memset(buffer, 0, 0xff, G_MAXSIZE) == gst_buffer_get_size(buffer));
    return BufferPtr(buffer);
  }

  [[nodiscard]] BufferPtr copy_of(const BufferPtr& original) const {
    BufferPtr buffer = blank();
    GstVideoFrame from;
    GstVideoFrame to;
    fail_unless(gst_video_frame_map(&from, &info_, original.get(), GST_MAP_READ));
    fail_unless(gst_video_frame_map(&to, &info_, buffer.get(), GST_MAP_WRITE));
    fail_unless(gst_video_frame_copy(&to, &from));
    gst_video_frame_unmap(&to);
    gst_video_frame_unmap(&from);
    gst_buffer_copy_into(buffer.get(), original.get(), GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    return buffer;
  }

  void push(Feed& feed, int count) const {
    while (count-- > 0) feed.push(copy_of(feed.frame(feed.pushed)));
  }

 private:
  ObjectPtr<GstBufferPool> pool_;
  GstVideoInfo info_;
};

}  // namespace

ELEMENT_TEST(frames_of_the_pool_are_uploaded_from_where_they_lie) {
  const GstVideoAlignment odd_margins{2, 3, 6, 11};
  for (const char* element : {kLookahead, "cllookahead depth=0", "clmotion bidirectional=true"}) {
    for (const auto& [caps, margins] : {std::pair{video_caps(64, 48), GstVideoAlignment{}},
                                        {video_caps(49, 35, "NV12"), {}},
                                        {video_caps(63, 33, "GRAY8"), odd_margins}}) {
      faults::behave({});
      Feed feed(on("opencl", element), video_caps(16, 16));
      feed.send_caps(caps);  // Only now does the harness say that it is not live.
      Writer(feed, margins).push(feed, 50);
      feed.finish();
      fail_unless_equals_int(count_uncopied(feed.out), 50);
      fail_unless_equals_int(faults::record().writes_to_busy_buffers, 0);
      expect_metas_of_the_cpu(feed, element);
    }
  }
}

ELEMENT_TEST(pinned_and_ordinary_frames_mix_through_a_flush) {
  for (const char* element : {kLookahead, kMotion}) {
    for (const bool live : {false, true}) {
      faults::behave({});
      Feed feed(on("opencl", element));
      gst_harness_set_live(feed.harness(), live);
      feed.send_caps(video_caps(48, 32));
      const Writer writer(feed);
      writer.push(feed, 41);
      feed.flush();
      feed.out.clear();
      feed.pushed = 0;
      for (const int run : {1, 30, 2, 13}) {
        writer.push(feed, run);
        feed.push(run);
      }
      feed.finish();
      fail_unless_equals_int(count_uncopied(feed.out), 46);
      fail_unless_equals_int(faults::record().writes_to_busy_buffers, 0);
      expect_metas_of_the_cpu(feed, element);
    }
  }
}

ELEMENT_TEST(pinned_frames_outlive_the_element_and_the_pool) {
  std::vector<BufferPtr> kept;
  {
    Feed feed(on("opencl"));
    Writer(feed).push(feed, 5);
    feed.finish();
    kept = std::move(feed.out);
  }
  fail_unless_equals_int(count_uncopied(kept), 5);
  fail_unless_equals_int(faults::mapped_buffers(), 5);
  const Feed film("identity");
  for (int index = 0; index < 5; ++index) {
    const BufferPtr original = film.frame(index);
    fail_unless(gst_buffer_memcmp(kept[index].get(), 0, luma_of(original.get()), 64 * 48) == 0);
    fail_unless_equals_int(gst_buffer_memset(kept[index].get(), 0, 0, 64 * 48), 64 * 48);
  }
  // A share keeps the block by itself.
  BufferPtr row(gst_buffer_copy_region(kept[4].get(), GST_BUFFER_COPY_MEMORY, 64 * 48 - 2, 4));
  kept.clear();
  fail_unless_equals_int(faults::mapped_buffers(), 1);
  const guint8 wiped_luma_and_grey[] = {0, 0, 128, 128};
  fail_unless(gst_buffer_memcmp(BufferPtr(gst_buffer_copy_deep(row.get())).get(), 0,
                                wiped_luma_and_grey, 4) == 0);
  row.reset();
  fail_unless_equals_int(faults::mapped_buffers(), 0);
  fail_unless_equals_int(
      faults::record().calls["clReleaseContext"] - faults::record().calls["clRetainContext"],
      faults::record().calls["clCreateContext"]);
}

ELEMENT_TEST(frames_past_the_bound_are_copied) {
  const size_t frame_bytes = info_of(video_caps(64, 48)).size;
  Feed feed(on("opencl") + format_text(" max-pinned-bytes=%zu", frame_bytes * 15 / 2));
  Writer(feed).push(feed, 30);
  feed.finish();
  fail_unless_equals_int(count_uncopied(feed.out), 7);
  expect_metas_of_the_cpu(feed, kLookahead);
}

ELEMENT_TEST(all_elements_together_pin_at_most_a_quarter_of_the_devices_memory) {
  faults::Behaviour behaviour;
  behaviour.memory_bytes = 40 << 20;
  faults::behave(behaviour);
  const Feed feeds[] = {Feed(on("opencl")), Feed(on("opencl"))};
  const int engines_own = faults::mapped_buffers();
  std::vector<BufferPtr> buffers;
  for (const Feed& feed : feeds) {
    const ObjectPtr<GstAllocator> allocator = allocator_in(ask_for_pool(feed));
    for (int count = 0; count < 2; ++count) {
      buffers.emplace_back(gst_buffer_new_allocate(allocator.get(), 3 << 20, nullptr));
    }
  }
  fail_unless_equals_int(faults::mapped_buffers() - engines_own, 3);
  fail_unless_equals_int(gst_buffer_get_size(buffers.back().get()), 3 << 20);
}

ELEMENT_TEST(pinned_memory_is_reused_and_follows_a_change_of_size) {
  const Feed feed(on("opencl"));
  const ObjectPtr<GstAllocator> allocator = allocator_in(ask_for_pool(feed));
  const int engines_own = faults::mapped_buffers();
  const auto use = [&](const std::vector<gsize>& sizes) {
    std::vector<BufferPtr> buffers;
    buffers.reserve(sizes.size());
    for (const gsize size : sizes) {
      buffers.emplace_back(gst_buffer_new_allocate(allocator.get(), size, nullptr));
    }
  };
  faults::behave({});
  for (int frame = 0; frame < 9; ++frame) use({frame % 2 == 0 ? 4000U : 1000U});
  fail_unless_equals_int(faults::record().calls["clEnqueueMapBuffer"], 2);
  use(std::vector<gsize>(10, 9000));
  fail_unless_equals_int(faults::mapped_buffers() - engines_own, 10);
}

ELEMENT_TEST(a_growing_pool_pins_one_frame_ahead_and_frees_it) {
  {
    const Feed feed(on("opencl"));
    const ObjectPtr<GstAllocator> allocator = allocator_in(ask_for_pool(feed));
    const int engines_own = faults::mapped_buffers();
    std::vector<BufferPtr> frames(5);
    for (BufferPtr& frame : frames) {
      frame.reset(gst_buffer_new_allocate(allocator.get(), 3 << 20, nullptr));
    }
    while (faults::mapped_buffers() - engines_own < 6) g_usleep(1000);
    // Frames that are reused need no more.
    for (BufferPtr& frame : frames) {
      frame.reset();
      frame.reset(gst_buffer_new_allocate(allocator.get(), 3 << 20, nullptr));
    }
    fail_unless_equals_int(faults::mapped_buffers() - engines_own, 6);
  }
  fail_unless_equals_int(faults::mapped_buffers(), 0);
}

ELEMENT_TEST(nothing_is_offered_where_it_would_save_no_copy) {
  for (const auto& [launch, format] : {std::pair{on("cpu"), "I420"},
                                       {on("opencl") + " max-pinned-bytes=0", "I420"},
                                       {on("opencl"), "YUY2"},
                                       {on("opencl"), "P010_10LE"}}) {
    const QueryPtr query = ask_for_pool(Feed(launch, video_caps(64, 48, format)));
    fail_unless(!pool_in(query) && !allocator_in(query), "%s, %s", launch.c_str(), format);
  }
}

ELEMENT_TEST(downstream_keeps_its_pool_and_its_memory) {
  const ObjectPtr<GstAllocator> own_memory(gst_allocator_find(GST_ALLOCATOR_SYSMEM));
  for (const std::string named_in : {"nothing", "pool", "query"}) {
    const ObjectPtr<GstBufferPool> pool(gst_video_buffer_pool_new());
    const Feed feed(on("opencl"));
    if (named_in == "pool") {
      GstStructure* config = gst_buffer_pool_get_config(pool.get());
      gst_buffer_pool_config_set_params(
          config, CapsPtr(gst_caps_from_string(feed.caps.c_str())).get(), 9000, 0, 0);
      gst_buffer_pool_config_set_allocator(config, own_memory.get(), nullptr);
      fail_unless(gst_buffer_pool_set_config(pool.get(), config));
    }
    Pipeline::probe(feed.harness()->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
                    [&](GstPadProbeInfo* info) {
                      GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
                      if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
                      gst_query_add_allocation_pool(query, pool.get(), 9000, 0, 0);
                      if (named_in == "query")
                        gst_query_add_allocation_param(query, own_memory.get(), nullptr);
                      return GST_PAD_PROBE_HANDLED;
                    });
    const QueryPtr query = ask_for_pool(feed);
    const ObjectPtr<GstAllocator> allocator = allocator_in(query);
    fail_unless(pool_in(query) == pool);
    fail_unless((allocator && allocator != own_memory) == (named_in == "nothing"));
  }
}

ELEMENT_TEST(stock_elements_write_into_pinned_memory) {
  for (const auto& [before, after] :
       {std::pair{"identity", "identity"},
        {"videoconvert ! video/x-raw,format=NV12", "videoconvert ! video/x-raw,format=Y444"},
        {"x264enc threads=1 ! avdec_h264 max-threads=1", "x264enc threads=1"},
        {"vp9enc deadline=1 ! vp9dec", "queue"}}) {
    faults::behave({});
    std::set<const void*> places;
    const Pipeline pipeline(
        format_text("videotestsrc num-buffers=20 ! %s ! %s ! %s name=it ! %s ! fakesink",
                    video_caps(80, 48).c_str(), before, on("opencl").c_str(), after));
    Pipeline::probe(pipeline.pad("it", "sink"), GST_PAD_PROBE_TYPE_BUFFER,
                    [&](GstPadProbeInfo* info) {
                      places.insert(luma_of(GST_PAD_PROBE_INFO_BUFFER(info)));
                      return GST_PAD_PROBE_OK;
                    });
    pipeline.run();
    const faults::Record record = faults::record();
    const int uncopied = std::ranges::count_if(
        places, [&](const void* place) { return record.uploaded.contains(place); });
    // A decoder may fill its first frames before it negotiates.
    fail_unless(uncopied >= 17, "%d after %s", uncopied, before);
  }
}

ELEMENT_TEST(a_failure_to_pin_only_costs_the_copy) {
  for (const auto& [fault, call] : {std::pair{Fault::kFailedCall, "clCreateCommandQueue"},
                                    {Fault::kFailedCall, "clCreateBuffer"},
                                    {Fault::kFailedCall, "clEnqueueMapBuffer"},
                                    {Fault::kFailedEvent, "clEnqueueMapBuffer"}}) {
    faults::behave({});
    Feed feed(on("opencl"));
    const Writer writer(feed);
    faults::behave(failing(fault, call, 1));
    writer.push(feed, 10);
    feed.finish();
    EXPECT_TEXT(faults::record().faulted_call, call);
    fail_unless_equals_int(count_uncopied(feed.out), 0);
    expect_metas_of_the_cpu(feed, kLookahead);
  }
}

ELEMENT_TEST(the_cpu_takes_over_frames_of_the_pool) {
  for (const char* element : {kLookahead, kMotion}) {
    warm_up(element);
    for (const Fault fault : {Fault::kFailedCall, Fault::kFailedEvent, Fault::kLostDevice}) {
      faults::behave(failing(fault, "clEnqueueWriteBufferRect", 15));
      Feed feed(on("auto", element), video_caps(48, 32));
      Writer(feed).push(feed, 80);
      feed.finish();
      EXPECT_MENTION(pop_report(feed.harness(), GST_MESSAGE_WARNING), "CL_OUT_OF_RESOURCES");
      expect_metas_of_the_cpu(feed, element);
      fail_if(pool_in(ask_for_pool(feed)));
    }
  }
}

ELEMENT_TEST(a_frame_that_a_silent_device_may_yet_read_is_never_written_again) {
  warm_up(kLookahead);
  for (const std::string backend : {"auto", "opencl"}) {
    faults::behave({});
    Feed feed(on(backend.c_str()) + " device-timeout=300000000");
    feed.send_caps(video_caps(48, 32));
    const Writer writer(feed);
    faults::behave(failing(Fault::kSilence, "clEnqueueWriteBufferRect", 1));
    writer.push(feed, 10);
    gst_harness_push_event(feed.harness(), gst_event_new_eos());
    const auto type = backend == "auto" ? GST_MESSAGE_WARNING : GST_MESSAGE_ERROR;
    EXPECT_MENTION(pop_report(feed.harness(), type), "timed out");
    if (backend == "auto") expect_metas_of_the_cpu(feed, kLookahead);

    // Neither a filter downstream nor the pool's next user gets at those pixels.
    const std::set<const void*> endangered = faults::record().uploaded;
    fail_unless(endangered.size() >= 10);
    for (const BufferPtr& frame : feed.out) {
      gst_buffer_memset(frame.get(), 0, 0, G_MAXSIZE);
      fail_if(endangered.contains(luma_of(frame.get())));
    }
    feed.out.clear();
    std::vector<BufferPtr> next(20);
    for (BufferPtr& frame : next) frame = writer.blank();
    fail_unless_equals_int(count_uncopied(next), 0);
  }
}
