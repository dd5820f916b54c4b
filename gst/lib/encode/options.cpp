#include "gst/lib/encode/options.hpp"

#include <algorithm>
#include <sstream>

#include "gst/lib/common/errors.hpp"
#include "gst/lib/common/text.hpp"

namespace cllookahead::encode {

namespace {

constexpr unsigned kHighestBitrate = 2'000'000;

int buffer_for(unsigned bitrate, const RateOptions& options) {
  return std::clamp<int64_t>(int64_t{bitrate} * options.vbv_buf_capacity / 1000, 1,
                             kHighestBitrate);
}

}  // namespace

PropertyTable<Options> shared_properties(const OptionTypes& types) {
  PropertyTable<Options> table;
  table.add(
      {"crf", "Constant rate factor",
       "Quality to keep, on the library's scale from 0 to 51, the worst (-1 = follow bitrate, or "
       "the library's default without one)",
       GST_PARAM_MUTABLE_PLAYING},
      [](Options & options) -> auto& { return options.rate.crf; }, kUnsetCrf, 51.0);
  table.add(
      {"bitrate", "Bitrate", "Bitrate in kbit/s; with crf set, a ceiling (0 = none)",
       GST_PARAM_MUTABLE_PLAYING},
      [](Options & options) -> auto& { return options.rate.bitrate; }, 0U, kHighestBitrate);
  table.add(
      {"vbv-buf-capacity", "VBV buffer size",
       "Size of the VBV buffer in milliseconds at the bitrate (0 = no VBV: the bitrate is an "
       "average)",
       GST_PARAM_MUTABLE_PLAYING},
      [](Options & options) -> auto& { return options.rate.vbv_buf_capacity; }, 0U, 10'000U);
  table.add({"level-bitrate", "Bitrate for the level",
             "The highest bitrate that will be set while playing, in kbit/s: the stream declares a "
             "level that holds it (0 = the first bitrate)"},
            &Options::level_bitrate, 0U, kHighestBitrate);
  table.add_enum({"speed-preset", "Speed preset", "The trade of speed against compression"},
                 &Options::speed_preset, types.preset, kPresetValuesWithNone.data());
  table.add_flags({"tune", "Tuning", "Tunings for a use"}, &Options::tune, types.tune, types.tunes);
  table.add_enum({"psy-tune", "Psychovisual tuning", "Tunings for a kind of picture"},
                 &Options::psy_tune, types.psy_tune, types.psy_tunes);
  table.add({"threads", "Threads", "Number of encoding threads (0 = automatic)"}, &Options::threads,
            0U, guint{G_MAXINT});
  table.add({"key-int-max", "Longest keyframe interval",
             "Most frames from one keyframe to the next, where the plan has more (0 = as planned)"},
            &Options::key_int_max, 0U, guint{G_MAXINT});
  table.add({"aud", "Access unit delimiters", "Start each frame with an access unit delimiter"},
            &Options::aud);
  table.add({"option-string", "Option string",
             "The library's options as \"key1=value1:key2=value2\"; properties that are set "
             "overrule them"},
            &Options::option_string);
  return table;
}

void apply_option_string(const std::string& text, const char* library,
                         const std::function<int(const char* name, const char* value)>& parse) {
  std::istringstream options(text);
  for (std::string option; std::getline(options, option, ':');) {
    const Owned<gchar*, g_strfreev> pair(g_strsplit(option.c_str(), "=", 2));
    char* name = pair.get()[0];
    if (name == nullptr || *g_strstrip(name) == '\0') continue;
    char* value = pair.get()[1];
    const int result = parse(name, value != nullptr ? g_strstrip(value) : nullptr);
    if (result == 0) continue;
    throw ElementError(
        GST_LIBRARY_ERROR_SETTINGS,
        result == -1 ? format_text("option-string: %s has no option \"%s\".", library, name)
                     : format_text("option-string: \"%s\" has no valid value.", option.c_str()));
  }
}

Rates with_properties(Rates rates, const RateOptions& options, double frames_per_second) {
  if (options.bitrate == 0) return rates;
  if (options.crf < 0) rates.bitrate = static_cast<int>(options.bitrate);
  if (rates.has_vbv()) return rates;
  if (options.vbv_buf_capacity > 0) {
    // The libraries grow the buffer to a frame's bits, and count those in an int.
    rates.peak = static_cast<int>(
        std::clamp<double>(kHighestBitrate * frames_per_second, 1, options.bitrate));
    rates.buffer = buffer_for(options.bitrate, options);
  } else if (options.crf >= 0) {
    throw ElementError(
        GST_LIBRARY_ERROR_SETTINGS,
        "With crf set, bitrate is a ceiling, which needs a vbv-buf-capacity above 0.");
  }
  return rates;
}

Rates with_headroom(Rates rates, const Options& options) {
  if (options.level_bitrate == 0) return rates;
  rates.peak = std::max<int>(rates.peak, options.level_bitrate);
  rates.buffer = std::max(rates.buffer, buffer_for(options.level_bitrate, options.rate));
  return rates;
}

}  // namespace cllookahead::encode
