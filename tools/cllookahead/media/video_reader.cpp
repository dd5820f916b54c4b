#include "tools/cllookahead/media/video_reader.hpp"

#include <algorithm>
#include <set>

#include "tools/cllookahead/console.hpp"

namespace cllookahead::program {
namespace {

constexpr AVRational kVariableRate{0, 1};

AVRational frame_rate_of(AVFormatContext& file, AVStream& stream) {
  constexpr double kHighestRate = 500;  // Anything above is the container's clock.
  constexpr double kTolerance = 0.05;   // Phones drop a frame now and then.
  const AVRational rate = av_guess_frame_rate(&file, &stream, nullptr);
  if (rate.num <= 0 || rate.den <= 0 || av_q2d(rate) > kHighestRate) return kVariableRate;
  const AVRational mean = stream.avg_frame_rate;
  // AVI can fill a finer rate with empty frames, and counts those in its mean.
  const bool varies =
      mean.num > 0 && mean.den > 0 && av_q2d(mean) < (1 - kTolerance) * av_q2d(rate);
  return varies ? kVariableRate : rate;
}

}  // namespace

VideoReader::VideoReader(const std::string& path, std::optional<int> number, Demuxer::Search search)
    : path_(path),
      demuxer_(path, number, search),
      stream_(demuxer_.video()),
      frame_rate_(frame_rate_of(demuxer_.file(), stream_)),
      decoder_(open_decoder(stream_)) {
  if (!decoder_) {
    throw std::runtime_error(std::string("FFmpeg cannot decode its video, whose codec is ") +
                             avcodec_get_name(stream_.codecpar->codec_id) + ".");
  }
}

std::string VideoReader::find_timecode() const {
  std::string label = tag_of(stream_.metadata, "timecode");
  if (label.empty()) label = tag_of(demuxer_.file().metadata, "timecode");
  for (const AVStream* other : streams_of(demuxer_.file())) {
    if (label.empty()) label = tag_of(other->metadata, "timecode");
  }
  if (!label.empty()) return label;
  // From H.264's SEI or MPEG-2's GOP header, which has zeros where there is no timecode.
  label = tag_of(first_->metadata, "timecode");
  return label.find_first_not_of("0:;") != std::string::npos ? label : "";
}

const AVFrame& VideoReader::first_frame() {
  if (!first_) first_ = decode();
  if (!first_) {
    throw std::runtime_error(
        std::string("No frame of its video can be decoded.") +
        (path_ == "-" ? " MP4 often cannot be read from a pipe, and NUT can." : ""));
  }
  if (first_->best_effort_timestamp != AV_NOPTS_VALUE) {
    start_ = av_rescale_q(first_->best_effort_timestamp, stream_.time_base, kNanoseconds);
  }
  timecode_ = find_timecode();
  return *first_;
}

std::optional<VideoFrame> VideoReader::read() {
  FramePtr picture = first_ ? std::move(first_) : decode();
  if (!picture) return std::nullopt;

  // The repair takes unsigned times, and looks only at their differences.
  constexpr int64_t kBias = 1000 * 3600 * GST_SECOND;
  const int64_t stamp = picture->best_effort_timestamp;
  const int64_t stated = av_rescale_q(duration_of(*picture), stream_.time_base, kNanoseconds);
  const int64_t nominal =
      frame_rate_.num > 0 ? av_rescale_q(1, av_inv_q(frame_rate_), kNanoseconds) : 0;
  const RepairedTime repaired = repair_.advance(
      stamp == AV_NOPTS_VALUE ? GST_CLOCK_TIME_NONE
                              : av_rescale_q(stamp, stream_.time_base, kNanoseconds) + kBias,
      stated > 0 ? stated : nominal);
  // A time that does not rise takes a step that even Matroska can hold.
  if (frames_ > 0) {
    last_time_ = repaired.start > last_time_ ? repaired.start : last_time_ + GST_MSECOND;
  }
  end_ = last_time_ + repaired.interval;
  ++frames_;
  return VideoFrame{std::move(picture), last_time_, repaired.interval};
}

FramePtr VideoReader::decode() {
  // A decoder that fails for ever while it drains would never report its end.
  constexpr int kMostFaultsAtEnd = 100;
  FramePtr frame = new_frame();
  for (int faults_at_end = 0; faults_at_end < kMostFaultsAtEnd;) {
    const int status = avcodec_receive_frame(decoder_.get(), frame.get());
    if (status >= 0) {
      if (frame->decode_error_flags != 0) ++faults_;
      return frame;
    }
    if (status == AVERROR_EOF) break;
    if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
    if (status != AVERROR(EAGAIN) && frames_ > 0) ++faults_;
    if (is_draining_) {
      ++faults_at_end;
    } else if (status == AVERROR(EAGAIN)) {
      feed_decoder();
    }
  }
  return nullptr;
}

void VideoReader::feed_decoder() {
  PacketPtr packet;
  while ((packet = demuxer_.read())) {
    if (packet->stream_index != stream_.index) {
      if (on_other_packet) on_other_packet(std::move(packet));
    } else if (packet->size > 0) {  // An empty one would drain the decoder.
      break;
    }
  }
  is_draining_ = !packet;
  const int status = avcodec_send_packet(decoder_.get(), packet.get());
  if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
  // Before the first frame, this is only a start in the middle of a GOP.
  if (status < 0 && frames_ > 0) ++faults_;
}

void VideoReader::warn(const std::string& text) const {
  // A file may be read several times.
  static std::set<std::string> said;
  const auto [line, is_new] = said.insert(shown(path_) + ": " + text);
  if (is_new) note(*line);
}

void VideoReader::warn_of_damage() const {
  if (const std::string damage = demuxer_.damage(); !damage.empty()) warn(damage);
  if (faults_ > 0) warn("The decoder found damage in " + counted(faults_, "frame") + ".");
}

}  // namespace cllookahead::program
