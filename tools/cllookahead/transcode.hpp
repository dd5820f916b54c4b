// Encodes one file's video, and keeps the rest of the file.
#pragma once

#include "tools/cllookahead/options.hpp"

namespace cllookahead::program {

struct EncodeSettings {
  CommonOptions common;
  bool is_h265 = false;
  std::optional<double> crf;
  std::optional<int> bitrate;  ///< In kbit/s.
  Preset preset = Preset::kMedium;
  bool drop_unsupported = false;
};

/// `container_for` must know the output. Returns the result in words. `task` heads the progress.
/// Throws NoVideo among others.
std::string transcode(const std::string& input, const std::string& output,
                      const EncodeSettings& settings, const std::string& task);

}  // namespace cllookahead::program
