// Reads a file's packets, on one timeline that starts where FFmpeg and players start.
#pragma once

#include <optional>
#include <stdexcept>

#include "tools/cllookahead/media/timeline.hpp"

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

  /// Takes the video stream of that number, or else the one that FFmpeg would. Throws NoVideo.
  Demuxer(const std::string& path, std::optional<int> video_number, Search search);

  /// The streams of other programmes than the video's are marked as discarded.
  [[nodiscard]] AVFormatContext& file() const { return *file_; }
  [[nodiscard]] AVStream& video() const { return *video_; }
  /// What is taken off the file's own times, in microseconds.
  [[nodiscard]] int64_t start() const { return start_; }
  /// 0 if the file does not tell.
  [[nodiscard]] double seconds() const { return seconds_; }

  /// Null at the end.
  PacketPtr read();
  /// After the end: why the file seems to be incomplete, or empty.
  [[nodiscard]] std::string damage() const;

 private:
  void keep_one_programme();

  std::unique_ptr<AVFormatContext, FreeThrough<avformat_close_input>> file_;
  AVStream* video_ = nullptr;
  int64_t start_ = 0;
  double seconds_ = 0;
  PacketTimeline timeline_;
  bool ends_in_damage_ = false;
};

}  // namespace cllookahead::program
