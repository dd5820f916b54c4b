// The rate model's constants, as tools/fit/rate_fit.py writes them. It fits the weights that are
// named here, and leaves the others at 0.
#pragma once

#include "engine/plan/rate_model_formula.hpp"

namespace cllookahead::rate_formula {

/// Bits of coefficients: a ramp, since each doubling of a cost above the step adds the same bits.
inline constexpr Term kResidual{
    {.constant = 4.916, .moving = -0.422, .grain = 0.502, .scale = 1.120},
    {.constant = -13.030, .cost = 3.922, .spread = 0.293, .scale = 2.875, .scale_grain = 0.814}};

/// Bits of modes and vectors: a switch from skipped blocks to coded ones.
inline constexpr Term kSide{
    {.constant = 5.053, .b_frame = -0.616, .sharpness = -0.524, .scale = 0.347},
    {.constant = -1.279,
     .cost = 0.976,
     .moving = 2.741,
     .inter = -6.355,
     .spread = 1.302,
     .grain = -0.516,
     .sharpness = 0.734,
     .scale_inter = 1.518,
     .scale_sharpness = 0.441}};

/// Bits that make a predicted block finer than its reference.
inline constexpr Term kRefinement{{.constant = 4.945, .scale = 0.062},
                                  {.constant = -1.656, .intra_cost = 0.967, .scale = 1.673}};

/// The error of quantizing the picture itself, here or in its references.
inline constexpr Term kPictureError{
    {.constant = -5.249, .inherited = 2.139, .b_frame = 0.478, .grain = 0.520, .scale = -0.939},
    {.constant = -8.474,
     .intra_cost = 2.000,
     .sharpness = 0.497,
     .scale = 1.197,
     .scale_grain = 1.658}};

/// The error of changes that are too small to be coded.
inline constexpr Term kChangeError{{.constant = -7.455, .inter = 1.585},
                                   {.constant = -4.761, .cost = 0.383, .scale = -0.927}};

/// Detail that scaling takes away, where quantizing would have kept it.
inline constexpr Term kScalingLoss{
    {.constant = -2.533, .sharpness = 0.643, .scale = -2.284, .scale_sharpness = 0.839},
    {.constant = 1.081, .intra_cost = -0.120}};

/// From ultrafast to placebo.
inline constexpr PresetShift kPresetShifts[] = {{0.362, 0.355, 0.401},   {0.012, 0.025, 0.420},
                                                {-0.063, -0.125, 0.332}, {-0.054, 0.037, 0.048},
                                                {0.000, 0.045, 0.001},   {0.000, 0.000, 0.000},
                                                {0.017, -0.061, 0.016},  {0.021, -0.052, 0.002},
                                                {-0.038, -0.144, 0.057}, {-0.038, -0.144, 0.057}};

}  // namespace cllookahead::rate_formula
