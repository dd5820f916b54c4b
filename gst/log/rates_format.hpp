// The format with the predicted bitrate and PSNR of each shot and of the whole stream.
#pragma once

#include "engine/plan/rate_model.hpp"
#include "gst/log/formats.hpp"

namespace cllookahead {

struct RatesSettings {
  std::string heights = "100%";
  std::string crfs = "18,23,28,33,38";
  Preset speed_preset = Preset::kMedium;
};

/// Throws ElementError if a list is malformed.
std::unique_ptr<LogFormat> make_rates_format(const RatesSettings& settings);

}  // namespace cllookahead
