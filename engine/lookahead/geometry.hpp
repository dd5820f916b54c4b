// Where things lie in a frame's pyramid and in its exported results. All back ends use one layout.
#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "engine/core/luma.hpp"
#include "engine/core/rounding.hpp"
#include "engine/lookahead/results.hpp"
#include "engine/lookahead/settings.hpp"
#include "kernels/lookahead/records.h"

namespace cllookahead {

constexpr int block_count(const model::Level& level) { return level.columns * level.rows; }

constexpr model::RowSet all_rows(const model::Level& level) { return {0, level.rows, 1}; }

struct RefiningPass {
  int level;
  int shift;  ///< 1 comes down from the coarser level; 0 spreads good vectors to their neighbours.
};

/// The search's passes between the scan and level 0. Coarse ones are cheap, so they get more.
inline constexpr std::array<RefiningPass, 4> kRefiningPasses{{{3, 0}, {2, 1}, {2, 0}, {1, 1}}};

struct Geometry {
  explicit Geometry(Size picture);

  [[nodiscard]] const model::Level& base() const { return levels.front(); }
  [[nodiscard]] const model::Level& top() const { return levels.back(); }
  [[nodiscard]] size_t blocks() const { return block_count(base()); }
  [[nodiscard]] model::RowSet rows(bool sampled) const {
    return sampled ? sample : all_rows(base());
  }
  [[nodiscard]] size_t sampled_blocks() const {
    return static_cast<size_t>(sample.count) * base().columns;
  }
  /// The grid of the vectors that the search at level 0 starts from.
  [[nodiscard]] model::Level fine_source(bool sampled) const {
    return sampled ? model::Level{.columns = base().columns, .rows = sample.count} : levels[1];
  }

  /// Returns views of the arrays in one frame's exported results.
  [[nodiscard]] BlockResults view_results(std::shared_ptr<const std::byte[]> bytes) const;

  Size size;
  std::array<model::Level, model::kLevels> levels{};
  int frame_bytes = 0;
  /// The stride of padded input luma: whole blocks, plus one as halving reads a pixel past a block.
  int staged_stride = 0;
  model::ExportLayout results{};
  /// The rows of a sampled cost. They are the same in every frame, or the trellis would put
  /// P-frames where the sampled rows happen to be easy.
  model::RowSet sample{};
};

/// The analysis settings in the units that the model computes with.
struct FixedPointSettings {
  explicit FixedPointSettings(const AnalysisSettings& settings);

  int scan_radius;           ///< In pixels of the coarsest level.
  int aq_strength;           ///< x 256.
  int propagation_strength;  ///< x 256.
};

}  // namespace cllookahead
