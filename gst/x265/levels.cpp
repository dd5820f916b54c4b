#include "gst/x265/levels.hpp"

#include <algorithm>

namespace cllookahead::x265 {

namespace {

/// From this level on, coding tree units must be 32 pixels or more.
constexpr int kFirstLevelOfLargeUnits = 50;

int64_t coded_side(const x265_param& param, int pixels) {
  return GST_ROUND_UP_N(pixels, static_cast<int>(param.minCUSize));
}

int64_t samples_of(const x265_param& param) {
  return coded_side(param, param.sourceWidth) * coded_side(param, param.sourceHeight);
}

bool holds_pictures(const Level& level, const x265_param& param) {
  const int64_t samples = samples_of(param);
  const int64_t longest_side = coded_side(param, std::max(param.sourceWidth, param.sourceHeight));
  return samples <= level.samples && longest_side * longest_side <= 8 * level.samples &&
         samples * param.fpsNum / param.fpsDenom <= level.samples_per_second &&
         (level.number < kFirstLevelOfLargeUnits || param.maxCUSize >= 32);
}

/// Beside the picture that is being decoded. Smaller pictures leave room for more.
int stored_references(const Level& level, const x265_param& param) {
  const int64_t quarters = (4 * samples_of(param) + level.samples - 1) / level.samples;
  constexpr int kStoredPictures[] = {16, 12, 8, 6};  // By the quarters of the level's size.
  return kStoredPictures[quarters - 1] - 1;
}

}  // namespace

bool TieredLevel::holds(const Rates& rates) const { return cut(rates) == rates; }

// A buffer may hold one second at the highest rate, and more only at level 1.
Rates TieredLevel::cut(const Rates& rates) const {
  constexpr int kSmallestBufferLimit = 350;
  const int highest = high_tier ? level->high_tier_rate : level->main_tier_rate;
  return {std::min(rates.bitrate, highest), std::min(rates.peak, highest),
          std::min(rates.buffer, std::max(highest, kSmallestBufferLimit))};
}

bool LevelChoices::allows(const Level& level) const {
  return (numbers.empty() || std::ranges::count(numbers, level.number) != 0) &&
         (main_tier || (high_tier && level.high_tier_rate != 0));
}

bool holds_stream(const TieredLevel& level, const x265_param& param, const Rates& rates) {
  return holds_pictures(*level.level, param) && level.holds(rates) &&
         (param.keyframeMax == 1 ||
          param.maxNumReferences <= stored_references(*level.level, param));
}

std::optional<TieredLevel> find_level(const x265_param& param, const Rates& rates,
                                      const LevelChoices& choices) {
  std::optional<TieredLevel> chosen;
  for (const Level& level : kH265Levels) {
    if (!choices.allows(level) || !holds_pictures(level, param)) continue;
    for (const bool high_tier : {false, true}) {
      if (!(high_tier ? choices.high_tier && level.high_tier_rate != 0 : choices.main_tier))
        continue;
      chosen = {&level, high_tier};
      if (holds_stream(*chosen, param, rates)) return chosen;
    }
  }
  return chosen;
}

void cut_references(x265_param& param, const Level& level) {
  constexpr int kMostInUse = 8;  // By one picture, at any level.
  const int later_ones = param.bBPyramid && param.bframes > 1 ? 2 : std::min(param.bframes, 1);
  param.maxNumReferences =
      std::min({param.maxNumReferences, stored_references(level, param), kMostInUse - later_ones});
}

}  // namespace cllookahead::x265
