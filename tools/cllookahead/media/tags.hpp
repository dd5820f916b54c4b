// Carries a file's tags and chapters over to a muxer.
#pragma once

#include <vector>

#include "tools/cllookahead/media/demuxer.hpp"

namespace cllookahead::program {

/// With the disposition. If the stream is recoded, what describes its old coding is left out.
void copy_stream_tags(const AVStream& from, AVStream& to, bool is_recoded);
void copy_chapters(const Demuxer& from, AVFormatContext& to);
void copy_file_tags(const Demuxer& from, AVFormatContext& to);
/// The file's tags that MP4 or QuickTime holds only in the form with free keys.
std::vector<std::string> free_tags(const AVFormatContext& muxer);

}  // namespace cllookahead::program
