// A seeded random pipeline, with a gap where the encoder goes.
#pragma once

#include <gst/gst.h>

#include <string>
#include <vector>

namespace cllookahead::test {

inline constexpr int kMostTrialFrames = 160;

/// A stretch of the video that has the same caps.
struct Stretch {
  int frames = 0;
  std::string format;
  int width = 0;
  int height = 0;
  std::string rate;
  std::string aspect = "1/1";
  std::string scan;  ///< This and the rest are whole fields, each after a comma.
  std::string colorimetry;
  std::string siting;
  std::string hdr;

  [[nodiscard]] std::string caps() const;
};

struct TrialSource {
  enum Kind { kFile, kPipe, kApplication, kPattern, kLivePattern, kEndlessPattern };

  Kind kind = kFile;
  std::string writer;  ///< Makes the file "input", which is also what a pipe carries.
  std::string launch;  ///< Its first element is called "source".

  [[nodiscard]] bool is_file() const {
    return kind == kFile || kind == kPattern || kind == kEndlessPattern;
  }
};

/// What the application does just before a frame reaches the encoder.
struct Intervention {
  int frame = 0;
  int bitrate = 0;  ///< 0 asks for a keyframe instead.
};

struct Trial {
  explicit Trial(guint32 seed);

  [[nodiscard]] int frames() const;
  [[nodiscard]] bool is_pass() const;
  [[nodiscard]] Trial at_steady_bitrate(int bitrate) const;
  /// The stock element's line leaves out `analysis`, so that no fault of ours can excuse a run.
  [[nodiscard]] std::string launch(bool ours, const std::string& more_properties = "") const;
  [[nodiscard]] std::string description() const;

  std::vector<Stretch> stretches;
  int shot_length = 0;
  GstClockTime start = 0;
  TrialSource source;
  std::string analysis;
  std::string filters;
  std::string properties;
  bool has_first_pass = false;
  std::vector<Intervention> interventions;
  std::string ending;    ///< From the encoder to the sink.
  std::string playback;  ///< Decodes what `ending` wrote; empty if that decodes it itself.
};

}  // namespace cllookahead::test
