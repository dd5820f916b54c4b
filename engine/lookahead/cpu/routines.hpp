// The CPU back end's inner loops, in plain C++ and for each instruction set.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/luma.hpp"
#include "engine/lookahead/cpu/block_arrays.hpp"
#include "engine/lookahead/cpu/motion_field.hpp"
#include "kernels/lookahead/model.h"

namespace cllookahead::cpu {

constexpr ptrdiff_t block_offset(const model::Level& level, int x, int y) {
  return level.origin + model::kBlock * (y * level.stride + x);
}

constexpr int whole_pixel_offset(const model::Level& level, int x, int y) {
  return (y >> 2) * level.stride + (x >> 2);
}

/// The 17 rows of luma that are read to halve the blocks in columns `first` up to `end`.
struct LumaStrip {
  const uint8_t* pixels;
  ptrdiff_t stride;
  int first;
  int end;
};

struct LumaSums {
  uint64_t sum = 0;
  uint64_t squares = 0;
};

/// One search at one level. The frames are whole pyramids.
struct SearchPass {
  const uint8_t* frame;
  const uint8_t* reference;
  model::Level level;
  model::Fade fade;
  int lambda;
};

/// The vectors that a pass starts from. `shift` is 1 if they are from the next coarser level.
struct SourceField {
  const MotionField& motions;
  int shift;
};

/// The vectors between neighbouring frames, in the order that leads to a reference.
struct Chain {
  std::span<const model::Motion* const> steps;
  int onward;  ///< 1 if they point towards it, and else -1.
  model::Level base;
};

/// One of a job's rows of blocks.
struct BlockRow {
  int y;
  int index;       ///< Its index among the job's rows, which is where its vectors are stored.
  int next;        ///< The `y` of the job's next row, for prefetching.
  bool has_upper;  ///< Whether the job also has the row just above.
};

constexpr BlockRow row_in(model::RowSet rows, int index, bool sampled = false) {
  const int y = rows.first + index * rows.step;
  return {y, index, y + rows.step, !sampled && y > 0};
}

/// A cost job with its slots resolved to pointers.
struct CostInputs {
  model::Level level;
  StatsArrays stats;
  MatchArrays forward;
  MatchArrays backward;
  const uint8_t* frame;
  const uint8_t* past;
  const uint8_t* future;
  int past_weight;
  int lambda;
};

/// A frame's propagate amounts have a border of two blocks, for what falls outside the picture. The
/// right border of one row is the left border of the next.
constexpr int amount_index(const model::Level& level, int x, int y) {
  return (y + 2) * (level.columns + 2) + x + 2;
}

constexpr int amount_count(const model::Level& level) {
  return amount_index(level, 0, level.rows + 2);
}

/// A frame's blocks with their planned references, as MB-tree propagation reads them.
struct PlannedBlocks {
  CostInputs inputs;
  ChoiceArrays choices;
  const uint32_t* propagate_in;
  int duration;
};

/// `y` is a row of blocks. Arrays of blocks are those of the whole level.
struct Routines {
  const char* name;

  void (*halve_row)(const LumaStrip& source, const model::Level& level, int y, int aq_strength,
                    uint8_t* frame, StatsArrays stats, LumaSums& sums);
  /// Fills `level`, but for its padding.
  void (*shrink)(const model::Level& finer, const model::Level& level, uint8_t* frame);
  void (*intra_row)(const uint8_t* frame, const model::Level& level, int y, int modes,
                    uint16_t* costs);

  void (*scan)(const SearchPass& pass, int radius, MotionField& field);
  /// Fills a row of a MotionField with the starting vectors for pyramid level `index`.
  void (*chain_row)(const Chain& chain, const model::Level& level, int index, int y,
                    model::Motion* row);
  /// Whether `pass.fade` helps, given the vectors found without it.
  bool (*fade_helps)(const SearchPass& pass, const MotionField& field);
  void (*refine)(const SearchPass& pass, const SourceField& source, MotionField& field);
  void (*refine_row_finely)(const SearchPass& pass, const SourceField& source, BlockRow row,
                            MotionField& field);
  /// Both need the rows up to this one: `score_row` of `field`, and `count_bits_row` of the
  /// matches.
  void (*score_row)(const SearchPass& pass, const MotionField& field, BlockRow row,
                    MatchArrays matches);
  void (*count_bits_row)(int columns, bool has_upper, MatchArrays row);

  /// Fills the row's own `choices`, and adds them to `totals`.
  void (*choose_row)(const CostInputs& inputs, BlockRow row, ChoiceArrays choices,
                     model::Totals& totals);
  /// Adds the frame's propagate amounts to `target`, the `propagate_in` of one of its references.
  void (*propagate)(const PlannedBlocks& source, bool to_future, uint32_t* target);
  /// Zeroes the exported vectors that only follow the light.
  void (*discount_light)(const SearchPass& pass, const model::Light& light, model::Motion* field);
};

/// The versions that this processor can run: the fastest first, and plain C++ last.
std::vector<const Routines*> supported_routines();

}  // namespace cllookahead::cpu
