// Converts sound or text subtitles that a container cannot hold to a codec that it can.
#pragma once

#include <vector>

#include "tools/cllookahead/media/ffmpeg.hpp"

namespace cllookahead::program {

class Converter {
 public:
  virtual ~Converter() = default;

  [[nodiscard]] const AVCodecContext& encoder() const { return *encoder_; }
  /// Null ends the stream. The results have the encoder's time base.
  virtual std::vector<PacketPtr> convert(AVPacket* packet) = 0;
  /// How many packets could not be decoded.
  [[nodiscard]] int faults() const { return faults_; }

 protected:
  int faults_ = 0;
  CodecPtr decoder_;
  CodecPtr encoder_;
};

/// Null if FFmpeg cannot make that conversion.
std::unique_ptr<Converter> make_converter(const AVStream& stream, const char* encoder);

}  // namespace cllookahead::program
