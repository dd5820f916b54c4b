// The rate model's constants, as tools/fit/rate_fit.py writes them. It fits the weights that are
// named here, and leaves the others at 0.
#pragma once

#include "engine/plan/rate_model_formula.hpp"

namespace cllookahead::rate_formula {

/// Bits of coefficients: a ramp, since each doubling of a cost above the step adds the same bits.
inline constexpr Term kResidual{
    {.constant = 5.312, .moving = -0.219, .grain = 0.461, .scale = 1.088},
    {.constant = -10.717, .cost = 3.098, .spread = -0.043, .scale = 2.997, .scale_grain = 0.879}};

/// Bits of modes and vectors: a switch from skipped blocks to coded ones.
inline constexpr Term kSide{
    {.constant = 4.702, .b_frame = -0.667, .sharpness = 0.024, .scale = 0.008},
    {.constant = -1.241,
     .cost = 1.058,
     .moving = 2.976,
     .inter = -5.207,
     .spread = 0.826,
     .grain = -0.402,
     .sharpness = -0.070,
     .scale_inter = 2.156,
     .scale_sharpness = 0.162}};

/// Bits that make a predicted block finer than its reference.
inline constexpr Term kRefinement{{.constant = 3.301, .scale = 0.599},
                                  {.constant = 1.238, .intra_cost = 1.547, .scale = 0.448}};

/// What the ramp lacks at the finest steps, where nearly every coefficient is coded.
inline constexpr Term kFineResidual{{.constant = 7.946, .scale = 2.973},
                                    {.constant = -5.841,
                                     .cost = 1.203,
                                     .inter = -0.244,
                                     .b_frame = 1.326,
                                     .spread = -0.576,
                                     .grain = 1.660,
                                     .sharpness = -1.644}};

/// Bits of the chroma's detail, beyond what comes with the luma's.
inline constexpr Term kColourDetail{
    {.constant = 5.299, .inter = 0.323, .scale = 2.279, .colour_roughness = 0.275},
    {.constant = 2.579,
     .step = 0.739,
     .intra_cost = 0.763,
     .inter = -4.589,
     .b_frame = -0.033,
     .scale = 0.143,
     .colour_detail = 2.136}};

/// Bits of its change, which needs few coefficients where it is smooth.
inline constexpr Term kColourChange{
    {.constant = 4.511, .scale = 1.425, .colour_roughness = -2.395},
    {.constant = 2.611, .b_frame = -2.062, .colour_change = 0.939, .colour_roughness = 1.545}};

/// Bits of the noise that rounding adds to a slow change, which only the finest steps keep.
inline constexpr Term kColourRounding{{.constant = -0.036, .scale = 0.039},
                                      {.step = -1.011, .b_frame = -0.111, .colour_detail = 0.153}};

/// The error of quantizing the picture itself, here or in its references.
inline constexpr Term kPictureError{
    {.constant = -5.282, .inherited = 1.808, .b_frame = 0.496, .grain = 0.442, .scale = -0.692},
    {.constant = -8.406,
     .intra_cost = 1.918,
     .sharpness = 0.357,
     .scale = 0.660,
     .scale_grain = 1.361}};

/// The error of changes that are too small to be coded.
inline constexpr Term kChangeError{{.constant = -4.712, .inter = -0.644},
                                   {.constant = -5.367, .cost = 0.533, .scale = -0.901}};

/// Detail that scaling takes away, where quantizing would have kept it.
inline constexpr Term kScalingLoss{
    {.constant = -1.330, .sharpness = 0.723, .scale = -2.375, .scale_sharpness = 1.010},
    {.constant = -1.006, .intra_cost = -0.133}};

/// Bits from a frame's totals alone.
inline constexpr TotalTraits kFromTotals{.constant = 3.578,
                                         .intra = 0.983,
                                         .b_frame = -2.935,
                                         .b_reference = 0.228,
                                         .cost = 0.774,
                                         .b_cost = 0.786,
                                         .intra_cost = 0.183,
                                         .step = -1.139,
                                         .intra_step = 0.233,
                                         .b_step = -0.122,
                                         .cost_step = 0.064};

/// From ultrafast to placebo.
inline constexpr PresetShift kPresetShifts[] = {
    {0.404, 0.384, 0.476},  {0.043, 0.052, 0.385}, {-0.041, -0.251, 0.258}, {-0.042, -0.102, 0.008},
    {0.000, -0.021, 0.003}, {0.000, 0.000, 0.000}, {0.061, 0.007, 0.017},   {0.059, -0.003, -0.004},
    {0.008, -0.150, 0.058}, {0.008, -0.150, 0.058}};

}  // namespace cllookahead::rate_formula
