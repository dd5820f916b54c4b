// What a bin must know of the stock encoder that it stands in for.
#pragma once

#include <gst/video/video.h>

#include <memory>
#include <optional>
#include <set>
#include <span>

#include "gst/lib/common/pointers.hpp"
#include "gst/lib/encode/options.hpp"

namespace cllookahead::bin {

/// What the library's own lookahead would do, after presets, tunes, options and properties.
struct LibraryLookahead {
  int key_int_max = 0;  ///< 0 is no limit.
  int key_int_min = 0;
  int scenecut = 0;
  int bframes = 0;
  bool has_own_bframes = false;  ///< The user has set them; a preset does not count.
  bool b_pyramid = false;
  int b_bias = 0;
  bool fixed_b_runs = false;  ///< The user has set b-adapt=0; a preset does not count.
  bool propagates = true;     ///< MB-tree or cu-tree. Only the user turns this off.

  double buffered_frames = 0;  ///< The frames' time that its VBV buffer holds, at a bitrate.
  int threads = 0;             ///< 0 is automatic.
  int window = 0;              ///< The frames that it holds.
  int least_window = 0;        ///< The frames that it holds even when it is given the types.
  cllookahead::Preset preset = cllookahead::Preset::kMedium;
  bool is_fastest = false;  ///< So fast that an analysis would add a third to its time.
  bool is_instant = false;  ///< Tuned for zero latency, so not even a file may be held longer.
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

inline constexpr unsigned kStockBitrate = 2048;

/// The properties that both stock encoders have. Each codec derives the rest through
/// StockPropertiesOf.
struct StockProperties {
  virtual ~StockProperties() = default;
  [[nodiscard]] virtual std::shared_ptr<StockProperties> copy() const = 0;
  virtual void install(GObjectClass* object_class) const = 0;
  virtual void set(guint id, const GValue* value) = 0;
  virtual void get(guint id, GValue* value) const = 0;

  /// `video` is what the encoder gets, and `source_pad` is the bin's. Throws ElementError for
  /// values that are malformed.
  virtual Translation translate(const GstVideoInfo& video, GstPad* source_pad) const = 0;
  /// Writes the properties that overrule the input's caps into them.
  virtual void overrule_caps(GstCaps*) const {}

  double crf = encode::kUnsetCrf;
  unsigned bitrate = kStockBitrate;
  int speed_preset = encode::kMediumPreset;
  std::string option_string;
  guint64 min_force_key_unit_interval = 0;
  bool qos = false;

  /// The names of those that were set. The speed preset decides for the others, whatever default
  /// they show.
  std::set<std::string> given;
  std::string preset;  ///< The last GstPreset that was loaded.
};

/// `Codec` derives from this, and has a static `table()` that begins as `shared_table()`.
template <typename Codec>
struct StockPropertiesOf : StockProperties {
  [[nodiscard]] std::shared_ptr<StockProperties> copy() const override {
    return std::make_shared<Codec>(static_cast<const Codec&>(*this));
  }
  void install(GObjectClass* object_class) const override { Codec::table().install(object_class); }
  void set(guint id, const GValue* value) override {
    Codec::table().set(static_cast<Codec&>(*this), id, value);
  }
  void get(guint id, GValue* value) const override {
    Codec::table().get(static_cast<const Codec&>(*this), id, value);
  }

  /// `crf`, which no stock encoder has, and the properties of every GstVideoEncoder.
  static PropertyTable<Codec> shared_table() {
    PropertyTable<Codec> table(PropertyStyle::kStock);
    table.add({"crf", "Constant rate factor",
               "Quality to keep, from 0 to 51, the worst; with a ceiling only if bitrate "
               "is set too (-1 = as the other properties say)",
               GST_PARAM_MUTABLE_PLAYING},
              &Codec::crf, encode::kUnsetCrf, 51);
    table.add({"min-force-key-unit-interval", "Least time between forced keyframes",
               "A keyframe request waits until this many nanoseconds have passed "
               "since the last keyframe"},
              &Codec::min_force_key_unit_interval, 0, G_MAXUINT64);
    table.add({"qos", "QoS", "Let the encoder take note of QoS events"}, &Codec::qos);
    return table;
  }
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
