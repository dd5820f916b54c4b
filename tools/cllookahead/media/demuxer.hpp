// Reads a file's packets, on one timeline that starts where FFmpeg and players start.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>

#include "tools/cllookahead/media/ffmpeg.hpp"

namespace cllookahead::program {

/// For a file that is in order, but is sound, text or the like.
struct NoVideo : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// FFmpeg's URL for a path, whatever is in it, or for "-".
std::string url_of(const std::string& path);

class Demuxer {
 public:
  enum class Search {
    kQuick,
    /// Reads far ahead where streams need not be declared, as for a DVD's subtitles.
    kAllStreams,
  };

  Demuxer(const std::string& path, Search search);

  [[nodiscard]] AVFormatContext& file() const { return *file_; }
  /// The video stream of that number, or else the one that FFmpeg would choose. Throws NoVideo.
  [[nodiscard]] AVStream& video_stream(std::optional<int> number) const;
  /// What is taken off the file's own times, in microseconds.
  [[nodiscard]] int64_t start() const { return start_; }
  /// 0 if the file does not tell.
  [[nodiscard]] double seconds() const;

  /// Null at the end.
  PacketPtr read();
  /// After the end: why the file seems to be incomplete, or empty.
  [[nodiscard]] std::string damage() const;

 private:
  struct Position {
    int64_t last = 0;
    int64_t next = 0;
  };

  void move_to_timeline(AVPacket& packet);

  std::unique_ptr<AVFormatContext, FreeThrough<avformat_close_input>> file_;
  // All times are in microseconds.
  int64_t start_ = 0;
  int64_t offset_ = 0;
  int64_t furthest_ = 0;
  std::map<int, Position> positions_;  ///< The decoding times of each audio and video stream.
  bool ended_in_damage_ = false;
};

}  // namespace cllookahead::program
