#include "gst/lib/bin/route.hpp"

#include <algorithm>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/core/host_memory.hpp"
#include "engine/lookahead/delay.hpp"
#include "engine/plan/tuning.hpp"
#include "gst/lib/common/frame_clock.hpp"
#include "gst/lib/encode/field_order.hpp"
#include "gst/lib/neighbours/upstream.hpp"

namespace cllookahead::bin {

namespace {

constexpr int kFileDepth = 100;
/// Depth 100 saves only about one percent more than this. That is not worth a gigabyte for large
/// pictures, nor a fast preset's time, nor a second analysis.
constexpr int kAmpleDepth = 60;
constexpr int kAmpleBFrames = 3;
/// For a file whose preset has B-frames, unless the user has set them.
constexpr int kFileBFrames = 8;
constexpr int kLargePicture = 2048 * 1200;

constexpr size_t kMebibyte = 1 << 20;
/// The address space that an OpenCL driver, and that a pool of threads, may take.
constexpr size_t kDriverBytes = 2048 * kMebibyte;
constexpr size_t kThreadBytes = 128 * kMebibyte;

bool can_map(size_t bytes) {
  try {
    require_address_space(bytes);
    return true;
  } catch (const MemoryError&) {
    return false;
  }
}

/// The analysis gets a quarter. The encoder opens later, and needs several times as much a frame.
int frames_in_memory(const GstVideoInfo& video) {
  constexpr size_t kAnalysisBytesPerPixel = 3;
  constexpr size_t kMostFrames = 512;
  const size_t per_frame = 4 * (video.size + kAnalysisBytesPerPixel * video.width * video.height);
  size_t frames = std::min(host_memory_limit() / per_frame, kMostFrames);
  while (frames > 0 && !can_map(kThreadBytes + frames * per_frame)) frames = frames * 7 / 8;
  return static_cast<int>(frames);
}

std::vector<ElementPtr> analyses_upstream(GstPad* sink_pad) {
  std::vector<ElementPtr> elements = upstream_elements(sink_pad);
  std::erase_if(elements,
                [](const auto& each) { return factory_name(each.get()) != kAnalysisFactory; });
  return elements;
}

/// Only a frame shows its plan, but upstream asks earlier how many frames will be held. A good
/// guess saves upstream the memory, and the bin a device that it would not use.
std::optional<encode::PlanOutline> expected_plan(GstPad* sink_pad) {
  if (analyses_upstream(sink_pad).empty()) return std::nullopt;
  return encode::PlanOutline{
      {.bframes = 16, .b_pyramid = true, .depth = 250, .propagation_strength = 2},
      /*has_blocks=*/true};
}

/// This happens after videorate. The first frame's plan looks intact, so only the caps can tell.
bool was_analysed_at_another_rate(GstPad* sink_pad, const GstVideoInfo& video) {
  return std::ranges::any_of(analyses_upstream(sink_pad), [&](const ElementPtr& analysis) {
    const PadPtr output(gst_element_get_static_pad(analysis.get(), "src"));
    const CapsPtr caps(gst_pad_get_current_caps(output.get()));
    GstVideoInfo analysed;
    return caps && gst_video_info_from_caps(&analysed, caps.get()) &&
           gst_util_fraction_compare(analysed.fps_n, analysed.fps_d, video.fps_n, video.fps_d) != 0;
  });
}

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

/// The frames of the stock element's window that are left beside an encoder that follows a plan.
/// That holds a run of B-frames to repair it, and the library holds its least window.
int spare_frames(const LibraryLookahead& library) {
  return library.window - library.bframes - library.least_window;
}

bool may_hold_more(const LibraryLookahead& library, const Conditions& conditions) {
  return conditions.is_file && library.needed_because == nullptr;
}

int analysis_depth(const LibraryLookahead& library, const Conditions& conditions) {
  if (may_hold_more(library, conditions)) {
    const gint64 pixels = gint64{conditions.size.width} * conditions.size.height;
    const bool is_ample =
        pixels > kLargePicture || library.preset <= cllookahead::Preset::kVeryfast;
    return library.asked_window.value_or(is_ample ? kAmpleDepth : kFileDepth);
  }
  return deepest_within(spare_frames(library) - conditions.frames_for_encoder, library.bframes);
}

/// Sets the planner, the reason and the depth, as if no plan came from upstream.
void choose_planner(Route& route, const LibraryLookahead& library, const Conditions& conditions) {
  const int room = conditions.frames_in_memory;
  const int wanted_depth = analysis_depth(library, conditions);
  int& bframes = route.analysis.bframes;
  if (may_hold_more(library, conditions) && !library.has_own_bframes && bframes > 0 &&
      std::min(wanted_depth, room) >= kAmpleDepth) {
    // The encoder holds two runs, which must fit the stock element's window.
    // A calm run's P-frame takes nearly all of its bits, which must fit the buffer.
    const int buffered = library.buffered_frames > 0
                             ? static_cast<int>(std::min(library.buffered_frames / 3, 16.0))
                             : kFileBFrames;
    bframes = std::max(bframes, std::min({kFileBFrames, library.window / 2, buffered}));
  }
  route.depth = std::min(wanted_depth, deepest_within(room, bframes));
  route.batching =
      conditions.is_file && frames_held(route.depth, bframes, conditions.size, true) <= room;
  if (!conditions.analysable) {
    route.reason = "the analysis does not take this size";
  } else if (conditions.analysis_wanted) {
    route.planner = Route::kAnalysis;
    route.reason = "a property of the analysis is set";
  } else if (library.needed_because != nullptr) {
    route.reason = library.needed_because;
  } else if (library.is_fastest && !conditions.is_file) {
    route.reason = "the preset has no time for an analysis";
  } else if (library.bframes > 0 && std::cmp_less(wanted_depth, kDeepWindow)) {
    // B-frames that are chosen from so few frames cost more than the library's.
    route.reason = "too few frames may be held";
  } else if (route.depth < std::min({wanted_depth, library.window, kAmpleDepth})) {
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
  if (library.needed_because != nullptr || (!conditions.is_file && spare_frames(library) < 0) ||
      (library.is_instant && plan.bframes > 0)) {
    return "has no use with these settings";
  }
  if (conditions.plan_has_other_rate) return "is for another frame rate";
  if (std::cmp_less(plan.depth, std::min(route_depth, kAmpleDepth))) {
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

/// Takes out the entries for `names`, and returns them.
std::string take_out(std::string& options, std::initializer_list<std::string_view> names) {
  std::string taken;
  std::string rest;
  encode::apply_option_string(options, "", [&](const char* name, const char* value) {
    std::string& list = is_named(name, names) ? taken : rest;
    list.append(list.empty() ? "" : ":").append(name);
    if (value != nullptr) list.append("=").append(value);
    return 0;
  });
  options = rest;
  return taken;
}

std::string take_out_planned_options(std::string& options) {
  return take_out(options,
                  {"scenecut", "min-keyint", "keyint-min", "b-adapt", "b-bias", "bframe-bias"});
}

/// Beside a plan, the library has no use for more than its least window.
void shorten_window(encode::Options& options, const LibraryLookahead& library) {
  options.option_string += ":rc-lookahead=" + std::to_string(library.least_window);
  if (spare_frames(library) < 0) options.option_string += library.option_for_less_delay;
}

void follow_upstream(Route& route, const LibraryLookahead& library, bool is_file) {
  encode::Options& options = route.options;
  route.planner = Route::kUpstream;
  route.reason = "the frames bring a plan";
  route.ignored_options = take_out_planned_options(options.option_string);
  if (is_file) return;
  options.option_string += ":bframes=" + std::to_string(library.bframes);
  shorten_window(options, library);
  options.in_bin.most_held = spare_frames(library);
}

}  // namespace

Conditions find_conditions(GstPad* sink_pad, const GstVideoInfo& video) {
  const int for_durations = has_variable_rate(video) ? 1 : 0;
  return {.is_file = upstream_is_file(sink_pad),
          .upstream_plan = expected_plan(sink_pad),
          .plan_has_other_rate = was_analysed_at_another_rate(sink_pad, video),
          .size = {video.width, video.height},
          .frames_in_memory = frames_in_memory(video),
          .lacks_address_space = !can_map(kDriverBytes),
          .frames_for_encoder = encode::lacks_field_order(video)
                                    ? encode::FieldOrderGuess::kFramesAhead
                                    : for_durations};
}

Route choose_route(const Translation& stock, Conditions conditions) {
  const LibraryLookahead& library = stock.lookahead;
  if (library.is_instant) conditions.is_file = false;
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
    route.ignored_options =
        take_out(options.option_string, {"scenecut", "min-keyint", "keyint-min"});
    route.analysis.scenecut = 0;
    route.analysis.key_int_max = static_cast<int>(options.key_int_max);
    // A library that is given its keyframes would look further ahead than the stock interval.
    options.option_string += ":rc-lookahead=" + std::to_string(library.window);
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
  if (!conditions.is_file) {
    options.in_bin.most_held = std::clamp(spare_frames(library), 0, conditions.frames_for_encoder);
  }
  shorten_window(options, library);
  return route;
}

std::string without_options(std::string options, std::initializer_list<std::string_view> names) {
  take_out(options, names);
  return options;
}

bool has_option(std::string options, std::initializer_list<std::string_view> names) {
  return !take_out(options, names).empty();
}

}  // namespace cllookahead::bin
