// Decodes a file's video to the frames that FFmpeg sees.
#pragma once

#include <functional>

#include "gst/lib/common/frame_clock.hpp"
#include "tools/cllookahead/media/demuxer.hpp"

namespace cllookahead::program {

/// Times are in nanoseconds.
struct VideoFrame {
  FramePtr picture;
  int64_t time = 0;  ///< From the first frame. It always rises.
  int64_t duration = 0;
};

class VideoReader {
 public:
  /// `number` is that of --stream.
  VideoReader(const std::string& path, std::optional<int> number,
              Demuxer::Search search = Demuxer::Search::kQuick);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Demuxer& demuxer() const { return demuxer_; }
  [[nodiscard]] AVStream& stream() const { return stream_; }
  /// 0/1 if it varies or is unknown.
  [[nodiscard]] AVRational frame_rate() const { return frame_rate_; }

  /// Gets the packets of the other streams, as they come. Set it before anything is decoded.
  std::function<void(PacketPtr)> on_other_packet;

  /// Decodes the first frame, which `read` still returns, or throws.
  const AVFrame& first_frame();
  /// After `first_frame`: its time in nanoseconds, from where FFmpeg and players start.
  [[nodiscard]] int64_t start() const { return start_; }
  /// After `first_frame`: its timecode, or empty.
  [[nodiscard]] const std::string& timecode() const { return timecode_; }
  /// Empty at the end.
  std::optional<VideoFrame> read();
  [[nodiscard]] int64_t frames() const { return frames_; }
  /// From the start of the first frame to the end of the last one read.
  [[nodiscard]] double seconds() const { return 1e-9 * static_cast<double>(end_); }

  /// A note that names the file.
  void warn(const std::string& text) const;
  /// After the end.
  void warn_of_damage() const;

 private:
  FramePtr decode();
  void feed_decoder();
  [[nodiscard]] std::string find_timecode() const;

  std::string path_;
  Demuxer demuxer_;
  AVStream& stream_;
  AVRational frame_rate_;
  CodecPtr decoder_;
  FramePtr first_;
  TimestampRepair repair_;
  std::string timecode_;
  int64_t start_ = 0;
  int64_t last_time_ = 0;
  int64_t end_ = 0;
  int64_t frames_ = 0;
  int64_t faults_ = 0;
  bool is_draining_ = false;
};

}  // namespace cllookahead::program
