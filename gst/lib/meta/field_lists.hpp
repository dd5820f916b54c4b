// The fields of the metas, each named once. `io` is a FieldWriter, a FieldReader or the log's
// visitor, so this is also the order of the log's keys and columns.
#pragma once

#include <array>

#include "gst/lib/meta/fields.hpp"
#include "gst/lib/meta/gstclmotionmeta.h"

namespace cllookahead {

inline constexpr std::array kFrameTypeNames = {"IDR", "I", "P", "BREF", "B"};
inline constexpr std::array kTransitionNames = {"none", "fade", "dissolve", "wipe"};
inline constexpr std::array kDistortionNames = {"sad", "hadamard"};

/// Of the frame meta: all required fields but the frame number and the arrays.
void frame_scalars(auto& io, auto& info) {
  io.choice("frame-type"_field, info.frame_type, kFrameTypeNames);
  io.number("intra-cost"_field, info.intra_cost);
  io.number("prev-cost"_field, info.prev_cost);
  io.number("cost"_field, info.cost);
  io.number("weighted-cost"_field, info.weighted_cost);
  io.number("forward-distance"_field, info.forward_distance);
  io.number("backward-distance"_field, info.backward_distance);
  io.number("intra-blocks"_field, info.intra_blocks);
  io.flag("scene-cut"_field, info.scene_cut);
  io.flag("flash"_field, info.flash);
  io.choice("transition"_field, info.transition, kTransitionNames);
  io.flag("transition-start"_field, info.transition_start);
  io.flag("transition-end"_field, info.transition_end);
  io.number("bframes"_field, info.bframes);
  io.flag("b-pyramid"_field, info.b_pyramid);
  io.number("depth"_field, info.depth);
  io.number("key-int-max"_field, info.key_int_max);
  io.number("propagation-strength"_field, info.propagation_strength);
}

/// Of the block meta and the motion meta.
void grid_fields(auto& io, auto& info) {
  io.number("columns"_field, info.columns);
  io.number("rows"_field, info.rows);
  io.number("width"_field, info.width);
  io.number("height"_field, info.height);
  io.number("crop-x"_field, info.crop_x);
  io.number("crop-y"_field, info.crop_y);
  io.number("frame-width"_field, info.frame_width);
  io.number("frame-height"_field, info.frame_height);
}

void block_fields(auto& io, auto& info) {
  grid_fields(io, info);
  const size_t blocks = size_t{info.columns} * info.rows;
  io.array("motion"_field, info.motion, blocks);
  io.array("forward-motion"_field, info.forward_motion, blocks);
  io.array("backward-motion"_field, info.backward_motion, blocks);
  io.array("intra-costs"_field, info.intra_costs, blocks);
  io.array("inter-costs"_field, info.inter_costs, blocks);
  io.array("modes"_field, info.modes, blocks);
  io.array("row-costs"_field, info.row_costs, info.rows);
  io.array("aq-offsets"_field, info.aq_offsets, blocks);
  io.array("propagation-offsets"_field, info.propagation_offsets, blocks);
}

/// Of the motion meta, without the frame number.
void motion_scalars(auto& io, auto& info) {
  io.number("block-size"_field, info.block_size);
  grid_fields(io, info);
  io.number("region-x"_field, info.region_x);
  io.number("region-y"_field, info.region_y);
  io.number("region-width"_field, info.region_width);
  io.number("region-height"_field, info.region_height);
  io.choice("distortion"_field, info.distortion, kDistortionNames);
  io.flag("has-previous"_field, info.has_previous);
  io.flag("has-next"_field, info.has_next);
  io.number("check-block-size"_field, info.check_block_size);
}

inline size_t blocks_to_cover(size_t pixels, size_t block_size) {
  return (pixels + block_size - 1) / block_size;
}

inline size_t blocks_in_region(const GstClMotionInfo& info, guint block_size) {
  return blocks_to_cover(info.region_width, block_size) *
         blocks_to_cover(info.region_height, block_size);
}

/// An optional array whose length no other field gives.
void optional_array(auto& io, GQuark field, auto& data, auto& count) {
  if (io.has(field, data)) io.counted_array(field, data, count);
}

void motion_arrays(auto& io, auto& info) {
  const auto optional = [&](GQuark field, auto& data, size_t count) {
    if (io.has(field, data)) io.array(field, data, count);
  };
  const size_t blocks = size_t{info.columns} * info.rows;
  io.array("motion"_field, info.motion, blocks);
  io.array("residuals"_field, info.residuals, blocks);
  optional("backward-motion"_field, info.backward_motion, blocks);
  optional("backward-residuals"_field, info.backward_residuals, blocks);
  optional("blend-residuals"_field, info.blend_residuals, blocks);
  optional_array(io, "skip-residuals"_field, info.skip_residuals, info.n_skip_residuals);
  optional_array(io, "pair-residuals"_field, info.pair_residuals, info.n_pair_residuals);
  optional("intra-modes-16"_field, info.intra_modes_16, blocks_in_region(info, 16));
  optional("intra-residuals-16"_field, info.intra_residuals_16, blocks_in_region(info, 16));
  optional("intra-modes-8"_field, info.intra_modes_8, blocks_in_region(info, 8));
  optional("intra-residuals-8"_field, info.intra_residuals_8, blocks_in_region(info, 8));
  optional("intra-modes-4"_field, info.intra_modes_4, blocks_in_region(info, 4));
  optional("intra-residuals-4"_field, info.intra_residuals_4, blocks_in_region(info, 4));
}

}  // namespace cllookahead
