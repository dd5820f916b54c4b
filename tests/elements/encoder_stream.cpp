// The encoders as elements: timestamps, events, caps and bad input.
#include <cstring>
#include <tuple>

#include "tests/elements/encoding.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

ELEMENT_TEST(decoding_times_step_a_frame_at_a_time_and_metas_follow) {
  Encoding encoding;
  encoding.play(kPlan).finish();
  const GstClockTime start = encoding.output.front()->pts;
  for (size_t i = 0; const BufferPtr& buffer : encoding.output) {
    fail_unless_equals_uint64(buffer->dts, start + i++ * kFrameDuration - 2 * kFrameDuration);
    GstClLookaheadFrameInfo info;
    fail_unless(gst_buffer_get_cl_lookahead_frame_info(buffer.get(), &info));
    fail_unless_equals_uint64(buffer->pts, start + info.frame_number * kFrameDuration);
  }
  encoding.check_decoding_times();
}

ELEMENT_TEST(decoding_times_survive_odd_timestamps) {
  struct Clock {
    std::function<GstClockTime(size_t)> pts;
    bool never_falls = true;
  };
  const Clock clocks[] = {
      {[](size_t) { return GST_SECOND; }},
      {[](size_t i) { return i / 2 * 2 * kFrameDuration; }},
      {[](size_t i) { return i / 5 * 5 * kFrameDuration; }},
      {[](size_t i) { return (i % 7 == 6 ? i - 2 : i) * kFrameDuration; }},
      {[](size_t i) { return i * i * GST_MSECOND; }},
      {[](size_t i) { return (100 - i) * kFrameDuration; }, false},
  };
  for (const char* rate : {"25/1", "0/1"}) {
    for (const Clock& clock : clocks) {
      Encoding encoding("bitrate=100", "", video_caps(kWidth, kHeight) + ",framerate=" + rate);
      for (size_t i = 0; i < std::strlen(kPlan); ++i) {
        BufferPtr buffer = encoding.frame(kPlan, i);
        buffer->pts = clock.pts(i);
        buffer->duration = GST_CLOCK_TIME_NONE;
        encoding.push(std::move(buffer));
      }
      fail_unless_equals_int(encoding.finish().output.size(), std::strlen(kPlan));
      for (GstClockTime last = 0; const BufferPtr& buffer : encoding.output) {
        fail_unless(GST_BUFFER_PTS_IS_VALID(buffer.get()) && buffer->dts <= buffer->pts);
        fail_unless(!clock.never_falls || buffer->dts >= last, "clock %td at %s", &clock - clocks,
                    rate);
        last = buffer->dts;
      }
    }
  }
}

ELEMENT_TEST(a_stream_without_timestamps_keeps_its_frames_and_gets_none) {
  Encoding encoding;
  for (size_t i = 0; i < std::strlen(kPlan); ++i) {
    BufferPtr buffer = encoding.frame(kPlan, i);
    buffer->pts = GST_CLOCK_TIME_NONE;
    encoding.push(std::move(buffer));
  }
  fail_unless(encoding.bitstream() == Encoding().play(kPlan).bitstream());
  for (const BufferPtr& buffer : encoding.output) {
    fail_unless(!GST_BUFFER_PTS_IS_VALID(buffer.get()) && !GST_BUFFER_DTS_IS_VALID(buffer.get()));
  }
}

ELEMENT_TEST(a_gap_in_the_timestamps_is_filled) {
  Encoding encoding;
  for (size_t i = 0; i < std::strlen(kPlan); ++i) {
    BufferPtr buffer = encoding.frame(kPlan, i);
    if (i % 3 != 0) buffer->pts = GST_CLOCK_TIME_NONE;
    encoding.push(std::move(buffer));
  }
  encoding.finish().check_decoding_times();
  CHECK_TYPES(encoding, kPlan);
}

ELEMENT_TEST(latency_covers_the_frames_held) {
  for (const char* properties : {"", "threads=4", "bitrate=100", "tune=zerolatency"}) {
    Encoding encoding(properties);
    std::string plan = "I";
    while (plan.size() < 40) plan += "bBbbP";
    guint most_held = 0;
    for (size_t i = 0; i < plan.size(); ++i) {
      encoding.push(encoding.frame(plan, i));
      most_held =
          std::max<guint>(most_held, i + 1 - gst_harness_buffers_received(encoding.harness.get()));
    }
    fail_unless_equals_uint64(gst_harness_query_latency(encoding.harness.get()),
                              most_held * kFrameDuration);
    fail_unless((most_held == 0) == (std::string(properties) == "tune=zerolatency"));
  }
}

ELEMENT_TEST(input_buffers_are_let_go_once_copied) {
  Encoding encoding("threads=4");
  const BufferPtr first = encoding.frame(kPlan, 0);
  const BufferPtr parent(gst_buffer_new());
  gst_buffer_add_parent_buffer_meta(first.get(), parent.get());
  encoding.push(share(first.get()));
  fail_unless_equals_int(gst_harness_buffers_received(encoding.harness.get()), 0);
  ASSERT_BUFFER_REFCOUNT(first.get(), "first", 1);
  ASSERT_BUFFER_REFCOUNT(parent.get(), "parent", 2);  // Here and in the first buffer's meta.
}

ELEMENT_TEST(a_flush_drops_held_frames_and_requests) {
  Encoding encoding;
  GstHarness* harness = encoding.harness.get();
  encoding.play(kPlan, 0, 3);
  gst_harness_push_upstream_event(harness, upstream_request(GST_CLOCK_TIME_NONE));
  gst_harness_push_upstream_event(harness, upstream_request(5 * kFrameDuration));
  gst_harness_push_event(harness, gst_event_new_flush_start());
  gst_harness_push_event(harness, gst_event_new_flush_stop(TRUE));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(harness, gst_event_new_segment(&segment));
  encoding.pushed = 0;
  CHECK_TYPES(encoding.play(kPlan), kPlan);
}

ELEMENT_TEST(drains_on_a_query_and_at_the_end_of_a_segment) {
  Encoding encoding;
  GstHarness* harness = encoding.harness.get();
  encoding.play(kPlan, 0, 3);
  gst_pad_peer_query(harness->srcpad, QueryPtr(gst_query_new_drain()).get());
  fail_unless_equals_int(gst_harness_buffers_received(harness), 3);
  encoding.play(kPlan, 3, 6);
  gst_harness_push_event(harness, gst_event_new_segment_done(GST_FORMAT_TIME, 0));
  fail_unless_equals_int(gst_harness_buffers_received(harness), 6);
  CHECK_TYPES(encoding, "IbPIPP");
}

ELEMENT_TEST(a_shorter_window_makes_no_keyframe_and_no_new_headers) {
  Encoding encoding;
  encoding.play("IbPbPIbPbP", 0, 3);
  encoding.metas.frame.depth = encoding.metas.frame.bframes = 1;
  CHECK_TYPES(encoding.play("IbPbPIbPbP", 3), "IbPbPIbPbP");
  // Each opening begins with the library's settings, or repeats them.
  fail_unless(bytes_of(encoding.output[0].get()).find("options:") != std::string::npos);
  fail_unless(bytes_of(encoding.output[5].get()).find("options:") == std::string::npos);
}

ELEMENT_TEST(an_element_downstream_needs_no_metadata) {
  const GType type =
      g_type_register_static_simple(GST_TYPE_ELEMENT, "Nameless", sizeof(GstElementClass), nullptr,
                                    sizeof(GstElement), nullptr, GTypeFlags{});
  const ObjectPtr<GstElement> sink(GST_ELEMENT(gst_object_ref_sink(g_object_new(type, nullptr))));
  GstPad* pad = gst_pad_new("sink", GST_PAD_SINK);
  gst_pad_set_chain_function(pad, gst_check_chain_func);
  gst_element_add_pad(sink.get(), pad);
  gst_pad_set_active(pad, TRUE);

  Encoding encoding;
  const ObjectPtr<GstPad> source(gst_pad_get_peer(encoding.harness->sinkpad));
  gst_pad_unlink(source.get(), encoding.harness->sinkpad);
  fail_unless(gst_pad_link_full(source.get(), pad, GST_PAD_LINK_CHECK_NOTHING) == GST_PAD_LINK_OK);
  encoding.play(kPlan, 0, 5);
  gst_harness_set(encoding.harness.get(), codec().element.c_str(), "bitrate", 9000U, nullptr);
  encoding.play(kPlan, 5).finish();
  fail_unless_equals_int(g_list_length(buffers), std::strlen(kPlan));
  gst_check_drop_buffers();
}

ELEMENT_TEST(a_stream_without_frames_still_has_caps) {
  Encoding encoding;
  fail_unless(encoding.finish().output.empty() && encoding.has_caps("width=64"));
  fail_unless_equals_int(encoding.count_warnings(), 0);
}

ELEMENT_TEST(the_rate_changes_while_playing) {
  struct Change {
    const char* before;
    const char* property;
    const char* value;
    bool needs_keyframe;
  };
  for (const Change& change :
       {Change{"crf=15", "crf", "45", false}, Change{"bitrate=400", "bitrate", "40", false},
        Change{"bitrate=400 vbv-buf-capacity=0", "bitrate", "40", !codec().is_x264},
        Change{"", "bitrate", "20", true}}) {
    Encoding encoding(change.before);
    encoding.paint = noise;
    const std::string plan = "I" + std::string(79, 'P');
    encoding.play(plan, 0, 40);
    const ObjectPtr<GstElement> encoder(
        gst_harness_find_element(encoding.harness.get(), codec().element.c_str()));
    gst_util_set_object_arg(G_OBJECT(encoder.get()), change.property, change.value);
    fail_unless((encoding.play(plan, 40).types().rfind('I') == 40) == change.needs_keyframe);
    fail_unless(gst_buffer_get_size(encoding.output[25].get()) >
                3 * gst_buffer_get_size(encoding.output[75].get()));
  }
}

ELEMENT_TEST(offers_only_formats_that_the_profile_carries) {
  const Encoding encoding("", ",profile=main");
  const CapsPtr offered(gst_pad_peer_query_caps(encoding.harness->srcpad, nullptr));
  const auto takes = [&](const char* format) {
    const CapsPtr caps(gst_caps_from_string(video_caps(kWidth, kHeight, format).c_str()));
    return gst_caps_can_intersect(offered.get(), caps.get());
  };
  fail_unless(takes("NV12") && !takes("I420_10LE") && !takes("Y444") && !takes("GRAY8"));
}

ELEMENT_TEST(odd_sizes_grow_by_repeating_the_edge) {
  for (const char* format : {"I420", "NV12", "I420_10LE", "P010_10LE"}) {
    Encoding odd("", "", video_caps(kWidth - 1, kHeight - 1, format));
    Encoding even("", "", video_caps(kWidth, kHeight, format));
    odd.paint = even.paint = [](int x, int y, int number) {
      return noise(std::min(x, kWidth - 2), std::min(y, kHeight - 2), number);
    };
    fail_unless(odd.play("IbP").bitstream() == even.play("IbP").bitstream());
    fail_unless(odd.has_caps("width=64,height=48"));
  }
}

ELEMENT_TEST(strides_and_crops_do_not_change_the_stream) {
  Encoding cropped;
  const auto paint = cropped.paint;
  cropped.caps = video_caps(kWidth + 20, kHeight + 10);
  cropped.paint = [&](int x, int y, int number) { return paint(x - 4, y - 2, number); };
  for (size_t i = 0; i < 3; ++i) {
    BufferPtr buffer = cropped.frame("IbP", i);
    gst_buffer_add_video_meta(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_I420,
                              kWidth + 20, kHeight + 10);
    GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
    std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(4, 2, kWidth, kHeight);
    cropped.push(std::move(buffer));
  }
  fail_unless(cropped.bitstream() == Encoding().play("IbP").bitstream());
}

ELEMENT_TEST(captions_go_into_their_frame) {
  Encoding encoding;
  encoding.play("IbP", 0, 1);
  BufferPtr buffer = encoding.frame("IbP", 1);
  const guint8 triplet[] = {0xfc, 'h', 'i'};
  gst_buffer_add_video_caption_meta(buffer.get(), GST_VIDEO_CAPTION_TYPE_CEA708_RAW, triplet, 3);
  encoding.push(std::move(buffer));
  CHECK_TYPES(encoding.play("IbP", 2), "IbP");
  fail_unless(bytes_of(encoding.output[1].get()).find("GA94\x03\x41\xff\xfchi\xff") !=
              std::string::npos);
}

ELEMENT_TEST(a_short_buffer_is_an_error_after_the_good_frames) {
  Encoding encoding;
  encoding.play(kPlan, 0, 7);
  BufferPtr buffer = encoding.frame(kPlan, 7);
  gst_buffer_resize(buffer.get(), 0, 100);
  fail_unless_equals_int(gst_harness_push(encoding.harness.get(), buffer.release()),
                         GST_FLOW_ERROR);
  encoding.check_error("100");
  fail_unless_equals_int(gst_harness_buffers_received(encoding.harness.get()), 7);
}

ELEMENT_TEST(the_layout_of_the_samples_does_not_change_the_stream) {
  for (const char* scan : {"", ",interlace-mode=interleaved,field-order=top-field-first"}) {
    const auto stream_of = [&](const char* format) {
      return Encoding("", "", video_caps(kWidth, kHeight, format) + scan).play("IbP").bitstream();
    };
    fail_unless(stream_of("NV12") == stream_of("I420"));
    fail_unless(stream_of("P010_10LE") == stream_of("I420_10LE"));
  }
}

ELEMENT_TEST(settings_that_conflict_while_playing_wait_even_across_a_drain) {
  Encoding encoding("bitrate=100 vbv-buf-capacity=0");
  encoding.play(kPlan, 0, 5);
  gst_harness_set(encoding.harness.get(), codec().element.c_str(), "crf", 20.0, nullptr);
  encoding.play(kPlan, 5, 8);
  gst_pad_peer_query(encoding.harness->srcpad, QueryPtr(gst_query_new_drain()).get());
  fail_unless_equals_int(encoding.play(kPlan, 8).types().size(), std::strlen(kPlan));
  fail_unless_equals_int(encoding.count_warnings(), 1);
}
