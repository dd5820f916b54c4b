#include "gst/lib/encode/advice.hpp"

#include <algorithm>

#include "gst/lib/common/text.hpp"

namespace cllookahead::encode {

namespace {

/// The libraries' options, and the properties of cllookahead that take their place.
constexpr std::pair<std::string_view, const char*> kPlanned[] = {
    {"scenecut", "scenecut"},      {"no-scenecut", "scenecut=0"}, {"noscenecut", "scenecut=0"},
    {"min-keyint", "key-int-min"}, {"keyint-min", "key-int-min"}, {"b-adapt", "b-adapt"},
    {"no-b-adapt", "b-adapt"},     {"b-bias", "b-bias"},          {"bframe-bias", "b-bias"},
};

}  // namespace

std::string settings_without_effect(const Options& options, const PlanOutline& plan) {
  std::string text;
  if ((options.tune & kZeroLatency) && plan.depth > 0) {
    text = format_text(
        "tune=zerolatency cannot undo the delay of cllookahead, which holds %u frames or more: "
        "set depth=0 there. ",
        plan.depth);
  }
  apply_option_string(options.option_string, "", [&](std::string name, const char*) {
    std::ranges::replace(name, '_', '-');  // As the libraries do.
    for (const auto& [option, property] : kPlanned) {
      if (name != option) continue;
      text += format_text(
          "%s in option-string has no effect while there is a plan: set %s on cllookahead. ",
          name.c_str(), property);
    }
    return 0;
  });
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace cllookahead::encode
