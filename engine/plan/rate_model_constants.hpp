// The rate model's constants, as tools/fit/rate_fit.py writes them. It fits the weights that are
// named here, and leaves the others at 0.
#pragma once

#include "engine/plan/rate_model_formula.hpp"

namespace cllookahead::rate_formula {

/// Bits of coefficients: a ramp, since each doubling of a cost above the step adds the same bits.
inline constexpr Term kResidual{
    {.constant = 4.771, .moving = -0.458, .grain = 0.541, .scale = 1.128},
    {.constant = -12.901, .cost = 4.018, .spread = 0.268, .scale = 3.155, .scale_grain = 0.869}};

/// Bits of modes and vectors: a switch from skipped blocks to coded ones.
inline constexpr Term kSide{
    {.constant = 5.279, .b_frame = -0.702, .sharpness = -0.599, .scale = 0.348},
    {.constant = -1.749,
     .cost = 0.992,
     .moving = 2.909,
     .inter = -6.339,
     .spread = 1.420,
     .grain = -0.420,
     .sharpness = 0.855,
     .scale_inter = 1.480,
     .scale_sharpness = 0.505}};

/// Bits that make a predicted block finer than its reference.
inline constexpr Term kRefinement{{.constant = 4.250, .scale = 0.018},
                                  {.constant = 0.915, .intra_cost = 0.703, .scale = 1.856}};

/// What the ramp lacks at the finest steps, where nearly every coefficient is coded.
inline constexpr Term kFineResidual{{.constant = 8.101, .scale = 2.685},
                                    {.constant = -20.225,
                                     .cost = 2.708,
                                     .inter = 3.743,
                                     .b_frame = 2.708,
                                     .spread = -1.161,
                                     .grain = 0.332,
                                     .sharpness = -0.180}};

/// Bits of the chroma's detail, beyond what comes with the luma's.
inline constexpr Term kColourDetail{
    {.constant = 4.538, .inter = 0.609, .scale = 2.235, .colour_roughness = 0.426},
    {.constant = 5.536,
     .step = 0.790,
     .intra_cost = 0.852,
     .inter = -7.188,
     .b_frame = 0.244,
     .scale = 0.909,
     .colour_detail = 2.530}};

/// Bits of its change, which needs few coefficients where it is smooth.
inline constexpr Term kColourChange{
    {.constant = 4.406, .scale = 1.510, .colour_roughness = -2.642},
    {.constant = 3.596, .b_frame = -2.006, .colour_change = 1.137, .colour_roughness = 1.787}};

/// Bits of the noise that rounding adds to a slow change, which only the finest steps keep.
inline constexpr Term kColourRounding{{.constant = 3.584, .scale = 0.162},
                                      {.step = -3.504, .b_frame = -1.670, .colour_detail = -1.532}};

/// The error of quantizing the picture itself, here or in its references.
inline constexpr Term kPictureError{
    {.constant = -5.198, .inherited = 2.072, .b_frame = 0.526, .grain = 0.580, .scale = -1.006},
    {.constant = -8.725,
     .intra_cost = 2.000,
     .sharpness = 0.413,
     .scale = 1.265,
     .scale_grain = 1.541}};

/// The error of changes that are too small to be coded.
inline constexpr Term kChangeError{{.constant = -7.447, .inter = 1.594},
                                   {.constant = -4.758, .cost = 0.481, .scale = -0.995}};

/// Detail that scaling takes away, where quantizing would have kept it.
inline constexpr Term kScalingLoss{
    {.constant = -2.671, .sharpness = 0.643, .scale = -2.282, .scale_sharpness = 0.840},
    {.constant = 1.552, .intra_cost = -0.143}};

/// Bits from a frame's totals alone.
inline constexpr TotalTraits kFromTotals{.constant = 3.611,
                                         .intra = 1.064,
                                         .b_frame = -2.514,
                                         .b_reference = 0.327,
                                         .cost = 0.727,
                                         .b_cost = 0.523,
                                         .intra_cost = 0.142,
                                         .step = -0.936,
                                         .intra_step = 0.292,
                                         .b_step = -0.276,
                                         .cost_step = -0.005};

/// From ultrafast to placebo.
inline constexpr PresetShift kPresetShifts[] = {{0.388, 0.395, 0.369},   {0.017, 0.039, 0.341},
                                                {-0.049, -0.124, 0.260}, {-0.041, 0.035, -0.014},
                                                {0.000, 0.038, 0.005},   {0.000, 0.000, 0.000},
                                                {0.022, -0.058, 0.012},  {0.030, -0.043, -0.004},
                                                {-0.031, -0.134, 0.050}, {-0.031, -0.134, 0.050}};

}  // namespace cllookahead::rate_formula
