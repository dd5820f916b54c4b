#include "gst/ratecontrol/steered_encoder.hpp"

#include <algorithm>

#include "engine/plan/x264_threads.hpp"
#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/neighbours/encoder_workaround.hpp"

namespace cllookahead::control {
namespace {

GParamSpec* spec_of(gpointer element, const char* property) {
  return g_object_class_find_property(G_OBJECT_GET_CLASS(element), property);
}

std::string factory_of(GstElement* element) {
  const std::string_view name = factory_name(element);
  return std::string(name.empty() ? G_OBJECT_TYPE_NAME(element) : name);
}

/// The innermost element that is an encoder, or has the property that the user named.
GstElement* find_encoder(GstElement* element, const std::string& property) {
  if (!property.empty() && spec_of(element, property.c_str()) != nullptr) return element;
  if (GST_IS_VIDEO_ENCODER(element)) return element;
  if (!GST_IS_BIN(element)) return nullptr;
  const ObjectLock lock(element);
  for (GList* child = GST_BIN_CHILDREN(element); child != nullptr; child = child->next) {
    if (GstElement* found = find_encoder(GST_ELEMENT(child->data), property)) return found;
  }
  return nullptr;
}

/// As in a launch line; empty if the element has no such property.
std::string property_text(GstElement* element, const char* property) {
  const GParamSpec* spec = spec_of(element, property);
  if (spec == nullptr) return {};
  ScopedValue value(spec->value_type);
  g_object_get_property(G_OBJECT(element), property, &value);
  const StringPtr text(G_VALUE_HOLDS_STRING(&value) ? g_value_dup_string(&value)
                                                    : gst_value_serialize(&value));
  return text ? text.get() : "";
}

unsigned property_number(GstElement* element, const char* property) {
  return std::max<gint64>(g_ascii_strtoll(property_text(element, property).c_str(), nullptr, 10),
                          0);
}

void check_follows_bitrate(GstElement* encoder, const KnownEncoder& known) {
  for (const auto& [name, pattern] : known.obstacles) {
    const std::string text = property_text(encoder, name);
    if (text.empty() || !matches_whole(pattern, text)) continue;
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                       format_text("%s has no usable bitrate: with %s=%s it would not follow one.",
                                   factory_of(encoder).c_str(), name, text.c_str()));
  }
}

bool is_number(const GParamSpec* spec) {
  constexpr GType kNumbers[] = {G_TYPE_INT,   G_TYPE_UINT,   G_TYPE_LONG,  G_TYPE_ULONG,
                                G_TYPE_INT64, G_TYPE_UINT64, G_TYPE_FLOAT, G_TYPE_DOUBLE};
  return std::ranges::count(kNumbers, spec->value_type) > 0;
}

}  // namespace

SteeredEncoder::SteeredEncoder(GstElement* given, const RateControlSettings& settings) {
  GstElement* found = find_encoder(given, settings.bitrate_property);
  element_.reset(GST_ELEMENT(gst_object_ref(found != nullptr ? found : given)));
  const std::string factory = factory_of(element());
  if (const KnownEncoder* known = find_known_encoder(factory)) {
    known_ = *known;
  } else if (settings.bitrate_property.empty()) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                       format_text("No bitrate property is known for %s. If it has one that can "
                                   "change while playing, set \"bitrate-property\" and "
                                   "\"bitrate-unit\".",
                                   factory.c_str()));
  }

  const char* name =
      settings.bitrate_property.empty() ? known_.property : settings.bitrate_property.c_str();
  rate_spec_ = spec_of(element(), name);
  if (rate_spec_ == nullptr || !is_number(rate_spec_) || !(rate_spec_->flags & G_PARAM_WRITABLE) ||
      (rate_spec_->flags & (G_PARAM_CONSTRUCT_ONLY | GST_PARAM_MUTABLE_READY)) != 0) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                       format_text("%s has no usable bitrate: \"%s\" is not a number that can be "
                                   "set while playing.",
                                   factory.c_str(), name));
  }
  if (settings.bitrate_unit > 0) known_.unit = settings.bitrate_unit;
  if (known_.unit == 0) known_.unit = kBitsPerKilobit;
  if (settings.keyframes_only && known_.change == RateChange::kSeamless) {
    known_.change = RateChange::kRestarts;
  }
  choose_rate_mode();
}

void SteeredEncoder::choose_rate_mode() {
  for (const auto& [name, text] : known_.defaults) {
    GParamSpec* spec = spec_of(element(), name);
    if (spec == nullptr) continue;
    ScopedValue value(spec->value_type);
    g_object_get_property(G_OBJECT(element()), name, &value);
    if (g_param_value_defaults(spec, &value)) {
      gst_util_set_object_arg(G_OBJECT(element()), name, text);
    }
  }
  check_follows_bitrate(element(), known_);

  // Our bins set their encoder up only when caps come, from properties of their own.
  GstElement* parent = GST_ELEMENT_PARENT(element());
  const KnownEncoder* bin = parent != nullptr ? find_known_encoder(factory_of(parent)) : nullptr;
  if (bin == nullptr) return;
  check_follows_bitrate(parent, *bin);
  // clx265bin would take the buffer away, as x265enc has none, unless it has been set.
  if (constexpr char kBuffer[] = "vbv-buf-capacity"; spec_of(parent, kBuffer) == nullptr) {
    g_object_set(element(), kBuffer, property_number(element(), kBuffer), nullptr);
  }
}

bool SteeredEncoder::is_zero_latency() const {
  // Flags are written with their long names, and x264enc's is "Zero latency".
  return matches_whole("(?i).*zero ?latency.*", property_text(element(), "tune"));
}

EncoderTraits SteeredEncoder::traits(const GstVideoInfo& video, unsigned planned_gop) const {
  EncoderTraits traits{.is_stepwise = known_.change != RateChange::kSeamless};
  for (const char* name : {"key-int-max", "gop-size", "keyframe-period"}) {
    if (const unsigned frames = property_number(element(), name); frames > 0)
      traits.longest_gop = frames;
  }
  if (planned_gop > 0) traits.longest_gop = std::min(traits.longest_gop, planned_gop);
  if (property_text(element(), "sliced-threads") == "false" && !is_zero_latency()) {
    traits.frames_begun =
        x264_frame_threads(static_cast<int>(property_number(element(), "threads")),
                           static_cast<int>(g_get_num_processors()), video.height) -
        1;
  }
  return traits;
}

Encoding SteeredEncoder::encoding() const {
  if (!known_.is_x26x) return {.preset = Preset::kVeryfast, .has_b_frames = false};
  const Preset preset =
      preset_named(property_text(element(), "speed-preset")).value_or(Preset::kMedium);
  if (is_zero_latency()) return {.preset = preset, .has_b_frames = false};
  return Encoding::clx264enc(preset);
}

// Most of a stock encoder's extra bits are for a lookahead that is weaker than the plan. Without
// one, the model describes it as it is.
double SteeredEncoder::extra_bits() const {
  return is_zero_latency() ? std::min(known_.extra_bits, 1.1) : known_.extra_bits;
}

void SteeredEncoder::fit_buffer(double link_seconds) {
  for (const auto& [name, share] : kEncoderBuffers) {
    const auto longest = static_cast<guint>(1000 * link_seconds * share);
    if (known_.factories != nullptr && property_number(element(), name) > longest) {
      g_object_set(element(), name, longest, nullptr);
    }
  }
}

void SteeredEncoder::prepare(double first_rate, double peak) {
  if (std::exchange(is_prepared_, true)) return;
  if (spec_of(element(), "level-bitrate") != nullptr) {
    constexpr double kHighest = 2'000'000;
    const auto level_rate = static_cast<guint>(std::min(peak / kBitsPerKilobit + 1, kHighest));
    g_object_set(element(), "level-bitrate",
                 std::max(level_rate, property_number(element(), "level-bitrate")), nullptr);
  }
  set_rate(first_rate);
}

void SteeredEncoder::set_rate(double rate) {
  // Some encoders read 0 as "choose yourself", and libvpx counts in whole kilobits.
  constexpr double kLowest = 2000;
  const double wanted =
      std::min<double>(std::round(std::max(rate, kLowest) / known_.unit), G_MAXINT);
  // A restart also throws away what the encoder's own rate control has learnt.
  const double tolerance = known_.change == RateChange::kSeamless ? 0 : 0.02;
  if (std::abs(wanted - last_value_) <= tolerance * last_value_) return;
  last_value_ = wanted;
  if (known_.change == RateChange::kRestartsAndLoses) drain_encoder(element());

  ScopedValue number(G_TYPE_DOUBLE);
  ScopedValue value(rate_spec_->value_type);
  g_value_set_double(&number, std::max(wanted, 1.0));
  g_value_transform(&number, &value);
  g_param_value_validate(rate_spec_, &value);
  g_object_set_property(G_OBJECT(element()), rate_spec_->name, &value);
}

}  // namespace cllookahead::control
