// What a bin must know of the stock encoder that it stands in for.
#pragma once

#include <optional>
#include <span>

#include "gst/lib/bin/stock_properties.hpp"
#include "gst/lib/common/pointers.hpp"

namespace cllookahead::bin {

/// What the library's own lookahead would do, after presets, tunes, options and properties.
struct LibraryLookahead {
  int key_int_max = 0;  ///< 0 is no limit.
  int key_int_min = 0;
  int scenecut = 0;
  int bframes = 0;
  bool b_pyramid = false;
  int b_bias = 0;
  bool fixed_b_runs = false;  ///< The user has set b-adapt=0; a preset does not count.
  bool propagates = true;     ///< MB-tree or cu-tree. Only the user turns this off.

  int threads = 0;       ///< 0 is automatic.
  int window = 0;        ///< The frames that it holds.
  int least_window = 0;  ///< The frames that it holds even when it is given the types.
  int vbv_window = 0;    ///< The most frames that its VBV has a use for, also beside a plan.
  std::optional<int> asked_window;         ///< The user's `rc-lookahead`.
  const char* option_for_less_delay = "";  ///< Begins with a colon.
  const char* needed_because = nullptr;    ///< Why no analysis can replace it, or null.
};

/// The stock element's settings in the terms of our elements.
struct Translation {
  /// With these and no plan, the encoder does as the stock element would. The exception is
  /// `key_int_max`, which is 0 unless the user set it.
  encode::Options options;
  LibraryLookahead lookahead;
  CapsPtr coded_caps;  ///< What the stock element would settle on, of all that downstream takes.
};

/// A raw format that the encoder is given, and the profiles that are meant for it.
struct CodedFormat {
  GstVideoFormat format;
  const char* profiles;  ///< A caps list without its braces.
};

struct Preset {
  const char* name;
  const char* comment;
  const char* settings;  ///< As in a launch line.
};

struct Stock {
  const char* encoder;  ///< The factory name of our encoder.
  const StockProperties& defaults;
  std::span<const Preset> presets;
  std::span<const CodedFormat> formats;  ///< In the order in which the stock element offers them.
  const char* media_type;
  bool takes_lesser_formats = false;  ///< Than those of the profile that downstream names.
};

}  // namespace cllookahead::bin
