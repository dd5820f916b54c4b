#include "gst/ratecontrol/settings.hpp"

#include <algorithm>

#include "gst/lib/common/text.hpp"

namespace cllookahead::control {

std::string contradiction_in(const RateControlSettings& settings) {
  const auto above = [](const char* name, unsigned rate, const char* limit_name, unsigned limit) {
    return format_text("\"%s\" of %u kbit/s is above \"%s\" of %u kbit/s.", name, rate, limit_name,
                       limit);
  };
  const unsigned bitrate = settings.bitrate;
  const unsigned least = settings.min_bitrate;
  const unsigned most = settings.max_bitrate;
  if (most > 0 && least > most) return above("min-bitrate", least, "max-bitrate", most);
  if (!settings.pool.empty() && (bitrate > 0 || settings.crf >= 0)) {
    return format_text(
        "\"%s\" cannot hold in a pool, which decides the rate. Use \"min-bitrate\", "
        "\"max-bitrate\" or \"weight\".",
        bitrate > 0 ? "bitrate" : "crf");
  }
  if (bitrate > 0 && least > bitrate) return above("min-bitrate", least, "bitrate", bitrate);
  if (most > 0 && bitrate > most && settings.crf < 0) {
    return above("bitrate", bitrate, "max-bitrate", most);
  }
  return {};
}

Goal goal_of(const RateControlSettings& settings) {
  constexpr double kDefaultCrf = 23;
  Goal goal{.limits = {.least = kBitsPerKilobit * settings.min_bitrate}, .weight = settings.weight};
  if (settings.max_bitrate > 0) goal.limits.most = kBitsPerKilobit * settings.max_bitrate;
  if (!settings.pool.empty()) return goal;

  const double bitrate = kBitsPerKilobit * settings.bitrate;
  if (settings.crf < 0 && bitrate > 0) {
    goal.average = bitrate;
  } else {
    goal.crf = settings.crf < 0 ? kDefaultCrf : settings.crf;
    // As in clx264enc, a bitrate beside a CRF is a ceiling.
    if (bitrate > 0) goal.limits.most = std::min(goal.limits.most, bitrate);
  }
  return goal;
}

}  // namespace cllookahead::control
