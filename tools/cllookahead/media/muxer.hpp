// Writes newly coded video with all else that its file had.
#pragma once

#include <map>

#include "tools/cllookahead/media/picture_format.hpp"
#include "tools/cllookahead/media/stream_plan.hpp"

namespace cllookahead::program {

class Muxer {
 public:
  /// Takes over the reader's other packets, so it must come before the first frame is decoded.
  Muxer(VideoReader& reader, const AVOutputFormat& container, std::vector<CarriedStream> carried,
        const std::string& path);
  ~Muxer();
  Muxer(const Muxer&) = delete;
  Muxer& operator=(const Muxer&) = delete;

  [[nodiscard]] bool has_started() const { return has_started_; }
  /// `coded` is the encoder's size, and `headers` its configuration record.
  void start(const PictureFormat& format, AVCodecID codec, Size coded,
             std::span<const uint8_t> headers);
  /// Times are in nanoseconds from the first frame.
  void add_video(PacketPtr packet);
  void finish();

 private:
  struct Track {
    std::unique_ptr<Converter> converter;
    AVStream* stream = nullptr;
    AVRational time_base{};  ///< Of the packets that wait.
    int64_t last_key = INT64_MIN;
    int64_t next_dts = 0;
    int64_t last_dts = INT64_MIN;  ///< As written.
  };

  void add_track(CarriedStream carried);
  void add_other(PacketPtr packet);
  void hold(Track& track, PacketPtr packet);
  void release_until(int64_t microseconds);
  void write(Track& track, AVPacket& packet);

  VideoReader& reader_;
  MuxerPtr file_;
  std::unique_ptr<AVIOContext, FreeThrough<avio_closep>> output_;
  Track video_;
  std::map<int, Track> tracks_;  ///< By the input's index.
  /// Other streams are read ahead of the video's coding, and wait here by their time.
  std::multimap<int64_t, std::pair<Track*, PacketPtr>> held_;
  size_t held_bytes_ = 0;
  bool has_started_ = false;
};

}  // namespace cllookahead::program
