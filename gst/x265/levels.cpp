#include "gst/x265/levels.hpp"

#include <algorithm>

namespace cllookahead::x265 {

namespace {

constexpr Level kLevels[] = {
    {"1", 10, 36'864, 552'960, 128, 0},
    {"2", 20, 122'880, 3'686'400, 1'500, 0},
    {"2.1", 21, 245'760, 7'372'800, 3'000, 0},
    {"3", 30, 552'960, 16'588'800, 6'000, 0},
    {"3.1", 31, 983'040, 33'177'600, 10'000, 0},
    {"4", 40, 2'228'224, 66'846'720, 12'000, 30'000},
    {"4.1", 41, 2'228'224, 133'693'440, 20'000, 50'000},
    {"5", 50, 8'912'896, 267'386'880, 25'000, 100'000},
    {"5.1", 51, 8'912'896, 534'773'760, 40'000, 160'000},
    {"5.2", 52, 8'912'896, 1'069'547'520, 60'000, 240'000},
    {"6", 60, 35'651'584, 1'069'547'520, 60'000, 240'000},
    {"6.1", 61, 35'651'584, 2'139'095'040, 120'000, 480'000},
    {"6.2", 62, 35'651'584, 4'278'190'080, 240'000, 800'000},
};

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

std::span<const Level> all_levels() { return kLevels; }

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
  for (const Level& level : kLevels) {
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
