// The rate model's constants, as tools/fit/rate_fit.py writes them. It fits the weights that are
// named here, and leaves the others at 0.
#pragma once

#include "engine/plan/rate_model_formula.hpp"

namespace cllookahead::rate_formula {

/// Bits of coefficients: a ramp, since each doubling of a cost above the step adds the same bits.
inline constexpr Term kResidual{
    {.constant = 5.031, .moving = -0.506, .grain = 0.560, .scale = 1.017},
    {.constant = -12.755, .cost = 3.717, .spread = 0.572, .scale = 2.959, .scale_grain = 0.758}};

/// Bits of modes and vectors: a switch from skipped blocks to coded ones.
inline constexpr Term kSide{
    {.constant = 4.878, .b_frame = -0.675, .sharpness = -0.381, .scale = 0.295},
    {.constant = -1.084,
     .cost = 1.050,
     .moving = 2.697,
     .inter = -6.135,
     .spread = 1.268,
     .grain = -0.510,
     .sharpness = 0.492,
     .scale_inter = 1.661,
     .scale_sharpness = 0.293}};

/// Bits that make a predicted block finer than its reference.
inline constexpr Term kRefinement{{.constant = 4.745, .scale = 0.736},
                                  {.constant = -1.533, .intra_cost = 1.149, .scale = 0.907}};

/// The error of quantizing the picture itself, here or in its references.
inline constexpr Term kPictureError{
    {.constant = -5.021, .inherited = 1.947, .b_frame = 0.380, .grain = 0.531, .scale = -0.653},
    {.constant = -8.240,
     .intra_cost = 1.891,
     .sharpness = 0.260,
     .scale = 0.382,
     .scale_grain = 1.406}};

/// The error of changes that are too small to be coded.
inline constexpr Term kChangeError{{.constant = -10.896, .inter = 0.991},
                                   {.constant = 0.613, .cost = 0.533, .scale = -2.060}};

/// Detail that scaling takes away, where quantizing would have kept it.
inline constexpr Term kScalingLoss{
    {.constant = -2.503, .sharpness = 0.755, .scale = -2.332, .scale_sharpness = 0.869},
    {.constant = 0.533, .intra_cost = -0.086}};

/// From ultrafast to placebo.
inline constexpr PresetShift kPresetShifts[] = {{0.348, 0.188, 0.315},   {-0.004, -0.028, 0.310},
                                                {-0.036, -0.139, 0.250}, {-0.028, 0.004, -0.031},
                                                {0.000, 0.045, 0.006},   {0.000, 0.000, 0.000},
                                                {0.023, -0.064, 0.014},  {0.030, -0.050, -0.010},
                                                {-0.043, -0.147, 0.041}, {-0.043, -0.147, 0.041}};

}  // namespace cllookahead::rate_formula
