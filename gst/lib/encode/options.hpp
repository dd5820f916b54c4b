// The properties that the encoders share. Names, units and enumeration values are those of x264enc.
#pragma once

#include <string>

#include "engine/plan/rates.hpp"
#include "gst/lib/common/preset_values.hpp"
#include "gst/lib/common/properties.hpp"

namespace cllookahead::encode {

inline constexpr double kUnsetCrf = -1;
inline constexpr int kMediumPreset = static_cast<int>(Preset::kMedium);

enum Tune : unsigned { kStillImage = 1U << 0, kFastDecode = 1U << 1, kZeroLatency = 1U << 2 };

/// What may change while playing.
struct RateOptions {
  double crf = kUnsetCrf;
  unsigned bitrate = 0;             ///< kbit/s; 0 is none.
  unsigned vbv_buf_capacity = 600;  ///< Milliseconds at `bitrate`; 0 is no VBV.
  bool operator==(const RateOptions&) const = default;
};

/// What only the bin around an encoder sets, in order to act as the stock element does.
struct InBin {
  bool unplanned = false;  ///< The library looks ahead, and takes only keyframes from any plan.
  bool restarts_interval = false;  ///< As TypeRepair::restart_intervals.
  bool may_refresh = true;         ///< Under intra refresh, in answer to a keyframe request.
  int most_held = G_MAXINT;        ///< The frames that may wait for later ones to be seen.
  std::string stats_file;          ///< Of a pass; an option string could not hold every name.
};

struct Options {
  RateOptions rate;
  unsigned level_bitrate = 0;        ///< kbit/s that the level must leave room for.
  int speed_preset = kMediumPreset;  ///< Counts the presets from 1; 0 is none.
  unsigned tune = 0;                 ///< Tune flags.
  int psy_tune = 0;                  ///< An index into kPsyTunes.
  unsigned threads = 0;
  bool sliced_threads = false;
  unsigned key_int_max = 0;
  bool aud = false;
  std::string option_string;
  InBin in_bin;

  [[nodiscard]] Preset preset() const {
    return static_cast<Preset>(speed_preset != 0 ? speed_preset : kMediumPreset);
  }
};

inline constexpr const char* kPsyTunes[] = {"none", "film", "animation", "grain", "psnr", "ssim"};

/// The names of a codec's enumeration types, which must be its own, and the values that it has.
struct OptionTypes {
  const char* preset;
  const char* tune;
  const GFlagsValue* tunes;
  const char* psy_tune;
  const GEnumValue* psy_tunes;
};

/// All but `sliced_threads`.
PropertyTable<Options> shared_properties(const OptionTypes& types);

/// Gives each entry of an option string to a library's `parse`, which returns 0, or -1 for an
/// unknown name. `value` is null if there is none. Throws ElementError for an entry that is
/// refused.
void apply_option_string(const std::string& text, const char* library,
                         const std::function<int(const char* name, const char* value)>& parse);

/// Lays the properties over the `rates` of the option string. Throws ElementError if they conflict.
Rates with_properties(Rates rates, const RateOptions& options, double frames_per_second);

/// The rates that a level must hold: `rates`, or the same buffering at `level_bitrate`.
Rates with_headroom(Rates rates, const Options& options);

}  // namespace cllookahead::encode
