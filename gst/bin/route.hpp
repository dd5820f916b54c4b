// Chooses who looks ahead, and how the frames that may be held are shared out.
#pragma once

#include "gst/bin/stock.hpp"

namespace cllookahead::bin {

struct Circumstances {
  bool live = false;
  bool blocks_application = false;  ///< The analysis cannot see such a wait, nor end it.
  bool plan_from_upstream = false;
  bool analysis_wanted = false;  ///< The user has set one of its properties.
  bool analysable = true;
  gint64 pixels = 0;
  int frames_for_encoder = 0;  ///< That it holds in order to learn durations or the field order.
};

struct Route {
  enum Planner { kLibrary, kAnalysis, kUpstream };

  Planner planner = kLibrary;
  const char* reason = "";
  int depth = 0;  ///< Of the analysis.
  encode::Options options;
  std::string ignored_options;  ///< The user's, for which a plan from upstream leaves no room.
};

Route choose_route(const Translation& stock, const Circumstances& circumstances);

/// `options` without the entries for `names`, in any spelling that the libraries take.
std::string without(const std::string& options, std::initializer_list<std::string_view> names);
bool mentions(const std::string& options, std::initializer_list<std::string_view> names);

}  // namespace cllookahead::bin
