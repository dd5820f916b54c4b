// The rate model's formula, apart from its constants, so that the fitting program can read it.
//
// A prediction is a sum over the frame's groups of blocks, of terms of the form
//
//     amount x 2^(height . traits) x shape(gate . traits)
//
// The shape is a ramp, log2(1 + 2^z), or a switch, 2^z / (1 + 2^z).
#pragma once

#include "engine/plan/colour.hpp"
#include "engine/plan/frame_load.hpp"

namespace cllookahead::rate_formula {

/// What is known of a group of blocks in one encode, or a weight for each of those things.
struct Traits {
  float constant = 0;
  float step = 0;  ///< These five as in BlockGroup, at the encode's CRF.
  float cost = 0;
  float intra_cost = 0;
  float inherited = 0;
  float moving = 0;
  float inter = 0;  ///< These two are 0 or 1.
  float b_frame = 0;
  float spread = 0;  ///< These three as in FrameLoad; the first is 0 in I-frames.
  float grain = 0;
  float sharpness = 0;
  float scale = 0;  ///< The logarithm of the encoded side over the analysed one.
  float scale_inter = 0;
  float scale_grain = 0;
  float scale_sharpness = 0;
  /// The logarithms, over the step, of the detail that prediction leaves in the chroma, and of its
  /// change.
  float colour_detail = 0;
  float colour_change = 0;
  float colour_roughness = 0;  ///< As in ColourLoad, up to that of noise. 0 in I-frames.
};

struct Term {
  Traits height;
  Traits gate;
};

/// The same for a frame's totals, of which a block's bits are 2^(weights . traits). Costs and steps
/// are in octaves above ordinary ones.
struct TotalTraits {
  float constant = 0;
  float intra = 0;  ///< These three are 0 or 1.
  float b_frame = 0;
  float b_reference = 0;
  float cost = 0;
  float b_cost = 0;
  float intra_cost = 0;
  float step = 0;
  float intra_step = 0;
  float b_step = 0;
  float cost_step = 0;
};

TotalTraits traits_of(const FrameTotals& totals, double crf);

/// What a preset has over medium, as base-2 logarithms.
struct PresetShift {
  float intra_bits;
  float inter_bits;
  float error;
};

/// Slice and frame headers.
inline constexpr double kHeaderBits = 130;
/// What rounding leaves of the error at the finest quantizers.
inline constexpr double kLeastError = 0.05;

/// One group of blocks in one encode.
struct Row {
  /// No block is finer than `finest_step`, however low its offset. 0 is QP 0.
  Row(const FrameLoad& load, const BlockGroup& group, Size size, double crf,
      const ColourLoad& colour = {}, float finest_step = 0);

  Traits traits;
  float blocks;         ///< The amount of the first two terms for bits.
  float refinement;     ///< Of the third.
  float fineness;       ///< Of the fourth: the blocks times their octaves below a fine step.
  float colour_blocks;  ///< Of those for colour, or 0 if that is ordinary.
  float step_energy;    ///< Of both for the coded error.
  float detail_energy;  ///< Of the one for the loss by scaling.
};

}  // namespace cllookahead::rate_formula
