#include "gst/ratecontrol/steered_encoder.hpp"

#include <algorithm>

#include "engine/plan/x264_threads.hpp"
#include "gst/lib/common/frame_clock.hpp"
#include "gst/lib/common/properties.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/common/version.hpp"
#include "gst/lib/neighbours/downstream.hpp"
#include "gst/lib/neighbours/pad_graph.hpp"

namespace cllookahead::control {
namespace {

std::string factory_of(GstElement* element) {
  const std::string_view name = factory_name(element);
  return std::string(name.empty() ? G_OBJECT_TYPE_NAME(element) : name);
}

const KnownEncoder* known_as(GstElement* element) {
  return find_known_encoder(factory_of(element), gstreamer_version().minor);
}

/// The outermost element that is an encoder, or has the property that the user named. This
/// project's bins are steered through their child.
GstElement* find_encoder(GstElement* element, const std::string& property) {
  if (GST_IS_VIDEO_ENCODER(element)) return element;
  const bool is_known_bin = GST_IS_BIN(element) && known_as(element) != nullptr;
  if (!is_known_bin && !property.empty() && spec_of(element, property.c_str()) != nullptr) {
    return element;
  }
  if (!GST_IS_BIN(element)) return nullptr;
  const ObjectLock lock(element);
  for (GList* child = GST_BIN_CHILDREN(element); child != nullptr; child = child->next) {
    if (GstElement* found = find_encoder(GST_ELEMENT(child->data), property)) return found;
  }
  return nullptr;
}

GstElement* encoder_in(GstElement* given, const std::string& property) {
  GstElement* found = find_encoder(given, property);
  return found != nullptr ? found : given;
}

[[noreturn]] void refuse(GstElement* encoder, const std::string& reason) {
  throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                     factory_of(encoder) + " has no usable bitrate: " + reason + ".");
}

void check_follows_bitrate(GstElement* encoder, const KnownEncoder& known) {
  for (const auto& [name, pattern] : known.obstacles) {
    const std::string text = property_text(encoder, name);
    if (!text.empty() && matches_whole(pattern, text)) {
      refuse(encoder, format_text("with %s=%s it would not follow one", name, text.c_str()));
    }
  }
}

bool is_number(const GParamSpec* spec) {
  constexpr GType kNumbers[] = {G_TYPE_INT,   G_TYPE_UINT,   G_TYPE_LONG,  G_TYPE_ULONG,
                                G_TYPE_INT64, G_TYPE_UINT64, G_TYPE_FLOAT, G_TYPE_DOUBLE};
  return std::ranges::count(kNumbers, spec->value_type) > 0;
}

}  // namespace

SteeredEncoder::SteeredEncoder(GstElement* given, const RateControlSettings& settings)
    : properties_(encoder_in(given, settings.bitrate_property)),
      own_settings_(changed_properties(element())),
      rate_property_(settings.bitrate_property) {
  if (const KnownEncoder* known = known_as(element())) {
    known_ = *known;
  } else if (rate_property_.empty()) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                       format_text("No bitrate property is known for %s. If it has one that can "
                                   "change while playing, set \"bitrate-property\" and "
                                   "\"bitrate-unit\".",
                                   factory_of(element()).c_str()));
  }
  if (known_.change == RateChange::kIgnored) refuse(element(), "it ignores a change while playing");
  if (!rate_property_.empty()) known_.property = rate_property_.c_str();
  if (known_.family == Family::kV4l2 && !rate_property_.empty()) known_.family = Family::kPlain;

  const GParamSpec* spec = spec_of(element(), known_.property);
  if (spec == nullptr || !(is_number(spec) || known_.family == Family::kV4l2) ||
      (spec->flags & G_PARAM_READWRITE) != G_PARAM_READWRITE ||
      (spec->flags & (G_PARAM_CONSTRUCT_ONLY | GST_PARAM_MUTABLE_READY)) != 0) {
    refuse(element(),
           format_text("\"%s\" is not a number that can be set while playing", known_.property));
  }
  if (settings.bitrate_unit > 0) known_.unit = settings.bitrate_unit;
  if (settings.keyframes_only) known_.change = RateChange::kRestarts;
  choose_rate_mode();
  driver_ = Driver::make(properties_, known_);
  driver_->start(goal_of(settings));
}

void SteeredEncoder::choose_rate_mode() {
  for (const auto& [name, text] : known_.defaults) properties_.set_default(name, text);
  // Our bins set their encoder up only when caps come, from properties of their own.
  GstElement* parent = GST_ELEMENT_PARENT(element());
  const KnownEncoder* bin = parent != nullptr ? known_as(parent) : nullptr;
  check_follows_bitrate(element(), known_);
  if (bin == nullptr) return;
  is_in_bin_ = true;
  check_follows_bitrate(parent, *bin);
  own_settings_ = changed_properties(parent);
  // clx265bin would take the buffer away, as x265enc has none, unless it has been set.
  if (constexpr char kBuffer[] = "vbv-buf-capacity"; spec_of(parent, kBuffer) == nullptr) {
    properties_.set(kBuffer, property_number(element(), kBuffer));
  }
}

bool SteeredEncoder::is_zero_latency() const {
  // Flags are written with their long names, and x264enc's is "Zero latency".
  return matches_whole("(?i).*zero ?latency.*", property_text(element(), "tune"));
}

double SteeredEncoder::buffer_seconds() const {
  for (const char* name : {"vbv-buf-capacity", "buffer-optimal-size", "buf-optimal-sz"}) {
    if (const unsigned length = property_number(element(), name); length > 0)
      return length / 1000.0;
  }
  return EncoderTraits().buffer_seconds;
}

// libx264 begins with 5 kbit of text. If that empties its buffer, even black turns grey.
double SteeredEncoder::least_first_rate(const GstVideoInfo& video) const {
  constexpr double kLeastBuffer = 10'000;
  if (!factory_of(element()).ends_with("x264enc")) return 0;
  return kLeastBuffer / std::max(buffer_seconds(), seconds_of(nominal_duration(video)));
}

EncoderTraits SteeredEncoder::traits(const GstVideoInfo& video, unsigned planned_gop) const {
  EncoderTraits traits{.is_stepwise = restarts(),
                       .buffer_seconds = buffer_seconds(),
                       .least_first_rate = least_first_rate(video),
                       .ignores_gaps = !known_.follows_timestamps()};
  // clx265enc lets its buffer grow only gradually.
  traits.fill_seconds = traits.buffer_seconds * (factory_of(element()) == "clx265enc" ? 3 : 1);
  for (const char* name : {"key-int-max", "gop-size", "keyframe-period", "keyframe-max-dist"}) {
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
  // These set the quantizers of a run of B-frames before the library has it.
  if (known_.family == Family::kOwn) traits.frames_begun += 3;
  return traits;
}

Encoding SteeredEncoder::encoding() const {
  if (!known_.is_x26x()) return {.preset = Preset::kVeryfast, .has_b_frames = false};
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
      properties_.set(name, longest);
    }
  }
}

// B-frames take next to nothing, and with a buffer of so few frames the P-frames cannot take their
// bits instead. A bin owns its child's options.
void SteeredEncoder::limit_b_frames(const Driver::Opening& opening) {
  constexpr double kLeastBufferedFrames = 4;
  if (is_in_bin_ || (known_.family != Family::kOwn && known_.family != Family::kX264)) return;
  const bool avoids = opening.first.rate < kEndless &&
                      buffer_seconds() < kLeastBufferedFrames * opening.frame_seconds;
  properties_.force("option-string",
                    joined(avoids ? "bframes=0" : "", properties_.original("option-string")));
}

void SteeredEncoder::open(const Driver::Opening& opening) {
  limit_b_frames(opening);
  limits_ = {};
  seeks_level_ = restarts();
  driver_->open(opening);
}

// A restart chooses the level anew, and a muxer that has stored the old one then writes a damaged
// file. Some encoders open only with their first frame, so this may take several calls.
void SteeredEncoder::find_limits() {
  const std::optional<DeclaredLevel> level = DeclaredLevel::of(element());
  if (!level) return;
  seeks_level_ = false;
  headers_are_fixed_ =
      headers_are_fixed(PadPtr(gst_element_get_static_pad(element(), "src")).get());
  if (driver_->pins_level()) {
    limits_ = {0, level->most};
  } else if (headers_are_fixed_) {
    limits_ = level->range_around(driver_->rate());
  }
}

void SteeredEncoder::make_room_for(double rate) {
  if (!headers_are_fixed_ && rate > limits_.most) limits_ = {};
}

void SteeredEncoder::follow(Order order, double planned_qp) {
  if (seeks_level_) find_limits();
  if (order.rate < kEndless) order.rate = std::clamp(order.rate, limits_.least, limits_.most);
  order.keeps_level = limits_.most < kEndless;
  driver_->follow(order, planned_qp);
}

std::string SteeredEncoder::complaint(const Yield::Lapse& lapse) const {
  std::string text = format_text(
      "%s does not follow its bitrate: it makes %.0f kbit/s when set to %.0f.",
      factory_of(element()).c_str(), lapse.coded / kBitsPerKilobit, lapse.asked / kBitsPerKilobit);
  if (lapse.is_too_hard) text += " The picture may be too hard for its coarsest quantizer.";
  if (!own_settings_.empty()) {
    text += " One of these settings may fix or limit its quality: " + own_settings_ + ".";
  }
  if (!rate_property_.empty()) {
    text += format_text(" Check that \"%s\" can change while playing, and counts in %u bit/s.",
                        known_.property, known_.unit);
  }
  return text;
}

}  // namespace cllookahead::control
