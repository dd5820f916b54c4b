// The rate model's constants, as tools/fit/rate_fit.py writes them. It fits the weights that are
// named here, and leaves the others at 0.
#pragma once

#include "engine/plan/rate_model_formula.hpp"

namespace cllookahead::rate_formula {

/// Bits of coefficients: a ramp, since each doubling of a cost above the step adds the same bits.
inline constexpr Term kResidual{
    {.constant = 4.687, .moving = -0.478, .grain = 0.549, .scale = 1.135},
    {.constant = -13.374, .cost = 4.222, .spread = 0.248, .scale = 3.354, .scale_grain = 1.037}};

/// Bits of modes and vectors: a switch from skipped blocks to coded ones.
inline constexpr Term kSide{
    {.constant = 5.337, .b_frame = -0.698, .sharpness = -0.635, .scale = 0.367},
    {.constant = -1.783,
     .cost = 0.963,
     .moving = 2.932,
     .inter = -6.330,
     .spread = 1.412,
     .grain = -0.346,
     .sharpness = 0.866,
     .scale_inter = 1.432,
     .scale_sharpness = 0.505}};

/// Bits that make a predicted block finer than its reference.
inline constexpr Term kRefinement{{.constant = 4.248, .scale = -0.054},
                                  {.constant = 0.544, .intra_cost = 0.699, .scale = 1.947}};

/// The error of quantizing the picture itself, here or in its references.
inline constexpr Term kPictureError{
    {.constant = -5.179, .inherited = 2.113, .b_frame = 0.562, .grain = 0.552, .scale = -1.020},
    {.constant = -8.751,
     .intra_cost = 2.000,
     .sharpness = 0.416,
     .scale = 1.270,
     .scale_grain = 1.478}};

/// The error of changes that are too small to be coded.
inline constexpr Term kChangeError{{.constant = -7.436, .inter = 1.605},
                                   {.constant = -4.748, .cost = 0.459, .scale = -1.045}};

/// Detail that scaling takes away, where quantizing would have kept it.
inline constexpr Term kScalingLoss{
    {.constant = -2.582, .sharpness = 0.647, .scale = -2.287, .scale_sharpness = 0.842},
    {.constant = 1.207, .intra_cost = -0.124}};

/// Bits from a frame's totals alone.
inline constexpr TotalTraits kFromTotals{.constant = 3.945,
                                         .intra = 1.033,
                                         .b_frame = -2.374,
                                         .b_reference = 0.280,
                                         .cost = 0.694,
                                         .b_cost = 0.504,
                                         .intra_cost = 0.199,
                                         .step = -0.921,
                                         .intra_step = 0.329,
                                         .b_step = -0.252,
                                         .cost_step = -0.012};

/// From ultrafast to placebo.
inline constexpr PresetShift kPresetShifts[] = {{0.392, 0.411, 0.375},   {0.022, 0.046, 0.323},
                                                {-0.049, -0.094, 0.237}, {-0.041, 0.056, -0.043},
                                                {0.000, 0.039, 0.007},   {0.000, 0.000, 0.000},
                                                {0.022, -0.056, 0.013},  {0.030, -0.040, -0.003},
                                                {-0.031, -0.126, 0.044}, {-0.031, -0.126, 0.044}};

}  // namespace cllookahead::rate_formula
