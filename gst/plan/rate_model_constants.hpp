// The rate model's constants, as tests/bench/rate_fit.py writes them. It fits the weights that are
// named here, and leaves the others at 0.
#pragma once

#include "gst/plan/rate_model_formula.hpp"

namespace cllookahead::rate_formula {

/// Bits of coefficients: a ramp, since each doubling of a cost above the step adds the same bits.
inline constexpr Term kResidual{
    {.constant = 4.75, .moving = -0.42, .grain = 0.45, .scale = 1.05},
    {.constant = -14.3, .cost = 4.25, .inter = 0.63, .spread = 0.3, .scale = 3.62}};

/// Bits of modes and vectors: a switch from skipped blocks to coded ones.
inline constexpr Term kSide{{.constant = 4.36, .b_frame = -0.6, .sharpness = -0.43, .scale = -0.08},
                            {.constant = 1.4,
                             .cost = 1.24,
                             .moving = 2.77,
                             .inter = -6.97,
                             .transition = 2.32,
                             .spread = 1.27,
                             .scale_inter = 2.32,
                             .scale_sharpness = 0.55}};

/// The error of quantizing the picture itself, here or in its references.
inline constexpr Term kPictureError{
    {.constant = -4.94, .inherited = 2, .b_frame = 0.42, .grain = 0.56, .scale = -0.7},
    {.constant = -8.32, .intra_cost = 1.84, .sharpness = 0.29, .scale = 0.56, .scale_grain = 1.46}};

/// The error of changes that are too small to be coded.
inline constexpr Term kChangeError{{.constant = -11, .inter = 5.2, .transition = 0.01},
                                   {.constant = -4.69, .cost = 0.24, .scale = -0.72}};

/// Detail that scaling takes away, where quantizing would have kept it.
inline constexpr Term kScalingLoss{
    {.constant = -1.2, .sharpness = 0.01, .scale = -1, .scale_sharpness = 0.01},
    {.constant = 2, .intra_cost = 0.01}};

/// From ultrafast to placebo.
inline constexpr PresetShift kPresetShifts[] = {
    {0.3, 0.5, 0.3}, {0, 0.3, 0.1}, {0, -0.1, 0.2}, {0, 0, 0}, {0, 0, 0},
    {0, 0, 0},       {0, 0, 0},     {0, 0, 0},      {0, 0, 0}, {0, 0, 0}};

}  // namespace cllookahead::rate_formula
