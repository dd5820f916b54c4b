// The constants that are fitted to encodes of real video. tools/fit/tuning_fit.py reads their names
// from this file, and writes their values to tuning_constants.cpp.
#pragma once

#include "engine/plan/preset.hpp"

namespace cllookahead {

/// How long a block is expected to last beyond the newest frame.
struct PersistenceTuning {
  double odds;  ///< Frames for each multiple of its inter cost that prediction saves.
  /// The rest are for depth 0. A block's worth is log2(1 + the frames that it lasts).
  double first_worth;     ///< In the first frame of a shot.
  double rising_memory;   ///< The share of its earlier worth that a block keeps as that rises,
  double falling_memory;  ///< and as it falls.
};

/// The share of a frame's intra cost that prediction must save for it to stay a P-frame.
struct KeyframeTuning {
  double at_cut;
};

/// What a frame costs on the path that chooses B-frames. A P-frame's SATD costs 100.
struct FramePrices {
  double p_block;  ///< It is quantized finely and skips fewer blocks.
  double p_intra_cost;
  double p_vector_bits;
  double b_cost;  ///< It is quantized coarsely, so its residual counts less and its vectors more.
  double b_vector_bits;
  double b_motion;  ///< An encoder's short search may miss long vectors.
  /// For all that prediction saves in a sharp picture, as of text, that has moved far. There an
  /// encoder's search has no slope to follow.
  double far_motion;
  double b_light;         ///< For a change of contrast, since the libraries weight only P-frames.
  double reference_cost;  ///< What a B-reference adds, for its SATD and for each block.
  double reference_block;
};

/// The QP offset of a block, for frames that are alike in how much is predicted from them. Each
/// member but the first is the QP for one unit of what it names.
struct LayerTuning {
  double level;
  double worth;         ///< The plan's offset over its strength, negated.
  double mean_worth;    ///< Of the frame.
  double anchor_worth;  ///< Of the same block in the last I- or P-frame, less its own.
  double cost;          ///< In octaves.
  double motion;        ///< In octaves.
  double step;          ///< The quantizer's, in octaves.
  bool operator==(const LayerTuning&) const = default;
};

/// What gives a CRF value the quality that it has with the stock encoder. In QP, as above.
struct CrfTuning {
  double level;
  double mean_worth;
  double recent_cost;  ///< Of the last few frames, in octaves.
  double shallowness;  ///< From 0 for a deep window to 1 for none.
  bool operator==(const CrfTuning&) const = default;
};

struct OffsetTuning {
  LayerTuning intra;
  LayerTuning base;    ///< P-frames; without a window, every fourth one.
  LayerTuning middle;  ///< B-references, or the P-frames halfway between those.
  LayerTuning top;
  double aq;          ///< The share of the codec's AQ to add to it.
  double widest_gap;  ///< The most by which a B-frame's block is worth less than its anchor's.
  double smoothing;   ///< How far an offset moves toward the mean of its four neighbours.
  double doubt;       ///< The share by which worth counts less, the shallower the window.
  /// A block's worth ends this many octaves above the keyframe interval, and this share of the
  /// interval is taken to remain even just before a keyframe.
  double interval_worth;
  double interval_left;
  double buffered_worth;  ///< The share by which worth counts more under a VBV,
  double buffered_intra;  ///< and the QP that an I-frame gets on top.
  CrfTuning with_mbtree;  ///< By whether the stock encoder would propagate too.
  CrfTuning without_mbtree;
  bool operator==(const OffsetTuning&) const = default;
};

struct CodecTuning {
  OffsetTuning instant;  ///< For a shallow window without B-frames.
  OffsetTuning window;
  bool operator==(const CodecTuning&) const = default;
};

/// For RateControl. Times are in seconds, and fills are shares of the VBV buffer.
struct ControlTuning {
  // What frames will cost.
  double memory;          ///< Of the frames that stand in for those beyond the window.
  double first_share;     ///< Of a shot's first frame, what each later one is expected to cost,
  double first_weight;    ///< and the frames that this guess counts as.
  double like_last_shot;  ///< How far `first_share` moves toward what the last shot had,
  double cut_share;       ///< and the factor on the result.
  double neutral_bits;    ///< The share of a frame's earnings below which its size teaches little.
  double size_error;      ///< The share by which a frame may well exceed its prediction.
  double refinement;      ///< Of the bits that an I-frame would need for the same fall in level.

  // What they may spend.
  double horizon;      ///< Over which a surplus or a debt is evened out.
  double target;       ///< The fill to aim for; without a VBV, the seconds of bits to keep.
  double spent;        ///< The share of the earnings to spend at the target,
  double least_spent;  ///< with the deepest debt,
  double most_extra;   ///< and on top of them with the largest surplus.
  double regret;   ///< The share of the bits that a full buffer has lost that counts as a surplus.
  double reserve;  ///< The fill to keep for errors of the forecast.
  double largest_frame;         ///< The share of the fill that a P-frame may take,
  double largest_picture;       ///< and a frame that is mostly new.
  double refinement_slack;      ///< How far below the target a refinement may take the fill,
  double unguarded_refinement;  ///< and the share of the fill that it gets under a weak guard.

  // How the level moves.
  double first_hope;     ///< How far a shot's first level moves down toward an ordinary one.
  double eagerness;      ///< How far to go toward spending the bits that a full buffer would lose,
  double largest_spree;  ///< and by how many QP at most.
  double largest_penalty;  ///< The QP by which a debt can raise it.
  double last_spree;       ///< How far to go toward spending a surplus at the end of a stream.
  double falling_lag;
  double rising_lag;
  double fastest_fall;  ///< In QP a second,
  double haste;         ///< and the share on top for each QP that the level is unusually high.
  double settling;      ///< The share by which the level moves faster at first in a shot,
  double settling_time;
  double b_follow;  ///< The share of a coarser P-frame's step that its B-frames take too.
};

/// The least depth that does not count as shallow.
inline constexpr unsigned kDeepWindow = 8;

struct Tunings {
  PersistenceTuning persistence;
  KeyframeTuning keyframes;
  FramePrices prices;
  OffsetTuning x264_fastest;  ///< Without a window.
  CodecTuning x264_fast;
  CodecTuning x264_slow;
  CodecTuning x265_fast;
  CodecTuning x265_slow;
  ControlTuning shallow_vbv;
  ControlTuning shallow_average;
  ControlTuning deep_vbv;
  ControlTuning deep_average;
};

/// The fitter links a definition of its own.
const Tunings& tunings();

/// `is_fastest`: it searches no fractions of pixels, as at `ultrafast`. `has_rd`: it chooses modes
/// by rate and distortion, as from `fast` on.
inline CodecTuning x264_tuning(bool is_fastest, bool has_rd) {
  if (is_fastest) return {tunings().x264_fastest, tunings().x264_fast.window};
  return has_rd ? tunings().x264_slow : tunings().x264_fast;
}

inline CodecTuning x264_tuning(Preset preset) {
  return x264_tuning(preset == Preset::kUltrafast, preset >= Preset::kFast);
}

inline CodecTuning x265_tuning(Preset preset) {
  return preset >= Preset::kMedium ? tunings().x265_slow : tunings().x265_fast;
}

}  // namespace cllookahead
