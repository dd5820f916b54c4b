// Chooses an H.265 level and tier, and fits a stream to them.
#pragma once

#include <x265.h>

#include <optional>
#include <vector>

#include "gst/lib/encode/h265_levels.hpp"
#include "gst/lib/encode/options.hpp"

namespace cllookahead::x265 {

using Level = encode::H265Level;
using encode::kH265Levels;

struct TieredLevel {
  const Level* level;
  bool high_tier;

  [[nodiscard]] bool holds(const Rates& rates) const;
  [[nodiscard]] Rates cut(const Rates& rates) const;
};

struct LevelChoices {
  std::vector<int> numbers;  ///< Empty for any.
  bool main_tier = true;
  bool high_tier = true;

  [[nodiscard]] bool allows(const Level& level) const;
};

/// The lowest choice that holds the stream at `rates`, or else the highest that holds its pictures.
/// As in libx265, a level's high tier comes before the next level.
std::optional<TieredLevel> find_level(const x265_param& param, const Rates& rates,
                                      const LevelChoices& choices = {});

/// Whether `level` holds the stream as it is.
bool holds_stream(const TieredLevel& level, const x265_param& param, const Rates& rates);

/// Lowers the number of references to what `level` allows.
void cut_references(x265_param& param, const Level& level);

}  // namespace cllookahead::x265
