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

bool holds_pictures(const Level& level, const x265_param& param) {
  const auto coded = [&](int pixels) {
    return int64_t{GST_ROUND_UP_N(pixels, static_cast<int>(param.minCUSize))};
  };
  const int64_t samples = coded(param.sourceWidth) * coded(param.sourceHeight);
  const int64_t longest_side = coded(std::max(param.sourceWidth, param.sourceHeight));
  return samples <= level.samples && longest_side * longest_side <= 8 * level.samples &&
         samples * param.fpsNum / param.fpsDenom <= level.samples_a_second;
}

}  // namespace

std::span<const Level> all_levels() { return kLevels; }

bool TieredLevel::holds(const encode::Rates& rates) const { return cut(rates) == rates; }

// A buffer may hold one second at the highest rate, and more only at level 1.
encode::Rates TieredLevel::cut(const encode::Rates& rates) const {
  constexpr int kSmallestBufferLimit = 350;
  const int highest = high_tier ? level->high_tier_rate : level->main_tier_rate;
  return {std::min(rates.bitrate, highest), std::min(rates.peak, highest),
          std::min(rates.buffer, std::max(highest, kSmallestBufferLimit))};
}

std::optional<TieredLevel> find_level(const x265_param& param, const encode::Rates& rates,
                                      const LevelChoices& choices) {
  std::optional<TieredLevel> chosen;
  for (const bool high_tier : {false, true}) {
    if (!(high_tier ? choices.high_tier : choices.main_tier)) continue;
    for (const Level& level : kLevels) {
      const bool allowed =
          choices.numbers.empty() || std::ranges::count(choices.numbers, level.number) != 0;
      if (!allowed || !holds_pictures(level, param) || (high_tier && level.high_tier_rate == 0))
        continue;
      chosen = {&level, high_tier};
      if (chosen->holds(rates)) return chosen;
    }
  }
  return chosen;
}

}  // namespace cllookahead::x265
