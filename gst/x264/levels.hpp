// The limits of H.264's levels, from Annex A, for a stream's parameters.
#pragma once

#include <vector>

#include "gst/x264/libx264.hpp"

namespace cllookahead::x264 {

/// The lowest of `levels` that holds the stream at `rates`, or else the highest that holds its
/// pictures. Null if there is none. An empty list allows all.
const x264_level_t* find_level(const x264_param_t& param, const Rates& rates,
                               const std::vector<int>& levels = {});

/// Declares `level`, and cuts references and rates down to it.
void apply_level(x264_param_t& param, const x264_level_t& level);

/// Whether the level that `param` declares holds `rates`, or none does.
bool level_holds(const x264_param_t& param, const Rates& rates);

}  // namespace cllookahead::x264
