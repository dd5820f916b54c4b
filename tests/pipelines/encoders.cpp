// Keyframes in stock encoders and muxers, read back from the bitstream.
#include <filesystem>
#include <span>

#include "tests/pipelines/pipeline.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

using Bytes = std::span<const guint8>;

bool has_nal_unit(Bytes access_unit, bool (*wanted)(guint8 header)) {
  for (size_t at = 3; at < access_unit.size(); ++at) {
    const bool starts =
        access_unit[at - 3] == 0 && access_unit[at - 2] == 0 && access_unit[at - 1] == 1;
    if (starts && wanted(access_unit[at])) return true;
  }
  return false;
}

bool is_h264_idr(Bytes frame) {
  return has_nal_unit(frame, [](guint8 header) { return (header & 31) == 5; });
}

bool is_h265_idr(Bytes frame) {
  return has_nal_unit(frame, [](guint8 header) { return header >> 1 == 19 || header >> 1 == 20; });
}

// In profile 0: the frame marker, two profile bits, show_existing_frame, and frame_type 0.
bool is_vp9_keyframe(Bytes frame) { return !frame.empty() && frame[0] >> 2 == 0b100000; }

struct Encoder {
  const char* factory;
  /// Each is told only to make no keyframes of its own; its delay stays the default.
  const char* settings;
  bool (*is_keyframe)(Bytes);

  [[nodiscard]] std::string launch() const { return format_text("%s %s", factory, settings); }
};

constexpr Encoder kX264 = {"x264enc", "key-int-max=9999 option-string=scenecut=0", is_h264_idr};
constexpr Encoder kEncoders[] = {
    kX264,
    {"x265enc", "key-int-max=9999 option-string=scenecut=0:open-gop=0:log-level=error",
     is_h265_idr},
    {"vp9enc", "keyframe-mode=disabled keyframe-max-dist=9999 deadline=1", is_vp9_keyframe},
    {"openh264enc", "gop-size=9999 scene-change-detection=false", is_h264_idr}};

/// What reaches the sink called `name`. In a closed GOP, an IDR has the same place in coding order
/// as in display order.
class Bitstream {
 public:
  Bitstream(const Pipeline& pipeline, const char* name, bool (*is_keyframe)(Bytes) = is_h264_idr) {
    Pipeline::probe(pipeline.pad(name, "sink"), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
                    [this, is_keyframe](GstPadProbeInfo* info) {
                      if (GST_IS_EVENT(info->data)) {
                        echoes += gst_video_event_is_force_key_unit(GST_EVENT(info->data));
                        return GST_PAD_PROBE_OK;
                      }
                      std::vector<guint8> frame(gst_buffer_get_size(GST_BUFFER(info->data)));
                      gst_buffer_extract(GST_BUFFER(info->data), 0, frame.data(), frame.size());
                      if (is_keyframe(frame)) keyframes.push_back(frames);
                      ++frames;
                      return GST_PAD_PROBE_OK;
                    });
  }

  std::vector<int> keyframes;
  int frames = 0;
  int echoes = 0;  ///< Force-key-unit events that the encoder sent on.
};

std::string source(int frames, const char* name = "source") {
  return format_text(
      "videotestsrc name=%s pattern=black num-buffers=%d ! "
      "video/x-raw,format=I420,width=128,height=96,framerate=30/1",
      name, frames);
}

constexpr const char* kLookahead = " ! cllookahead name=lookahead backend=cpu threads=1 ";

bool is_installed(const char* factory) {
  const bool found = ObjectPtr<GstElementFactory>(gst_element_factory_find(factory)) != nullptr;
  if (!found) g_print("Skipped: %s is not installed.\n", factory);
  return found;
}

/// The frame count and the IDRs of an MP4 file, as in "60: 0 20".
std::string contents_of(const std::string& file) {
  const Pipeline reader("filesrc location=\"" + file + "\" ! qtdemux name=demux demux.video_0 ! " +
                        "h264parse ! video/x-h264,stream-format=byte-stream ! fakesink name=sink");
  const Bitstream stream(reader, "sink");
  reader.run();
  return format_text("%d: %s", stream.frames, listed(stream.keyframes).c_str());
}

/// Encodes `film` into splitmuxsink, and returns the contents of each file. Without async-handling,
/// a race in GstBin can lose its EOS.
std::string split(const Film& film, int frames, const char* lookahead, const char* muxer) {
  const TemporaryFolder folder;
  const Pipeline pipeline(source(frames) + kLookahead + lookahead + " ! " + kX264.launch() +
                          " ! h264parse ! splitmuxsink async-handling=true location=\"" +
                          folder.path + "/%d.mp4\" " + muxer);
  pipeline.show("source", film);
  pipeline.run();
  std::string files;
  for (int number = 0;; ++number) {
    const std::string file = format_text("%s/%d.mp4", folder.path.c_str(), number);
    if (!std::filesystem::exists(file)) return files;
    files += format_text("[%s]", contents_of(file).c_str());
  }
}

}  // namespace

ELEMENT_TEST(every_encoder_makes_each_keyframe_once) {
  for (const Encoder& encoder : kEncoders) {
    if (!is_installed(encoder.factory)) continue;
    // Longer than needed, as vp9enc 1.22.0 may lose its last 25 frames, with or without us.
    const Pipeline pipeline(source(200) + kLookahead + "! tee ! queue ! videoscale ! " +
                            "video/x-raw,width=96,height=72 ! " + encoder.launch() +
                            " ! fakesink name=sink");
    pipeline.show("source", shots({41, 150}));
    for (const int frame : {17, 18, 70, 71, 90, 170}) {
      gst_element_send_event(
          pipeline.element("lookahead"),
          gst_video_event_new_upstream_force_key_unit(frame * GST_SECOND / 30, FALSE, 0));
    }
    const Bitstream stream(pipeline, "sink", encoder.is_keyframe);
    pipeline.run();
    EXPECT_TEXT(format_text("%s: %s", encoder.factory, listed(stream.keyframes).c_str()),
                format_text("%s: 0 17 18 41 70 71 90 150 170", encoder.factory));
    fail_unless_equals_int(stream.echoes, 8);
  }
}

ELEMENT_TEST(rungs_with_different_delays_share_their_keyframes) {
  std::string launch = source(150) + kLookahead + "segment-duration=2000000000 ! tee name=tee";
  for (const int delay : {0, 20, 60}) {
    launch += format_text(
        " tee. ! queue ! videoscale ! video/x-raw,width=%d,height=%d ! %s rc-lookahead=%d"
        " ! fakesink name=rung%d async=false",
        128 - delay / 5 * 4, 96 - delay / 5 * 3 / 2 * 2, kX264.launch().c_str(), delay, delay);
  }
  const Pipeline pipeline(launch);
  pipeline.show("source", shots({14, 33, 95}));
  const Bitstream rungs[] = {{pipeline, "rung0"}, {pipeline, "rung20"}, {pipeline, "rung60"}};
  pipeline.run();
  for (const Bitstream& rung : rungs) EXPECT_TEXT(listed(rung.keyframes), "0 14 33 60 95 120");
}

ELEMENT_TEST(keyframes_are_exact_after_a_seek_to_a_late_start) {
  for (const Encoder& encoder : {kEncoders[0], kEncoders[2]}) {
    if (!is_installed(encoder.factory)) continue;
    const Pipeline pipeline(source(-1) + kLookahead + "! " + encoder.launch() +
                            " ! fakesink name=sink");
    pipeline.show("source", shots({915, 930, 990}));
    gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
    gst_element_get_state(pipeline.get(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
    const Bitstream stream(pipeline, "sink", encoder.is_keyframe);
    fail_unless(gst_element_seek(pipeline.get(), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                 GST_SEEK_TYPE_SET, 30 * GST_SECOND, GST_SEEK_TYPE_SET,
                                 34 * GST_SECOND));
    pipeline.run();
    EXPECT_TEXT(listed(stream.keyframes), "0 15 30 90");
  }
}

ELEMENT_TEST(a_second_file_starts_on_a_keyframe) {
  const Pipeline pipeline(std::string("concat name=concat") + kLookahead + "! " + kX264.launch() +
                          " ! fakesink name=sink " + source(90, "first") + " ! concat. " +
                          source(90, "second") + " ! concat.");
  pipeline.show("first", shots({20}));
  pipeline.show("second", shots({15, 30, 80}));
  const Bitstream stream(pipeline, "sink");
  pipeline.run();
  EXPECT_TEXT(listed(stream.keyframes), "0 20 90 105 120 170");
}

ELEMENT_TEST(a_cut_next_to_a_grid_point_gives_one_idr_in_the_segments) {
  EXPECT_TEXT(
      split(shots({20, 119}), 170, "segment-duration=2000000000", "max-size-time=2000000000"),
      "[60: 0 20][60: 0][50: 0]");
}

ELEMENT_TEST(a_muxers_own_requests_work_after_an_early_cut) {
  EXPECT_TEXT(split(shots({15}), 280, "key-int-max=0",
                    "max-size-time=3000000000 send-keyframe-requests=true"),
              "[90: 0 15][90: 0][90: 0][10: 0]");
}

ELEMENT_TEST(the_workaround_leaves_no_probe_behind_and_can_be_turned_off) {
  guint major = 0;
  guint minor = 0;
  guint micro = 0;
  guint nano = 0;
  gst_version(&major, &minor, &micro, &nano);
  const bool is_mended = minor > 26 || (minor == 26 && micro >= 1) || (minor == 24 && micro >= 13);

  const Pipeline pipeline(source(40) + kLookahead + "! queue ! " + kX264.launch() +
                          " name=encoder ! fakesink name=sink");
  pipeline.show("source", shots({13, 26}));
  const GstPad* pad = pipeline.pad("encoder", "sink");
  Bitstream stream(pipeline, "sink");
  for (const bool is_on : {true, false, true}) {
    g_object_set(pipeline.element("lookahead"), "encoder-workaround", gboolean{is_on}, nullptr);
    stream.keyframes.clear();
    stream.frames = 0;
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    EXPECT_TEXT(pipeline.wait(), "");
    fail_unless_equals_int(pad->num_probes, is_on && !is_mended ? 1 : 0);
    if (is_on) EXPECT_TEXT(listed(stream.keyframes), "0 13 26");
    gst_element_set_state(pipeline.get(), GST_STATE_READY);
    fail_unless_equals_int(pad->num_probes, 0);
  }
}

ELEMENT_TEST(slow_video_with_audio_reaches_the_muxer) {
  const TemporaryFolder folder;
  const std::string input = "location=\"" + folder.path + "/input.mkv\"";
  const std::string output = folder.path + "/output.mp4";
  Pipeline(
      "videotestsrc num-buffers=200 pattern=ball ! "
      "video/x-raw,format=I420,width=64,height=48,framerate=10/1"
      " ! matroskamux name=mux ! filesink " +
      input +
      " audiotestsrc num-buffers=200 samplesperbuffer=800"
      " ! audio/x-raw,rate=8000,channels=1 ! mux.")
      .run();
  // As in docs/recipes.md: the audio waits in a queue with no limit on its time.
  Pipeline(
      "filesrc " + input + " ! decodebin name=input input. ! video/x-raw ! queue" + kLookahead +
      "! " + kX264.launch() + " ! mp4mux name=mux ! filesink location=\"" + output +
      "\" input. ! audio/x-raw" +
      " ! queue max-size-time=0 max-size-buffers=0 max-size-bytes=0 ! audioconvert ! audioresample"
      " ! lamemp3enc ! mux.")
      .run();
  EXPECT_MENTION(contents_of(output), "200: 0");
}
