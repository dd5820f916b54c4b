#include "tools/cllookahead/media/demuxer.hpp"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"

namespace cllookahead::program {
namespace {

/// FFmpeg prefers a stream that has packets, and then the largest, with a bonus for the default.
int64_t preference_for(const AVStream* stream) {
  const bool has_packets = (stream->event_flags & AVSTREAM_EVENT_FLAG_NEW_PACKETS) != 0;
  const bool is_default = (stream->disposition & AV_DISPOSITION_DEFAULT) != 0;
  return int64_t{stream->codecpar->width} * stream->codecpar->height +
         (has_packets ? 100'000'000 : 0) + (is_default ? 5'000'000 : 0);
}

/// FFmpeg can play text, and nearly any bytes, as the screen of a terminal.
bool is_text_screen(AVCodecID codec) {
  return codec == AV_CODEC_ID_ANSI || codec == AV_CODEC_ID_BINTEXT || codec == AV_CODEC_ID_XBIN ||
         codec == AV_CODEC_ID_IDF;
}

AVStream& choose_video(const AVFormatContext& file, std::optional<int> number) {
  std::vector<AVStream*> videos;
  for (AVStream* stream : streams_of(file)) {
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO && !is_cover(*stream) &&
        !is_text_screen(stream->codecpar->codec_id)) {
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

}  // namespace

std::string url_of(const std::string& path) { return path == "-" ? "pipe:0" : "file:" + path; }

Demuxer::Demuxer(const std::string& path, std::optional<int> video_number, Search search) {
  if (path == "-" && isatty(STDIN_FILENO)) {
    throw std::runtime_error("Standard input is a terminal, not a pipe.");
  }
  AVFormatContext* file = allocated(avformat_alloc_context());
  file->interrupt_callback.callback = [](void*) { return caught_signal(); };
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
  video_ = &choose_video(*file, video_number);
  if (file->start_time != AV_NOPTS_VALUE) start_ = file->start_time;
  seconds_ = std::max(1e-6 * file->duration, 0.0);
  if (file->nb_programs > 1) keep_one_programme();
  timeline_ = {*file->iformat, start_};
}

// Each programme of a broadcast has a clock of its own.
void Demuxer::keep_one_programme() {
  const AVProgram* programme = av_find_program_from_stream(file_.get(), nullptr, video_->index);
  if (programme == nullptr || video_->start_time == AV_NOPTS_VALUE) return;
  const std::span members(programme->stream_index, programme->nb_stream_indexes);
  start_ = INT64_MAX;
  seconds_ = std::max(av_q2d(video_->time_base) * video_->duration, 0.0);
  for (AVStream* stream : streams_of(*file_)) {
    const AVMediaType type = stream->codecpar->codec_type;
    if (std::ranges::count(members, stream->index) == 0) {
      stream->discard = AVDISCARD_ALL;
    } else if (stream->start_time != AV_NOPTS_VALUE &&
               (type == AVMEDIA_TYPE_VIDEO || type == AVMEDIA_TYPE_AUDIO)) {
      start_ = std::min(start_, av_rescale_q(stream->start_time, stream->time_base, kMicroseconds));
    }
  }
}

PacketPtr Demuxer::read() {
  int status = 0;
  while (status >= 0 || status == AVERROR(EAGAIN)) {
    PacketPtr packet = new_packet();
    status = av_read_frame(file_.get(), packet.get());
    throw_if_interrupted();
    if (status < 0) continue;
    const AVStream& stream = *file_->streams[packet->stream_index];
    if (stream.discard == AVDISCARD_ALL) continue;
    timeline_.place(*packet, stream);
    ends_in_damage_ = (packet->flags & AV_PKT_FLAG_CORRUPT) != 0;
    return packet;
  }
  // Damage ends the file, as it does for FFmpeg, but a failing disk must not pass for that.
  if (file_->pb != nullptr && file_->pb->error != AVERROR_EOF) {
    check(file_->pb->error, "Could not read on");
  }
  if (status != AVERROR_EOF && (file_->pb == nullptr || !avio_feof(file_->pb)))
    ends_in_damage_ = true;
  return nullptr;
}

std::string Demuxer::damage() const {
  // Some containers count their length from 0, wherever the first packet is.
  const double reached =
      1e-6 * static_cast<double>(timeline_.furthest() + std::max<int64_t>(start_, 0));
  const double missing = seconds() - reached;
  if (file_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
      missing > std::max(0.5, 0.01 * seconds())) {
    return format_text("It is cut short, after %.1f of %.1f seconds.", reached, seconds());
  }
  return ends_in_damage_ ? "Its end is damaged or cut short." : "";
}

}  // namespace cllookahead::program
