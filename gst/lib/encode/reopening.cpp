#include "gst/lib/encode/reopening.hpp"

#include <algorithm>
#include <utility>

#include "gst/lib/common/element.hpp"
#include "gst/lib/common/text.hpp"
#include "gst/lib/neighbours/downstream.hpp"

namespace cllookahead::encode {

namespace {

constexpr char kUntilRestart[] = "until the input's size or format changes or the encoder restarts";

int highest_rate(const Rates& rates) { return std::max(rates.bitrate, rates.peak); }

}  // namespace

void Reopener::check(CodecSetup setup) const {
  if (working_) setup.options = *working_;
  library_->check(setup);
}

std::unique_ptr<Codec> Reopener::open(CodecSetup setup) {
  try {
    return open_with_same_headers(setup);
  } catch (const ElementError& cause) {
    if (!working_) throw;
    const RateOptions wanted = std::exchange(setup.options, *working_).rate;
    std::unique_ptr<Codec> codec = open_with_same_headers(setup);
    postpone(wanted, cause);
    return codec;
  }
}

std::unique_ptr<Codec> Reopener::change_rate(Codec& running, CodecSetup setup) {
  const RateOptions wanted = setup.options.rate;
  setup.options = working_.value_or(setup.options);
  setup.options.rate = wanted;
  try {
    if (running.facts().is_in_pass) {
      throw ElementError(GST_LIBRARY_ERROR_SETTINGS, "The rate cannot change during a pass.");
    }
    if (!running.change_rate(setup)) {
      CodecSetup held = setup;
      held.keep = running.facts().declared;
      if (!headers_are_fixed(setup.source_pad) || !running.change_rate(held))
        return open_with_same_headers(setup);
      warn_of_level(running.facts().rates);
    }
    CL_DEBUG(element_, "now at CRF %g and %u kbit/s", wanted.crf, wanted.bitrate);
    working_ = setup.options;
    refused_.reset();
  } catch (const ElementError& cause) {
    postpone(wanted, cause);
  }
  return nullptr;
}

std::unique_ptr<Codec> Reopener::open_with_same_headers(CodecSetup setup) {
  std::unique_ptr<Codec> codec = library_->open(setup);
  if (last_ && codec->facts().headers != last_->bytes && headers_are_fixed(setup.source_pad)) {
    const Declared wanted = codec->facts().declared;
    const Rates wanted_rates = codec->facts().rates;
    codec.reset();
    const Declared& kept = setup.keep.emplace(last_->declared);
    codec = library_->open(setup);
    if (codec->facts().headers != last_->bytes) {
      throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                         format_text("The new settings need new stream headers, which the "
                                     "recording cannot take %s.",
                                     kUntilRestart));
    }
    if (highest_rate(codec->facts().rates) < highest_rate(wanted_rates)) {
      warn_of_level(codec->facts().rates);
    }
    if (codec->facts().takes_types &&
        (wanted.bframes > kept.bframes || (wanted.b_pyramid && !kept.b_pyramid))) {
      b_frame_warning_.post(
          element_, GST_LIBRARY_ERROR_SETTINGS,
          format_text("The recording's headers allow runs of %d B-frames, %s a pyramid. The plan "
                      "is held to that %s.",
                      kept.bframes, kept.b_pyramid ? "with" : "without", kUntilRestart));
    }
  }
  // FFmpeg sets up its lossless scan orders only with a new picture format, and would show noise.
  if (last_ && codec->facts().declared.lossless && !last_->declared.lossless) {
    throw ElementError(GST_LIBRARY_ERROR_SETTINGS,
                       format_text("Decoders fail on a stream that turns lossless midway, so it "
                                   "stays lossy %s.",
                                   kUntilRestart));
  }
  last_ = {codec->facts().declared, codec->facts().headers};
  working_ = setup.options;
  return codec;
}

void Reopener::warn_of_level(const Rates& rates) {
  level_warning_.post(
      element_, GST_LIBRARY_ERROR_SETTINGS,
      format_text("The level in the recording's headers holds the rate to %d kbit/s and the VBV "
                  "buffer to %d kbit %s. Set level-bitrate beforehand to leave room.",
                  highest_rate(rates), rates.buffer, kUntilRestart));
}

void Reopener::postpone(const RateOptions& rate, const ElementError& cause) {
  if (std::exchange(refused_, rate) == rate) return;
  post_warning(element_, cause,
               std::string(cause.what()) +
                   " The earlier settings hold until crf, bitrate or vbv-buf-capacity is set to "
                   "something that fits.",
               cause.origin);
}

}  // namespace cllookahead::encode
