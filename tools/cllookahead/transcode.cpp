#include "tools/cllookahead/transcode.hpp"

#include <gst/cllookahead/cllookahead.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/bit_budget.hpp"
#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/media/muxer.hpp"
#include "tools/cllookahead/output.hpp"
#include "tools/cllookahead/pipeline.hpp"

namespace cllookahead::program {
namespace {

/// An encode that misses its bitrate by more is repeated, and in the end reported.
constexpr double kBitrateTolerance = 0.025;
constexpr int kMostEncodes = 3;

std::vector<CarriedStream> carried_streams(const VideoReader& reader,
                                           const AVOutputFormat& container,
                                           bool drops_unsupported) {
  StreamPlan plan(reader, container);
  std::string names;
  for (const AVStream* stream : plan.unsupported)
    names += (names.empty() ? "" : ", ") + describe(*stream);
  if (!names.empty() && !drops_unsupported) {
    const bool is_unknown = std::ranges::any_of(plan.unsupported, [](const AVStream* stream) {
      return stream->codecpar->codec_id == AV_CODEC_ID_NONE &&
             stream->codecpar->codec_type != AVMEDIA_TYPE_ATTACHMENT;
    });
    throw std::runtime_error(format_text(
        "%s its %s. %s --drop-unsupported.",
        is_unknown ? "FFmpeg cannot carry over" : "The output's container cannot hold",
        names.c_str(), is_unknown || is_matroska(container) ? "Add" : "Write a .mkv file, or add"));
  }
  if (!names.empty()) reader.warn("Left out: " + names + ".");
  for (const std::string& text : plan.notes) reader.warn(text);
  return std::move(plan.carried);
}

PictureNeeds needs_of(const VideoReader& reader, const AVOutputFormat& container,
                      const EncodeSettings& settings) {
  // Few players obey a rotation in Matroska, and FFmpeg writes none before release 6.1. One that
  // only the coded video states cannot be copied.
  const bool copies_rotation =
      !is_matroska(container) && side_data(reader.stream(), AV_PKT_DATA_DISPLAYMATRIX) != nullptr;
  return {.upright = !copies_rotation, .most_bits = settings.is_h265 ? 12 : 10};
}

/// Predicts each frame's bits, and returns the video's length in seconds.
double measure(const std::string& input, const AVOutputFormat& container,
               const EncodeSettings& settings, const std::string& task, BitBudget& budget) {
  VideoReader reader(input, settings.common.stream);
  const PictureFormat format(reader, needs_of(reader, container, settings));
  Pipeline pipeline(reader, format);
  pipeline.add_analysis(settings.common.device);
  const Owned<GstClRateModel, gst_cl_rate_model_free> model(
      gst_cl_rate_model_new(preset_name(settings.preset)));
  gst_cl_rate_model_set_caps(model.get(), pipeline.caps());
  pipeline.run(task + ", measuring", [&](const Sample& sample) {
    const Owned<GstClRateFrame, gst_cl_rate_frame_free> frame(
        allocated(gst_cl_rate_model_add_frame(model.get(), sample.buffer)));
    const auto bits_at = [&](double crf) {
      GstClRatePrediction prediction;
      gst_cl_rate_model_predict(model.get(), frame.get(), 0, 0, crf, &prediction);
      return prediction.bits;
    };
    // The curve's last knot lies past the highest CRF.
    budget.predict(RateCurve::of([&](double crf) {
      return crf <= kLargestCrf ? bits_at(crf)
                                : bits_at(kLargestCrf) * std::exp2((kLargestCrf - crf) / 6);
    }));
  });
  return reader.seconds();
}

/// Caps lack some of the standard's numbers, and can leave no matrix open.
std::string colour_options(const PictureFormat& format, bool is_h265) {
  std::string options;
  const auto add = [&](const char* option, int number, int highest_known, const char* name) {
    constexpr int kUnspecified = 2;
    if (number > highest_known || name == nullptr || g_str_equal(name, "reserved")) return;
    // x265 takes the numbers, and x264 only FFmpeg's names.
    const std::string value = is_h265                  ? std::to_string(number)
                              : number == kUnspecified ? "undef"
                                                       : name;
    options += (options.empty() ? "" : ":") + format_text("%s=%s", option, value.c_str());
  };
  add("colormatrix", format.matrix, AVCOL_SPC_ICTCP, av_color_space_name(format.matrix));
  add("transfer", format.transfer, AVCOL_TRC_ARIB_STD_B67, av_color_transfer_name(format.transfer));
  add("colorprim", format.primaries, AVCOL_PRI_SMPTE432, av_color_primaries_name(format.primaries));
  return options;
}

GObject* add_encoder(Pipeline& pipeline, const PictureFormat& format,
                     const EncodeSettings& settings) {
  const char* encoder = settings.is_h265 ? "clx265enc" : "clx264enc";
  GObject* bin = pipeline.add(settings.is_h265 ? "clx265bin" : "clx264bin");
  const auto child = [bin](const char* name) {
    return ObjectPtr<GObject>(gst_child_proxy_get_child_by_name(GST_CHILD_PROXY(bin), name));
  };
  choose_device(child("cllookahead").get(), settings.common.device);
  gst_util_set_object_arg(bin, "speed-preset", preset_name(settings.preset));
  // The stock elements' quirks would differ from the libraries' and FFmpeg's defaults.
  if (settings.is_h265) {
    g_object_set(bin, "tune", 0, nullptr);
  } else {
    g_object_set(bin, "aud", FALSE, "key-int-max", 250, nullptr);
  }
  g_object_set(child(encoder).get(), "option-string",
               colour_options(format, settings.is_h265).c_str(), nullptr);
  return bin;
}

void start_file(Muxer& muxer, const PictureFormat& format, bool is_h265, const GstCaps* caps) {
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  Size coded;
  GstBuffer* record = nullptr;
  gst_structure_get(fields, "width", G_TYPE_INT, &coded.width, "height", G_TYPE_INT, &coded.height,
                    "codec_data", GST_TYPE_BUFFER, &record, nullptr);
  const BufferPtr owner(record);
  std::vector<uint8_t> headers(gst_buffer_get_size(record));
  gst_buffer_extract(record, 0, headers.data(), headers.size());
  muxer.start(format, is_h265 ? AV_CODEC_ID_HEVC : AV_CODEC_ID_H264, coded, headers);
}

PacketPtr packet_of(const Sample& sample) {
  GstBuffer* buffer = sample.buffer;
  PacketPtr packet = new_packet();
  check(av_new_packet(packet.get(), static_cast<int>(gst_buffer_get_size(buffer))),
        "Could not copy a frame");
  gst_buffer_extract(buffer, 0, packet->data, packet->size);
  packet->pts = sample.pts;
  packet->dts = sample.dts;
  packet->duration = static_cast<int64_t>(GST_BUFFER_DURATION(buffer));
  if (!GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT)) packet->flags = AV_PKT_FLAG_KEY;
  return packet;
}

/// One attempt, from opening the input to a whole file that is not yet published.
class Encode {
 public:
  /// Refuses what cannot be done.
  Encode(const std::string& input, const std::string& output, const EncodeSettings& settings)
      : settings_(settings),
        container_(*container_for(output)),
        reader_(input, settings.common.stream, Demuxer::Search::kAllStreams),
        known_streams_(reader_.demuxer().file().nb_streams),
        file_(output, input, settings.common.overwrite),
        muxer_(reader_, container_, carried_streams(reader_, container_, settings.drop_unsupported),
               file_.staged_path()),
        format_(reader_, needs_of(reader_, container_, settings)) {
    if (settings.is_h265 && format_.field_order != AV_FIELD_PROGRESSIVE) {
      throw std::runtime_error(
          "It is interlaced, and the H.265 encoder does not mark fields. Use --codec h264, or "
          "deinterlace it first.");
    }
    for (const std::string& loss : format_.losses) reader_.warn(loss);
  }

  /// Without a budget, the settings give the rate.
  void run(const std::string& task, BitBudget* budget) {
    Pipeline pipeline(reader_, format_,
                      "video/x-h264, stream-format=avc; video/x-h265, stream-format=hvc1");
    GObject* bin = add_encoder(pipeline, format_, settings_);
    double crf =
        budget != nullptr ? budget->crf() : settings_.crf.value_or(settings_.is_h265 ? 28 : 23);
    if (settings_.bitrate && budget == nullptr) {
      // The encoder would share out the bits by a frame rate that a pipe may not keep to.
      gst_caps_set_simple(pipeline.caps(), "framerate", GST_TYPE_FRACTION, 0, 1, nullptr);
      g_object_set(bin, "bitrate", *settings_.bitrate, nullptr);
      if (!settings_.is_h265) g_object_set(bin, "vbv-buf-capacity", 0, nullptr);
    } else {
      g_object_set(bin, "crf", crf, nullptr);
    }
    pipeline.run(task, [&](const Sample& sample) {
      if (!muxer_.has_started()) start_file(muxer_, format_, settings_.is_h265, sample.caps);
      const double bits = 8.0 * static_cast<double>(gst_buffer_get_size(sample.buffer));
      bits_ += bits;
      muxer_.add_video(packet_of(sample));
      if (budget == nullptr) return;
      budget->spend(bits);
      if (std::exchange(crf, budget->crf()) != budget->crf())
        g_object_set(bin, "crf", crf, nullptr);
    });
    muxer_.finish();
  }

  /// Of the video.
  [[nodiscard]] double kbit_per_second() const { return bits_ / reader_.seconds() / 1000; }
  [[nodiscard]] double bitrate_error() const {
    return std::abs(kbit_per_second() / *settings_.bitrate - 1);
  }

  std::string publish() {
    reader_.warn_of_damage();
    for (const AVStream* late : streams_of(reader_.demuxer().file()).subspan(known_streams_)) {
      reader_.warn("Its " + describe(*late) + " starts too late to be found, and is left out.");
    }
    if (settings_.bitrate && bitrate_error() > kBitrateTolerance) {
      reader_.warn(format_text("Its video takes %.0f kbit/s instead of %d.", kbit_per_second(),
                               *settings_.bitrate));
    }
    const auto bytes = static_cast<double>(std::filesystem::file_size(file_.staged_path()));
    file_.publish();
    return format_text("%s of %s at %.0f kbit/s, %s", counted(reader_.frames(), "frame").c_str(),
                       settings_.is_h265 ? "H.265" : "H.264", kbit_per_second(),
                       size_text(bytes).c_str());
  }

 private:
  const EncodeSettings& settings_;
  const AVOutputFormat& container_;
  VideoReader reader_;
  size_t known_streams_;
  OutputFile file_;
  Muxer muxer_;
  PictureFormat format_;
  double bits_ = 0;
};

}  // namespace

std::string transcode(const std::string& input, const std::string& output,
                      const EncodeSettings& settings, const std::string& task) {
  auto best = std::make_unique<Encode>(input, output, settings);
  // A pipe can be read only once, so there the encoder keeps the bitrate as it goes.
  if (!settings.bitrate || input == "-" || !std::filesystem::is_regular_file(input)) {
    best->run(task, nullptr);
    return best->publish();
  }

  BitBudget budget;
  const double bits =
      1000.0 * *settings.bitrate * measure(input, *container_for(output), settings, task, budget);
  budget.begin(bits);
  best->run(task, &budget);
  for (int encodes = 1;
       encodes < kMostEncodes && best->bitrate_error() > kBitrateTolerance && budget.can_improve();
       ++encodes) {
    auto next = std::make_unique<Encode>(input, output, settings);
    budget.begin(bits);
    next->run(task + ", again", &budget);
    if (next->bitrate_error() < best->bitrate_error()) best = std::move(next);
  }
  return best->publish();
}

}  // namespace cllookahead::program
