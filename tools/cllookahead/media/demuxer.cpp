#include "tools/cllookahead/media/demuxer.hpp"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"

namespace cllookahead::program {
namespace {

/// Where timestamps may jump, as in MPEG-TS, FFmpeg takes these steps for a break.
constexpr int64_t kLongestGap = 10 * AV_TIME_BASE;
constexpr int64_t kLongestStepBack = AV_TIME_BASE / 10;

/// FFmpeg prefers a stream that has packets, and then the largest, with a bonus for the default.
int64_t preference_for(const AVStream* stream) {
  const bool has_packets = (stream->event_flags & AVSTREAM_EVENT_FLAG_NEW_PACKETS) != 0;
  const bool is_default = (stream->disposition & AV_DISPOSITION_DEFAULT) != 0;
  return int64_t{stream->codecpar->width} * stream->codecpar->height +
         (has_packets ? 100'000'000 : 0) + (is_default ? 5'000'000 : 0);
}

}  // namespace

std::string url_of(const std::string& path) { return path == "-" ? "pipe:0" : "file:" + path; }

Demuxer::Demuxer(const std::string& path, Search search) {
  if (path == "-" && isatty(STDIN_FILENO)) {
    throw std::runtime_error("Standard input is a terminal, not a pipe.");
  }
  AVFormatContext* file = allocated(avformat_alloc_context());
  file->interrupt_callback.callback = [](void*) { return caught_signal(); };
  // Muxers need times that AVI and MPEG-PS leave out.
  file->flags |= AVFMT_FLAG_GENPTS;
  AVDictionary* options = nullptr;
  av_dict_set(&options, "scan_all_pmts", "1", 0);
  const int status = avformat_open_input(&file, url_of(path).c_str(), nullptr, &options);
  av_dict_free(&options);
  check(status, "Could not read it as video");
  file_.reset(file);

  if (search == Search::kAllStreams && (file->ctx_flags & AVFMTCTX_NOHEADER) != 0 && path != "-") {
    file->probesize = 100'000'000;
    file->max_analyze_duration = int64_t{600} * AV_TIME_BASE;
  }
  // A failure here may concern only a stream that is not needed.
  avformat_find_stream_info(file, nullptr);
  throw_if_interrupted();
  if (file->start_time != AV_NOPTS_VALUE) start_ = file->start_time;
  offset_ = -start_;
}

AVStream& Demuxer::video_stream(std::optional<int> number) const {
  std::vector<AVStream*> videos;
  for (AVStream* stream : streams_of(*file_)) {
    // FFmpeg can play a text file as a scrolling terminal.
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO && !is_cover(*stream) &&
        stream->codecpar->codec_id != AV_CODEC_ID_ANSI) {
      videos.push_back(stream);
    }
  }
  if (videos.empty()) throw NoVideo("It has no video.");
  if (number >= std::ssize(videos)) {
    throw std::runtime_error(format_text("It has %s, and --stream counts from 0.",
                                         counted(std::ssize(videos), "video stream").c_str()));
  }
  return *(number ? videos[*number] : std::ranges::max(videos, {}, preference_for));
}

double Demuxer::seconds() const { return std::max(1e-6 * file_->duration, 0.0); }

PacketPtr Demuxer::read() {
  PacketPtr packet = new_packet();
  int status = AVERROR(EAGAIN);
  while (status == AVERROR(EAGAIN)) status = av_read_frame(file_.get(), packet.get());
  throw_if_interrupted();
  if (status >= 0) {
    move_to_timeline(*packet);
    return packet;
  }
  // Damage ends the file, as it does for FFmpeg, but a failing disk must not pass for that.
  if (file_->pb != nullptr && file_->pb->error != AVERROR_EOF) {
    check(file_->pb->error, "Could not read on");
  }
  ended_in_damage_ = status != AVERROR_EOF && (file_->pb == nullptr || !avio_feof(file_->pb));
  return nullptr;
}

void Demuxer::move_to_timeline(AVPacket& packet) {
  const AVStream& stream = *file_->streams[packet.stream_index];
  const AVMediaType type = stream.codecpar->codec_type;
  const int64_t stamp = packet.dts != AV_NOPTS_VALUE ? packet.dts : packet.pts;
  if (stamp == AV_NOPTS_VALUE) return;

  int64_t time = av_rescale_q(stamp, stream.time_base, kMicroseconds) + offset_;
  const int64_t duration = av_rescale_q(packet.duration, stream.time_base, kMicroseconds);
  if (type == AVMEDIA_TYPE_VIDEO || type == AVMEDIA_TYPE_AUDIO) {
    // All streams move together at a break, which keeps them in sync.
    const auto own = positions_.find(stream.index);
    if ((file_->iformat->flags & AVFMT_TS_DISCONT) != 0 && own != positions_.end() &&
        packet.dts != AV_NOPTS_VALUE &&
        (time > furthest_ + kLongestGap || time < own->second.last - kLongestStepBack)) {
      offset_ += own->second.next - time;
      time = own->second.next;
    }
    if (packet.dts != AV_NOPTS_VALUE) positions_[stream.index] = {time, time + duration};
  }
  furthest_ = std::max(furthest_, time + duration);

  const int64_t offset = av_rescale_q(offset_, kMicroseconds, stream.time_base);
  if (packet.dts != AV_NOPTS_VALUE) packet.dts += offset;
  if (packet.pts != AV_NOPTS_VALUE) packet.pts += offset;
}

std::string Demuxer::damage() const {
  // Some containers count their length from 0, wherever the first packet is.
  const double reached = 1e-6 * static_cast<double>(furthest_ + std::max<int64_t>(start_, 0));
  const double missing = seconds() - reached;
  if (file_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
      missing > std::max(0.5, 0.01 * seconds())) {
    return format_text("It is cut short, after %.1f of %.1f seconds.", reached, seconds());
  }
  return ended_in_damage_ ? format_text("It is damaged after %.1f seconds.", reached) : "";
}

}  // namespace cllookahead::program
