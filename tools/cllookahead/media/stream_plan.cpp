#include "tools/cllookahead/media/stream_plan.hpp"

#include <string_view>

#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/output.hpp"

namespace cllookahead::program {
namespace {

bool is_named(const AVOutputFormat& container, std::string_view name) {
  return container.name == name;
}

/// A muxer's list of codecs says too much in some cases, so it also gets to write a header.
bool takes_copy(const AVOutputFormat& container, const AVStream& stream) {
  const AVCodecID codec = stream.codecpar->codec_id;
  if (avformat_query_codec(&container, codec, FF_COMPLIANCE_NORMAL) == 0) return false;
  const MuxerPtr muxer = new_muxer(container);
  add_copy(*muxer, stream);
  check(avio_open_dyn_buf(&muxer->pb), "Could not try the container");
  // MP4 needs to seek, and the buffer can, although it does not say so.
  muxer->pb->seekable = AVIO_SEEKABLE_NORMAL;
  const bool is_taken = avformat_write_header(muxer.get(), nullptr) >= 0;
  uint8_t* header = nullptr;
  avio_close_dyn_buf(muxer->pb, &header);
  av_free(header);
  return is_taken;
}

bool holds(const AVOutputFormat& container, const AVStream& stream) {
  const AVCodecParameters& codec = *stream.codecpar;
  if (codec.codec_type == AVMEDIA_TYPE_ATTACHMENT) return is_matroska(container);
  if (is_cover(stream)) {
    const bool is_usual = codec.codec_id == AV_CODEC_ID_MJPEG ||
                          codec.codec_id == AV_CODEC_ID_PNG || codec.codec_id == AV_CODEC_ID_BMP;
    return is_matroska(container) || (is_named(container, "mp4") && is_usual);
  }
  if (codec.codec_type == AVMEDIA_TYPE_DATA) {
    // A GoPro's telemetry is the only kind that FFmpeg's muxers describe again.
    return codec.codec_tag == MKTAG('g', 'p', 'm', 'd') && !is_matroska(container);
  }
  // Players take these for broken in MP4, although FFmpeg would write them.
  if (is_named(container, "mp4") && (codec.codec_id == AV_CODEC_ID_VORBIS ||
                                     g_str_has_prefix(avcodec_get_name(codec.codec_id), "pcm_"))) {
    return false;
  }
  // Its own text format is missing from QuickTime's list.
  if (codec.codec_id == AV_CODEC_ID_MOV_TEXT) return !is_matroska(container);
  return takes_copy(container, stream);
}

/// Null if there is none.
const char* encoder_for(const AVOutputFormat& container, const AVCodecParameters& codec) {
  const AVCodecDescriptor* descriptor = avcodec_descriptor_get(codec.codec_id);
  if (descriptor == nullptr) return nullptr;
  if (codec.codec_type == AVMEDIA_TYPE_AUDIO) {
    const bool is_lossless = (descriptor->props & AV_CODEC_PROP_LOSSLESS) != 0;
    return is_lossless && is_matroska(container) ? "flac" : "aac";
  }
  if ((descriptor->props & AV_CODEC_PROP_TEXT_SUB) == 0) return nullptr;
  return is_matroska(container) ? "ass" : "mov_text";
}

/// QuickTime's tracks of timecode and chapters, which a muxer makes anew from tags and chapters.
bool is_rebuilt(const AVCodecParameters& codec) {
  return codec.codec_type == AVMEDIA_TYPE_DATA && (codec.codec_tag == MKTAG('t', 'm', 'c', 'd') ||
                                                   codec.codec_tag == MKTAG('t', 'e', 'x', 't'));
}

/// MPEG-TS often announces streams that it never sends.
bool is_empty(const AVStream& stream) {
  const AVCodecParameters& codec = *stream.codecpar;
  return (codec.codec_type == AVMEDIA_TYPE_AUDIO && codec.codec_id != AV_CODEC_ID_NONE &&
          (codec.sample_rate == 0 || codec.ch_layout.nb_channels == 0)) ||
         (codec.codec_type == AVMEDIA_TYPE_VIDEO && codec.width == 0 && !is_cover(stream));
}

}  // namespace

const AVOutputFormat* container_for(const std::string& path) {
  const std::string ending = ending_of(path);
  const char* name = ending == ".mkv"                       ? "matroska"
                     : ending == ".mp4" || ending == ".m4v" ? "mp4"
                     : ending == ".mov"                     ? "mov"
                                                            : nullptr;
  return name != nullptr ? av_guess_format(name, nullptr, nullptr) : nullptr;
}

MuxerPtr new_muxer(const AVOutputFormat& container) {
  AVFormatContext* muxer = nullptr;
  check(avformat_alloc_output_context2(&muxer, &container, nullptr, nullptr),
        "Could not start a file");
  // Before FFmpeg 6, this is what admits FLAC and TrueHD to MP4.
  muxer->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
  return MuxerPtr(muxer);
}

AVStream& add_copy(AVFormatContext& muxer, const AVStream& stream) {
  AVStream& copy = *allocated(avformat_new_stream(&muxer, nullptr));
  check(avcodec_parameters_copy(copy.codecpar, stream.codecpar), "Could not copy a stream");
  AVCodecParameters& codec = *copy.codecpar;
  // A tag belongs to its container, but may tell the variant of a codec, as for ProRes.
  if (codec.codec_type != AVMEDIA_TYPE_DATA &&
      (muxer.oformat->codec_tag == nullptr ||
       av_codec_get_id(muxer.oformat->codec_tag, codec.codec_tag) != codec.codec_id ||
       codec.codec_type == AVMEDIA_TYPE_AUDIO)) {
    codec.codec_tag = 0;
  }
  // AVI gives these a block size that means something else to other containers.
  if (codec.codec_id == AV_CODEC_ID_MP3 || codec.codec_id == AV_CODEC_ID_AC3) codec.block_align = 0;
  copy.time_base = stream.time_base;
  copy.avg_frame_rate = stream.avg_frame_rate;
  copy.sample_aspect_ratio = codec.sample_aspect_ratio =
      stream.sample_aspect_ratio.num > 0 ? stream.sample_aspect_ratio : codec.sample_aspect_ratio;
  copy_side_data(stream, copy, [](AVPacketSideDataType) { return true; });
  return copy;
}

bool is_matroska(const AVOutputFormat& container) { return is_named(container, "matroska"); }

std::string describe(const AVStream& stream) {
  const AVCodecParameters& codec = *stream.codecpar;
  const char* kind = is_cover(stream) ? "cover art" : av_get_media_type_string(codec.codec_type);
  char tag[AV_FOURCC_MAX_STRING_SIZE];
  const char* name = codec.codec_id == AV_CODEC_ID_NONE && codec.codec_tag != 0
                         ? av_fourcc_make_string(tag, codec.codec_tag)
                         : avcodec_get_name(codec.codec_id);
  const std::string file = tag_of(stream.metadata, "filename");
  return format_text("stream %d (%s, %s)", stream.index, kind != nullptr ? kind : "unknown",
                     file.empty() ? name : shown(file).c_str());
}

StreamPlan::StreamPlan(const VideoReader& reader, const AVOutputFormat& container) {
  for (const AVStream* stream : streams_of(reader.demuxer().file())) {
    const AVCodecParameters& codec = *stream->codecpar;
    if (stream == &reader.stream() || is_rebuilt(codec)) continue;
    if (stream->discard == AVDISCARD_ALL) {
      notes.push_back("Its " + describe(*stream) + " is of another programme, and is left out.");
    } else if (is_empty(*stream)) {
      notes.push_back("Its " + describe(*stream) + " has nothing readable, and is left out.");
    } else if (codec.codec_type != AVMEDIA_TYPE_UNKNOWN && holds(container, *stream)) {
      carried.push_back({stream});
    } else if (codec.codec_type == AVMEDIA_TYPE_DATA || codec.codec_type == AVMEDIA_TYPE_UNKNOWN) {
      notes.push_back("Its " + describe(*stream) + " is left out.");
    } else if (const char* encoder = encoder_for(container, codec);
               auto converter = encoder != nullptr ? make_converter(*stream, encoder) : nullptr) {
      notes.push_back("Its " + describe(*stream) + " is converted to " + encoder + ".");
      carried.push_back({stream, std::move(converter)});
    } else {
      unsupported.push_back(stream);
    }
  }
}

}  // namespace cllookahead::program
