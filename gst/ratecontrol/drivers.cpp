#include "gst/ratecontrol/drivers.hpp"

#include <algorithm>
#include <utility>

#include "gst/lib/common/text.hpp"
#include "gst/lib/neighbours/encoder_workaround.hpp"
#include "gst/ratecontrol/declared_level.hpp"
#include "gst/ratecontrol/settings.hpp"

namespace cllookahead::control {
namespace {

constexpr char kBuffer[] = "vbv-buf-capacity";

bool has_ceiling(const Goal& goal) { return goal.limits.most < kEndless; }

unsigned kilobits(double bits) { return std::lround(std::clamp(bits / kBitsPerKilobit, 2.0, 2e6)); }

class OwnDriver : public Driver {
 public:
  using Driver::Driver;

  [[nodiscard]] bool keeps_quality(const Goal&) const override { return true; }

  void follow(const Order& order, double) override {
    stretch_buffer(order.stretch);
    encoder_.set("crf", order.by_quality ? order.crf : -1);
    encoder_.set("bitrate", order.rate < kEndless ? kilobits(eased(order.rate)) : 0);
  }

 private:
  void prepare(const Order& first) override {
    // In libx265, a forced level would cap a CRF's rate.
    const bool would_cap =
        first.rate == kEndless && factory_name(encoder_.element()) == "clx265enc";
    if (!would_cap && !std::exchange(has_level_, true)) {
      encoder_.set("level-bitrate", std::max(kilobits(opening_.ample_peak) + 1,
                                             property_number(encoder_.element(), "level-bitrate")));
    }
    follow(first, 0);
  }

  bool has_level_ = false;
};

/// libx264 cannot change its kind of rate control. So a run that begins with a CRF stays in that
/// mode, and keeps any later rate as a ceiling. No other run enters it.
class X264Driver : public Driver {
 public:
  using Driver::Driver;

  void start(const Goal& goal) override {
    is_in_crf_mode_ = goal.crf.has_value();
    has_vbv_ = !is_in_crf_mode_ || has_ceiling(goal);
    if (is_in_crf_mode_) encoder_.set("pass", "qual");
    if (!has_vbv_) encoder_.set(kBuffer, 0.0);
  }
  [[nodiscard]] bool keeps_quality(const Goal&) const override { return is_in_crf_mode_; }

  void follow(const Order& order, double) override {
    if (has_vbv_) {
      stretch_buffer(order.stretch);
      set_rate(eased(finite(order.rate)));
    } else if (order.rate < kEndless && !order.is_draining) {
      add_vbv(order.rate);
    }
    if (is_in_crf_mode_) encoder_.force("quantizer", quantizer_for(order));
  }

 private:
  static std::string quantizer_for(const Order& order) {
    // For a rate, the quality is set so high that the ceiling binds. At 0 it would be lossless.
    constexpr double kAboveRate = 6;
    const double crf = order.by_quality ? order.crf : order.crf - kAboveRate;
    return std::to_string(std::lround(std::clamp(crf, 1.0, 50.0)));
  }

  void prepare(const Order& first) override {
    first_quantizer_ = quantizer_for(first);
    follow(first, 0);
  }

  // Only a new libx264 can have one. The level and the first CRF show in the headers, so they stay.
  void add_vbv(double rate) {
    drain_encoder(encoder_.element());
    const std::string options = property_text(encoder_.element(), "option-string");
    if (const auto level = DeclaredLevel::of(encoder_.element())) {
      encoder_.force("option-string", joined(options, "level=" + level->name));
    }
    encoder_.force("quantizer", first_quantizer_);
    encoder_.set(kBuffer, encoder_.original(kBuffer));
    set_rate(eased(rate));
    has_vbv_ = true;
    reopen_encoder(encoder_.element());
    encoder_.force("option-string", options);
  }

  bool is_in_crf_mode_ = false;
  bool has_vbv_ = true;
  std::string first_quantizer_;
};

/// x265enc reopens libx265 for any change, which would choose a level anew. So it first opens at
/// the peak, and is then held to that level.
class X265Driver : public Driver {
 public:
  using Driver::Driver;

  // A VBV shows in the headers, so only a run that begins with one has it. It holds a ceiling or a
  // pool's link. An average needs none, and would lose by it.
  void start(const Goal& goal) override {
    has_vbv_ = goal.crf ? has_ceiling(goal) : goal.average == 0;
  }
  [[nodiscard]] bool keeps_quality(const Goal& goal) const override {
    return has_vbv_ || !has_ceiling(goal);
  }
  [[nodiscard]] bool pins_level() const override { return true; }

  void follow(const Order& order, double) override {
    if (!std::exchange(is_open_, true)) level_ = DeclaredLevel::of(encoder_.element());
    if (!order.keeps_level) level_.reset();
    apply(order);
  }

 private:
  void prepare(const Order& first) override {
    is_open_ = false;
    level_.reset();
    level_rate_ = !first.by_quality ? opening_.usual_peak : has_vbv_ ? finite(first.rate) : 0;
    apply(first.by_quality ? first : Order{.rate = level_rate_});
  }

  void apply(const Order& order) {
    // The text of settings would come again with each restart, at two kilobytes.
    std::string options = "info=0:high-tier=0";
    if (order.by_quality) {
      const int tenths = static_cast<int>(std::lround(10 * order.crf));
      options += format_text(":crf=%d.%d", tenths / 10, tenths % 10);
    }
    // Beside a CRF, level-idc would add a VBV. The unused bitrate then chooses the level.
    if (level_ && (has_vbv_ || !order.by_quality)) options += ":level-idc=" + level_->name;
    const double peak = level_ ? std::min(order.rate, level_->most) : order.rate;
    if (has_vbv_ && peak < kEndless) {
      const double link = opening_.link_seconds;
      const double seconds = link > 0 ? std::min(kBufferShare * link, 1.0) : 1;
      options +=
          format_text(":vbv-maxrate=%u:vbv-bufsize=%u", kilobits(peak), kilobits(seconds * peak));
    }
    options = joined(options, encoder_.original("option-string"));
    const double rate = order.by_quality ? level_rate_ : order.rate;
    if (options == options_ && !is_new(rate)) return;
    drain_encoder(encoder_.element());
    encoder_.force("option-string", options_ = options);
    set_rate(rate);
  }

  bool has_vbv_ = false;
  bool is_open_ = false;
  double level_rate_ = 0;
  std::optional<DeclaredLevel> level_;
  std::string options_;
};

/// libvpx and libaom keep a quality through limits on the quantizer, with all the bits that they
/// could want. Under a ceiling, they have only the lower limit.
class QuantizerDriver : public Driver {
 public:
  using Driver::Driver;

  [[nodiscard]] bool keeps_quality(const Goal&) const override { return true; }

  void follow(const Order& order, double planned_qp) override {
    constexpr double kLeeway = 2;  // In QP.
    const auto [least, most] = own_;
    Range range = own_;
    if (order.by_quality) {
      const double qp = order.crf + planned_qp;
      range.first = std::clamp(quantizer_for(qp), least, most);
      if (order.rate == kEndless) {
        // libaom aborts with a largest quantizer below 2.
        range.second = std::clamp(std::max(quantizer_for(qp + kLeeway), 2U), least, most);
      }
    }
    // The library checks each step, and refuses limits that cross.
    if (range.second > range_.second) encoder_.set("max-quantizer", range.second);
    if (range.first != range_.first) encoder_.set("min-quantizer", range.first);
    if (range.second < range_.second) encoder_.set("max-quantizer", range.second);
    range_ = range;
    set_rate(finite(order.rate));
  }

  // The elements fetch only as many of their last frames as fit one buffer.
  void finish() override { drain_encoder(encoder_.element()); }

 private:
  using Range = std::pair<unsigned, unsigned>;

  [[nodiscard]] unsigned quantizer_for(double qp) const {
    const std::span<const int> table = known_.quantizers;
    const double place = std::clamp<double>(qp / kQpPerOctave, 0, std::ssize(table) - 1.001);
    const auto below = static_cast<size_t>(place);
    return std::lround(std::lerp(table[below], table[below + 1], place - std::floor(place)));
  }

  Range own_ = std::minmax({property_number(encoder_.element(), "min-quantizer"),
                            property_number(encoder_.element(), "max-quantizer")});
  Range range_ = own_;
};

/// The first change of rate makes libopenh264 write new headers, so it comes before the first
/// frame.
class OpenH264Driver : public Driver {
 public:
  using Driver::Driver;

 private:
  void prepare(const Order& first) override { set_rate(first.rate + kBitsPerKilobit); }
};

/// The rate is one of the device's controls, which are all sent again with each change.
class V4l2Driver : public Driver {
 public:
  using Driver::Driver;

 private:
  void write_rate(double value) override {
    const std::string own = encoder_.original(known_.property);
    const StructurePtr controls(
        gst_structure_new_from_string(own.empty() ? "controls" : own.c_str()));
    gst_structure_set(controls.get(), "video_bitrate", G_TYPE_INT, static_cast<int>(value),
                      nullptr);
    encoder_.set(known_.property, StringPtr(gst_structure_to_string(controls.get())).get());
  }
};

}  // namespace

std::unique_ptr<Driver> Driver::make(PropertyLoan& encoder, const KnownEncoder& known) {
  switch (known.family) {
    case Family::kOwn:
      return std::make_unique<OwnDriver>(encoder, known);
    case Family::kX264:
      return std::make_unique<X264Driver>(encoder, known);
    case Family::kX265:
      return std::make_unique<X265Driver>(encoder, known);
    case Family::kVpx:
      return std::make_unique<QuantizerDriver>(encoder, known);
    case Family::kOpenH264:
      return std::make_unique<OpenH264Driver>(encoder, known);
    case Family::kV4l2:
      return std::make_unique<V4l2Driver>(encoder, known);
    case Family::kPlain:
      break;
  }
  return std::make_unique<Driver>(encoder, known);
}

double Driver::value_for(double rate) const {
  // Some encoders read 0 as "choose yourself", and libvpx counts in whole kilobits.
  constexpr double kLowest = 2000;
  return std::clamp<double>(std::round(std::max(rate, kLowest) / known_.unit), 1, G_MAXINT);
}

// A restart also throws away what the encoder's own rate control has learnt.
bool Driver::is_new(double rate) const {
  const double tolerance = known_.change == RateChange::kSeamless ? 0 : 0.02;
  return std::abs(value_for(rate) - last_value_) > tolerance * last_value_;
}

double Driver::finite(double rate) const {
  constexpr double kRawBitsPerPixel = 12;
  return rate < kEndless ? rate : kRawBitsPerPixel * opening_.pixel_rate;
}

// libx264 keeps a part of one frame's bits in reserve. Straight after a steep rise that is all that
// its buffer holds, and it would code the next frame as grey.
double Driver::eased(double rate) {
  const double seconds = property_number(encoder_.element(), kBuffer) / 1000.0;
  const double steepest = std::max(seconds / opening_.frame_seconds / 2, 1.5);
  return eased_rate_ = std::min(rate, steepest * eased_rate_);
}

void Driver::stretch_buffer(double stretch) {
  constexpr double kLeastFrames = 4;
  stretch = std::max(stretch, 1.0);
  if (std::abs(std::log2(stretch / stretch_)) < 0.3) return;
  stretch_ = stretch;
  if (real_buffer_ == 0) real_buffer_ = property_number(encoder_.element(), kBuffer);
  const double least = std::min(1000 * kLeastFrames * opening_.frame_seconds, real_buffer_);
  encoder_.set(kBuffer, std::round(std::max(real_buffer_ / stretch, least)));
}

void Driver::set_rate(double rate) {
  if (is_new(rate)) write_rate(last_value_ = value_for(rate));
}

}  // namespace cllookahead::control
