// clx264bin and clx265bin, frame by frame beside the stock elements that they stand in for.
#include "tests/elements/bin.hpp"

#include <span>

#include "tests/elements/encoding.hpp"

namespace cllookahead::test {
namespace {

ELEMENT_TEST(keyframes_keep_the_interval_that_was_set) {
  for (const Upstream upstream : {Upstream::kFile, Upstream::kLive}) {
    Coding fixed(bin_name(), "speed-preset=slow key-int-max=48 option-string=scenecut=0", upstream);
    fixed.film = shots({30});
    fixed.finish(100);
    EXPECT_TEXT(fixed.keyframes(), "0 48 96");
    EXPECT_TEXT(pop_report(fixed.harness(), GST_MESSAGE_WARNING), "");
    EXPECT_TEXT(fixed.places_of("GstForceKeyUnit"), "");
  }
  Coding rare(bin_name(), "key-int-max=600");
  rare.finish(610);
  EXPECT_TEXT(rare.keyframes(), "0 600");
  fail_unless(rare.was_planned());
}

ELEMENT_TEST(cuts_get_keyframes_unless_they_are_too_near) {
  Coding coding(bin_name(), "option-string=min-keyint=20");
  coding.film = shots({10, 30});
  coding.finish(50);
  EXPECT_TEXT(coding.keyframes(), "0 30");
}

ELEMENT_TEST(the_interval_counts_from_a_keyframe_that_was_asked_for) {
  Coding coding(bin_name(), "key-int-max=20");
  fail_unless(gst_harness_push_upstream_event(
      coding.harness(), gst_video_event_new_upstream_force_key_unit(7 * kFrameDuration, TRUE, 1)));
  coding.finish(60);
  EXPECT_TEXT(coding.keyframes(), "0 7 27 47");
  EXPECT_TEXT(coding.places_of("GstForceKeyUnit"), "7");
}

ELEMENT_TEST(x265_looks_ahead_itself_under_a_vbv) {
  if (codec().is_x264) return;
  const std::pair<const char*, bool> cases[] = {
      {"option-string=pools=none:crf=20", true},
      {"option-string=pools=none:crf=20:vbv-maxrate=50:vbv-bufsize=50", false},
      {"crf=20 bitrate=50", false},
      {"bitrate=50", true},
      {"bitrate=50 option-string=pools=none:vbv-maxrate=50:vbv-bufsize=50", false},
      {"option-string=pools=none:bitrate=50:vbv-maxrate=50:vbv-bufsize=50", false}};
  for (const auto& [properties, is_planned] : cases) {
    Coding coding(bin_name(), properties);
    coding.finish(5);
    fail_unless(coding.was_planned() == is_planned, "%s", properties);
  }
}

ELEMENT_TEST(what_the_user_sets_on_a_child_holds) {
  // In a launch line, GStreamer 1.22 would leak the child.
  Coding coding(bin_name(), "tune=zerolatency", Upstream::kLive);
  gst_child_proxy_set(GST_CHILD_PROXY(coding.element()), "cllookahead::segment-duration",
                      guint64{10 * kFrameDuration}, "cllookahead::depth", 3, nullptr);
  coding.send_caps(video_caps(96, 64));
  coding.finish(25);
  EXPECT_TEXT(coding.keyframes(), "0 10 20");
  fail_unless_equals_int(frame_info(coding.out.back()).depth, 3);

  Coding bad(bin_name(), "");
  gst_child_proxy_set(GST_CHILD_PROXY(bad.element()), (codec().element + "::option-string").c_str(),
                      "nonsense=1", nullptr);
  bad.send_caps(video_caps(96, 64));
  EXPECT_MENTION(pop_report(bad.harness()), "nonsense");
}

ELEMENT_TEST(no_frame_is_lost_at_new_caps_or_kept_over_a_flush) {
  Coding coding(bin_name(), "");
  coding.push(7);
  coding.flush();
  coding.push(10);
  coding.send_caps(video_caps(96, 64, "YUY2"));
  coding.push(10);
  // Too wide for the analysis, where the library takes that.
  coding.send_caps(video_caps(codec().is_x264 ? 8200 : 128, 64));
  coding.push(2);
  coding.send_caps(video_caps(64, 64));
  coding.finish(3);
  fail_unless_equals_int(coding.out.size(), 25);
  EXPECT_TEXT(coding.keyframes(), "0 10 20 22");
}

ELEMENT_TEST(later_formats_are_converted_to_a_plain_one_that_fits_the_stored_headers) {
  const char* const cases[][3] = {{"P010_10LE", "I420", "I420_10LE"}, {"I420", "YUY2", "I420"}};
  for (const auto& [first, later, coded] : cases) {
    Coding coding(bin_name(), "", Upstream::kFile, video_caps(66, 70, first),
                  codec().is_x264 ? ",stream-format=avc" : ",stream-format=hvc1");
    coding.push(5);
    coding.send_caps(video_caps(66, 70, later) + ",interlace-mode=interleaved");
    coding.finish(5);
    fail_unless_equals_int(coding.out.size(), 10);
    const ObjectPtr<GstElement> encoder(
        gst_bin_get_by_name(GST_BIN(coding.element()), codec().element.c_str()));
    const CapsPtr caps(gst_pad_get_current_caps(GST_VIDEO_ENCODER_SINK_PAD(encoder.get())));
    EXPECT_TEXT(gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "format"), coded);
  }
}

ELEMENT_TEST(stored_headers_keep_their_bit_depth) {
  const char* stored = codec().is_x264 ? ",stream-format=avc" : ",stream-format=hvc1";
  for (const std::string wanted : {stored, ",stream-format=byte-stream"}) {
    Coding coding(bin_name(), "", Upstream::kFile, video_caps(64, 64), wanted);
    coding.push(5);
    coding.send_caps(video_caps(64, 64, "I420_10LE"));
    coding.finish(5);
    fail_unless_equals_int(coding.out.size(), 10);
    const CapsPtr caps(gst_pad_get_current_caps(coding.harness()->sinkpad));
    const char* profile =
        gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "profile");
    fail_unless(g_str_has_suffix(profile, "-10") == (wanted != stored), "%s", profile);
    fail_unless(pop_report(coding.harness(), GST_MESSAGE_WARNING).empty() == (wanted != stored));
  }
}

ELEMENT_TEST(the_bitrate_changes_while_playing) {
  Coding coding(bin_name(), "tune=zerolatency bitrate=400", Upstream::kLive);
  coding.film = [](int index, int x, int y) { return texture(index, 3 * x, 3 * y); };
  const auto bytes_of_next = [&](int count) {
    coding.push(count);
    size_t bytes = 0;
    for (int i = 1; i <= count / 2; ++i) bytes += gst_buffer_get_size(coding.out.end()[-i].get());
    return bytes;
  };
  const size_t before = bytes_of_next(50);
  g_object_set(coding.element(), "bitrate", 80U, nullptr);
  fail_unless(bytes_of_next(50) < before / 2);
}

/// What the library says of one of its settings, in the first frame.
std::string reported(const std::string& element, const std::string& properties, const char* name,
                     const std::string& input = video_caps(64, 64)) {
  Coding coding(element, properties, Upstream::kFile, input);
  coding.film = [](int, int, int) { return 99; };
  coding.finish(1);
  const std::string stream = bytes_of(coding.out.at(0).get());
  const size_t begin = stream.find(format_text(" %s=", name));
  if (begin == stream.npos) return "";
  const std::string rest = stream.substr(stream.find('=', begin) + 1);
  return rest.substr(0, rest.find_first_not_of("0123456789./abcdefghijklmnopqrstuvwxyz"));
}

ELEMENT_TEST(a_crf_has_a_ceiling_only_if_a_bitrate_is_set) {
  const char* peak = codec().is_x264 ? "vbv_maxrate" : "vbv-maxrate";
  EXPECT_TEXT(reported(bin_name(), "crf=26.5", "crf"), "26.5");
  EXPECT_TEXT(reported(bin_name(), "crf=26.5 tune=zerolatency", peak), "");
  EXPECT_TEXT(reported(bin_name(), "crf=26.5 bitrate=2048", "crf"), "26.5");
  EXPECT_TEXT(reported(bin_name(), "crf=26.5 bitrate=2048", peak), "2048");

  const auto stream_of = [](const std::string& properties) {
    Coding coding(bin_name(), properties);
    coding.finish(20);
    std::string stream;
    for (const BufferPtr& frame : coding.out) stream += bytes_of(frame.get());
    return stream;
  };
  fail_unless(stream_of("crf=30") == stream_of(codec().is_x264
                                                   ? "pass=qual quantizer=30 vbv-buf-capacity=0"
                                                   : "option-string=pools=none:crf=30"));
}

ELEMENT_TEST(the_crf_changes_while_playing) {
  Coding coding(bin_name(), "tune=zerolatency crf=15", Upstream::kLive);
  coding.film = [](int index, int x, int y) { return texture(index, 3 * x, 3 * y); };
  coding.push(10);
  g_object_set(coding.element(), "crf", 40.0, nullptr);
  coding.push(10);
  fail_unless(gst_buffer_get_size(coding.out[9].get()) >
              3 * gst_buffer_get_size(coding.out[19].get()));
  EXPECT_TEXT(coding.keyframes(), "0");
}

ELEMENT_TEST(nal_hrd_reaches_libx264) {
  if (!codec().is_x264) return;
  EXPECT_TEXT(reported(bin_name(), "", "nal_hrd"), "none");
  for (const std::string kind : {"vbr", "cbr"}) {
    EXPECT_TEXT(reported(bin_name(), "nal-hrd=" + kind, "nal_hrd"), kind);
  }
}

ELEMENT_TEST(a_request_under_intra_refresh_starts_a_refresh) {
  if (!codec().is_x264) return;
  std::vector<std::string> keyframes;
  for (const std::string& element : {bin_name(), codec().stock}) {
    Coding coding(element, "tune=zerolatency intra-refresh=true key-int-max=15", Upstream::kLive);
    coding.push(20);
    coding.ask_for_keyframe();
    coding.finish(25);
    for (const BufferPtr& frame : std::span(coding.out).subspan(1)) {
      fail_unless(coded_type(frame.get()) == 'P');
    }
    keyframes.push_back(coding.keyframes());
    if (element != bin_name()) continue;
    // It is announced with the frame from which a receiver can recover.
    const std::string place = coding.places_of("GstForceKeyUnit");
    fail_unless(std::stoi(place) >= 20);
    EXPECT_MENTION(coding.keyframes() + " ", " " + place + " ");
  }
  EXPECT_TEXT(keyframes[0], keyframes[1]);
}

ELEMENT_TEST(options_reach_libx265_as_from_the_stock_element) {
  if (codec().is_x264) return;
  struct Case {
    const char* properties;
    std::vector<const char*> names;
    std::string input = video_caps(64, 64);
  };
  const Case cases[] = {
      {"option-string=crf=16:level-idc=5.1:high-tier=1", {"high-tier", "vbv-maxrate", "level-idc"}},
      {"option-string=crf=16:level-idc=5.1:high-tier=0", {"high-tier", "vbv-maxrate"}},
      {"tune=zerolatency option-string=vbv-maxrate=2048:vbv-bufsize=80", {"vbv-bufsize"}},
      {"option-string=vbv-maxrate=2048:vbv-bufsize=80", {"vbv-bufsize", "vbv-maxrate"}},
      {"option-string=fps=60", {"fps"}},
      {"bitrate=25000 option-string=ctu=16", {"ctu", "bitrate", "level-idc"}},
      {"speed-preset=ultrafast option-string=ref=6", {"ref"}, video_caps(1920, 1080)},
      {"", {"bitrate"}, video_caps(640, 360) + ",framerate=90000/1"},
  };
  for (const auto& [properties, names, input] : cases) {
    for (const char* name : names) {
      const std::string stock = reported(codec().stock, properties, name, input);
      fail_if(stock.empty(), "no %s with %s", name, properties);
      EXPECT_TEXT(reported(bin_name(), properties, name, input), stock);
    }
  }
}

ELEMENT_TEST(a_bad_option_is_an_error_that_names_it) {
  Coding coding(bin_name(), "option-string=scenecut=0:colour=blue");
  EXPECT_MENTION(pop_report(coding.harness()), "\"colour\"");
}

}  // namespace
}  // namespace cllookahead::test
