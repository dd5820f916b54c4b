// The rate model's constants, as tools/fit/rate_fit.py writes them. It fits the weights that are
// named here, and leaves the others at 0.
#pragma once

#include "engine/plan/rate_model_formula.hpp"

namespace cllookahead::rate_formula {

/// Bits of coefficients: a ramp, since each doubling of a cost above the step adds the same bits.
inline constexpr Term kResidual{
    {.constant = 4.670, .moving = -0.478, .grain = 0.553, .scale = 1.135},
    {.constant = -13.495, .cost = 4.266, .spread = 0.251, .scale = 3.390, .scale_grain = 1.043}};

/// Bits of modes and vectors: a switch from skipped blocks to coded ones.
inline constexpr Term kSide{
    {.constant = 5.351, .b_frame = -0.695, .sharpness = -0.641, .scale = 0.369},
    {.constant = -1.821,
     .cost = 0.964,
     .moving = 2.926,
     .inter = -6.302,
     .spread = 1.407,
     .grain = -0.346,
     .sharpness = 0.875,
     .scale_inter = 1.428,
     .scale_sharpness = 0.505}};

/// Bits that make a predicted block finer than its reference.
inline constexpr Term kRefinement{{.constant = 3.972, .scale = 0.033},
                                  {.constant = 0.968, .intra_cost = 0.793, .scale = 2.031}};

/// The error of quantizing the picture itself, here or in its references.
inline constexpr Term kPictureError{
    {.constant = -5.177, .inherited = 2.114, .b_frame = 0.563, .grain = 0.553, .scale = -1.021},
    {.constant = -8.755,
     .intra_cost = 2.000,
     .sharpness = 0.416,
     .scale = 1.271,
     .scale_grain = 1.478}};

/// The error of changes that are too small to be coded.
inline constexpr Term kChangeError{{.constant = -7.435, .inter = 1.606},
                                   {.constant = -4.747, .cost = 0.459, .scale = -1.044}};

/// Detail that scaling takes away, where quantizing would have kept it.
inline constexpr Term kScalingLoss{
    {.constant = -2.625, .sharpness = 0.649, .scale = -2.289, .scale_sharpness = 0.843},
    {.constant = 1.343, .intra_cost = -0.131}};

/// Bits from a frame's totals alone.
inline constexpr TotalTraits kFromTotals{.constant = 3.734,
                                         .intra = 1.033,
                                         .b_frame = -2.488,
                                         .b_reference = 0.275,
                                         .cost = 0.695,
                                         .b_cost = 0.511,
                                         .intra_cost = 0.184,
                                         .step = -0.938,
                                         .intra_step = 0.324,
                                         .b_step = -0.245,
                                         .cost_step = -0.007};

/// From ultrafast to placebo.
inline constexpr PresetShift kPresetShifts[] = {{0.392, 0.412, 0.374},   {0.022, 0.045, 0.323},
                                                {-0.049, -0.094, 0.237}, {-0.041, 0.055, -0.043},
                                                {0.000, 0.039, 0.007},   {0.000, 0.000, 0.000},
                                                {0.022, -0.056, 0.013},  {0.030, -0.040, -0.003},
                                                {-0.031, -0.126, 0.044}, {-0.031, -0.126, 0.044}};

}  // namespace cllookahead::rate_formula
