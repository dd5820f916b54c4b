// The CPU back end's inner loops, in a plain form and in one for each instruction set.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/luma.hpp"
#include "kernels/lookahead/records.h"

namespace cllookahead::cpu {

/// The 17 rows of luma that the blocks from column `first` to `end` reach.
struct LumaStrip {
  const uint8_t* pixels;
  ptrdiff_t stride;
  int first;
  int end;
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
  const model::Motion* motion;
  model::Level level;
  int shift;
};

/// One of a job's rows of blocks.
struct BlockRow {
  int y;
  int index;       ///< Among the job's rows, which are all that its vectors are stored for.
  int next;        ///< The `y` that the job goes on to.
  bool has_upper;  ///< Whether the job also has the row just above.
};

constexpr BlockRow row_in(model::RowSet rows, int index, bool sampled = false) {
  const int y = rows.first + index * rows.step;
  return {y, index, y + rows.step, !sampled && y > 0};
}

/// A cost job with its slots looked up. What the frame does not have is null.
struct CostInputs {
  model::Level level;
  const model::BlockStats* stats;
  const model::Match* forward;
  const model::Match* backward;
  const uint8_t* frame;
  const uint8_t* past;
  const uint8_t* future;
  int past_weight;
  int lambda;
};

/// A frame as it is planned.
struct PlannedBlocks {
  CostInputs inputs;
  const model::Choice* choices;
  const uint32_t* received;
  int duration;
};

/// `y` is a row of blocks. Arrays of blocks are those of the whole level.
struct Routines {
  const char* name;

  void (*halve_row)(const LumaStrip& source, const model::Level& level, int y, int aq_strength,
                    uint8_t* frame, model::BlockStats* stats);
  /// Fills `level`, but for its padding.
  void (*shrink)(const model::Level& finer, const model::Level& level, uint8_t* frame);
  void (*intra_row)(const uint8_t* frame, const model::Level& level, int y, int modes,
                    model::BlockStats* stats);

  void (*scan)(const SearchPass& pass, int radius, model::Motion* field);
  /// Whether `pass.fade` helps, given the vectors found without it.
  bool (*fade_helps)(const SearchPass& pass, const model::Motion* field);
  void (*refine)(const SearchPass& pass, const SourceField& source, model::Motion* field);
  void (*refine_row_finely)(const SearchPass& pass, const SourceField& source, BlockRow row,
                            model::Motion* field);
  /// Reads `field` up to `row`, as `price_row` does `matches`.
  void (*score_row)(const SearchPass& pass, const model::Motion* field, BlockRow row,
                    model::Match* matches);
  void (*price_row)(int columns, bool has_upper, model::Match* row);

  /// Fills the row's own `choices`, and adds them to `totals`.
  void (*choose_row)(const CostInputs& inputs, BlockRow row, model::Choice* choices,
                     model::Totals& totals);
  /// Adds to the amounts of one of the frame's references.
  void (*propagate)(const PlannedBlocks& source, bool to_future, uint32_t* target);
};

/// All that this processor can run: the fastest first, and the plain form last.
std::vector<const Routines*> supported_routines();

}  // namespace cllookahead::cpu
