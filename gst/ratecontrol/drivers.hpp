// How each family of encoders is given a rate or a quality.
#pragma once

#include <memory>

#include "gst/ratecontrol/encoder_properties.hpp"
#include "gst/ratecontrol/encoder_table.hpp"
#include "gst/ratecontrol/steering.hpp"

namespace cllookahead::control {

/// This base sets only the bitrate property.
class Driver {
 public:
  /// What an encoder is told before it opens. The last three are rates.
  struct Opening {
    Order first;
    double frame_seconds = 0;
    double link_seconds = 0;  ///< The buffer of a pool's link; 0 without a pool.
    double pixel_rate = 0;
    double usual_peak = 0;  ///< What steering will often reach.
    double ample_peak = 0;  ///< With room for rates that are raised later.
  };

  /// For the family of `known`. Both arguments must outlive it.
  static std::unique_ptr<Driver> make(PropertyLoan& encoder, const KnownEncoder& known);

  Driver(PropertyLoan& encoder, const KnownEncoder& known) : encoder_(encoder), known_(known) {}
  virtual ~Driver() = default;

  /// While the encoder is in READY, with what the run begins with.
  virtual void start(const Goal& /*goal*/) {}
  /// Whether an order for this goal's CRF may be by quality.
  [[nodiscard]] virtual bool keeps_quality(const Goal& /*goal*/) const { return false; }
  /// Whether follow() keeps the level of the first headers, at any rate that the level holds.
  [[nodiscard]] virtual bool pins_level() const { return false; }

  void open(const Opening& opening) {
    opening_ = opening;
    eased_rate_ = kEndless;
    prepare(opening.first);
  }
  /// `planned_qp` is as in FrameReader.
  virtual void follow(const Order& order, double /*planned_qp*/) { set_rate(order.rate); }
  /// Before the encoder gets the end of the stream.
  virtual void finish() {}

  /// The last one that was set, in bits a second.
  [[nodiscard]] double rate() const { return last_value_ * known_.unit; }

 protected:
  /// Sets what the encoder is to open with.
  virtual void prepare(const Order& first) { follow(first, 0); }
  /// An endless rate becomes one that no picture reaches.
  [[nodiscard]] double finite(double rate) const;
  [[nodiscard]] bool is_new(double rate) const;
  void set_rate(double rate);
  /// For each new rate of an encoder with `vbv-buf-capacity`: as much of a rise as it can take.
  double eased(double rate);
  /// Keeps `vbv-buf-capacity` at its length in real time.
  void stretch_buffer(double stretch);
  /// Sends the encoder the rate in its own unit.
  virtual void write_rate(double value) { encoder_.set(known_.property, value); }

  PropertyLoan& encoder_;
  const KnownEncoder& known_;
  Opening opening_;

 private:
  [[nodiscard]] double value_for(double rate) const;

  double last_value_ = 0;
  double real_buffer_ = 0;  ///< In milliseconds.
  double stretch_ = 1;
  double eased_rate_ = kEndless;
};

}  // namespace cllookahead::control
