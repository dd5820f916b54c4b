// The values of a bin's properties, which are those of the stock encoder.
#pragma once

#include <gst/video/video.h>

#include <memory>
#include <set>

#include "gst/lib/encode/options.hpp"

namespace cllookahead::bin {

struct Translation;

inline constexpr unsigned kStockBitrate = 2048;

/// Those that both stock encoders have. Each codec derives the rest through StockPropertiesOf.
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

}  // namespace cllookahead::bin
