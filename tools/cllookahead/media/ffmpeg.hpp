// FFmpeg's libraries from C++: owners, errors, and what differs between releases 5.1 and 8.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavfilter/avfilter.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
}

#include <memory>
#include <new>
#include <span>
#include <string>

namespace cllookahead::program {

/// FFmpeg's functions take the address of the pointer to free.
template <auto Free>
struct FreeThrough {
  template <typename T>
  void operator()(T* pointer) const {
    Free(&pointer);
  }
};

using CodecPtr = std::unique_ptr<AVCodecContext, FreeThrough<avcodec_free_context>>;
using FramePtr = std::unique_ptr<AVFrame, FreeThrough<av_frame_free>>;
using PacketPtr = std::unique_ptr<AVPacket, FreeThrough<av_packet_free>>;

constexpr AVRational kNanoseconds{1, 1'000'000'000};
constexpr AVRational kMicroseconds{1, AV_TIME_BASE};

template <typename T>
T* allocated(T* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}
inline FramePtr new_frame() { return FramePtr(allocated(av_frame_alloc())); }
inline PacketPtr new_packet() { return PacketPtr(allocated(av_packet_alloc())); }

/// Silences the libraries, and keeps their last error for `check`.
void capture_ffmpeg_log();
/// Returns `status`, or throws `failure` with the cause if it is negative.
int check(int status, const std::string& failure);

/// An opened decoder, whose frames have the stream's time base. Null if FFmpeg has none.
CodecPtr open_decoder(const AVStream& stream);

inline std::span<AVStream*> streams_of(const AVFormatContext& file) {
  return {file.streams, file.nb_streams};
}
inline bool is_cover(const AVStream& stream) {
  return (stream.disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
}
/// Empty if there is none.
std::string tag_of(const AVDictionary* tags, const char* key);

/// Null if there is none.
const uint8_t* side_data(const AVStream& stream, AVPacketSideDataType type);
void copy_side_data(const AVStream& from, AVStream& to, bool (*is_wanted)(AVPacketSideDataType));

bool is_interlaced(const AVFrame& frame);
bool is_top_field_first(const AVFrame& frame);
/// In the stream's time base; 0 if unknown.
int64_t duration_of(const AVFrame& frame);

}  // namespace cllookahead::program
