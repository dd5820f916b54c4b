#include "gst/lib/bin/route.hpp"

#include <algorithm>
#include <utility>

namespace cllookahead::bin {

namespace {

constexpr int kFileDepth = 100;
/// The last 40 frames save about one percent. That is not worth a gigabyte for large pictures, nor
/// a second analysis.
constexpr int kAmpleDepth = 60;
constexpr int kAmpleBFrames = 3;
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

/// The most that batching adds.
int batched_frames(Size size) { return 5 * frames_like_1080p(12, size); }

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
  if (circumstances.is_file && own.indispensable_for == nullptr) {
    const gint64 pixels = gint64{circumstances.size.width} * circumstances.size.height;
    return own.asked_window.value_or(pixels > kLargePicture ? kAmpleDepth : kFileDepth);
  }
  const int in_encoder = own.bframes + library_window(own, true) + circumstances.frames_for_encoder;
  return deepest_within(own.window - in_encoder, own.bframes);
}

bool leaves_vbv_too_little(const OwnLookahead& own) {
  return own.vbv_window > 0 && own.window - own.bframes < kLeastVbvWindow;
}

/// Sets the planner, the reason and the depth, as if no plan came from upstream.
void choose_planner(Route& route, const OwnLookahead& own, const Circumstances& circumstances) {
  const int room = circumstances.memory.frames;
  const int wanted_depth = analysis_depth(own, circumstances);
  route.depth = std::min(wanted_depth, deepest_within(room, own.bframes));
  route.batching =
      circumstances.is_file &&
      frames_held(route.depth, own.bframes) + batched_frames(circumstances.size) <= room;
  if (!circumstances.analysable) {
    route.reason = "the analysis does not take this size";
  } else if (circumstances.analysis_wanted) {
    route.planner = Route::kAnalysis;
    route.reason = "a property of the analysis is set";
  } else if (own.indispensable_for != nullptr) {
    route.reason = own.indispensable_for;
  } else if (wanted_depth < kLeastDepth || leaves_vbv_too_little(own)) {
    route.reason = "too few frames may be held";
  } else if (route.depth <
             std::min(wanted_depth, std::clamp(own.window, kLeastDepth, kAmpleDepth))) {
    route.reason = "memory is too short for the analysis";
  } else {
    route.planner = Route::kAnalysis;
    route.reason = circumstances.is_file ? "a file" : "live, within the stock element's delay";
  }
}

/// Why `plan` would do worse than `route`, or null.
const char* shortcoming_of(const encode::PlanOutline& plan, const Route& route,
                           const OwnLookahead& own, const Circumstances& circumstances) {
  const int own_depth = route.planner == Route::kAnalysis ? route.depth : own.window;
  if (own.indispensable_for != nullptr || leaves_vbv_too_little(own) ||
      (!circumstances.is_file && own.bframes + own.least_window > own.window)) {
    return "has no use with these settings";
  }
  if (circumstances.plan_has_other_rate) return "is for another frame rate";
  if (std::cmp_less(plan.depth, std::clamp(own_depth, kLeastDepth, kAmpleDepth))) {
    return "is too shallow";
  }
  if (std::cmp_less(plan.bframes, std::min(own.bframes, kAmpleBFrames)) ||
      (own.b_pyramid && own.bframes > 1 && !plan.b_pyramid)) {
    return "has too few B-frames";
  }
  if (own.propagates && !(plan.has_offsets() && plan.has_blocks)) {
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

/// Takes out the entries for `names`, and returns them.
std::string take_out(std::string& options, std::initializer_list<std::string_view> names) {
  std::string taken;
  std::string rest;
  for_each_option(options, [&](const char* name, const char* value) {
    add_option(is_named(name, names) ? taken : rest, name, value);
  });
  options = rest;
  return taken;
}

std::string take_out_keyframe_options(std::string& options) {
  return take_out(options, {"scenecut", "min-keyint", "keyint-min"});
}

std::string take_out_planned_options(std::string& options) {
  const std::string taken = take_out_keyframe_options(options);
  return without(taken + ":" + take_out(options, {"b-adapt", "b-bias", "bframe-bias"}), {});
}

/// Beside a plan, the encoder and the library share the stock element's window.
void share_window(encode::Options& options, const OwnLookahead& own, bool live) {
  const int window = library_window(own, live);
  add_option(options.option_string, "rc-lookahead", std::to_string(window).c_str());
  if (own.bframes + window > own.window) options.option_string += own.option_for_less_delay;
}

void follow_upstream(Route& route, const OwnLookahead& own, bool is_file) {
  encode::Options& options = route.options;
  route.planner = Route::kUpstream;
  route.reason = "the frames bring a plan";
  route.ignored_options = take_out_planned_options(options.option_string);
  if (is_file) return;
  add_option(options.option_string, "bframes", std::to_string(own.bframes).c_str());
  share_window(options, own, true);
  options.in_bin.most_held = own.window - own.bframes - library_window(own, true);
}

}  // namespace

Route choose_route(const Translation& stock, const Circumstances& circumstances) {
  const OwnLookahead& own = stock.lookahead;
  Route route{.analysis = own, .options = stock.options};
  encode::Options& options = route.options;
  choose_planner(route, own, circumstances);

  if (const auto& plan = circumstances.upstream_plan) {
    const char* shortcoming = shortcoming_of(*plan, route, own, circumstances);
    if (shortcoming == nullptr) {
      follow_upstream(route, own, circumstances.is_file);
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
    add_option(options.option_string, "rc-lookahead", std::to_string(own.window).c_str());
  } else {
    options.key_int_max = own.key_int_max;
  }

  if (route.planner == Route::kLibrary) {
    options.in_bin.unplanned = true;
    options.in_bin.most_held = 0;
    return route;
  }
  take_out_planned_options(options.option_string);
  options.in_bin.restarts_interval = !route.keeps_upstream_keyframes;
  if (!circumstances.is_file) options.in_bin.most_held = circumstances.frames_for_encoder;
  share_window(options, own, !circumstances.is_file);
  return route;
}

std::string without(const std::string& options, std::initializer_list<std::string_view> names) {
  std::string rest = options;
  take_out(rest, names);
  return rest;
}

bool mentions(const std::string& options, std::initializer_list<std::string_view> names) {
  return without(options, names) != without(options, {});
}

}  // namespace cllookahead::bin
