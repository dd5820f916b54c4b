// The shots as clips on a timeline, and the texts that other programs read it from.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gst/log/media_clock.hpp"

namespace cllookahead {

/// Both texts are valid UTF-8, and empty if the file is unknown.
struct Medium {
  std::string name;
  std::string reference;  ///< A path or URI, with no control characters.
  Timecodes timecodes{};
  bool is_silent = false;
};

/// Frames are at the timeline's rate, and count from the medium's first.
struct Clip {
  uint64_t shot = 0;
  MediaSpan span;
  uint64_t frames = 0;  ///< Of the video itself, as FFmpeg decodes it.
  size_t medium = 0;
  int64_t in = 0;
  int64_t out = 0;  ///< The frame after its last. Equal to `in` if it is too short for the rate.
  std::string_view transition;
  /// The frames of a gradual transition from the clip before, on each side of `in`. Both are 0 for
  /// a cut.
  int64_t blend_before = 0;
  int64_t blend_after = 0;

  [[nodiscard]] int64_t blend_frames() const { return blend_before + blend_after; }
  [[nodiscard]] bool is_wipe() const { return transition == "wipe"; }
};

struct EditTimeline {
  Timecodes timecodes;
  bool rate_is_guessed = false;
  std::vector<Medium> media;  ///< Never empty.
  std::vector<Clip> clips;    ///< In the order of playing.
  std::string reel;
  bool audio_track = false;
  int max_scene_length = -1;  ///< As the property.
  double video_start = 0;     ///< In seconds. Add it to a span for the time in a player.
  double caps_fps = 0;
  std::span<const double> frame_starts;  ///< Of every frame's span. Only for `keyframes_text`.

  [[nodiscard]] std::string title() const {
    return media.front().name.empty() ? "Shots" : media.front().name;
  }
};

/// Sentences for the user, on why an editor may not import the text correctly.
using Warnings = std::vector<std::string>;
using TimelineText = std::string (*)(const EditTimeline&, Warnings&);

/// Adds the warnings that the EDL and OTIO share.
void add_editing_warnings(const EditTimeline& timeline, Warnings& warnings);

std::string edl_text(const EditTimeline& timeline, Warnings& warnings);
std::string otio_text(const EditTimeline& timeline, Warnings& warnings);
std::string chapters_text(const EditTimeline& timeline, Warnings& warnings);
std::string av1an_text(const EditTimeline& timeline, Warnings& warnings);
std::string keyframes_text(const EditTimeline& timeline, Warnings& warnings);
std::string svt_av1_text(const EditTimeline& timeline, Warnings& warnings);

}  // namespace cllookahead
