#include "engine/lookahead/scenes/sketch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "engine/lookahead/geometry.hpp"
#include "engine/lookahead/scenes/signature.hpp"
#include "engine/simd/wide.hpp"
#include "kernels/lookahead/model.h"

namespace cllookahead::scenes {
namespace {

/// The back end's thumbnail has one sample for such a square.
constexpr int kThumbnailSquare = model::kSourceBlock;

/// The video may fill only a part of the frame, so a sketch has more samples than a signature has
/// cells. The thumbnail costs nothing to make, so it need not have as many.
int square_for(Size size) {
  const auto samples = [&](int square) { return (size.width / square) * (size.height / square); };
  if (samples(kThumbnailSquare) >= kCells) return kThumbnailSquare;
  int square = kThumbnailSquare / 2;
  while (square > 1 && samples(square) < 3 * kCells) square /= 2;
  return square;
}

using Row = std::array<uint8_t, kMaxPictureSide>;

const uint8_t* row_of(const LumaView& plane, int y, Row& converted) {
  if (plane.is_plain()) return plane.data + y * plane.stride;
  read_row(plane, y, converted.data());
  return converted.data();
}

/// By now the picture has left the caches, and the hardware prefetcher misses skipped rows.
void prefetch_row(const LumaView& plane, int y) {
  constexpr int kCacheLine = 64;
  const uint8_t* row = plane.data + std::min(y, plane.size.height - 1) * plane.stride;
  for (int x = 0; x < plane.size.width; x += kCacheLine) __builtin_prefetch(row + x);
}

/// The sum of the two halves of `Pair` number `index`. This vectorizes with no shuffles.
template <typename Pair>
Pair pair_sum(const void* pairs, int index) {
  constexpr int kHalf = 4 * sizeof(Pair);
  Pair pair;
  std::memcpy(&pair, static_cast<const std::byte*>(pairs) + index * sizeof pair, sizeof pair);
  return (pair >> kHalf) + (pair & ((1 << kHalf) - 1));
}

using Sums = std::array<uint16_t, kMaxPictureSide / 2>;

/// Sums each of `count` runs of `length` bytes, which is a power of two.
void sum_runs(const uint8_t* __restrict bytes, int length, int count, Sums& sums) {
  int pairs = count * length / 2;
  for (int x = 0; x < pairs; ++x) sums[x] = pair_sum<uint16_t>(bytes, x);
  for (; pairs > count; pairs /= 2) {
    Sums halves;
    for (int x = 0; x < pairs / 2; ++x) halves[x] = pair_sum<uint32_t>(sums.data(), x);
    std::copy_n(halves.begin(), pairs / 2, sums.begin());
  }
}

/// Reads two rows of each square, and leaves out what is not a whole square.
void average_squares(const LumaView& luma, int square, Sketch& sketch) {
  const int width = luma.size.width / square;
  sketch.size = {width, luma.size.height / square};
  sketch.luma.resize(static_cast<size_t>(width) * sketch.size.height);
  const std::array rows_read = {square / 4, 3 * square / 4};
  const int shift = std::bit_width(static_cast<unsigned>(square));
  Row converted;
  std::array<Sums, 2> sums;
  for (int y = 0; y < sketch.size.height; ++y) {
    uint8_t* __restrict out = &sketch.luma[y * width];
    if (square == 1) {
      read_row(luma, y, out);
      continue;
    }
    for (const int row : rows_read) prefetch_row(luma, (y + 2) * square + row);
    for (size_t i = 0; i < sums.size(); ++i) {
      sum_runs(row_of(luma, y * square + rows_read[i], converted), square, width, sums[i]);
    }
    for (int x = 0; x < width; ++x) {
      out[x] = static_cast<uint16_t>(sums[0][x] + sums[1][x] + square) >> shift;
    }
  }
}

/// The one row of a chroma plane that is read for row `y` of the sketch.
int chroma_row(const LumaView& plane, int y) { return spread_row(plane, y, kChromaRowsRead); }

void sample_chroma(const LumaView& plane, Sketch::Chroma& chroma) {
  constexpr int kColumns = Sketch::kChromaSize.width;
  const int width = plane.size.width;
  // Runs of one length are quick to sum. They overlap in a narrow plane.
  constexpr int kRun = 16;
  const int run = width < 4 * kRun ? 1 : kRun;
  std::array<int, kColumns> starts;
  for (int x = 0; x < kColumns; ++x) {
    starts[x] = std::clamp((2 * x + 1) * width / (2 * kColumns) - run / 2, 0, width - run);
  }
  for (int y = 0; y < Sketch::kChromaSize.height; ++y) prefetch_row(plane, chroma_row(plane, y));
  Row converted;
  std::array<uint8_t, kRun * kColumns> runs;
  for (int y = 0; y < Sketch::kChromaSize.height; ++y) {
    const uint8_t* row = row_of(plane, chroma_row(plane, y), converted);
    uint8_t* __restrict out = &chroma[y * kColumns];
    if (run == 1) {
      for (int x = 0; x < kColumns; ++x) out[x] = row[starts[x]];
      continue;
    }
    for (int x = 0; x < kColumns; ++x) std::memcpy(&runs[x * kRun], row + starts[x], kRun);
    Sums sums;
    sum_runs(runs.data(), kRun, kColumns, sums);
    for (int x = 0; x < kColumns; ++x) out[x] = (sums[x] + kRun / 2) / kRun;
  }
}

}  // namespace

Sketcher::Sketcher(LookaheadBackEnd& back_end, Size size)
    : back_end_(back_end), grid_(Geometry(size).base()), square_(square_for(size)) {}

Prediction Sketcher::predict(int64_t frame) {
  const int border = 2 * model::uncounted_border(grid_);
  const int blocks = (grid_.columns - border) * (grid_.rows - border);
  const auto intra_cost = static_cast<int64_t>(back_end_.cost({frame}).cost);
  const int64_t detail = std::max<int64_t>(intra_cost - blocks * model::kIntraPenalty, 0);
  const Totals inter = back_end_.cost({frame, frame > 0 ? 1 : 0});
  const auto intra_blocks = static_cast<int64_t>(inter.intra_blocks);
  const int64_t penalties =
      intra_blocks * model::kIntraPenalty + (blocks - intra_blocks) * model::kInterPenalty;
  const int64_t residual =
      std::clamp<int64_t>(static_cast<int64_t>(inter.cost) - penalties, 0, detail);
  return {.blocks = blocks,
          .detail = detail,
          .residual = residual,
          .still = std::min(static_cast<int64_t>(inter.still_saving), detail - residual),
          .intra_blocks = intra_blocks,
          .motion = static_cast<int64_t>(inter.motion),
          .vector_bits = static_cast<int64_t>(inter.vector_bits)};
}

Sketch Sketcher::begin_next() {
  Sketch sketch{};
  if (square_ == kThumbnailSquare) {
    const std::span<const uint8_t> thumbnail = back_end_.thumbnail(next_frame_);
    sketch.size = {grid_.columns, grid_.rows};
    sketch.luma.assign(thumbnail.begin(), thumbnail.end());
  }
  sketch.prediction = predict(next_frame_++);
  return sketch;
}

void Sketcher::complete(const InputFrame& input, Sketch& sketch) const {
  simd::widened([&] {
    if (square_ < kThumbnailSquare) average_squares(input.luma, square_, sketch);
    for (size_t plane = 0; plane < sketch.chroma.size(); ++plane) {
      sketch.chroma[plane].fill(kZero);  // Grey, for a picture with no chroma.
      if (input.chroma[0].data != nullptr) sample_chroma(input.chroma[plane], sketch.chroma[plane]);
    }
  });
}

}  // namespace cllookahead::scenes
