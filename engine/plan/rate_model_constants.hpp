// The rate model's constants, as tools/fit/rate_fit.py writes them. It fits the weights that are
// named here, and leaves the others at 0.
#pragma once

#include "engine/plan/rate_model_formula.hpp"

namespace cllookahead::rate_formula {

/// Bits of coefficients: a ramp, since each doubling of a cost above the step adds the same bits.
inline constexpr Term kResidual{
    {.constant = 4.920, .moving = -0.394, .grain = 0.499, .scale = 1.113},
    {.constant = -13.073, .cost = 3.920, .spread = 0.299, .scale = 2.916, .scale_grain = 0.789}};

/// Bits of modes and vectors: a switch from skipped blocks to coded ones.
inline constexpr Term kSide{
    {.constant = 5.069, .b_frame = -0.610, .sharpness = -0.523, .scale = 0.344},
    {.constant = -1.256,
     .cost = 0.976,
     .moving = 2.802,
     .inter = -6.428,
     .spread = 1.288,
     .grain = -0.529,
     .sharpness = 0.738,
     .scale_inter = 1.514,
     .scale_sharpness = 0.438}};

/// Bits that make a predicted block finer than its reference.
inline constexpr Term kRefinement{{.constant = 5.059, .scale = 0.195},
                                  {.constant = -1.691, .intra_cost = 0.943, .scale = 1.471}};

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

/// Bits from a frame's totals alone.
inline constexpr TotalTraits kFromTotals{.constant = 4.170,
                                         .intra = 1.680,
                                         .b_frame = -2.610,
                                         .b_reference = 0.520,
                                         .cost = 0.520,
                                         .b_cost = 0.670,
                                         .intra_cost = 0.270,
                                         .step = -1.090,
                                         .intra_step = 0.350,
                                         .b_step = -0.110,
                                         .cost_step = 0.060};

/// From ultrafast to placebo.
inline constexpr PresetShift kPresetShifts[] = {{0.363, 0.320, 0.402},   {0.014, 0.014, 0.400},
                                                {-0.064, -0.139, 0.314}, {-0.054, 0.019, 0.030},
                                                {0.000, 0.048, -0.002},  {0.000, 0.000, 0.000},
                                                {0.019, -0.067, 0.009},  {0.021, -0.052, -0.004},
                                                {-0.036, -0.145, 0.046}, {-0.036, -0.145, 0.046}};

}  // namespace cllookahead::rate_formula
