#include "gst/lib/bin/route.hpp"

#include <algorithm>
#include <utility>

#include "engine/lookahead/delay.hpp"

namespace cllookahead::bin {

namespace {

constexpr int kFileDepth = 100;
/// Depth 100 saves only about one percent more than this. That is not worth a gigabyte for large
/// pictures, nor a second analysis.
constexpr int kAmpleDepth = 60;
constexpr int kAmpleBFrames = 3;
constexpr int kLargePicture = 2048 * 1200;

/// A shallower plan takes flashes for cuts, and saves nothing against the library's own window.
constexpr int kLeastDepth = 8;

/// A plan's keyframes are large, so a VBV must see them coming. With a shorter window the plan
/// costs more than it saves.
constexpr int kLeastVbvWindow = 7;
/// Up to this many frames, a live source's delay gains more in the VBV than in the analysis.
constexpr int kLiveVbvWindow = 18;

/// The frames that cllookahead holds. When batching, it holds most on a device.
int frames_held(int depth, int bframes, Size size, bool batching) {
  return lookahead_pacing(size, {.depth = depth, .bframes = bframes}, !batching, true).delay();
}

/// The largest depth at which cllookahead holds no more than `frames` without batching.
int deepest_within(int frames, int bframes) {
  int depth = std::max(frames, 0);
  while (depth > 0 && frames_held(depth, bframes, {}, false) > frames) --depth;
  return depth;
}

/// The library's window beside a plan. The encoder also holds a run of B-frames to repair it, and
/// for a file both together stay within the stock element's window where they can.
int library_window(const LibraryLookahead& library, bool live) {
  const int spare = std::min(library.window - library.bframes, library.vbv_window);
  return std::max(library.least_window, live ? std::min(spare, kLiveVbvWindow) : spare);
}

int analysis_depth(const LibraryLookahead& library, const Conditions& conditions) {
  if (conditions.is_file && library.needed_because == nullptr) {
    const gint64 pixels = gint64{conditions.size.width} * conditions.size.height;
    return library.asked_window.value_or(pixels > kLargePicture ? kAmpleDepth : kFileDepth);
  }
  const int in_encoder =
      library.bframes + library_window(library, true) + conditions.frames_for_encoder;
  return deepest_within(library.window - in_encoder, library.bframes);
}

bool leaves_vbv_too_little(const LibraryLookahead& library) {
  return library.vbv_window > 0 && library.window - library.bframes < kLeastVbvWindow;
}

/// Sets the planner, the reason and the depth, as if no plan came from upstream.
void choose_planner(Route& route, const LibraryLookahead& library, const Conditions& conditions) {
  const int room = conditions.memory.frames;
  const int wanted_depth = analysis_depth(library, conditions);
  route.depth = std::min(wanted_depth, deepest_within(room, library.bframes));
  route.batching = conditions.is_file &&
                   frames_held(route.depth, library.bframes, conditions.size, true) <= room;
  if (!conditions.analysable) {
    route.reason = "the analysis does not take this size";
  } else if (conditions.analysis_wanted) {
    route.planner = Route::kAnalysis;
    route.reason = "a property of the analysis is set";
  } else if (library.needed_because != nullptr) {
    route.reason = library.needed_because;
  } else if (wanted_depth < kLeastDepth || leaves_vbv_too_little(library)) {
    route.reason = "too few frames may be held";
  } else if (route.depth <
             std::min(wanted_depth, std::clamp(library.window, kLeastDepth, kAmpleDepth))) {
    route.reason = "memory is too short for the analysis";
  } else {
    route.planner = Route::kAnalysis;
    route.reason = conditions.is_file ? "a file" : "live, within the stock element's delay";
  }
}

/// Why `plan` would do worse than `route`, or null.
const char* shortcoming_of(const encode::PlanOutline& plan, const Route& route,
                           const LibraryLookahead& library, const Conditions& conditions) {
  const int route_depth = route.planner == Route::kAnalysis ? route.depth : library.window;
  if (library.needed_because != nullptr || leaves_vbv_too_little(library) ||
      (!conditions.is_file && library.bframes + library.least_window > library.window)) {
    return "has no use with these settings";
  }
  if (conditions.plan_has_other_rate) return "is for another frame rate";
  if (std::cmp_less(plan.depth, std::clamp(route_depth, kLeastDepth, kAmpleDepth))) {
    return "is too shallow";
  }
  if (std::cmp_less(plan.bframes, std::min(library.bframes, kAmpleBFrames)) ||
      (library.b_pyramid && library.bframes > 1 && !plan.b_pyramid)) {
    return "has too few B-frames";
  }
  if (library.propagates && !(plan.has_offsets() && plan.has_blocks)) {
    return "has no QP offsets that fit these frames";
  }
  return nullptr;
}

bool is_named(std::string option, std::initializer_list<std::string_view> names) {
  std::ranges::replace(option, '_', '-');
  for (const char* prefix : {"--", "no-", "no"}) {
    if (option.starts_with(prefix)) option.erase(0, std::string_view(prefix).size());
  }
  return std::ranges::find(names, option) != names.end();
}

void add_option(std::string& options, const std::string& name, const char* value) {
  options += (options.empty() ? "" : ":") + name;
  if (value != nullptr) options += std::string("=") + value;
}

/// Takes out the entries for `names`, and returns them.
std::string take_out(std::string& options, std::initializer_list<std::string_view> names) {
  std::string taken;
  std::string rest;
  encode::apply_option_string(options, "", [&](const char* name, const char* value) {
    add_option(is_named(name, names) ? taken : rest, name, value);
    return 0;
  });
  options = rest;
  return taken;
}

std::string take_out_keyframe_options(std::string& options) {
  return take_out(options, {"scenecut", "min-keyint", "keyint-min"});
}

std::string take_out_planned_options(std::string& options) {
  const std::string taken = take_out_keyframe_options(options);
  return without_options(taken + ":" + take_out(options, {"b-adapt", "b-bias", "bframe-bias"}), {});
}

/// Beside a plan, the encoder and the library share the stock element's window.
void share_window(encode::Options& options, const LibraryLookahead& library, bool live) {
  const int window = library_window(library, live);
  add_option(options.option_string, "rc-lookahead", std::to_string(window).c_str());
  if (library.bframes + window > library.window) {
    options.option_string += library.option_for_less_delay;
  }
}

void follow_upstream(Route& route, const LibraryLookahead& library, bool is_file) {
  encode::Options& options = route.options;
  route.planner = Route::kUpstream;
  route.reason = "the frames bring a plan";
  route.ignored_options = take_out_planned_options(options.option_string);
  if (is_file) return;
  add_option(options.option_string, "bframes", std::to_string(library.bframes).c_str());
  share_window(options, library, true);
  options.in_bin.most_held = library.window - library.bframes - library_window(library, true);
}

}  // namespace

Route choose_route(const Translation& stock, const Conditions& conditions) {
  const LibraryLookahead& library = stock.lookahead;
  Route route{.analysis = library, .options = stock.options};
  encode::Options& options = route.options;
  choose_planner(route, library, conditions);

  if (const auto& plan = conditions.upstream_plan) {
    const char* shortcoming = shortcoming_of(*plan, route, library, conditions);
    if (shortcoming == nullptr) {
      follow_upstream(route, library, conditions.is_file);
      return route;
    }
    // The rungs of a ladder must have the same keyframes, so only the user may add any.
    route.reason +=
        std::string("; the plan from upstream ") + shortcoming + ", and gives only the keyframes";
    route.keeps_upstream_keyframes = true;
    route.ignored_options = take_out_keyframe_options(options.option_string);
    route.analysis.scenecut = 0;
    route.analysis.key_int_max = static_cast<int>(options.key_int_max);
    // A library that is given its keyframes would look further ahead than the stock interval.
    add_option(options.option_string, "rc-lookahead", std::to_string(library.window).c_str());
  } else {
    options.key_int_max = library.key_int_max;
  }

  if (route.planner == Route::kLibrary) {
    options.in_bin.unplanned = true;
    options.in_bin.most_held = 0;
    return route;
  }
  take_out_planned_options(options.option_string);
  options.in_bin.restarts_interval = !route.keeps_upstream_keyframes;
  if (!conditions.is_file) options.in_bin.most_held = conditions.frames_for_encoder;
  share_window(options, library, !conditions.is_file);
  return route;
}

std::string without_options(const std::string& options,
                            std::initializer_list<std::string_view> names) {
  std::string rest = options;
  take_out(rest, names);
  return rest;
}

bool has_option(const std::string& options, std::initializer_list<std::string_view> names) {
  return without_options(options, names) != without_options(options, {});
}

}  // namespace cllookahead::bin
