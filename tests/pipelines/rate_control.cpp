// clratecontrol around real encoders, alone and in pools.
#include <cmath>
#include <numeric>

#include "tests/pipelines/channels.hpp"

namespace cllookahead::test {
namespace {

/// Decodes, so that a lost frame or a broken stream shows.
void expect_steering(const std::string& encoder, const std::string& decoder,
                     const std::string& keyframes, const std::string& plan = "") {
  const Pipeline pipeline(
      channel_line("a", 200, "bitrate=150", encoder, decoder + " ! ",
                   "cllookahead backend=cpu threads=1 depth=20 scenecut=0 " + plan + " ! "));
  const Film film = easy_and_hard();
  const Recording coded(pipeline, "a", film);
  int shown = 0;
  double squares = 0;
  Pipeline::probe(pipeline.pad("a-sink", "sink"), GST_PAD_PROBE_TYPE_BUFFER,
                  [&](GstPadProbeInfo* info) {
                    std::array<guint8, kPictureWidth> row{};
                    gst_buffer_extract(GST_PAD_PROBE_INFO_BUFFER(info), 0, row.data(), row.size());
                    for (int x = 0; x < kPictureWidth; ++x)
                      squares += std::pow(row[x] - film(shown, x, 0), 2);
                    ++shown;
                    return GST_PAD_PROBE_OK;
                  });
  pipeline.run();
  fail_unless_equals_int(shown, 200);
  EXPECT_WITHIN(std::sqrt(squares / shown / kPictureWidth), 0, 12);
  // The promise of 3% is for a minute, which is 22% of these 8 seconds.
  EXPECT_WITHIN(coded.rate(0, 8), 117, 165);
  EXPECT_WITHIN(coded.rate(2, 4) / coded.rate(4, 6), 2, 30);
  EXPECT_TEXT(listed(coded.keyframes), keyframes);
}

ELEMENT_TEST(x264enc_is_steered) {
  expect_steering(kQuickX264 + std::string(" option-string=scenecut=0"), "avdec_h264", "0");
}
ELEMENT_TEST(the_average_holds_over_real_time_when_frames_are_missing) {
  const Pipeline pipeline(channel_line("a", 750, "bitrate=100 message-interval=2000", kQuickX264,
                                       "", std::string("identity name=gaps ! ") + kQuickLookahead));
  const Recording coded(pipeline, "a", churning(2));
  int seen = 0;
  Pipeline::probe(pipeline.pad("gaps", "src"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo*) {
    return seen++ % 2 == 0 ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
  });
  const std::vector<MessagePtr> reports = play_and_listen(pipeline, GST_MESSAGE_ELEMENT);
  fail_unless_equals_int(coded.frames, 375);
  // The promise of 3% is for a minute, which is 6% of these 30 seconds.
  EXPECT_WITHIN(std::accumulate(coded.kilobits.begin(), coded.kilobits.end(), 0.0) / 30, 94, 106);
  double reported = 0;
  gst_structure_get_double(gst_message_get_structure(reports.at(3).get()), "bitrate", &reported);
  EXPECT_WITHIN(reported, 80, 120);
}
ELEMENT_TEST(the_rate_holds_when_frames_without_durations_come_in_bursts) {
  for (const char* rate : {"bitrate=100 max-bitrate=150", "pool=bursts pool-bitrate=100"}) {
    const Pipeline pipeline(channel_line(
        "a", 750, rate, kQuickX264, "",
        std::string("capssetter name=bursts caps=video/x-raw,framerate=0/1 ! ") + kQuickLookahead));
    const Recording coded(pipeline, "a", churning(2));
    int seen = 0;
    Pipeline::probe(pipeline.pad("bursts", "src"), GST_PAD_PROBE_TYPE_BUFFER,
                    [&](GstPadProbeInfo* info) {
                      GstBuffer* frame = gst_buffer_make_writable(GST_BUFFER(info->data));
                      GST_BUFFER_PTS(frame) = (seen / 2 * 80 + seen % 2 * 15) * GST_MSECOND;
                      GST_BUFFER_DURATION(frame) = GST_CLOCK_TIME_NONE;
                      info->data = frame;
                      ++seen;
                      return GST_PAD_PROBE_OK;
                    });
    pipeline.run();
    EXPECT_WITHIN(coded.rate(0, 30), 90, 106);
  }
}
ELEMENT_TEST(x264enc_is_steered_through_its_lookahead) {
  expect_steering(kDelayedX264 + std::string(" option-string=scenecut=0"), "avdec_h264", "0");
}
ELEMENT_TEST(x265enc_is_steered_at_keyframes_and_loses_no_frame) {
  expect_steering("x265enc speed-preset=ultrafast option-string=pools=none:log-level=none",
                  "h265parse ! avdec_h265", "0 50 100 150", "key-int-max=50");
}
ELEMENT_TEST(vp8enc_is_steered) {
  expect_steering("vp8enc deadline=1 cpu-used=-8 threads=1 keyframe-mode=disabled", "vp8dec", "0");
}
ELEMENT_TEST(vp9enc_is_steered) {
  expect_steering("vp9enc deadline=1 cpu-used=8 threads=1 keyframe-max-dist=250", "vp9dec", "0");
}
ELEMENT_TEST(av1enc_is_steered) {
  expect_steering("av1enc usage-profile=realtime cpu-used=9 threads=1 keyframe-max-dist=250",
                  "av1parse ! av1dec", "0");
}
ELEMENT_TEST(openh264enc_is_steered) {
  expect_steering("openh264enc multi-thread=1 gop-size=250 scene-change-detection=false",
                  "avdec_h264", "0");
}
#ifdef CLLOOKAHEAD_HAVE_X264
ELEMENT_TEST(clx264enc_is_steered_without_idrs) {
  expect_steering("clx264enc speed-preset=veryfast threads=1", "avdec_h264", "0");
}
ELEMENT_TEST(clx264bin_is_refused_where_x264enc_is) {
  for (const std::string setting : {"pass=qual", "pass=quant", "vbv-buf-capacity=0"}) {
    EXPECT_MENTION(error_on_start("clratecontrol encoder=\"clx264bin " + setting + '"'), setting);
  }
}
#endif
#ifdef CLLOOKAHEAD_HAVE_X265
ELEMENT_TEST(clx265enc_is_steered_without_idrs) {
  expect_steering("clx265enc speed-preset=ultrafast threads=1", "h265parse ! avdec_h265", "0");
}
ELEMENT_TEST(a_lossless_clx265enc_is_refused) {
  for (const std::string option : {"lossless", "ref=1:lossless=1"}) {
    EXPECT_MENTION(
        error_on_start("clratecontrol encoder=\"clx265enc option-string=" + option + '"'), option);
  }
}
ELEMENT_TEST(a_bin_is_steered_when_its_property_is_named) {
  const Pipeline pipeline(channel_line("a", 150, "bitrate=150 bitrate-property=bitrate",
                                       "clx265bin speed-preset=ultrafast"));
  const Recording coded(pipeline, "a", churning(2));
  pipeline.run();
  EXPECT_WITHIN(coded.rate(0, 6), 130, 165);
}
ELEMENT_TEST(clx265bin_is_steered_without_idrs) {
  expect_steering("clx265bin speed-preset=ultrafast", "h265parse ! avdec_h265", "0");
}
#endif

ELEMENT_TEST(any_encoder_is_steered_once_its_property_is_named) {
  const Pipeline pipeline(channel_line(
      "a", 100, "bitrate=150 bitrate-property=bitrate bitrate-unit=1000", "queue ! theoraenc"));
  const Recording coded(pipeline, "a", churning(2));
  pipeline.run();
  EXPECT_WITHIN(coded.rate(1, 4), 120, 180);
}

ELEMENT_TEST(a_crf_spends_less_on_easy_video_and_follows_changes) {
  const Pipeline pipeline(channel_line("a", 300, "crf=30"));
  Recording coded(pipeline, "a", easy_and_hard());
  coded.on_frame = [&](int frame) {
    if (frame == 99) g_object_set(pipeline.element("a"), "crf", 22.0, nullptr);
    // The two contradict each other for a moment.
    if (frame == 190)
      g_object_set(pipeline.element("a"), "min-bitrate", 90, "max-bitrate", 80, nullptr);
    if (frame == 199) g_object_set(pipeline.element("a"), "max-bitrate", 100, nullptr);
  };
  pipeline.run();
  EXPECT_WITHIN(coded.rate(3, 4) / coded.rate(1, 2), 1.5, 20);
  EXPECT_WITHIN(coded.rate(7, 8) / coded.rate(3, 4), 1.5, 8);
  EXPECT_WITHIN(coded.rate(9, 12), 80, 115);
}

ELEMENT_TEST(a_recording_changes_between_a_crf_and_a_bitrate) {
  for (const std::string encoder :
       {kQuickX264, "x264enc speed-preset=veryfast threads=1",
        "x265enc speed-preset=ultrafast tune=zerolatency option-string=pools=none"}) {
    for (const bool begins_with_crf : {true, false}) {
      const std::string codec = "h" + encoder.substr(1, 3);
      const Pipeline pipeline(channel_line(
          "a", 400, begins_with_crf ? "crf=40" : "bitrate=100", encoder,
          codec + "parse ! matroskamux streamable=true ! matroskademux ! avdec_" + codec + " ! ",
          "cllookahead backend=cpu threads=1 depth=20 key-int-max=25 ! "));
      Recording coded(pipeline, "a", churning(2));
      coded.on_frame = [&](int frame) {
        if (frame != 75) return;
        g_object_set(pipeline.element("a"), "crf", begins_with_crf ? -1.0 : 40.0, "bitrate",
                     begins_with_crf ? 100 : 0, nullptr);
      };
      int shown = 0;
      Pipeline::probe(pipeline.pad("a-sink", "sink"), GST_PAD_PROBE_TYPE_BUFFER,
                      [&](GstPadProbeInfo*) {
                        ++shown;
                        return GST_PAD_PROBE_OK;
                      });
      pipeline.run();
      fail_unless_equals_int(shown, 400);
      EXPECT_WITHIN(begins_with_crf ? coded.rate(5, 16) : coded.rate(0, 3), 85, 115);
      EXPECT_WITHIN(begins_with_crf ? coded.rate(0, 3) : coded.rate(5, 16), 3, 40);
    }
  }
}

ELEMENT_TEST(a_ceiling_just_before_the_end_loses_no_frame) {
  for (int last = 96; last < 100; ++last) {
    const Pipeline pipeline(channel_line("a", 100, "crf=23", kDelayedX264));
    const Recording coded(pipeline, "a", churning(1));
    int fed = 0;
    Pipeline::probe(pipeline.pad("a", "sink"), GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo*) {
      if (fed++ == last) g_object_set(pipeline.element("a"), "bitrate", 100, nullptr);
      return GST_PAD_PROBE_OK;
    });
    pipeline.run();
    fail_unless_equals_int(coded.frames, 100);
  }
}

ELEMENT_TEST(a_minimum_raises_the_quality_of_a_crf) {
  for (const char* encoder : {kQuickX264, "vp9enc deadline=1 cpu-used=8 threads=1"}) {
    const Pipeline pipeline(channel_line("a", 250, "crf=40 min-bitrate=200", encoder));
    const Recording coded(pipeline, "a", churning(1));
    pipeline.run();
    EXPECT_WITHIN(coded.rate(3, 10), 170, 240);
  }
}

ELEMENT_TEST(av1enc_takes_the_finest_crfs) {
  for (const char* crf : {"crf=0", "crf=8"}) {
    const Pipeline pipeline(
        channel_line("a", 40, crf, "av1enc usage-profile=realtime cpu-used=9 threads=1"));
    const Recording coded(pipeline, "a", easy_and_hard());
    pipeline.run();
    fail_unless_equals_int(coded.frames, 40);
  }
}

ELEMENT_TEST(x265enc_passes_its_first_level_only_where_the_headers_may_change) {
  for (const std::string muxer : {"mpegtsmux", "matroskamux"}) {
    const Pipeline pipeline(
        channel_line("a", 150, "crf=1 bitrate=100",
                     "x265enc speed-preset=ultrafast key-int-max=25 option-string=pools=none",
                     "h265parse ! " + muxer + " ! "));
    Recording coded(pipeline, "a", churning(4));
    coded.on_frame = [&](int frame) {
      if (frame == 25) g_object_set(pipeline.element("a"), "bitrate", 400, nullptr);
    };
    const bool is_held = muxer == "matroskamux";
    fail_unless_equals_int(play_and_listen(pipeline, GST_MESSAGE_WARNING).size(), is_held);
    EXPECT_WITHIN(coded.rate(3, 6) / (is_held ? 128 : 400), 0.8, 1.5);
  }
}

ELEMENT_TEST(the_encoder_gets_its_settings_back_and_can_run_again) {
  const Pipeline pipeline(channel_line("a", 25, "crf=30", kQuickX264 + std::string(" name=x")));
  const Recording coded(pipeline, "a", churning(2));
  pipeline.run();
  pipeline.run();
  EXPECT_WITHIN(coded.rate(1, 2) / coded.rate(0, 1), 0.99, 1.01);
  int pass = -1;
  guint buffer = 0;
  g_object_get(pipeline.element("x"), "pass", &pass, "vbv-buf-capacity", &buffer, nullptr);
  fail_unless_equals_int(pass, 0);
  fail_unless_equals_int(buffer, 600);
}

ELEMENT_TEST(an_encoder_that_ignores_its_rate_is_reported_with_its_settings) {
  const std::tuple<const char*, const char*, const char*> runs[] = {
      {"bitrate=50", " qp-max=12", "qp-max=12"},
      {"bitrate=200", " qp-min=45", "qp-min=45"},
      {"pool=p pool-bitrate=50 pool-buffer=60000", " option-string=qpmax=12", "qpmax=12"},
      {"bitrate=50 bitrate-property=bitrate bitrate-unit=1", "", "counts in 1 bit/s"}};
  for (const auto& [goal, setting, cause] : runs) {
    const Pipeline pipeline(channel_line("a", 200, goal, kQuickX264 + std::string(setting)));
    const Recording coded(pipeline, "a", churning(2));
    const auto warnings = play_and_listen(pipeline, GST_MESSAGE_WARNING);
    fail_if(warnings.empty(), "%s", cause);
    EXPECT_MENTION(report_text(warnings[0].get()), "x264enc does not follow its bitrate");
    EXPECT_MENTION(report_text(warnings[0].get()), cause);
  }
}

ELEMENT_TEST(a_picture_that_needs_no_bits_earns_no_warning) {
  const Pipeline pipeline(channel_line("a", 400, "bitrate=500"));
  const Recording coded(
      pipeline, "a", [](int index, int x, int y) { return index < 200 ? 16 : texture(0, x, y); });
  fail_unless(play_and_listen(pipeline, GST_MESSAGE_WARNING).empty());
  EXPECT_WITHIN(coded.rate(0, 16), 0, 100);
}

ELEMENT_TEST(without_metas_it_warns_once_and_keeps_the_average) {
  const Pipeline pipeline(channel_line("a", 200, "bitrate=100", kQuickX264, "", ""));
  const Recording coded(pipeline, "a", easy_and_hard());
  const auto warnings = play_and_listen(pipeline, GST_MESSAGE_WARNING);
  fail_unless_equals_int(warnings.size(), 1);
  EXPECT_MENTION(report_text(warnings[0].get()), "Put cllookahead before");
  EXPECT_WITHIN(coded.rate(0, 8), 95, 105);
}

ELEMENT_TEST(settings_that_cannot_work_name_their_cause) {
  const std::pair<const char*, const char*> refusals[] = {
      {"bitrate=100", "no encoder"},
      {"encoder=jpegenc", "No bitrate property is known for jpegenc"},
      {"encoder=jpegenc bitrate-property=name", "\"name\" is not a number"},
      {"encoder=\"x264enc pass=qual\"", "pass=qual"},
      {"encoder=\"x264enc vbv-buf-capacity=0\"", "vbv-buf-capacity=0"},
      {"encoder=\"x264enc option-string=ref=2:nal-hrd=cbr\"", "nal-hrd"},
      {"encoder=\"x264enc option-string=--nal_hrd=vbr\"", "nal_hrd"},
      {"encoder=\"x265enc qp=30\"", "qp=30"},
      {"encoder=\"vp9enc end-usage=cq\"", "end-usage=cq"},
      {"encoder=\"openh264enc rate-control=off\"", "rate-control=off"},
      {"encoder=x264enc min-bitrate=200 max-bitrate=100", "200 kbit/s is above \"max-bitrate\""},
      {"encoder=x264enc bitrate=200 max-bitrate=100", "\"bitrate\" of 200 kbit/s is above"},
      {"encoder=x264enc bitrate=100 min-bitrate=200", "is above \"bitrate\""},
      {"encoder=x264enc pool=p", "has no rate"},
      {"encoder=x264enc pool-bitrate=100", "needs a name"},
      {"encoder=x264enc pool=p pool-bitrate=100 crf=20", "\"crf\" cannot hold in a pool"},
  };
  for (const auto& [settings, cause] : refusals) {
    EXPECT_MENTION(error_on_start(std::string("clratecontrol ") + settings), cause);
  }

  const std::string greedy = "pool=p pool-bitrate=300 min-bitrate=200";
  const Pipeline pipeline(channel_line("a", 5, greedy) + channel_line("b", 5, greedy));
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  EXPECT_MENTION(pipeline.wait(), "add up to 400 kbit/s, above \"pool-bitrate\" of 300");
}

ELEMENT_TEST(a_contradiction_that_lasts_is_an_error_while_playing) {
  const Pipeline pipeline(channel_line("a", 100, "pool=p pool-bitrate=300 min-bitrate=200"));
  Recording coded(pipeline, "a", churning(1));
  coded.on_frame = [&](int frame) {
    if (frame == 10) g_object_set(pipeline.element("a"), "pool-bitrate", 100, nullptr);
  };
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  EXPECT_MENTION(pipeline.wait(), "above \"pool-bitrate\" of 100");
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
}

ELEMENT_TEST(the_later_pool_bitrate_holds_for_all) {
  const Pipeline pipeline(channel_line("a", 1, "pool-bitrate=300 pool=p") +
                          channel_line("b", 1, "pool=p") +
                          channel_line("c", 1, "pool=other pool-bitrate=700"));
  const auto shown = [&] {
    std::vector<int> rates(3);
    for (int i = 0; i < 3; ++i) {
      g_object_get(pipeline.element(std::string(1, 'a' + i).c_str()), "pool-bitrate", &rates[i],
                   nullptr);
    }
    return listed(rates);
  };
  EXPECT_TEXT(shown(), "300 300 700");
  g_object_set(pipeline.element("b"), "pool-bitrate", 500, nullptr);
  g_object_set(pipeline.element("a"), "weight", 2.0, nullptr);
  EXPECT_TEXT(shown(), "500 500 700");
}

constexpr const char* kInPool = "pool=p pool-bitrate=400";

ELEMENT_TEST(unlike_channels_fit_the_link_and_report) {
  const Pipeline pipeline(
      channel_line("easy", 200, kInPool, kDelayedX264) + channel_line("hard", 200, kInPool) +
      channel_line("mixed", 200, kInPool, "vp9enc deadline=1 cpu-used=8 threads=1"));
  const Recording easy(pipeline, "easy", churning(1));
  const Recording hard(pipeline, "hard", churning(4));
  const Recording mixed(pipeline, "mixed", easy_and_hard());
  const auto messages = play_and_listen(pipeline, GST_MESSAGE_ELEMENT);

  EXPECT_WITHIN(easy.rate(0, 8) + hard.rate(0, 8) + mixed.rate(0, 8), 380, 400);
  EXPECT_WITHIN(hard.rate(0, 8) / easy.rate(0, 8), 2, 20);
  double backlog = 0;
  for (int i = 0; i < 200; ++i) {
    backlog = std::max(backlog - 400 / 25.0, 0.0) + easy.kilobits[i] + hard.kilobits[i] +
              mixed.kilobits[i];
    EXPECT_WITHIN(backlog, 0, 400);
  }

  int heard = 0;
  for (const MessagePtr& message : messages) {
    if (!g_str_equal(GST_MESSAGE_SRC_NAME(message.get()), "easy")) continue;
    GstClockTime time = 0;
    double bitrate = 0;
    double psnr = 0;
    fail_unless(gst_structure_get(gst_message_get_structure(message.get()), "running-time",
                                  G_TYPE_UINT64, &time, "bitrate", G_TYPE_DOUBLE, &bitrate, "psnr",
                                  G_TYPE_DOUBLE, &psnr, nullptr));
    fail_unless_equals_uint64(time, heard * GST_SECOND);
    EXPECT_WITHIN(bitrate / easy.rate(heard, heard + 1), 0.999, 1.001);
    EXPECT_WITHIN(psnr, 25, 45);
    ++heard;
  }
  fail_unless_equals_int(heard, 8);
}

ELEMENT_TEST(files_keep_in_step_and_inherit_from_a_shorter_one) {
  const Pipeline quick(channel_line("a", 200, kInPool));
  const Pipeline slow(channel_line("b", 75, kInPool, kQuickX264, "identity sleep-time=10000 ! "));
  Recording first(quick, "a", churning(4));
  const Recording second(slow, "b", churning(4));
  first.on_frame = [&](int frame) {
    if (second.frames < 60) EXPECT_WITHIN(frame - second.frames, -12, 12);
  };
  for (const GstState state : {GST_STATE_PAUSED, GST_STATE_PLAYING}) {
    for (const Pipeline* pipeline : {&slow, &quick}) gst_element_set_state(pipeline->get(), state);
  }
  EXPECT_TEXT(slow.wait() + quick.wait(), "");
  EXPECT_WITHIN(first.rate(0, 3), 160, 230);
  EXPECT_WITHIN(first.rate(4, 8), 340, 460);
}

ELEMENT_TEST(a_paused_file_stops_no_other_and_can_seek) {
  const Pipeline paused(channel_line("a", -1, kInPool));
  const Pipeline playing(channel_line("b", 125, kInPool));
  const Recording resting(paused, "a", churning(4));
  const Recording running(playing, "b", churning(4));
  gst_element_set_state(paused.get(), GST_STATE_PAUSED);
  gst_element_get_state(paused.get(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
  playing.run();
  EXPECT_WITHIN(running.rate(2, 5), 340, 500);

  fail_unless(gst_element_seek(paused.get(), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                               GST_SEEK_TYPE_SET, GST_SECOND, GST_SEEK_TYPE_SET, 5 * GST_SECOND));
  paused.run();
  EXPECT_WITHIN(resting.frames, 101, 102);
  EXPECT_WITHIN(resting.rate(1, 4), 340, 500);
}

ELEMENT_TEST(a_live_channel_waits_for_nobody) {
  const Pipeline stalled(channel_line("a", 50, kInPool));
  gst_element_set_state(stalled.get(), GST_STATE_PAUSED);
  gst_element_get_state(stalled.get(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
  const Pipeline pipeline(channel_line("b", 100, kInPool));
  g_object_set(pipeline.element("b-source"), "is-live", TRUE, nullptr);
  const Recording live(pipeline, "b", churning(4));
  pipeline.run();
  EXPECT_WITHIN(live.rate(3, 4), 300, 520);
}

// Either would stop for good if channels kept in step at only one end of their encoders.
ELEMENT_TEST(a_tee_and_a_muxer_join_encoders_of_unlike_delay) {
  const std::string source =
      "videotestsrc num-buffers=100 ! " + video_caps(64, 48) + " ! " + kQuickLookahead;
  const auto control = [](const char* encoder) {
    return format_text("clratecontrol %s encoder=\"%s\" ! ", kInPool, encoder);
  };
  const char* sink = "fakesink async=false name=";
  for (const std::string& line :
       {source + "tee name=t ! " + control(kQuickX264) + sink + "a t. ! " + control(kDelayedX264) +
            sink + "b",
        source + "tee name=t ! queue max-size-buffers=2 ! " + control(kQuickX264) + sink +
            "a t. ! queue max-size-buffers=2 ! " + control(kDelayedX264) + sink + "b",
        source + control(kQuickX264) + "mpegtsmux name=m ! fakesink " + source +
            control(kDelayedX264) + "m."}) {
    Pipeline(line).run();
  }
}

}  // namespace
}  // namespace cllookahead::test
