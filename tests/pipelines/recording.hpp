// Records generated video into a file, decodes the file, and compares each frame with its source.
#pragma once

#include <cmath>
#include <numeric>
#include <utility>

#include "tests/elements/tested_codec.hpp"
#include "tests/pipelines/pipeline.hpp"

namespace cllookahead::test {

struct Container {
  const char* muxer;
  const char* demuxer;
};

inline constexpr Container kMp4{"mp4mux", "qtdemux"};
inline constexpr Container kMatroska{"matroskamux", "matroskademux"};
inline constexpr Container kTransportStream{"mpegtsmux", "tsdemux"};
inline constexpr Container kFlv{"flvmux", "flvdemux"};

inline std::vector<Container> containers() {
  std::vector all{kMp4, kMatroska, kTransportStream};
  if (codec().is_x264) all.push_back(kFlv);
  return all;
}

struct Rate {
  int crf = -1;
  int bitrate = 0;
  int buffer = 600;

  [[nodiscard]] std::string for_ours() const {
    return format_text("crf=%d bitrate=%d vbv-buf-capacity=%d", crf, bitrate, buffer);
  }

  [[nodiscard]] std::string for_stock() const {
    std::string options =
        crf >= 0 ? format_text("crf=%d", crf) : format_text("bitrate=%d", bitrate);
    if (bitrate > 0 && buffer > 0) {
      options += format_text(":vbv-maxrate=%d:vbv-bufsize=%d", bitrate,
                             std::max(1, bitrate * buffer / 1000));
    }
    if (!codec().is_x264)
      return "log-level=none option-string=pools=none:frame-threads=1:" + options;
    return format_text("threads=1 pass=%s quantizer=%d bitrate=%d vbv-buf-capacity=%d",
                       crf >= 0 ? "qual" : "cbr", std::max(crf, 0), std::max(bitrate, 1),
                       bitrate > 0 ? buffer : 0);
  }
};

/// Properties, as in a launch line, that an element gets before a frame reaches it.
struct Change {
  int frame;
  const char* element;  ///< "analysis" or "encoder".
  std::string properties;
};

struct Recorded {
  std::vector<double> psnr;
  std::vector<guint> flags;         ///< Of the decoded frames.
  std::vector<double> bits;         ///< Of the coded frames, in coding order.
  std::vector<int> keyframes;       ///< Their places in that order.
  std::vector<std::string> levels;  ///< Of each caps event.
  std::string warnings;

  [[nodiscard]] double worst() const { return *std::ranges::min_element(psnr); }
  [[nodiscard]] double mean_bits(int begin, int end) const {
    return std::reduce(bits.begin() + begin, bits.begin() + end) / (end - begin);
  }
};

/// A pan with a cut, and noise enough to use up any bitrate.
inline int grainy_film(int index, int x, int y) {
  return texture(index / 37, x + index, y) + texture(index + 2, 3 * x, 5 * y) / 16;
}

struct Recording {
  int width = 96;
  int height = 64;
  std::string framerate = "25/1";
  std::string more_caps;
  int frames = 48;
  Film film = grainy_film;
  /// May change a frame's times and flags.
  std::function<void(int index, GstBuffer*)> adjust = [](int, GstBuffer*) {};
  Container container = kMatroska;
  std::string before_parser = "identity";
  std::string preset = "veryfast";
  Rate rate{23};
  std::string analysis = "depth=10";
  std::string encoder;
  std::vector<Change> changes;

  [[nodiscard]] Recorded by_ours() const {
    return record("cllookahead name=analysis backend=cpu threads=1 " + analysis + " ! " +
                      codec().element + " threads=1 " + rate.for_ours() + " " + encoder,
                  changes);
  }
  [[nodiscard]] Recorded by_stock(const Rate& stock_rate) const {
    const bool needs_rate = !codec().is_x264 && framerate == "0/1";  // Or x265enc cannot start.
    return record(codec().stock + " " + stock_rate.for_stock() + (needs_rate ? ":fps=25" : ""), {});
  }
  [[nodiscard]] Recorded by_stock() const { return by_stock(rate); }

 private:
  [[nodiscard]] std::string caps() const {
    return format_text("video/x-raw,format=I420,width=%d,height=%d,framerate=%s%s", width, height,
                       framerate.c_str(), more_caps.c_str());
  }

  static void set_all(GstElement* element, const std::string& properties) {
    const Owned<gchar*, g_strfreev> words(g_strsplit_set(properties.c_str(), " =", -1));
    for (gchar** word = words.get(); *word != nullptr; word += 2) {
      gst_util_set_object_arg(G_OBJECT(element), word[0], word[1]);
    }
  }

  static void watch_encoder(const Pipeline& pipeline, Recorded& result) {
    Pipeline::probe(pipeline.pad("encoder", "src"), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
                    [&](GstPadProbeInfo* info) {
                      if (GST_IS_BUFFER(info->data)) {
                        if (!GST_BUFFER_FLAG_IS_SET(info->data, GST_BUFFER_FLAG_DELTA_UNIT)) {
                          result.keyframes.push_back(result.bits.size());
                        }
                        result.bits.push_back(8.0 * gst_buffer_get_size(GST_BUFFER(info->data)));
                      } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS) {
                        GstCaps* coded = nullptr;
                        gst_event_parse_caps(GST_EVENT(info->data), &coded);
                        const char* level =
                            gst_structure_get_string(gst_caps_get_structure(coded, 0), "level");
                        result.levels.emplace_back(level != nullptr ? level : "");
                      }
                      return GST_PAD_PROBE_OK;
                    });
  }

  [[nodiscard]] Recorded record(const std::string& chain, const std::vector<Change>& live) const {
    const TemporaryFolder folder;
    const std::string file = folder.path + "/recording";
    Recorded result;
    const Pipeline pipeline("appsrc name=source format=time max-bytes=0 caps=" + caps() + " ! " +
                            chain + " name=encoder speed-preset=" + preset + " ! " + before_parser +
                            " ! " + codec().parser + " ! " + container.muxer +
                            " ! filesink location=" + file);
    for (const Change& change : live) {
      Pipeline::probe(pipeline.pad(change.element, "sink"), GST_PAD_PROBE_TYPE_BUFFER,
                      [&](GstPadProbeInfo* info) {
                        if (std::cmp_equal(GST_BUFFER_OFFSET(info->data), change.frame)) {
                          set_all(pipeline.element(change.element), change.properties);
                        }
                        return GST_PAD_PROBE_OK;
                      });
    }
    watch_encoder(pipeline, result);
    gst_bus_set_sync_handler(
        pipeline.bus(),
        [](GstBus*, GstMessage* message, gpointer warnings) {
          if (message->type == GST_MESSAGE_WARNING &&
              g_str_equal(GST_MESSAGE_SRC_NAME(message), "encoder")) {
            *static_cast<std::string*>(warnings) += report_text(message) + '\n';
          }
          return GST_BUS_PASS;
        },
        &result.warnings, nullptr);

    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    GstFlowReturn flow = GST_FLOW_OK;
    for (int index = 0; index < frames; ++index) {
      const BufferPtr frame =
          make_frame(caps(), index, [&](int x, int y) { return film(index, x, y); });
      adjust(index, frame.get());
      g_signal_emit_by_name(pipeline.element("source"), "push-buffer", frame.get(), &flow);
    }
    g_signal_emit_by_name(pipeline.element("source"), "end-of-stream", &flow);
    EXPECT_TEXT(pipeline.wait(), "");
    gst_element_set_state(pipeline.get(), GST_STATE_NULL);
    decode(file, result);
    return result;
  }

  void decode(const std::string& file, Recorded& result) const {
    const Pipeline pipeline("filesrc location=" + file + " ! " + container.demuxer + " ! " +
                            codec().parser + " name=parser ! " + codec().decoder +
                            " max-threads=1 name=decoder ! fakesink");
    // Demuxers round times, and the decoder would clip frames to their segment.
    Pipeline::probe(pipeline.pad("parser", "src"), GST_PAD_PROBE_TYPE_BUFFER,
                    [](GstPadProbeInfo* info) {
                      GstBuffer* coded = gst_buffer_make_writable(GST_BUFFER(info->data));
                      coded->pts = coded->dts = coded->duration = GST_CLOCK_TIME_NONE;
                      info->data = coded;
                      return GST_PAD_PROBE_OK;
                    });
    Pipeline::probe(
        pipeline.pad("parser", "src"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
        [](GstPadProbeInfo* info) {
          if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT) {
            GstSegment endless;
            gst_segment_init(&endless, GST_FORMAT_TIME);
            gst_event_unref(GST_EVENT(std::exchange(info->data, gst_event_new_segment(&endless))));
          }
          return GST_PAD_PROBE_OK;
        });
    GstPad* decoded = pipeline.pad("decoder", "src");
    Pipeline::probe(decoded, GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo* info) {
      result.flags.push_back(GST_BUFFER_FLAGS(info->data));
      result.psnr.push_back(psnr_of(GST_BUFFER(info->data), decoded, result.psnr.size()));
      return GST_PAD_PROBE_OK;
    });
    pipeline.run();
    fail_unless_equals_int(result.psnr.size(), frames);
  }

  double psnr_of(GstBuffer* buffer, GstPad* pad, int index) const {
    GstVideoInfo video;
    GstVideoFrame frame;
    fail_unless(gst_video_info_from_caps(&video, CapsPtr(gst_pad_get_current_caps(pad)).get()));
    fail_unless(gst_video_frame_map(&frame, &video, buffer, GST_MAP_READ));
    double squares = 1;
    for (int y = 0; y < height; ++y) {
      const guint8* row = GST_VIDEO_FRAME_COMP_DATA(&frame, 0) + y * frame.info.stride[0];
      for (int x = 0; x < width; ++x) squares += std::pow(row[x] - film(index, x, y), 2);
    }
    gst_video_frame_unmap(&frame);
    return 10 * std::log10(255.0 * 255 * width * height / squares);
  }
};

/// Gives the frames of a stream without a frame rate these distances, and no durations.
inline auto spaced_by(const std::function<GstClockTime(int index)>& distance) {
  return [distance](int index, GstBuffer* frame) {
    frame->pts = 0;
    for (int i = 0; i < index; ++i) frame->pts += distance(i);
    frame->duration = GST_CLOCK_TIME_NONE;
  };
}

/// Says which frame is too far below the stock encoder's, or nothing. The plan moves bits between
/// frames, so a frame is held against the worst of its neighbourhood. A change may start a GOP
/// where the peer has none, so the same place in the peer's first GOP counts too. Above 42 dB no
/// frame looks damaged.
inline std::string damage(const Recorded& ours, const std::vector<Recorded>& stock) {
  constexpr double kMarginDb = 6;
  constexpr int kReach = 2;
  const int frames = ours.psnr.size();
  for (int i = 0; i < frames; ++i) {
    const int keyframe = *std::prev(std::ranges::upper_bound(ours.keyframes, i));
    double floor = 42 + kMarginDb;
    for (const Recorded& peer : stock) {
      for (const int place : {i, i - keyframe}) {
        const auto begin = peer.psnr.begin();
        floor = std::min(floor, *std::min_element(begin + std::max(place - kReach, 0),
                                                  begin + std::min(place + kReach + 1, frames)));
      }
    }
    if (ours.psnr[i] < floor - kMarginDb) {
      return format_text("frame %d has %.1f dB, against %.1f", i, ours.psnr[i], floor);
    }
  }
  return "";
}

}  // namespace cllookahead::test
