// An OpenTimelineIO timeline, in the schemas of its version 0.15 and later.
#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>

#include "gst/log/edit_timeline.hpp"

namespace cllookahead {
namespace {

class OtioWriter {
 public:
  explicit OtioWriter(const EditTimeline& timeline)
      : timeline_(timeline), media_frames_(timeline.media.size()) {
    for (const Clip& clip : timeline.clips) {
      media_frames_[clip.medium] = std::max(media_frames_[clip.medium], clip.out);
    }
    json_.SetIndent(' ', 1);
  }

  std::string text() {
    object("Timeline.1", [&] {
      member("name", timeline_.title());
      time("global_start_time", timeline_.timecodes.start());
      json_.Key("tracks");
      composition("Stack.1", "tracks", [&] {
        track("Video", true);
        if (timeline_.audio_track) track("Audio", false);
      });
    });
    return std::string(buffer_.GetString(), buffer_.GetSize()) + '\n';
  }

 private:
  void member(const char* key, std::string_view value) {
    json_.Key(key);
    json_.String(value.data(), value.size());
  }

  void plain_object(const char* key, auto write_members) {
    json_.Key(key);
    json_.StartObject();
    write_members();
    json_.EndObject();
  }

  void object(const char* schema, auto write_members) {
    json_.StartObject();
    member("OTIO_SCHEMA", schema);
    write_members();
    json_.EndObject();
  }

  void time(const char* key, int64_t frames) {
    json_.Key(key);
    object("RationalTime.1", [&] {
      json_.Key("rate");
      json_.Double(timeline_.timecodes.rate().fps());
      json_.Key("value");
      json_.Double(static_cast<double>(frames));
    });
  }

  /// Times in a medium include its start timecode.
  void range(const char* key, const Medium& medium, int64_t in, int64_t out) {
    json_.Key(key);
    object("TimeRange.1", [&] {
      time("start_time", medium.timecodes.start() + in);
      time("duration", out - in);
    });
  }

  void item(const std::string& name) {
    member("name", name);
    json_.Key("enabled");
    json_.Bool(true);
  }

  /// A track has a `kind`, and a stack none.
  void composition(const char* schema, const std::string& name, auto write_children,
                   const char* kind = nullptr) {
    object(schema, [&] {
      item(name);
      if (kind != nullptr) member("kind", kind);
      json_.Key("children");
      json_.StartArray();
      write_children();
      json_.EndArray();
    });
  }

  /// Sound has no transitions: a cross-fade of it with itself would be louder.
  void track(const char* kind, bool is_video) {
    const auto write_clips = [&] {
      for (const Clip& one : timeline_.clips) {
        if (one.out <= one.in) continue;
        if (is_video && one.blend_frames() > 0) transition(one);
        if (is_video || !timeline_.media[one.medium].is_silent) {
          clip(one);
        } else {
          object("Gap.1", [&] { range("source_range", {}, 0, one.out - one.in); });
        }
      }
    };
    composition("Track.1", std::string(kind) + " 1", write_clips, kind);
  }

  void transition(const Clip& next) {
    object("Transition.1", [&] {
      member("name", next.transition);
      member("transition_type", next.is_wipe() ? "Custom_Transition" : "SMPTE_Dissolve");
      time("in_offset", next.blend_before);
      time("out_offset", next.blend_after);
    });
  }

  void clip(const Clip& clip) {
    const Medium& medium = timeline_.media[clip.medium];
    object("Clip.2", [&] {
      // Editors look for the medium by the clip's name.
      item(medium.name);
      range("source_range", medium, clip.in, clip.out);
      plain_object("metadata", [&] {
        plain_object("cllookahead", [&] {
          json_.Key("shot");
          json_.Uint64(clip.shot);
          member("transition", clip.transition);
        });
      });
      member("active_media_reference_key", "DEFAULT_MEDIA");
      plain_object("media_references", [&] {
        json_.Key("DEFAULT_MEDIA");
        object(medium.name.empty() ? "MissingReference.1" : "ExternalReference.1", [&] {
          member("name", medium.name);
          range("available_range", medium, 0, media_frames_[clip.medium]);
          if (!medium.name.empty()) member("target_url", medium.reference);
        });
      });
    });
  }

  const EditTimeline& timeline_;
  std::vector<int64_t> media_frames_;  ///< As far as each was read.
  rapidjson::StringBuffer buffer_;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> json_{buffer_};
};

}  // namespace

std::string otio_text(const EditTimeline& timeline, Warnings& warnings) {
  add_editing_warnings(timeline, warnings);
  return OtioWriter(timeline).text();
}

}  // namespace cllookahead
