#include "engine/lookahead/scenes/colours.hpp"

#include <algorithm>
#include <numeric>

namespace cllookahead::scenes {
namespace {

void sample_plane(const LumaView& plane, uint8_t* cells) {
  const auto [width, height] = plane.size;
  std::array<uint8_t, kMaxPictureSide> row;
  for (int y = 0; y < Colours::kRows; ++y) {
    read_row(plane, (2 * y + 1) * height / (2 * Colours::kRows), row.data());
    for (int x = 0; x < Colours::kColumns; ++x) {
      const int first = x * width / Colours::kColumns;
      const int count = std::max((x + 1) * width / Colours::kColumns - first, 1);
      const int sum = std::accumulate(&row[first], &row[first] + count, count / 2);
      *cells++ = static_cast<uint8_t>(sum / count);
    }
  }
}

}  // namespace

Colours sample_colours(const ChromaViews& chroma) {
  Colours colours;
  colours.cells.fill(Colours::kGrey);
  if (chroma[0].data == nullptr) return colours;
  sample_plane(chroma[0], &colours.cells[0]);
  sample_plane(chroma[1], &colours.cells[Colours::kCells]);
  return colours;
}

}  // namespace cllookahead::scenes
