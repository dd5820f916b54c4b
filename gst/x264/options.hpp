// The properties of clx264enc. Names, units and enumeration values are those of x264enc.
#pragma once

#include <string>

namespace cllookahead::x264 {

inline constexpr double kUnsetCrf = -1;
inline constexpr int kMediumPreset = 6;

enum Tune : unsigned { kStillImage = 1U << 0, kFastDecode = 1U << 1, kZeroLatency = 1U << 2 };

/// What may change while playing.
struct RateOptions {
  double crf = kUnsetCrf;
  unsigned bitrate = 0;             ///< kbit/s; 0 is none.
  unsigned vbv_buf_capacity = 600;  ///< Milliseconds at `bitrate`; 0 is no VBV.
  bool operator==(const RateOptions&) const = default;
};

struct Options {
  RateOptions rate;
  int speed_preset = kMediumPreset;  ///< Counts x264's presets from 1; 0 is none.
  unsigned tune = 0;                 ///< Tune flags.
  int psy_tune = 0;                  ///< An index into kPsyTunes.
  unsigned threads = 0;
  bool sliced_threads = false;
  unsigned key_int_max = 0;
  bool aud = false;
  std::string option_string;
};

inline constexpr const char* kPsyTunes[] = {"none", "film", "animation", "grain", "psnr", "ssim"};

}  // namespace cllookahead::x264
