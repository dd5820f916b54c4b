// Decides, before any work, how each stream beside the video gets into a container.
#pragma once

#include "gst/lib/common/pointers.hpp"
#include "tools/cllookahead/media/converters.hpp"
#include "tools/cllookahead/media/video_reader.hpp"

namespace cllookahead::program {

/// MP4, QuickTime or Matroska, by the name's ending. Null for any other.
const AVOutputFormat* container_for(const std::string& path);

using MuxerPtr = Owned<AVFormatContext, avformat_free_context>;
MuxerPtr new_muxer(const AVOutputFormat& container);
/// With the parameters of `stream`, for a copy of its packets.
AVStream& add_copy(AVFormatContext& muxer, const AVStream& stream);
bool is_matroska(const AVOutputFormat& container);

/// As in `stream 2 (subtitle, hdmv_pgs_subtitle)`.
std::string describe(const AVStream& stream);

struct CarriedStream {
  const AVStream* stream;
  std::unique_ptr<Converter> converter;  ///< Null for a copy.
};

struct StreamPlan {
  /// `container` is one that `container_for` gives.
  StreamPlan(const VideoReader& reader, const AVOutputFormat& container);

  std::vector<CarriedStream> carried;
  /// Sound, subtitles, pictures and attachments that the container cannot hold in any form.
  std::vector<const AVStream*> unsupported;
  /// A sentence for each stream that is converted, or that has nothing for a player.
  std::vector<std::string> notes;
};

}  // namespace cllookahead::program
