#include "tools/cllookahead/media/tags.hpp"

namespace cllookahead::program {
namespace {

std::vector<std::string> keys_of(const AVDictionary* tags) {
  std::vector<std::string> keys;
  for (const AVDictionaryEntry* tag = nullptr;
       (tag = av_dict_get(tags, "", tag, AV_DICT_IGNORE_SUFFIX));) {
    keys.emplace_back(tag->key);
  }
  return keys;
}

/// In any case, and with any language after it, as in "BPS-eng".
bool is_among(const std::string& key, const char* names) {
  return av_match_name(key.substr(0, key.find('-')).c_str(), names) != 0;
}

void copy_tags(const AVDictionary* from, AVDictionary*& to, const char* left_out) {
  av_dict_copy(&to, from, 0);
  for (const std::string& key : keys_of(from)) {
    if (is_among(key, left_out)) av_dict_set(&to, key.c_str(), nullptr, 0);
  }
}

}  // namespace

void copy_stream_tags(const AVStream& from, AVStream& to, bool is_recoded) {
  to.disposition = from.disposition;
  copy_tags(from.metadata, to.metadata,
            is_recoded ? "encoder,vendor_id,duration,bps,number_of_frames,number_of_bytes,"
                         "_statistics_tags,_statistics_writing_app,_statistics_writing_date_utc"
                       : "duration");
}

void copy_chapters(const Demuxer& from, AVFormatContext& to) {
  for (const AVChapter* chapter : std::span(from.file().chapters, from.file().nb_chapters)) {
    const int64_t offset = av_rescale_q(from.start(), kMicroseconds, chapter->time_base);
    if (chapter->end < offset) continue;
    auto* copy = static_cast<AVChapter*>(allocated(av_mallocz(sizeof(AVChapter))));
    *copy = {chapter->id, chapter->time_base, std::max<int64_t>(chapter->start - offset, 0),
             chapter->end - offset};
    av_dict_copy(&copy->metadata, chapter->metadata, 0);
    av_dynarray_add(&to.chapters, reinterpret_cast<int*>(&to.nb_chapters), copy);
  }
}

void copy_file_tags(const Demuxer& from, AVFormatContext& to) {
  copy_tags(from.file().metadata, to.metadata,
            "encoder,duration,major_brand,minor_version,compatible_brands");
}

std::vector<std::string> free_tags(const AVFormatContext& muxer) {
  const std::string of_both =
      "title,artist,album,date,comment,genre,copyright,location,keywords,creation_time,timecode,";
  const std::string usual =
      of_both + (av_match_name(muxer.oformat->name, "mov")
                     ? "make,model"
                     : "album_artist,composer,grouping,lyrics,description,synopsis,show,episode_id,"
                       "network,episode_sort,season_number,media_type,hd_video,gapless_playback,"
                       "compilation,track,disc");
  std::vector<std::string> keys = keys_of(muxer.metadata);
  std::erase_if(keys, [&](const std::string& key) { return is_among(key, usual.c_str()); });
  return keys;
}

}  // namespace cllookahead::program
