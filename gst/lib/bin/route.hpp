// Chooses who looks ahead, and how the frames that may be held are shared out.
#pragma once

#include "engine/core/pacing.hpp"
#include "gst/lib/bin/stock.hpp"
#include "gst/lib/encode/plan_outline.hpp"

namespace cllookahead::bin {

inline constexpr char kAnalysisFactory[] = "cllookahead";

struct Conditions {
  bool is_file = false;  ///< Only then may more frames be held than the stock element holds.
  std::optional<encode::PlanOutline> upstream_plan;
  bool plan_has_other_rate = false;
  bool analysis_wanted = false;  ///< The user has set one of its properties.
  bool analysable = true;
  Size size;
  int frames_in_memory = G_MAXINT;  ///< The most that the analysis has memory for.
  /// Under a low `ulimit -v`, an OpenCL driver or a pool of threads would use it up.
  bool lacks_address_space = false;
  int frames_for_encoder = 0;  ///< Held by the encoder to learn durations or the field order.
};

struct Route {
  enum Planner { kLibrary, kAnalysis, kUpstream };

  Planner planner = kLibrary;
  std::string reason;
  bool keeps_upstream_keyframes = false;
  LibraryLookahead analysis;  ///< What the analysis is to do,
  int depth = 0;              ///< and how far it looks.
  bool batching = false;
  encode::Options options;
  std::string ignored_options;  ///< The user's options that a plan from upstream overrules.
};

/// Those that depend on upstream, on the process and on the `video` that the encoder gets.
Conditions find_conditions(GstPad* sink_pad, const GstVideoInfo& video);
Route choose_route(const Translation& stock, Conditions conditions);

/// `options` without the entries for `names`, in any spelling that the libraries take.
std::string without_options(std::string options, std::initializer_list<std::string_view> names);
bool has_option(std::string options, std::initializer_list<std::string_view> names);

}  // namespace cllookahead::bin
