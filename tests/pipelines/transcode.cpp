// cllookahead and the encoders between real muxers, parsers and decoders.
#include <cmath>
#include <fstream>
#include <map>

#include "tests/elements/tested_codec.hpp"
#include "tests/pipelines/pipeline.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

constexpr char kLookahead[] = "cllookahead backend=cpu threads=1";

std::string source(int frames, const std::string& caps = video_caps(128, 96)) {
  return format_text("videotestsrc name=source pattern=black num-buffers=%d ! %s ! ", frames,
                     caps.c_str());
}

/// Keeps the buffers that leave an element, and their caps.
class Tap {
 public:
  Tap(const Pipeline& pipeline, const char* name) {
    GstPad* pad = pipeline.pad(name, "src");
    Pipeline::probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [this, pad](GstPadProbeInfo* info) {
      buffers.emplace_back(gst_buffer_copy_deep(GST_PAD_PROBE_INFO_BUFFER(info)));
      caps.reset(gst_pad_get_current_caps(pad));
      return GST_PAD_PROBE_OK;
    });
  }

  [[nodiscard]] double bits() const {
    double sum = 0;
    for (const BufferPtr& buffer : buffers) sum += 8.0 * gst_buffer_get_size(buffer.get());
    return sum;
  }

  /// In milliseconds from the first frame.
  [[nodiscard]] std::string keyframe_times() const {
    std::vector<int> times;
    for (const BufferPtr& buffer : buffers) {
      if (GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_DELTA_UNIT)) continue;
      times.push_back(static_cast<int>(GST_TIME_AS_MSECONDS(buffer->pts - buffers[0]->pts)));
    }
    return listed(times);
  }

  std::vector<BufferPtr> buffers;
  CapsPtr caps;
};

/// Of 8-bit frames against the film that they show.
double luma_psnr(const Tap& decoded, const Film& film) {
  GstVideoInfo video;
  fail_unless(gst_video_info_from_caps(&video, decoded.caps.get()));
  double squares = 0;
  for (int index = 0; const BufferPtr& buffer : decoded.buffers) {
    GstVideoFrame frame;
    fail_unless(gst_video_frame_map(&frame, &video, buffer.get(), GST_MAP_READ));
    for (int y = 0; y < video.height; ++y) {
      const guint8* row = GST_VIDEO_FRAME_COMP_DATA(&frame, 0) + y * frame.info.stride[0];
      for (int x = 0; x < video.width; ++x) squares += std::pow(row[x] - film(index, x, y), 2);
    }
    gst_video_frame_unmap(&frame);
    ++index;
  }
  const double samples = 1.0 * decoded.buffers.size() * video.width * video.height;
  return 10 * std::log10(255 * 255 * samples / squares);
}

std::string decoder() {
  return codec().decoder +
         " max-threads=1 ! videoconvert dither=none name=decoded ! video/x-raw,format=I420 ! "
         "fakesink";
}

}  // namespace

ELEMENT_TEST(every_format_survives_a_container_and_a_decoder) {
  std::vector<std::pair<const char*, const char*>> cases = {
      {"I420", ""}, {"YV12", ""},      {"NV21", ""},      {"Y42B", ""},
      {"Y444", ""}, {"I420_10LE", ""}, {"I422_10LE", ""}, {"NV12", ",interlace-mode=interleaved"}};
  if (!codec().is_x264) cases.insert(cases.end(), {{"I420_12LE", ""}, {"Y444_12LE", ""}});
  for (const auto& [format, more] : cases) {
    const Pipeline pipeline(source(30, video_caps(72, 36, format) + more) + kLookahead + " ! " +
                            codec().element +
                            " crf=16 threads=2 ! matroskamux streamable=true "
                            "! matroskademux ! " +
                            decoder());
    const Film film = shots({14});
    pipeline.show("source", film);
    const Tap decoded(pipeline, "decoded");
    pipeline.run();
    fail_unless_equals_int(decoded.buffers.size(), 30);
    for (size_t i = 0; i < 30; ++i) {
      fail_unless_equals_uint64(decoded.buffers[i]->pts, i * kFrameDuration);
    }
    const double psnr = luma_psnr(decoded, film);
    fail_unless(psnr > 35, "%s comes back at %.1f dB", format, psnr);
  }
}

ELEMENT_TEST(colours_and_aspect_ratio_are_in_the_bitstream) {
  const std::string fields =
      "pixel-aspect-ratio=4/3,colorimetry=bt2100-pq,content-light-level=(string)1000:400,"
      "mastering-display-info=(string)34000:16000:13250:34500:7500:3000:15635:16450:10000000:1";
  // The parser gets bare caps, so what it reports it has read.
  const std::string bare = codec().media + ",stream-format=byte-stream";
  const Pipeline pipeline(
      source(3) + "videoconvert ! video/x-raw,format=I420_10LE ! capssetter caps=\"video/x-raw," +
      fields + "\" ! " + kLookahead + " ! " + codec().element + " ! " + bare +
      " ! capssetter replace=true caps=" + bare + " ! " + codec().parser +
      " name=parser ! fakesink");
  const Tap parsed(pipeline, "parser");
  pipeline.run();
  const CapsPtr expected(
      gst_caps_from_string((codec().media + ",framerate=25/1," + fields).c_str()));
  fail_unless(gst_caps_is_subset(parsed.caps.get(), expected.get()), "%s",
              gst_caps_to_string(parsed.caps.get()));
}

ELEMENT_TEST(a_ladder_has_the_same_keyframes_on_every_rung) {
  const char* const rungs[][2] = {{"top", "identity"},
                                  {"small", "videoscale ! video/x-raw,width=50,height=38"},
                                  {"doubled", "videorate ! video/x-raw,framerate=50/1"}};
  std::string launch = source(70) + kLookahead + " segment-duration=2000000000 ! tee name=frames ";
  for (const auto& [name, filter] : rungs) {
    launch += format_text(
        "frames. ! queue ! %s ! %s threads=1 speed-preset=veryfast name=%s "
        "! fakesink async=false ",
        filter, codec().element.c_str(), name);
  }
  const Pipeline pipeline(launch);
  pipeline.show("source", shots({17, 33}));
  std::map<std::string, Tap> taps;
  for (const auto& [name, filter] : rungs) taps.try_emplace(name, pipeline, name);
  pipeline.run();
  for (const auto& [name, tap] : taps) EXPECT_TEXT(tap.keyframe_times(), "0 680 1320 2000");
}

ELEMENT_TEST(a_change_of_frame_rate_keeps_each_keyframe_once_in_the_stream_and_the_qpfile) {
  for (const char* depth : {"depth=0", "depth=20"}) {
    for (const auto& [from, to] : {std::pair{30, 25}, {25, 30}, {60, 25}, {25, 60}}) {
      const TemporaryFolder folder;
      const Pipeline pipeline(format_text(
          "%s%s %s key-int-max=23 scenecut=0 ! videorate ! video/x-raw,framerate=%d/1 ! "
          "cllookaheadlog "
          "format=qpfile location=%s/types ! %s threads=1 speed-preset=superfast "
          "name=encoder ! fakesink",
          source(130, video_caps(64, 48) + format_text(",framerate=%d/1", from)).c_str(),
          kLookahead, depth, to, folder.path.c_str(), codec().element.c_str()));
      pipeline.show("source", shots());
      Tap encoded(pipeline, "encoder");
      pipeline.run();
      std::ranges::sort(encoded.buffers, {}, [](const BufferPtr& buffer) { return buffer->pts; });
      std::string coded;
      for (const BufferPtr& buffer : encoded.buffers)
        coded += "IiPBb"[frame_info(buffer).coded_type];
      fail_unless(std::ranges::count(coded, 'I') == 6, "%d to %d: %s", from, to, coded.c_str());

      std::string logged;
      std::ifstream lines(folder.path + "/types");
      for (std::string number, type, qp; lines >> number >> type >> qp;) logged += type;
      EXPECT_TEXT(logged, coded);
    }
  }
}

ELEMENT_TEST(a_planned_keyframe_without_a_timestamp_is_one_keyframe) {
  const Pipeline pipeline(source(30) + kLookahead + " key-int-max=20 ! " + codec().element +
                          " name=encoder ! fakesink");
  Pipeline::probe(pipeline.pad("source", "src"), GST_PAD_PROBE_TYPE_BUFFER,
                  [](GstPadProbeInfo* info) {
                    if (GST_BUFFER_OFFSET(info->data) == 20)
                      GST_BUFFER_PTS(info->data) = GST_CLOCK_TIME_NONE;
                    return GST_PAD_PROBE_OK;
                  });
  const Tap encoded(pipeline, "encoder");
  pipeline.run();
  EXPECT_TEXT(encoded.keyframe_times(), "0 800");
}

ELEMENT_TEST(a_timed_request_reaches_the_analysis_across_a_pad_offset) {
  const Pipeline pipeline(source(60) + kLookahead + " ! " + codec().element +
                          " name=encoder ! fakesink");
  GstPad* pad = pipeline.pad("source", "src");
  gst_pad_set_offset(pad, GST_SECOND);
  Pipeline::probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [pad](GstPadProbeInfo* info) {
    if (GST_BUFFER_OFFSET(info->data) == 5) {
      gst_pad_push_event(
          pad, gst_video_event_new_downstream_force_key_unit(
                   GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, 40 * kFrameDuration, TRUE, 1));
    }
    return GST_PAD_PROBE_OK;
  });
  const Tap encoded(pipeline, "encoder");
  pipeline.run();
  EXPECT_TEXT(encoded.keyframe_times(), "0 1600");
}

ELEMENT_TEST(keeps_the_bitrate_and_the_buffer_across_cuts) {
  constexpr int kFrames = 500;
  constexpr double kBitrate = 60'000;
  constexpr double kCapacity = 0.6 * kBitrate;
  const Pipeline pipeline(source(kFrames) + kLookahead + " ! " + codec().element +
                          " name=encoder threads=1 speed-preset=superfast bitrate=60 "
                          "! " +
                          codec().media + ",stream-format=" + codec().packetized + " ! fakesink");
  const Film cuts = shots({40, 60, 150, 163, 300, 420});
  pipeline.show("source", [&](int index, int x, int y) {
    return cuts(index, x, y) + texture(index, 3 * x, 3 * y) / 12;
  });
  const Tap encoded(pipeline, "encoder");
  pipeline.run();

  double fill = 0.9 * kCapacity;
  for (const BufferPtr& frame : encoded.buffers) {
    fill -= 8.0 * gst_buffer_get_size(frame.get());
    fail_unless(fill >= 0);
    fill = std::min(fill + kBitrate / 25, kCapacity);
  }
  const double share = encoded.bits() / (kBitrate * kFrames / 25);
  fail_unless(std::abs(share - 1) < 0.05, "%.3f of the bitrate", share);
}

// A patch that never repeats crosses a still background: bits pay only in the background.
ELEMENT_TEST(gives_the_quality_of_the_stock_encoder_in_fewer_bits) {
  const Film film = [](int index, int x, int y) {
    const bool in_patch = std::abs(x - 2 * index) < 12 && y > 48;
    return texture(in_patch ? index + 1 : 0, x, y);
  };
  const auto encode = [&](const std::string& encoder) {
    const Pipeline pipeline(source(60) + encoder + " name=encoder speed-preset=superfast ! " +
                            codec().media + ",stream-format=byte-stream ! " + decoder());
    pipeline.show("source", film);
    const Tap encoded(pipeline, "encoder");
    const Tap decoded(pipeline, "decoded");
    pipeline.run();
    return std::pair(encoded.bits(), luma_psnr(decoded, film));
  };
  // x265's text of its settings would outweigh the pictures, and its element tunes for SSIM.
  const char* ours = codec().is_x264 ? "clx264enc" : "clx265enc option-string=info=0";
  const char* stock = codec().is_x264
                          ? "x264enc threads=1 aud=false pass=qual quantizer="
                          : "x265enc tune=0 option-string=info=0:pools=none:log-level=none:crf=";
  const auto [our_bits, our_psnr] =
      encode(format_text("%s ! %s threads=1 crf=26", kLookahead, ours));

  // The stock element's bits at our PSNR, from the two of its CRFs that lie around it.
  const auto by_stock = [&](int crf) { return encode(stock + std::to_string(crf)); };
  int crf = 16;
  auto finer = by_stock(crf);
  fail_unless(finer.second > our_psnr, "%.2f dB is off the curve", our_psnr);
  auto coarser = by_stock(crf += 2);
  while (coarser.second > our_psnr) {
    fail_unless(crf < 40, "%.2f dB is off the curve", our_psnr);
    finer = std::exchange(coarser, by_stock(crf += 2));
  }
  const double place = (our_psnr - coarser.second) / (finer.second - coarser.second);
  const double stock_bits = coarser.first * std::pow(finer.first / coarser.first, place);
  fail_unless(our_bits < (codec().is_x264 ? 0.8 : 0.95) * stock_bits,
              "%.0f bits at %.2f dB, against %.0f", our_bits, our_psnr, stock_bits);
}

#if defined(CLLOOKAHEAD_HAVE_X264) && defined(CLLOOKAHEAD_HAVE_X265)
ELEMENT_TEST(one_analysis_gives_both_codecs_the_same_keyframes) {
  const Pipeline pipeline(source(50) + kLookahead +
                          " segment-duration=1600000000 ! tee name=frames "
                          "frames. ! queue ! clx264enc threads=1 name=avc ! fakesink async=false "
                          "frames. ! queue ! videoscale ! video/x-raw,width=66,height=50 "
                          "! clx265enc speed-preset=ultrafast name=hevc ! fakesink async=false");
  pipeline.show("source", shots({17}));
  const Tap avc(pipeline, "avc");
  const Tap hevc(pipeline, "hevc");
  pipeline.run();
  EXPECT_TEXT(avc.keyframe_times(), "0 680 1600");
  EXPECT_TEXT(hevc.keyframe_times(), "0 680 1600");
}
#endif
