// PlainTile's operations in vector registers, for 128- and 256-bit instruction sets.
//
// This is included once for each Highway target, so it has no include guard.

#include <hwy/highway.h>

#include <array>
#include <cstring>

#include "engine/simd/plain_tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
using VectorTile = PlainTile;
#else
namespace hn = hwy::HWY_NAMESPACE;

class VectorTile {
  using Bytes = hn::CappedTag<uint8_t, 32>;
  using Words = hn::Repartition<int16_t, Bytes>;
  using UnsignedWords = hn::Repartition<uint16_t, Bytes>;
  using Rows = hn::Repartition<uint64_t, Bytes>;
  using ByteVector = hn::Vec<Bytes>;
  using WordVector = hn::Vec<Words>;
  using RowVector = hn::Vec<Rows>;

  static constexpr int kLanes = hn::MaxLanes(Bytes());
  static constexpr int kParts = 64 / kLanes;

  /// The row in each 8 bytes of the tile. Every 16 bytes hold two neighbouring rows, and the same
  /// place in the next vector holds the next two, so that the transform never crosses 16 bytes.
  static constexpr int row_at(int position) {
    return kParts == 2 && position >= 2 && position < 6 ? position ^ 6 : position;
  }

 public:
  // An implicit constructor would be compiled for no target, and could not inline NEON's vectors.
  VectorTile() = default;

  static HWY_INLINE VectorTile load(const uint8_t* pixels, ptrdiff_t stride) {
    VectorTile tile;
    for (int i = 0; i < kParts; ++i) {
      // Broadcasts run on the load ports alone, and blends on any: faster than inserting rows.
      RowVector rows = two_rows(pixels + 2 * i * stride, stride);
      if constexpr (kParts == 2) {
        rows = hn::ConcatUpperLower(Rows(), two_rows(pixels + (2 * i + 4) * stride, stride), rows);
      }
      tile.parts_[i] = hn::BitCast(Bytes(), rows);
    }
    return tile;
  }

  static HWY_INLINE void load_pair(const uint8_t* pixels, ptrdiff_t stride, VectorTile* pair) {
    for (int i = 0; i < kParts; ++i) {
      const RowVector upper = hn::BitCast(Rows(), wide_rows(pixels + 2 * i * stride, stride));
      const RowVector lower = hn::BitCast(Rows(), wide_rows(pixels + (2 * i + 1) * stride, stride));
      pair[0].parts_[i] = hn::BitCast(Bytes(), hn::InterleaveLower(Rows(), upper, lower));
      pair[1].parts_[i] = hn::BitCast(Bytes(), hn::InterleaveUpper(Rows(), upper, lower));
    }
  }

  HWY_INLINE void store(uint8_t* pixels) const {
    for (int i = 0; i < kParts; ++i) {
      ByteVector rows = parts_[i];
      if constexpr (kParts == 2) {
        rows = i == 0 ? hn::ConcatLowerLower(Bytes(), parts_[1], parts_[0])
                      : hn::ConcatUpperUpper(Bytes(), parts_[1], parts_[0]);
      }
      hn::StoreU(rows, Bytes(), pixels + i * kLanes);
    }
  }

  /// Reads up to 32 bytes of each array.
  template <int Mode>
  static HWY_INLINE VectorTile predict(const uint8_t* edge, const uint8_t* three_tap,
                                       const uint8_t* two_tap) {
    using namespace model;
    if constexpr (Mode == kIntraDc) {
      VectorTile tile;
      for (auto& part : tile.parts_) part = hn::Set(Bytes(), edge_mean(edge));
      return tile;
    } else if constexpr (Mode == kIntraPlane) {
      return plane(fit_plane(edge));
    } else if constexpr (Mode == kIntraHorizontal || Mode == kIntraVertical) {
      return gather<Mode, 0>(edge);
    } else if constexpr (Mode == kIntraDownLeft || Mode == kIntraDownRight) {
      return gather<Mode, 0>(three_tap);
    } else {
      VectorTile tile = gather<Mode, 0>(three_tap);
      const VectorTile rest = gather<Mode, kEdgeLength>(two_tap);
      for (int i = 0; i < kParts; ++i) tile.parts_[i] = hn::Or(tile.parts_[i], rest.parts_[i]);
      return tile;
    }
  }

  [[nodiscard]] HWY_INLINE VectorTile slid(const uint8_t* row) const {
    ByteVector beyond = hn::BitCast(Bytes(), two_rows(row, 0));
    if constexpr (kParts == 2) beyond = hn::ConcatLowerUpper(Bytes(), beyond, parts_[0]);
    VectorTile tile;
    for (int i = 0; i < kParts; ++i) {
      tile.parts_[i] = hn::CombineShiftRightBytes<8>(
          Bytes(), i + 1 < kParts ? parts_[i + 1] : beyond, parts_[i]);
    }
    return tile;
  }

  [[nodiscard]] HWY_INLINE VectorTile average(const VectorTile& other) const {
    VectorTile tile;
    for (int i = 0; i < kParts; ++i) tile.parts_[i] = hn::AverageRound(parts_[i], other.parts_[i]);
    return tile;
  }

  [[nodiscard]] HWY_INLINE VectorTile blend(const VectorTile& other, int weight) const {
    if (weight == 32) return average(other);
    const WordVector share = hn::Set(Words(), weight);
    VectorTile tile;
    for (int i = 0; i < kParts; ++i) {
      tile.parts_[i] = interleave(mix(even(parts_[i]), even(other.parts_[i]), share),
                                  mix(odd(parts_[i]), odd(other.parts_[i]), share));
    }
    return tile;
  }

  [[nodiscard]] HWY_INLINE VectorTile weighed(model::Weight weight) const {
    VectorTile tile;
    for (int i = 0; i < kParts; ++i) {
      tile.parts_[i] = interleave(weigh(even(parts_[i]), weight), weigh(odd(parts_[i]), weight));
    }
    return tile;
  }

  [[nodiscard]] HWY_INLINE int sad(const VectorTile& other) const {
    return static_cast<int>(total(partial_sads(other)));
  }

  /// One sum across the vector serves both.
  [[nodiscard]] HWY_INLINE SadPair sads(const VectorTile& a, const VectorTile& b) const {
    const uint64_t both = total(hn::Or(partial_sads(a), hn::ShiftLeft<32>(partial_sads(b))));
    return {static_cast<int>(both & 0xffffffff), static_cast<int>(both >> 32)};
  }

  [[nodiscard]] HWY_INLINE model::PairSums pair_sums(const VectorTile& match) const {
    VectorTile black;
    for (auto& part : black.parts_) part = hn::Zero(Bytes());
    const SadPair sums = black.sads(*this, match);
    return {static_cast<uint32_t>(sums.first), static_cast<uint32_t>(sums.second), dot(*this),
            match.dot(match), dot(match)};
  }

  /// One load of 16 bytes has a row of both tiles.
  [[nodiscard]] HWY_INLINE SadPair sads_across(const uint8_t* centre, ptrdiff_t stride) const {
    alignas(16) static constexpr uint8_t kBoth[16] = {0, 1, 2, 3, 4, 5, 6, 7,
                                                      2, 3, 4, 5, 6, 7, 8, 9};
    const ByteVector both = hn::LoadDup128(Bytes(), kBoth);
    const auto rows_at = [&](int y) HWY_ATTR {
      return hn::TableLookupBytes(wide_rows(centre - 1 + y * stride, stride), both);
    };
    RowVector sum = hn::Zero(Rows());
    for (int i = 0; i < kParts; ++i) {
      const RowVector own = hn::BitCast(Rows(), parts_[i]);
      sum = hn::Add(sum, row_sads(rows_at(2 * i), hn::BitCast(Bytes(), hn::DupEven(own))));
      sum = hn::Add(sum, row_sads(rows_at(2 * i + 1), hn::BitCast(Bytes(), hn::DupOdd(own))));
    }
    if constexpr (kParts == 2) sum = hn::Add(sum, hn::SwapAdjacentBlocks(sum));
    return {static_cast<int>(hn::GetLane(sum)), static_cast<int>(hn::GetLane(hn::DupOdd(sum)))};
  }

  /// The lower tile is the upper one moved by a whole vector, so they share all loads but one.
  [[nodiscard]] HWY_INLINE SadPair sads_down(const uint8_t* centre, ptrdiff_t stride) const {
    const VectorTile upper = load(centre - stride, stride);
    VectorTile lower = load(centre + stride, stride);
    for (int i = 0; i + 1 < kParts; ++i) lower.parts_[i] = upper.parts_[i + 1];
    return sads(upper, lower);
  }

  static HWY_INLINE void scan_strip(const Strip& own, const uint8_t* reference, ptrdiff_t stride,
                                    std::span<const StripKeys> keys, uint32_t shared_key,
                                    StripKeys& least) {
    // Not every target has a minimum of 64-bit lanes.
    const auto lesser = [](RowVector a, RowVector b) HWY_ATTR {
      const hn::Repartition<uint32_t, Bytes> halves;
      return hn::BitCast(Rows(), hn::Min(hn::BitCast(halves, a), hn::BitCast(halves, b)));
    };
    for (int tile = 0; tile < kStripTiles; tile += kLanes / model::kBlock) {
      const int x = tile * model::kBlock;
      RowVector found = hn::Set(Rows(), UINT32_MAX);
      for (size_t step = 0; step < keys.size(); ++step) {
        RowVector sum = hn::Zero(Rows());
        for (int y = 0; y < model::kBlock; ++y) {
          sum = hn::Add(sum, row_sads(hn::LoadU(Bytes(), &own[y][x]),
                                      hn::LoadU(Bytes(), reference + y * stride + x + step)));
        }
        found =
            lesser(found, hn::Add(hn::ShiftLeft<16>(sum), hn::LoadU(Rows(), &keys[step][tile])));
      }
      found = hn::Add(found, hn::Set(Rows(), shared_key));
      hn::StoreU(lesser(found, hn::LoadU(Rows(), &least[tile])), Rows(), &least[tile]);
    }
  }

  [[nodiscard]] HWY_INLINE int satd(const VectorTile& other) const {
    WordVector sum = partial_satds(other, 0);
    for (int i = 2; i < kParts; i += 2) sum = hn::Add(sum, partial_satds(other, i));
    // The whole sum fits 16 bits, so a multiplication adds the last four without a carry.
    return static_cast<int>((total(hn::BitCast(Rows(), sum)) * 0x0001000100010001) >> 48);
  }

  [[nodiscard]] HWY_INLINE Quad quadrant_sads(const VectorTile& other) const {
    alignas(32) uint64_t sums[4];
    for (int i = 0; i < kParts; i += 2) {
      const auto [upper, lower] = sides_apart(i);
      const auto [other_upper, other_lower] = other.sides_apart(i);
      hn::Store(hn::Add(row_sads(upper, other_upper), row_sads(lower, other_lower)), Rows(),
                sums + i);
    }
    Quad found;
    for (int i = 0; i < 4; ++i) found.of[i] = static_cast<int>(sums[i]);
    return found;
  }

  [[nodiscard]] HWY_INLINE Quad quadrant_satds(const VectorTile& other) const {
    alignas(32) uint64_t rows[4];
    for (int i = 0; i < kParts; i += 2) {
      hn::Store(hn::BitCast(Rows(), partial_satds(other, i)), Rows(), rows + i);
    }
    const uint64_t top = rows[0] + rows[1];
    const uint64_t bottom = rows[2] + rows[3];
    const auto side = [](uint64_t words) { return static_cast<uint16_t>(words + (words >> 16)); };
    return {{side(top), side(top >> 32), side(bottom), side(bottom >> 32)}};
  }

  /// Reads and writes up to a vector past `width`, into the padding.
  static HWY_INLINE void halve(const uint8_t* upper, const uint8_t* lower, int width,
                               uint8_t* whole, uint8_t* horizontal) {
    const auto means_at = [=](int x) HWY_ATTR {
      return hn::AverageRound(average_at(upper + x, lower + x),
                              average_at(upper + x + 1, lower + x + 1));
    };
    for (int x = 0; x < width; x += kLanes) {
      const ByteVector left = means_at(2 * x);
      const ByteVector right = means_at(2 * x + kLanes);
      hn::StoreU(hn::ConcatEven(Bytes(), right, left), Bytes(), whole + x);
      hn::StoreU(hn::ConcatOdd(Bytes(), right, left), Bytes(), horizontal + x);
    }
  }

  /// Writes up to 8 bytes past `width`, into the padding.
  static HWY_INLINE void shrink(const uint8_t* corner, ptrdiff_t stride, int width, uint8_t* out) {
    const hn::Rebind<uint8_t, Words> half;
    for (int x = 0; x < width; x += kLanes / 2) {
      const auto row = [&](int y) HWY_ATTR {
        const uint8_t* pixels = corner + y * stride + 2 * x;
        return hn::Add(weighted_pairs(hn::LoadU(Bytes(), pixels), 1, 3),
                       weighted_pairs(hn::LoadU(Bytes(), pixels + 2), 3, 1));
      };
      const WordVector inner = hn::Mul(hn::Add(row(1), row(2)), hn::Set(Words(), 3));
      const WordVector sum = hn::Add(hn::Add(row(0), row(3)), hn::Add(inner, hn::Set(Words(), 32)));
      hn::StoreU(hn::DemoteTo(half, hn::ShiftRight<6>(sum)), half, out + x);
    }
  }

  static HWY_INLINE void sum_pair(const uint8_t* pixels, ptrdiff_t stride, BlockSums* found) {
    const hn::Repartition<int32_t, Bytes> wide;
    for (int x = 0; x < 2 * model::kSourceBlock; x += kLanes) {
      RowVector sum = hn::Zero(Rows());
      auto some = hn::Zero(wide);
      auto more = hn::Zero(wide);
#pragma GCC unroll 2
      for (int y = 0; y < model::kSourceBlock; ++y) {
        const ByteVector row = hn::LoadU(Bytes(), pixels + y * stride + x);
        sum = hn::Add(sum, hn::SumsOf8(row));
        some = hn::ReorderWidenMulAccumulate(wide, even(row), even(row), some, more);
        some = hn::ReorderWidenMulAccumulate(wide, odd(row), odd(row), some, more);
      }
      // Both totals of a block end up in the first half of its 16 bytes.
      const RowVector squares = hn::BitCast(Rows(), hn::Add(some, more));
      const RowVector halves =
          hn::Add(sum, hn::ShiftLeft<32>(hn::Add(squares, hn::ShiftRight<32>(squares))));
      alignas(32) uint64_t both[4];
      hn::Store(hn::Add(halves, hn::DupOdd(halves)), Rows(), both);
      for (int i = 0; i < kLanes / model::kSourceBlock; ++i)
        *found++ = {static_cast<uint32_t>(both[2 * i]), static_cast<uint32_t>(both[2 * i] >> 32)};
    }
  }

 private:
  static HWY_INLINE RowVector two_rows(const uint8_t* pixels, ptrdiff_t stride) {
    uint64_t first = 0;
    uint64_t second = 0;
    std::memcpy(&first, pixels, sizeof first);
    std::memcpy(&second, pixels + stride, sizeof second);
    return hn::OddEven(hn::Set(Rows(), second), hn::Set(Rows(), first));
  }

  /// 16 bytes of a row, and in a wider vector of the row four below.
  static HWY_INLINE ByteVector wide_rows(const uint8_t* pixels, ptrdiff_t stride) {
    ByteVector rows = hn::LoadDup128(Bytes(), pixels);
    if constexpr (kParts == 2)
      rows = hn::ConcatUpperLower(Bytes(), hn::LoadDup128(Bytes(), pixels + 4 * stride), rows);
    return rows;
  }

  static HWY_INLINE ByteVector average_at(const uint8_t* a, const uint8_t* b) {
    return hn::AverageRound(hn::LoadU(Bytes(), a), hn::LoadU(Bytes(), b));
  }

  static HWY_INLINE WordVector even(ByteVector bytes) {
    return hn::And(hn::BitCast(Words(), bytes), hn::Set(Words(), 0xff));
  }

  static HWY_INLINE WordVector odd(ByteVector bytes) {
    return hn::BitCast(Words(), hn::ShiftRight<8>(hn::BitCast(UnsignedWords(), bytes)));
  }

  /// The weights fit a signed byte, and each result a word.
  static HWY_INLINE WordVector weighted_pairs(ByteVector bytes, int of_even, int of_odd) {
    // Highway 1.0 has no name for the one x86 instruction that does all of this.
    [[maybe_unused]] const WordVector weights = hn::Set(Words(), of_odd * 256 + (of_even & 0xff));
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    return WordVector{_mm256_maddubs_epi16(bytes.raw, weights.raw)};
#elif HWY_TARGET == HWY_SSE4
    return WordVector{_mm_maddubs_epi16(bytes.raw, weights.raw)};
#else
    return hn::Add(hn::Mul(even(bytes), hn::Set(Words(), of_even)),
                   hn::Mul(odd(bytes), hn::Set(Words(), of_odd)));
#endif
  }

  static HWY_INLINE ByteVector interleave(WordVector evens, WordVector odds) {
    return hn::BitCast(Bytes(), hn::Or(evens, hn::ShiftLeft<8>(odds)));
  }

  static HWY_INLINE WordVector saturate(WordVector words) {
    return hn::Min(hn::Max(words, hn::Zero(Words())), hn::Set(Words(), 255));
  }

  static HWY_INLINE WordVector mix(WordVector a, WordVector b, WordVector share) {
    const WordVector scaled = hn::Add(hn::Mul(hn::Sub(a, b), share), hn::Set(Words(), 32));
    return hn::Add(b, hn::ShiftRight<6>(scaled));
  }

  static HWY_INLINE WordVector weigh(WordVector pixels, model::Weight weight) {
    const auto product =
        hn::Mul(hn::BitCast(UnsignedWords(), pixels), hn::Set(UnsignedWords(), weight.scale));
    const auto scaled = hn::ShiftRight<6>(hn::Add(product, hn::Set(UnsignedWords(), 32)));
    return saturate(hn::Add(hn::BitCast(Words(), scaled), hn::Set(Words(), weight.offset)));
  }

  static HWY_INLINE void butterfly(WordVector& a, WordVector& b) {
    const WordVector difference = hn::Sub(a, b);
    a = hn::Add(a, b);
    b = difference;
  }

  /// The two stages that pair values within a vector. The last is never computed, as
  /// |a + b| + |a - b| is twice the larger magnitude.
  static HWY_INLINE WordVector finish_transform(WordVector a, WordVector b) {
    const RowVector a_rows = hn::BitCast(Rows(), a);
    const RowVector b_rows = hn::BitCast(Rows(), b);
    WordVector upper = hn::BitCast(Words(), hn::InterleaveLower(Rows(), a_rows, b_rows));
    WordVector lower = hn::BitCast(Words(), hn::InterleaveUpper(Rows(), a_rows, b_rows));
    butterfly(upper, lower);
    upper = hn::Abs(upper);
    lower = hn::Abs(lower);
    const hn::Repartition<uint32_t, Bytes> pairs;
    const auto partners = hn::Or(hn::ShiftRight<16>(hn::BitCast(pairs, upper)),
                                 hn::ShiftLeft<16>(hn::BitCast(pairs, lower)));
    return hn::Max(hn::OddEven(lower, upper), hn::BitCast(Words(), partners));
  }

  /// For parts `i` and `i + 1`. In each 8 bytes, two words are of a left quadrant and two of a
  /// right.
  [[nodiscard]] HWY_INLINE WordVector partial_satds(const VectorTile& other, int i) const {
    const auto across = [&](int part, int sign) HWY_ATTR {
      return hn::Sub(weighted_pairs(parts_[part], 1, sign),
                     weighted_pairs(other.parts_[part], 1, sign));
    };
    WordVector even_top = across(i, 1);
    WordVector odd_top = across(i, -1);
    WordVector even_bottom = across(i + 1, 1);
    WordVector odd_bottom = across(i + 1, -1);
    butterfly(even_top, even_bottom);
    butterfly(odd_top, odd_bottom);
    return hn::Add(finish_transform(even_top, even_bottom), finish_transform(odd_top, odd_bottom));
  }

  struct VectorPair {
    ByteVector first;
    ByteVector second;
  };

  /// Parts `i` and `i + 1`, with each 8 bytes from a single quadrant.
  [[nodiscard]] HWY_INLINE VectorPair sides_apart(int i) const {
    const hn::Repartition<uint32_t, Bytes> sides;
    const auto top = hn::BitCast(sides, parts_[i]);
    const auto bottom = hn::BitCast(sides, parts_[i + 1]);
    return {hn::BitCast(Bytes(), hn::InterleaveLower(sides, top, bottom)),
            hn::BitCast(Bytes(), hn::InterleaveUpper(sides, top, bottom))};
  }

  static HWY_INLINE RowVector row_sads(ByteVector a, ByteVector b) {
    // Highway 1.0 has no name for the one x86 instruction that does all of this.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    return RowVector{_mm256_sad_epu8(a.raw, b.raw)};
#elif HWY_TARGET == HWY_SSE4
    return RowVector{_mm_sad_epu8(a.raw, b.raw)};
#else
    return hn::SumsOf8(hn::Or(hn::SaturatedSub(a, b), hn::SaturatedSub(b, a)));
#endif
  }

  [[nodiscard]] HWY_INLINE RowVector partial_sads(const VectorTile& other) const {
    RowVector sum = row_sads(parts_[0], other.parts_[0]);
    for (int i = 1; i < kParts; ++i) sum = hn::Add(sum, row_sads(parts_[i], other.parts_[i]));
    return sum;
  }

  [[nodiscard]] HWY_INLINE uint32_t dot(const VectorTile& other) const {
    const hn::Repartition<int32_t, Bytes> wide;
    auto sum = hn::Zero(wide);
    auto more = hn::Zero(wide);
    for (int i = 0; i < kParts; ++i) {
      sum = hn::ReorderWidenMulAccumulate(wide, even(parts_[i]), even(other.parts_[i]), sum, more);
      sum = hn::ReorderWidenMulAccumulate(wide, odd(parts_[i]), odd(other.parts_[i]), sum, more);
    }
    const uint64_t halves = total(hn::BitCast(Rows(), hn::Add(sum, more)));
    return static_cast<uint32_t>(halves + (halves >> 32));
  }

  static HWY_INLINE uint64_t total(RowVector values) {
    return hn::GetLane(hn::SumOfLanes(Rows(), values));
  }

  /// Which byte of a 16-byte window each pixel of a mode takes; the top bit leaves it zero.
  struct Shuffle {
    int window = model::kEdgeLength;
    alignas(32) std::array<uint8_t, 64> bytes{};
  };

  static constexpr Shuffle make_shuffle(int mode, int first_tap) {
    using namespace model;
    std::array<int, 64> taps{};
    Shuffle shuffle;
    for (int i = 0; i < 64; ++i) {
      const int x = i % kBlock;
      const int y = row_at(i / kBlock);
      taps[i] = diagonal_tap(mode, x, y) - first_tap;
      if (mode == kIntraHorizontal) taps[i] = kEdgeCorner - 1 - y;
      if (mode == kIntraVertical) taps[i] = kEdgeTop + x;
      if (taps[i] >= 0) shuffle.window = min(shuffle.window, taps[i]);
    }
    for (int i = 0; i < 64; ++i) {
      shuffle.bytes[i] = taps[i] >= 0 && taps[i] < kEdgeLength ? taps[i] - shuffle.window : 0x80;
    }
    return shuffle;
  }

  template <int Mode, int FirstTap>
  static HWY_INLINE VectorTile gather(const uint8_t* taps) {
    static constexpr Shuffle kShuffle = make_shuffle(Mode, FirstTap);
    const ByteVector window = hn::LoadDup128(Bytes(), taps + kShuffle.window);
    VectorTile tile;
    for (int i = 0; i < kParts; ++i) {
      tile.parts_[i] =
          hn::TableLookupBytesOr0(window, hn::Load(Bytes(), kShuffle.bytes.data() + i * kLanes));
    }
    return tile;
  }

  static HWY_INLINE VectorTile plane(model::PlaneFit plane) {
    const WordVector lanes = hn::Iota(Words(), 0);
    const WordVector x = hn::ShiftLeft<1>(hn::And(lanes, hn::Set(Words(), 3)));
    const WordVector y =
        hn::Add(hn::ShiftRight<2>(lanes), hn::ShiftRight<2>(hn::And(lanes, hn::Set(Words(), 8))));
    const WordVector across = hn::Set(Words(), plane.across);
    const WordVector slope = hn::Add(hn::Mul(x, across), hn::Mul(y, hn::Set(Words(), plane.down)));
    VectorTile tile;
    for (int i = 0; i < kParts; ++i) {
      const WordVector evens = hn::Add(slope, hn::Set(Words(), plane.base + 2 * i * plane.down));
      tile.parts_[i] = interleave(saturate(hn::ShiftRight<5>(evens)),
                                  saturate(hn::ShiftRight<5>(hn::Add(evens, across))));
    }
    return tile;
  }

  ByteVector parts_[kParts];
};
#endif

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
