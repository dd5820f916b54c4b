#include "tools/cllookahead/media/converters.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/media/filter_graph.hpp"

namespace cllookahead::program {
namespace {

class AudioConverter final : public Converter {
 public:
  AudioConverter(CodecPtr decoder, CodecPtr encoder) {
    decoder_ = std::move(decoder);
    encoder_ = std::move(encoder);
  }

  static void configure(const AVCodecContext& decoder, AVCodecContext& encoder) {
    constexpr int kAacRates[] = {8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 96000};
    constexpr int kAacBitsPerSample = 2;  // 192 kbit/s for stereo at 48 kHz.
    encoder.sample_rate = decoder.sample_rate;
    std::string layout = layout_name(decoder.ch_layout);
    if (encoder.codec_id == AV_CODEC_ID_AAC) {
      if (std::ranges::count(kAacRates, encoder.sample_rate) == 0) encoder.sample_rate = 48000;
      // AAC has one pair of surround channels, and few players read a layout of its own.
      if (layout == "5.0(side)" || layout == "5.1(side)") layout.resize(3);
      encoder.sample_fmt = AV_SAMPLE_FMT_FLTP;
      encoder.bit_rate =
          int64_t{kAacBitsPerSample} * encoder.sample_rate * decoder.ch_layout.nb_channels;
    } else {
      const bool is_deep = av_get_bytes_per_sample(decoder.sample_fmt) > 2;
      encoder.sample_fmt = is_deep ? AV_SAMPLE_FMT_S32 : AV_SAMPLE_FMT_S16;
    }
    av_channel_layout_from_string(&encoder.ch_layout, layout.c_str());
    encoder.time_base = {1, encoder.sample_rate};
  }

  std::vector<PacketPtr> convert(AVPacket* packet) override {
    std::vector<PacketPtr> packets;
    if ((packet == nullptr || packet->size > 0) && avcodec_send_packet(decoder_.get(), packet) < 0)
      ++faults_;
    for (FramePtr frame = new_frame(); avcodec_receive_frame(decoder_.get(), frame.get()) >= 0;
         frame = new_frame()) {
      filter(std::move(frame));
      while (const FramePtr ready = graph_->pull()) encode(ready.get(), packets);
    }
    if (packet == nullptr && graph_) {
      graph_->push(nullptr);
      while (const FramePtr ready = graph_->pull()) encode(ready.get(), packets);
      encode(nullptr, packets);
    }
    return packets;
  }

 private:
  void filter(FramePtr frame) {
    if (!graph_ || !graph_->takes(*frame)) {
      // With `async`, silence fills the gaps, so that the sound stays with the picture.
      graph_.emplace(
          *frame, format_text("aresample=%d:async=1,aformat=sample_fmts=%s:"
                              "channel_layouts=%s,asetnsamples=n=%d:p=0",
                              encoder_->sample_rate, av_get_sample_fmt_name(encoder_->sample_fmt),
                              layout_name(encoder_->ch_layout).c_str(), encoder_->frame_size));
    }
    const int64_t stamp = frame->best_effort_timestamp;
    frame->pts = stamp == AV_NOPTS_VALUE
                     ? next_sample_
                     : av_rescale_q(stamp, decoder_->pkt_timebase, {1, frame->sample_rate});
    next_sample_ = frame->pts + frame->nb_samples;
    graph_->push(std::move(frame));
  }

  void encode(const AVFrame* frame, std::vector<PacketPtr>& packets) {
    check(avcodec_send_frame(encoder_.get(), frame), "Could not convert its sound");
    for (PacketPtr packet = new_packet(); avcodec_receive_packet(encoder_.get(), packet.get()) >= 0;
         packet = new_packet()) {
      packets.push_back(std::move(packet));
    }
  }

  std::optional<FilterGraph> graph_;
  int64_t next_sample_ = 0;
};

class SubtitleConverter final : public Converter {
 public:
  SubtitleConverter(CodecPtr decoder, CodecPtr encoder) {
    decoder_ = std::move(decoder);
    encoder_ = std::move(encoder);
  }

  static void configure(const AVCodecContext& decoder, AVCodecContext& encoder) {
    encoder.time_base = {1, 1000};
    if (decoder.subtitle_header == nullptr) return;
    encoder.subtitle_header = reinterpret_cast<uint8_t*>(av_strndup(
        reinterpret_cast<const char*>(decoder.subtitle_header), decoder.subtitle_header_size));
    encoder.subtitle_header_size = decoder.subtitle_header_size;
  }

  std::vector<PacketPtr> convert(AVPacket* packet) override {
    std::vector<PacketPtr> packets;
    if (packet == nullptr) show_until(INT64_MAX, packets);
    for (Cue& cue : packet != nullptr ? decode(*packet) : std::vector<Cue>()) {
      if (encoder_->codec_id == AV_CODEC_ID_MOV_TEXT) {
        show_until(cue.start, packets);
        showing_.push_back(std::move(cue));
      } else {
        packets.push_back(encode(std::move(cue)));
      }
    }
    return packets;
  }

 private:
  /// Times are in milliseconds.
  struct Cue {
    int64_t start;
    int64_t end;
    std::string event;  ///< As in Matroska's ASS: eight fields, and then the text.
  };

  std::vector<Cue> decode(AVPacket& packet) {
    AVSubtitle subtitle{};
    const Owned<AVSubtitle, avsubtitle_free> owner(&subtitle);
    int has_one = 0;
    if (avcodec_decode_subtitle2(decoder_.get(), &subtitle, &has_one, &packet) < 0) ++faults_;
    if (!has_one || subtitle.pts == AV_NOPTS_VALUE) return {};
    std::vector<Cue> cues;
    const int64_t time = subtitle.pts / 1000;
    for (const AVSubtitleRect* part : std::span(subtitle.rects, subtitle.num_rects)) {
      if (part->ass == nullptr) continue;
      cues.push_back(
          {time + subtitle.start_display_time, time + subtitle.end_display_time, part->ass});
    }
    return cues;
  }

  /// MP4 shows one cue at a time, so those that overlap share one, a line each in its own style.
  void show_until(int64_t time, std::vector<PacketPtr>& packets) {
    constexpr int kFields = 8;
    while (!showing_.empty() && shown_ < time) {
      Cue joined{shown_, std::min(time, std::ranges::min(showing_, {}, &Cue::end).end),
                 showing_[0].event};
      for (const Cue& other : std::span(showing_).subspan(1)) {
        const Owned<gchar*, g_strfreev> fields(g_strsplit(other.event.c_str(), ",", kFields + 1));
        if (g_strv_length(fields.get()) > kFields)
          joined.event.append("\\N{\\r}").append(fields.get()[kFields]);
      }
      shown_ = std::max(shown_, joined.end);
      if (joined.end > joined.start) packets.push_back(encode(std::move(joined)));
      std::erase_if(showing_, [&](const Cue& cue) { return cue.end <= shown_; });
    }
    shown_ = std::max(shown_, time);
  }

  PacketPtr encode(Cue cue) {
    constexpr const char* kCannotConvert = "Could not convert a subtitle";
    AVSubtitleRect part{};
    part.type = SUBTITLE_ASS;
    part.ass = cue.event.data();
    AVSubtitleRect* parts = &part;
    const AVSubtitle subtitle{.num_rects = 1, .rects = &parts};
    // Styles take at most a few bytes for each one of the text.
    const int room = static_cast<int>(1024 + 8 * cue.event.size());
    PacketPtr packet = new_packet();
    check(av_new_packet(packet.get(), room), kCannotConvert);
    av_shrink_packet(packet.get(),
                     check(avcodec_encode_subtitle(encoder_.get(), packet->data, room, &subtitle),
                           kCannotConvert));
    packet->pts = packet->dts = cue.start;
    packet->duration = cue.end - cue.start;
    packet->flags = AV_PKT_FLAG_KEY;
    return packet;
  }

  std::vector<Cue> showing_;
  int64_t shown_ = INT64_MIN;
};

template <typename Kind>
std::unique_ptr<Converter> open_converter(CodecPtr decoder, const AVCodec* codec) {
  CodecPtr encoder(allocated(avcodec_alloc_context3(codec)));
  encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  Kind::configure(*decoder, *encoder);
  if (avcodec_open2(encoder.get(), codec, nullptr) < 0) return nullptr;
  return std::make_unique<Kind>(std::move(decoder), std::move(encoder));
}

}  // namespace

std::unique_ptr<Converter> make_converter(const AVStream& stream, const char* encoder) {
  const AVCodec* codec = avcodec_find_encoder_by_name(encoder);
  CodecPtr decoder = open_decoder(stream);
  if (codec == nullptr || !decoder) return nullptr;
  return codec->type == AVMEDIA_TYPE_AUDIO
             ? open_converter<AudioConverter>(std::move(decoder), codec)
             : open_converter<SubtitleConverter>(std::move(decoder), codec);
}

}  // namespace cllookahead::program
