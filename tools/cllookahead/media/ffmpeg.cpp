#include "tools/cllookahead/media/ffmpeg.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "gst/lib/common/pointers.hpp"
#include "tools/cllookahead/console.hpp"

#define CLLOOKAHEAD_HAS_FFMPEG_6_1 (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100))

namespace cllookahead::program {
namespace {

/// Decoders' own threads tell only of damage, which explains no failed call.
thread_local std::string last_logged_error;

std::span<const AVPacketSideData> all_side_data(const AVStream& stream) {
#if CLLOOKAHEAD_HAS_FFMPEG_6_1
  return std::span(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data);
#else
  return std::span(stream.side_data, stream.nb_side_data);
#endif
}

uint8_t* new_side_data(AVStream& stream, AVPacketSideDataType type, size_t size) {
#if CLLOOKAHEAD_HAS_FFMPEG_6_1
  AVCodecParameters& codec = *stream.codecpar;
  return allocated(av_packet_side_data_new(&codec.coded_side_data, &codec.nb_coded_side_data, type,
                                           size, 0))
      ->data;
#else
  return allocated(av_stream_new_side_data(&stream, type, size));
#endif
}

}  // namespace

void capture_ffmpeg_log() {
  av_log_set_callback([](void*, int level, const char* format, va_list arguments) {
    if (level > AV_LOG_ERROR) return;
    const StringPtr line(g_strdup_vprintf(format, arguments));
    last_logged_error = g_strchomp(line.get());
  });
}

int check(int status, const std::string& failure) {
  const std::string detail = std::exchange(last_logged_error, {});
  if (status >= 0) return status;
  throw_if_interrupted();
  std::array<char, AV_ERROR_MAX_STRING_SIZE> cause{};
  av_strerror(status, cause.data(), cause.size());
  throw std::runtime_error(failure + ": " + cause.data() +
                           (detail.empty() ? "." : " (" + shown(detail) + ")."));
}

CodecPtr open_decoder(const AVStream& stream) {
  const AVCodec* codec = avcodec_find_decoder(stream.codecpar->codec_id);
  CodecPtr decoder(allocated(avcodec_alloc_context3(codec)));
  if (codec == nullptr || avcodec_parameters_to_context(decoder.get(), stream.codecpar) < 0) {
    return nullptr;
  }
  decoder->pkt_timebase = stream.time_base;
  decoder->thread_count = 0;
  return avcodec_open2(decoder.get(), codec, nullptr) < 0 ? nullptr : std::move(decoder);
}

std::string tag_of(const AVDictionary* tags, const char* key) {
  const AVDictionaryEntry* tag = av_dict_get(tags, key, nullptr, 0);
  return tag != nullptr ? tag->value : "";
}

const uint8_t* side_data(const AVStream& stream, AVPacketSideDataType type) {
  const auto all = all_side_data(stream);
  const auto found = std::ranges::find(all, type, &AVPacketSideData::type);
  return found != all.end() ? found->data : nullptr;
}

void copy_side_data(const AVStream& from, AVStream& to, bool (*is_wanted)(AVPacketSideDataType)) {
  for (const AVPacketSideData& each : all_side_data(from)) {
    if (is_wanted(each.type))
      std::copy_n(each.data, each.size, new_side_data(to, each.type, each.size));
  }
}

#if CLLOOKAHEAD_HAS_FFMPEG_6_1
bool is_interlaced(const AVFrame& frame) { return (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0; }
bool is_top_field_first(const AVFrame& frame) {
  return (frame.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0;
}
int64_t duration_of(const AVFrame& frame) { return frame.duration; }
#else
bool is_interlaced(const AVFrame& frame) { return frame.interlaced_frame != 0; }
bool is_top_field_first(const AVFrame& frame) { return frame.top_field_first != 0; }
int64_t duration_of(const AVFrame& frame) { return frame.pkt_duration; }
#endif

}  // namespace cllookahead::program
