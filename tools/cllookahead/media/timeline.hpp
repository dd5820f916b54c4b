// Puts a file's packets on one timeline, across the breaks of recordings that were joined.
#pragma once

#include <map>

#include "tools/cllookahead/media/ffmpeg.hpp"

namespace cllookahead::program {

/// All times are in microseconds.
class PacketTimeline {
 public:
  PacketTimeline() = default;
  /// `start` becomes 0.
  PacketTimeline(const AVInputFormat& container, int64_t start);

  void place(AVPacket& packet, const AVStream& stream);
  /// The end of the latest packet so far.
  [[nodiscard]] int64_t furthest() const { return furthest_; }

 private:
  /// Of an audio or video stream's decoding times.
  struct Position {
    int64_t offset = 0;
    int64_t last = 0;
    int64_t next = 0;
  };

  int64_t offset_for(int stream, int64_t stamp, int64_t duration);

  bool may_jump_ = false;
  int64_t offset_ = 0;  ///< Since the latest break, which some streams may not have reached.
  int64_t furthest_ = 0;
  std::map<int, Position> positions_;
};

}  // namespace cllookahead::program
