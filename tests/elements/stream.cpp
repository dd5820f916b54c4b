// The stream handling of cllookahead: order, draining, flushing, latency and allocation.
#include <malloc.h>

#include "tests/elements/feed.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr const char* kElement = "cllookahead backend=cpu threads=1 depth=20";

GstEvent* marker(GstEventType type = GST_EVENT_CUSTOM_DOWNSTREAM) {
  return gst_event_new_custom(type, gst_structure_new_empty("marker"));
}

/// Pushes frames until one comes out, and returns how many are held then.
int fill(Feed& feed) {
  while (feed.out.empty()) feed.push(1);
  return feed.pushed - 1;
}

void expect_all_in_order(const Feed& feed) {
  fail_unless_equals_int(feed.out.size(), feed.pushed);
  for (int index = 0; index < feed.pushed; ++index) {
    fail_unless_equals_int(GST_BUFFER_OFFSET(feed.out[index].get()), index);
    fail_unless_equals_int(frame_info(feed.out[index]).frame_number, index);
  }
}

void expect_no_reference_into(const BufferPtr& first_after_break) {
  const GstClLookaheadFrameInfo info = frame_info(first_after_break);
  fail_unless(info.frame_type == GST_CL_LOOKAHEAD_FRAME_IDR && info.prev_cost == info.intra_cost);
  const GstClLookaheadBlockInfo blocks = block_info(first_after_break);
  fail_unless(std::all_of(blocks.motion, blocks.motion + blocks.columns * blocks.rows,
                          [](auto vector) { return vector.x == 0 && vector.y == 0; }));
}

QueryPtr ask_allocation(const Feed& feed) {
  QueryPtr query(
      gst_query_new_allocation(CapsPtr(gst_caps_from_string(feed.caps.c_str())).get(), TRUE));
  fail_unless(gst_pad_peer_query(feed.harness()->srcpad, query.get()));
  return query;
}

std::pair<guint, guint> pool_limits(const QueryPtr& query) {
  std::pair<guint, guint> limits;
  fail_unless_equals_int(gst_query_get_n_allocation_pools(query.get()), 1);
  gst_query_parse_nth_allocation_pool(query.get(), 0, nullptr, nullptr, &limits.first,
                                      &limits.second);
  return limits;
}

void answer_allocation_with(const Feed& feed, const std::function<void(GstQuery*)>& answer) {
  using Answer = std::function<void(GstQuery*)>;
  gst_pad_add_probe(
      feed.harness()->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
      [](GstPad*, GstPadProbeInfo* info, gpointer fill_in) {
        if (GST_QUERY_TYPE(info->data) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
        (*static_cast<Answer*>(fill_in))(GST_PAD_PROBE_INFO_QUERY(info));
        return GST_PAD_PROBE_HANDLED;
      },
      new Answer(answer), [](gpointer fill_in) { delete static_cast<Answer*>(fill_in); });
}

/// Feeds frames from a pool of exactly `size` buffers. Returns whether any was copied.
bool feed_from_pool(Feed& feed, guint size) {
  const ObjectPtr<GstBufferPool> pool(gst_buffer_pool_new());
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, nullptr, gst_buffer_get_size(feed.frame(0).get()), size,
                                    size);
  fail_unless(gst_buffer_pool_set_config(pool.get(), config));
  fail_unless(gst_buffer_pool_set_active(pool.get(), TRUE));
  bool copied = false;
  for (int index = 0; index < 300; ++index) {
    GstBufferPoolAcquireParams no_wait = {};
    no_wait.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT;
    GstBuffer* buffer = nullptr;
    fail_unless(gst_buffer_pool_acquire_buffer(pool.get(), &buffer, &no_wait) == GST_FLOW_OK,
                "the pool ran dry at frame %d", index);
    gst_buffer_memset(buffer, 0, index, gst_buffer_get_size(buffer));
    feed.push(BufferPtr(buffer));
    for (const BufferPtr& out : feed.out) copied = copied || out->pool != pool.get();
    feed.out.clear();
  }
  feed.finish();
  feed.out.clear();
  gst_buffer_pool_set_active(pool.get(), FALSE);
  return copied;
}

}  // namespace

ELEMENT_TEST(every_frame_comes_out_whatever_the_length) {
  for (const int length : {0, 1, 19, 20, 21, 200}) {
    Feed feed(kElement);
    feed.finish(length);
    expect_all_in_order(feed);
    EXPECT_TEXT(feed.places_of("eos"), std::to_string(length));
  }
}

// AddressSanitizer has an allocator of its own, which mallinfo2 does not see.
#ifndef __SANITIZE_ADDRESS__
/// With the blocks that are mapped one by one, as a growing array soon is.
static size_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

ELEMENT_TEST(a_long_stream_keeps_memory_flat) {
  Feed feed(kElement, video_caps(16, 16, "GRAY8"));
  const BufferPtr pictures[] = {feed.frame(0), feed.frame(1)};
  size_t early_use = 0;
  size_t frames_out = 0;
  for (int index = 0; index < 100'000; ++index) {
    BufferPtr buffer(gst_buffer_copy(pictures[index % 2].get()));
    GST_BUFFER_PTS(buffer.get()) = index * kFrameDuration;
    if (feed.offer(std::move(buffer)) != GST_FLOW_OK) break;
    frames_out += std::exchange(feed.out, {}).size();
    feed.events.clear();
    while (EventPtr(gst_harness_try_pull_event(feed.harness()))) continue;
    while (pop_message(feed.harness(), GST_MESSAGE_ANY)) continue;
    if (index == 5'000) early_use = heap_in_use();
  }
  fail_unless(heap_in_use() < early_use + 500'000);  // Less than 6 bytes a frame.
  feed.finish();
  fail_unless_equals_int(frames_out + feed.out.size(), 100'000);
}
#endif

ELEMENT_TEST(depth_zero_adds_no_delay) {
  Feed feed("cllookahead backend=cpu depth=0");
  feed.film = shots({15});
  for (size_t count = 1; count <= 20; ++count) {
    feed.push(1);
    fail_unless_equals_int(feed.out.size(), count);
  }
  fail_unless_equals_uint64(gst_harness_query_latency(feed.harness()), 0);
  EXPECT_TEXT(feed.frames_where([](const auto& info) { return info.scene_cut; }), "15");
}

ELEMENT_TEST(pixels_pass_without_a_copy_and_flags_stay_on_their_frame) {
  Feed feed(kElement);
  std::vector<BufferPtr> shared;
  for (int index = 0; index < 120; ++index) {
    shared.push_back(feed.frame(index));
    if (index == 100) GST_BUFFER_FLAG_SET(shared.back().get(), GST_BUFFER_FLAG_DISCONT);
    feed.push(share(shared.back().get()));
  }
  feed.finish();
  expect_all_in_order(feed);
  for (int index = 0; index < 120; ++index) {
    GstBuffer* out = feed.out[index].get();
    fail_unless(gst_buffer_peek_memory(out, 0) == gst_buffer_peek_memory(shared[index].get(), 0));
    fail_unless(GST_BUFFER_PTS(out) == index * kFrameDuration);
    fail_unless(GST_BUFFER_IS_DISCONT(out) == (index == 100));
    fail_if(meta_structure(shared[index].get(), GST_CL_LOOKAHEAD_FRAME_META_NAME));
  }
}

ELEMENT_TEST(serialized_events_keep_their_place_without_a_drain) {
  Feed feed(kElement);
  feed.push(3);
  feed.send(marker());
  feed.push(4);
  feed.send(gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "title", nullptr)));
  feed.send(marker());
  feed.send_caps(feed.caps);
  feed.send_segment();
  feed.send(marker(GST_EVENT_CUSTOM_DOWNSTREAM_OOB));
  ask_allocation(feed);
  fail_unless(feed.out.empty());
  feed.finish(100);
  EXPECT_TEXT(feed.places_of("marker"), "0 3 7");
  EXPECT_TEXT(feed.places_of("tag"), "7");
  EXPECT_TEXT(feed.idr_frames(), "0");
}

ELEMENT_TEST(breaks_drain_and_the_gop_goes_on) {
  const std::function<void(Feed&)> breaks[] = {
      [](Feed& feed) { feed.send(gst_event_new_gap(10 * kFrameDuration, 1)); },
      [](Feed& feed) { feed.send(gst_event_new_segment_done(GST_FORMAT_TIME, 0)); },
      [](Feed& feed) { feed.send_segment(10 * kFrameDuration, GST_SECOND); },
      [](Feed& feed) {
        gst_pad_peer_query(feed.harness()->srcpad, QueryPtr(gst_query_new_drain()).get());
      }};
  for (const auto& make_break : breaks) {
    Feed feed(kElement);
    feed.push(10);
    make_break(feed);
    expect_all_in_order(feed);
    for (const auto& [place, event] : feed.events) fail_unless(place == 0 || place == 10);
    fail_unless_equals_int(frame_info(feed.out.back()).backward_distance, 0);
    feed.finish(10);
    expect_all_in_order(feed);
    EXPECT_TEXT(feed.idr_frames(), "0");
  }
}

ELEMENT_TEST(new_caps_or_a_new_stream_drain_and_forget_references) {
  Feed feed(kElement);
  feed.push(10);
  feed.send_caps(video_caps(96, 64, "NV12"));
  expect_all_in_order(feed);
  feed.push(5);
  feed.send(gst_event_new_stream_start("another"));
  expect_all_in_order(feed);
  feed.finish(5);
  expect_all_in_order(feed);
  EXPECT_TEXT(feed.places_of("caps"), "10");
  EXPECT_TEXT(feed.places_of("stream-start"), "15");
  expect_no_reference_into(feed.out[10]);
  expect_no_reference_into(feed.out[15]);
  fail_unless(!frame_info(feed.out[10]).scene_cut && frame_info(feed.out[15]).scene_cut);
  fail_unless(block_info(feed.out[9]).width == 64 && block_info(feed.out[10]).width == 96);
}

ELEMENT_TEST(a_new_negotiation_does_not_send_caps_ahead_of_their_frames) {
  for (const bool asks_for_pool : {false, true}) {
    Feed feed(kElement);
    feed.push(10);
    feed.send_caps(feed.caps + ",interlace-mode=interleaved");
    gst_harness_push_upstream_event(feed.harness(), gst_event_new_reconfigure());
    if (asks_for_pool) {
      const CapsPtr caps(gst_caps_from_string(feed.caps.c_str()));
      const QueryPtr query(gst_query_new_allocation(caps.get(), TRUE));
      fail_unless(gst_pad_peer_query(feed.harness()->srcpad, query.get()));
      fail_unless(gst_query_get_n_allocation_pools(query.get()) > 0);
    }
    feed.finish(5);
    expect_all_in_order(feed);
    EXPECT_TEXT(feed.places_of("caps"), "10");
    EXPECT_TEXT(feed.idr_frames(), "0");
  }
}

ELEMENT_TEST(a_flush_drops_frames_and_references_but_not_tags) {
  Feed feed(kElement);
  feed.push(10);
  feed.send(marker());
  feed.send(gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "title", nullptr)));
  feed.flush();
  feed.finish(5);
  fail_unless_equals_int(feed.out.size(), 5);
  fail_unless(GST_BUFFER_OFFSET(feed.out[0].get()) == 10 &&
              frame_info(feed.out[0]).frame_number == 0);
  expect_no_reference_into(feed.out[0]);
  EXPECT_TEXT(feed.places_of("marker"), "");
  EXPECT_TEXT(feed.places_of("tag"), "0");
}

ELEMENT_TEST(late_frames_are_never_dropped) {
  Feed feed(std::string(kElement) + " qos=true");
  fail_unless(gst_harness_push_upstream_event(
      feed.harness(), gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 4, 3600 * GST_SECOND, 0)));
  feed.finish(30);
  expect_all_in_order(feed);
}

ELEMENT_TEST(a_refusal_during_the_last_drain_is_reported) {
  Feed feed(kElement);
  feed.push(5);
  gst_pad_unlink(GST_PAD_PEER(feed.harness()->sinkpad), feed.harness()->sinkpad);
  gst_harness_push_event(feed.harness(), gst_event_new_eos());
  fail_if(pop_report(feed.harness()).empty());
}

ELEMENT_TEST(latency_is_the_frames_held) {
  int delays[2] = {};
  for (const bool live : {false, true}) {
    Feed feed(kElement, "");
    gst_harness_set_live(feed.harness(), live);
    gst_harness_set_upstream_latency(feed.harness(), 7 * GST_MSECOND);
    feed.send_caps("video/x-raw,format=I420,width=64,height=48,framerate=10/1");
    feed.send_segment();
    fail_unless(pop_message(feed.harness(), GST_MESSAGE_LATENCY) != nullptr);
    const GstClockTime reported = gst_harness_query_latency(feed.harness());
    delays[live] = fill(feed);
    fail_unless_equals_uint64(reported, (7 + 100 * delays[live]) * GST_MSECOND);
  }
  fail_unless(20 <= delays[true] && delays[true] <= delays[false]);
}

ELEMENT_TEST(latency_follows_the_timestamps_at_a_variable_rate) {
  Feed feed(kElement, "video/x-raw,format=I420,width=64,height=48,framerate=0/1");
  fail_unless(gst_harness_query_latency(feed.harness()) > 0);
  GstClockTime now = 0;
  for (const GstClockTime interval : {10 * GST_MSECOND, 200 * GST_MSECOND}) {
    while (pop_message(feed.harness(), GST_MESSAGE_LATENCY)) continue;
    for (int count = 0; count < 150; ++count) {
      BufferPtr buffer = feed.frame(feed.pushed);
      GST_BUFFER_PTS(buffer.get()) = now += interval;
      GST_BUFFER_DURATION(buffer.get()) = GST_CLOCK_TIME_NONE;
      feed.push(std::move(buffer));
    }
    fail_unless(pop_message(feed.harness(), GST_MESSAGE_LATENCY) != nullptr);
    fail_unless_equals_uint64(gst_harness_query_latency(feed.harness()),
                              now - GST_BUFFER_PTS(feed.out.back().get()));
  }
}

ELEMENT_TEST(allocation_counts_held_frames_and_passes_on_only_downstreams_metas) {
  Feed feed(kElement);
  const guint held = fill(feed) + 1;
  guint most = 0;
  bool video_meta = false;
  answer_allocation_with(feed, [&](GstQuery* query) {
    gst_query_add_allocation_pool(query, nullptr, 4608, 3, most);
    if (video_meta) gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  });
  fail_unless(pool_limits(ask_allocation(feed)) == std::pair(held + 3, 0U));
  fail_unless_equals_int(gst_query_get_n_allocation_metas(ask_allocation(feed).get()), 0);

  most = 8;  // This pool cannot grow that far, so it is withdrawn.
  video_meta = true;
  fail_unless(pool_limits(ask_allocation(feed)) == std::pair(held + 3, 0U));
  fail_unless(
      gst_query_find_allocation_meta(ask_allocation(feed).get(), GST_VIDEO_META_API_TYPE, nullptr));
}

ELEMENT_TEST(a_pool_sized_from_the_query_needs_no_copy) {
  Feed feed(kElement);
  answer_allocation_with(feed, [](GstQuery*) {});
  fail_if(feed_from_pool(feed, pool_limits(ask_allocation(feed)).first));
}

ELEMENT_TEST(a_pool_of_four_buffers_does_not_stall) {
  Feed feed(kElement);
  fail_unless(feed_from_pool(feed, 4));
}

ELEMENT_TEST(a_changed_setting_holds_from_the_next_frame) {
  Feed feed(kElement);
  feed.push(10);
  g_object_set(feed.element(), "depth", 20, nullptr);
  feed.push(5);
  fail_unless(feed.out.empty());
  g_object_set(feed.element(), "depth", 0, nullptr);
  feed.push(1);
  expect_all_in_order(feed);
  fail_unless(frame_info(feed.out[14]).depth == 20 && frame_info(feed.out[15]).depth == 0);
  EXPECT_TEXT(feed.idr_frames(), "0 15");
  fail_unless_equals_uint64(gst_harness_query_latency(feed.harness()), 0);
}

ELEMENT_TEST(the_latency_stays_valid_at_the_lowest_frame_rate) {
  const Feed feed("cllookahead backend=cpu",
                  "video/x-raw,format=I420,width=64,height=48,framerate=1/2147483647");
  const GstClockTime latency = gst_harness_query_latency(feed.harness());
  fail_unless(latency > 3600 * GST_SECOND && latency < G_MAXINT64);
}
