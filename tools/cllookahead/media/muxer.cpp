#include "tools/cllookahead/media/muxer.hpp"

extern "C" {
#include <libavutil/opt.h>
}

#include <algorithm>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/media/tags.hpp"

namespace cllookahead::program {
namespace {

constexpr const char* kCannotWrite = "Could not write the output";
/// Where the video pauses or has ended, the rest is written without it.
constexpr size_t kMostHeldBytes = 32 << 20;

size_t weight_of(const AVPacket& packet) { return packet.size + 500; }

void set_extradata(AVCodecParameters& codec, std::span<const uint8_t> bytes) {
  codec.extradata =
      static_cast<uint8_t*>(allocated(av_mallocz(bytes.size() + AV_INPUT_BUFFER_PADDING_SIZE)));
  codec.extradata_size = static_cast<int>(bytes.size());
  std::ranges::copy(bytes, codec.extradata);
}

/// Matroska keeps a cover as an attached file.
void attach_cover(AVFormatContext& file, const AVStream& cover) {
  AVStream& attachment = *allocated(avformat_new_stream(&file, nullptr));
  const AVCodecID codec = cover.codecpar->codec_id;
  attachment.codecpar->codec_type = AVMEDIA_TYPE_ATTACHMENT;
  attachment.codecpar->codec_id = codec;
  set_extradata(*attachment.codecpar, std::span(cover.attached_pic.data, cover.attached_pic.size));
  av_dict_copy(&attachment.metadata, cover.metadata, 0);
  const char* ending = codec == AV_CODEC_ID_MJPEG ? "jpg" : avcodec_get_name(codec);
  av_dict_set(&attachment.metadata, "filename", format_text("cover.%s", ending).c_str(),
              AV_DICT_DONT_OVERWRITE);
}

bool describes_picture(AVPacketSideDataType type) {
  return type == AV_PKT_DATA_STEREO3D || type == AV_PKT_DATA_SPHERICAL ||
         type == AV_PKT_DATA_MASTERING_DISPLAY_METADATA ||
         type == AV_PKT_DATA_CONTENT_LIGHT_LEVEL || type == AV_PKT_DATA_ICC_PROFILE;
}

}  // namespace

Muxer::Muxer(VideoReader& reader, const AVOutputFormat& container,
             std::vector<CarriedStream> carried, const std::string& path)
    : reader_(reader), file_(new_muxer(container)) {
  file_->url = allocated(av_strdup(url_of(path).c_str()));
  check(avio_open(&file_->pb, file_->url, AVIO_FLAG_WRITE), kCannotWrite);
  output_.reset(file_->pb);
  video_.stream = allocated(avformat_new_stream(file_.get(), nullptr));
  video_.time_base = kNanoseconds;
  // Matroska's muxer wants the attachments last.
  std::stable_partition(carried.begin(), carried.end(), [](const CarriedStream& each) {
    return !is_cover(*each.stream) && each.stream->codecpar->codec_type != AVMEDIA_TYPE_ATTACHMENT;
  });
  const bool has_cover = std::ranges::any_of(
      carried, [](const CarriedStream& each) { return is_cover(*each.stream); });
  for (CarriedStream& each : carried) add_track(std::move(each));
  copy_file_tags(reader.demuxer(), *file_);
  copy_chapters(reader.demuxer(), *file_);

  if (!is_matroska(container)) {
    // The form with free keys has no place for a cover, and fewer players show it.
    const std::vector<std::string> keys = free_tags(*file_);
    const bool frees_keys = !keys.empty() && !has_cover;
    av_opt_set(file_->priv_data, "movflags",
               frees_keys ? "faststart+use_metadata_tags" : "faststart", 0);
    for (const std::string& key : keys) {
      if (has_cover) reader.warn("MP4 cannot hold the tag " + shown(key) + " beside cover art.");
    }
  }
  reader.on_other_packet = [this](PacketPtr packet) { add_other(std::move(packet)); };
}

Muxer::~Muxer() { reader_.on_other_packet = nullptr; }

void Muxer::add_track(CarriedStream carried) {
  const AVStream& input = *carried.stream;
  if (is_cover(input) && is_matroska(*file_->oformat)) return attach_cover(*file_, input);
  Track& track = tracks_[input.index];
  track.converter = std::move(carried.converter);
  if (track.converter) {
    const AVCodecContext& encoder = track.converter->encoder();
    track.stream = allocated(avformat_new_stream(file_.get(), nullptr));
    check(avcodec_parameters_from_context(track.stream->codecpar, &encoder), kCannotWrite);
    track.stream->time_base = encoder.time_base;
  } else {
    track.stream = &add_copy(*file_, input);
  }
  track.time_base = track.stream->time_base;
  copy_stream_tags(input, *track.stream, track.converter != nullptr);
}

void Muxer::start(const PictureFormat& format, AVCodecID codec, Size coded,
                  std::span<const uint8_t> headers) {
  const AVStream& input = reader_.stream();
  AVStream& stream = *video_.stream;
  AVCodecParameters& video = *stream.codecpar;
  video.codec_type = AVMEDIA_TYPE_VIDEO;
  video.codec_id = codec;
  // Apple's players refuse the other tag.
  if (codec == AV_CODEC_ID_HEVC && !is_matroska(*file_->oformat))
    video.codec_tag = MKTAG('h', 'v', 'c', '1');
  set_extradata(video, headers);
  video.format = format.pixels;
  video.width = coded.width;
  video.height = coded.height;
  video.sample_aspect_ratio = stream.sample_aspect_ratio = format.pixel_aspect;
  video.field_order = format.field_order;
  video.color_range = format.range;
  video.color_space = format.matrix;
  video.color_primaries = format.primaries;
  video.color_trc = format.transfer;
  video.chroma_location = format.chroma_location;

  // MP4 has 32 bits for a frame's duration, which nanoseconds would fill in seconds.
  stream.time_base = input.time_base.den <= 20'000'000 ? input.time_base : AVRational{1, 90'000};
  stream.avg_frame_rate =
      reader_.frame_rate().num > 0 ? reader_.frame_rate() : input.avg_frame_rate;
  copy_side_data(input, stream, describes_picture);
  if (format.turn.empty()) {
    copy_side_data(input, stream,
                   [](AVPacketSideDataType type) { return type == AV_PKT_DATA_DISPLAYMATRIX; });
  }
  copy_stream_tags(input, stream, true);
  if (const std::string timecode = reader_.timecode(); !timecode.empty()) {
    av_dict_set(&stream.metadata, "timecode", timecode.c_str(), 0);
  }
  // MP4 would hide frames that come before the start.
  file_->output_ts_offset = av_rescale_q_rnd(std::max<int64_t>(-reader_.start(), 0), kNanoseconds,
                                             kMicroseconds, AV_ROUND_UP);
  check(avformat_write_header(file_.get(), nullptr), kCannotWrite);
  has_started_ = true;
}

void Muxer::add_video(PacketPtr packet) {
  packet->pts += reader_.start();
  packet->dts += reader_.start();
  release_until(av_rescale_q(packet->dts, kNanoseconds, kMicroseconds));
  write(video_, *packet);
}

void Muxer::add_other(PacketPtr packet) {
  const auto found = tracks_.find(packet->stream_index);
  if (found == tracks_.end()) return;
  Track& track = found->second;
  if (track.converter) {
    for (PacketPtr& each : track.converter->convert(packet.get())) hold(track, std::move(each));
  } else {
    hold(track, std::move(packet));
  }
  release_until(INT64_MIN);
}

void Muxer::hold(Track& track, PacketPtr packet) {
  if (packet->dts == AV_NOPTS_VALUE)
    packet->dts = packet->pts != AV_NOPTS_VALUE ? packet->pts : track.next_dts;
  if (packet->pts == AV_NOPTS_VALUE) packet->pts = packet->dts;
  track.next_dts = packet->dts + packet->duration;

  // A trimmed MP4 hides the sound before its start. Matroska would play it, and start the picture
  // late. A decoder needs only the last of it.
  constexpr int64_t kPreroll = AV_TIME_BASE / 50;
  if (track.stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO && is_matroska(*file_->oformat) &&
      av_rescale_q(track.next_dts, track.time_base, kMicroseconds) < -kPreroll) {
    return;
  }
  // Each stream keeps its order, whatever its times do.
  track.last_key =
      std::max(track.last_key, av_rescale_q(packet->dts, track.time_base, kMicroseconds));
  held_bytes_ += weight_of(*packet);
  held_.emplace(track.last_key, std::pair(&track, std::move(packet)));
}

void Muxer::release_until(int64_t microseconds) {
  while (has_started_ && !held_.empty() &&
         (held_.begin()->first <= microseconds || held_bytes_ > kMostHeldBytes)) {
    const auto [track, packet] = std::move(held_.extract(held_.begin()).mapped());
    held_bytes_ -= weight_of(*packet);
    write(*track, *packet);
  }
}

void Muxer::write(Track& track, AVPacket& packet) {
  av_packet_rescale_ts(&packet, track.time_base, track.stream->time_base);
  // Matroska allows equal times, as for two subtitles at once, and MP4 does not.
  const int64_t earliest =
      track.last_dts + ((file_->oformat->flags & AVFMT_TS_NONSTRICT) != 0 ? 0 : 1);
  track.last_dts = packet.dts = std::max(packet.dts, earliest);
  packet.pts = std::max(packet.pts, packet.dts);
  packet.stream_index = track.stream->index;
  packet.pos = -1;
  check(av_interleaved_write_frame(file_.get(), &packet), kCannotWrite);
}

void Muxer::finish() {
  for (auto& [index, track] : tracks_) {
    if (!track.converter) continue;
    for (PacketPtr& each : track.converter->convert(nullptr)) hold(track, std::move(each));
    if (const int faults = track.converter->faults(); faults > 0) {
      reader_.warn(counted(faults, "packet") + " of its " +
                   describe(*reader_.demuxer().file().streams[index]) + " could not be decoded.");
    }
  }
  release_until(INT64_MAX);
  check(av_write_trailer(file_.get()), kCannotWrite);
  file_->pb = output_.release();
  check(avio_closep(&file_->pb), kCannotWrite);
}

}  // namespace cllookahead::program
