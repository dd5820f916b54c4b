// The limits of H.265's levels and tiers, from Annex A.
#pragma once

#include <cstdint>

namespace cllookahead::encode {

struct H265Level {
  const char* name;  ///< In caps.
  int number;        ///< Ten times the name, as libx265 counts.
  int64_t samples;
  int64_t samples_per_second;
  int main_tier_rate;  ///< kbit/s.
  int high_tier_rate;  ///< 0 if it has no such tier.
};

inline constexpr H265Level kH265Levels[] = {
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

}  // namespace cllookahead::encode
