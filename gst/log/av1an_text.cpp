// The scenes file of Av1an 0.4 and later.
#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <cmath>

#include "gst/log/edit_timeline.hpp"

namespace cllookahead {
namespace {

/// As Av1an's own --extra-split-sec.
constexpr double kDefaultSceneSeconds = 10;

uint64_t max_scene_frames(const EditTimeline& timeline) {
  if (timeline.max_scene_length == 0) return G_MAXUINT64;
  if (timeline.max_scene_length > 0) return timeline.max_scene_length;
  double frames = 0;
  double seconds = 0;
  for (const Clip& clip : timeline.clips) {
    frames += static_cast<double>(clip.frames);
    seconds += clip.span.end - clip.span.start;
  }
  return seconds > 0 ? std::max(std::llround(kDefaultSceneSeconds * frames / seconds), 1LL) : 1;
}

/// The first frame of each scene, and the frame after the last.
std::vector<uint64_t> scene_edges(const EditTimeline& timeline) {
  const uint64_t limit = max_scene_frames(timeline);
  std::vector<uint64_t> edges = {0};
  for (const Clip& clip : timeline.clips) {
    const uint64_t start = edges.back();
    const uint64_t parts = (clip.frames - 1) / limit + 1;
    for (uint64_t part = 1; part <= parts; ++part)
      edges.push_back(start + clip.frames * part / parts);
  }
  return edges;
}

}  // namespace

std::string av1an_text(const EditTimeline& timeline, Warnings& /*warnings*/) {
  const std::vector<uint64_t> edges = scene_edges(timeline);
  rapidjson::StringBuffer buffer;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> json(buffer);
  json.SetIndent(' ', 1);
  json.StartObject();
  json.Key("frames");
  json.Uint64(edges.back());
  // Av1an 0.4 encodes the first list and 0.5 the second. Neither splits a scene from a file.
  for (const char* list : {"scenes", "split_scenes"}) {
    json.Key(list);
    json.StartArray();
    for (size_t scene = 0; scene + 1 < edges.size(); ++scene) {
      json.StartObject();
      json.Key("start_frame");
      json.Uint64(edges[scene]);
      json.Key("end_frame");
      json.Uint64(edges[scene + 1]);
      json.Key("zone_overrides");
      json.Null();
      json.EndObject();
    }
    json.EndArray();
  }
  json.EndObject();
  return std::string(buffer.GetString(), buffer.GetSize()) + '\n';
}

}  // namespace cllookahead
