#include "gst/bin/route.hpp"

#include <algorithm>

namespace cllookahead::bin {

namespace {

constexpr int kFileDepth = 100;
/// The last 40 frames save about one percent, which is not worth a gigabyte.
constexpr int kLargeFileDepth = 60;
constexpr int kLargePicture = 2048 * 1200;

/// A shallower plan takes flashes for cuts, and saves nothing against the library's own window.
constexpr int kLeastDepth = 8;

/// A plan's keyframes are large, so a VBV must see them coming. With less than the first number of
/// frames the plan costs more than it saves. Up to the second, a frame that a live source may spend
/// is worth more to the VBV than to the analysis.
constexpr int kLeastVbvWindow = 7;
constexpr int kLiveVbvWindow = 18;

/// The frames that cllookahead holds of a live source.
int frames_held(int depth, int bframes) {
  const int ahead = depth < 8 ? depth : std::max(depth, bframes + 4);
  return ahead + std::max(depth / 3, 1) - 1;
}

int deepest_within(int frames, int bframes) {
  int depth = std::max(frames, 0);
  while (depth > 0 && frames_held(depth, bframes) > frames) --depth;
  return depth;
}

/// The library's window beside a plan. The encoder also holds a run of B-frames to repair it, and
/// for a file both together stay within the stock element's window where they can.
int library_window(const OwnLookahead& own, bool live) {
  const int spare = std::min(own.window - own.bframes, own.vbv_window);
  return std::max(own.least_window, live ? std::min(spare, kLiveVbvWindow) : spare);
}

int analysis_depth(const OwnLookahead& own, const Circumstances& circumstances) {
  if (!circumstances.live && own.indispensable_for == nullptr) {
    return own.asked_window.value_or(circumstances.pixels > kLargePicture ? kLargeFileDepth
                                                                          : kFileDepth);
  }
  const int in_encoder = own.bframes + library_window(own, true) + circumstances.frames_for_encoder;
  return deepest_within(own.window - in_encoder, own.bframes);
}

bool is_named(std::string option, std::initializer_list<std::string_view> names) {
  std::ranges::replace(option, '_', '-');
  for (const char* prefix : {"--", "no-", "no"}) {
    if (option.starts_with(prefix)) option.erase(0, std::string_view(prefix).size());
  }
  return std::ranges::find(names, option) != names.end();
}

void for_each_option(const std::string& options, const auto& visit) {
  encode::apply_option_string(options, "", [&](const char* name, const char* value) {
    visit(name, value);
    return 0;
  });
}

void add_option(std::string& options, const std::string& name, const char* value) {
  options += (options.empty() ? "" : ":") + name;
  if (value != nullptr) options += std::string("=") + value;
}

/// Takes out what the plan decides, and returns it.
std::string leave_to_plan(std::string& options) {
  std::string decided;
  std::string rest;
  for_each_option(options, [&](const char* name, const char* value) {
    const bool is_planned = is_named(
        name, {"scenecut", "min-keyint", "keyint-min", "b-adapt", "b-bias", "bframe-bias"});
    add_option(is_planned ? decided : rest, name, value);
  });
  options = rest;
  return decided;
}

}  // namespace

Route choose_route(const Translation& stock, const Circumstances& circumstances) {
  const OwnLookahead& own = stock.lookahead;
  Route route{.options = stock.options};
  encode::Options& options = route.options;
  if (circumstances.plan_from_upstream) {
    route.planner = Route::kUpstream;
    route.reason = "the frames bring a plan";
    route.ignored_options = leave_to_plan(options.option_string);
    return route;
  }

  route.depth = analysis_depth(own, circumstances);
  if (!circumstances.analysable) {
    route.reason = "the analysis does not take this size";
  } else if (circumstances.analysis_wanted) {
    route.planner = Route::kAnalysis;
    route.reason = "a property of the analysis is set";
  } else if (own.indispensable_for != nullptr) {
    route.reason = own.indispensable_for;
  } else if (circumstances.blocks_application && !circumstances.live) {
    route.reason = "an application that waits in appsrc might wait for the frames held";
  } else if (route.depth < kLeastDepth ||
             (own.vbv_window > 0 && own.window - own.bframes < kLeastVbvWindow)) {
    route.reason = "too few frames may be held";
  } else {
    route.planner = Route::kAnalysis;
    route.reason = circumstances.live ? "live, within the stock element's delay" : "not live";
  }

  options.key_int_max = own.key_int_max;
  if (route.planner == Route::kLibrary) {
    options.in_bin.unplanned = true;
    return route;
  }
  leave_to_plan(options.option_string);
  options.in_bin.restarts_interval = true;
  const int window = library_window(own, circumstances.live);
  add_option(options.option_string, "rc-lookahead", std::to_string(window).c_str());
  if (own.bframes + window > own.window) options.option_string += own.option_for_less_delay;
  return route;
}

std::string without(const std::string& options, std::initializer_list<std::string_view> names) {
  std::string rest;
  for_each_option(options, [&](const char* name, const char* value) {
    if (!is_named(name, names)) add_option(rest, name, value);
  });
  return rest;
}

bool mentions(const std::string& options, std::initializer_list<std::string_view> names) {
  return without(options, names) != without(options, {});
}

}  // namespace cllookahead::bin
