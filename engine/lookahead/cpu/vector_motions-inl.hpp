// PlainMotions's operations in vector registers. Both components of a motion share a 32-bit lane,
// which the compiler would take apart and join again around each operation.
#if defined(CLLOOKAHEAD_VECTOR_MOTIONS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLLOOKAHEAD_VECTOR_MOTIONS_INL
#undef CLLOOKAHEAD_VECTOR_MOTIONS_INL
#else
#define CLLOOKAHEAD_VECTOR_MOTIONS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "engine/lookahead/cpu/plain_motions.hpp"

HWY_BEFORE_NAMESPACE();
namespace cllookahead::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
using VectorMotions = PlainMotions;
#else
namespace hn = hwy::HWY_NAMESPACE;

class VectorMotions {
  using Motion = model::Motion;
  using Ints = hn::CappedTag<int32_t, 8>;
  using Words = hn::Repartition<int16_t, Ints>;
  using IntVector = hn::Vec<Ints>;
  using WordVector = hn::Vec<Words>;

  static constexpr int kLanes = hn::MaxLanes(Ints());
  static constexpr int kParts = kRunBlocks / kLanes;

 public:
  // An implicit constructor would be compiled for no target, and could not inline NEON's vectors.
  VectorMotions() = default;

  static HWY_INLINE VectorMotions all(int x, int y) {
    VectorMotions result;
    for (auto& part : result.parts_) part = pair(x, y);
    return result;
  }

  static HWY_INLINE VectorMotions of(const Lanes& x, const Lanes& y) {
    VectorMotions result;
    for (int i = 0; i < kParts; ++i)
      result.parts_[i] = words(hn::ShiftLeft<16>(part_of(y, i)) | (part_of(x, i) & ints(0xffff)));
    return result;
  }

  static HWY_INLINE VectorMotions load(const Motion* motions, int count = kRunBlocks) {
    std::array<Motion, kRunBlocks> padded;
    if (count < kRunBlocks) {
      std::fill(std::copy_n(motions, count, padded.begin()), padded.end(), Motion{});
      motions = padded.data();
    }
    VectorMotions result;
    for (int i = 0; i < kParts; ++i) result.parts_[i] = hn::LoadU(Words(), &motions[i * kLanes].x);
    return result;
  }

  static HWY_INLINE VectorMotions alternate(const Motion* evens, const Motion* odds, int shift) {
    VectorMotions result;
    if (shift == 0) {
      for (int i = 0; i < kParts; ++i) {
        result.parts_[i] = words(hn::OddEven(ints(hn::LoadU(Words(), &odds[i * kLanes].x)),
                                             ints(hn::LoadU(Words(), &evens[i * kLanes].x))));
      }
    } else {
      for (int i = 0; i < kParts; ++i) {
        result.parts_[i] = hn::BitCast(Words(), hn::ShiftLeft<32>(spread(odds + i * kLanes / 2)) |
                                                    spread(evens + i * kLanes / 2));
      }
    }
    return result;
  }

  static HWY_INLINE VectorMotions median(const VectorMotions& a, const VectorMotions& b,
                                         const VectorMotions& c) {
    VectorMotions result;
    for (int i = 0; i < kParts; ++i) {
      result.parts_[i] = hn::Max(hn::Min(a.parts_[i], b.parts_[i]),
                                 hn::Min(hn::Max(a.parts_[i], b.parts_[i]), c.parts_[i]));
    }
    return result;
  }

  HWY_INLINE void store(Motion* motions, int count = kRunBlocks) const {
    std::array<Motion, kRunBlocks> padded;
    Motion* whole = count < kRunBlocks ? padded.data() : motions;
    for (int i = 0; i < kParts; ++i) hn::StoreU(parts_[i], Words(), &whole[i * kLanes].x);
    if (count < kRunBlocks) std::copy_n(whole, count, motions);
  }

  HWY_INLINE VectorMotions operator+(const VectorMotions& other) const {
    VectorMotions result;
    for (int i = 0; i < kParts; ++i) result.parts_[i] = parts_[i] + other.parts_[i];
    return result;
  }

  [[nodiscard]] HWY_INLINE VectorMotions whole_pixels(int shift) const {
    VectorMotions result;
    for (int i = 0; i < kParts; ++i)
      result.parts_[i] = (parts_[i] * hn::Set(Words(), 1 + shift)) & hn::Set(Words(), ~3);
    return result;
  }

  [[nodiscard]] HWY_INLINE VectorMotions clamped(const VectorMotions& low,
                                                 const VectorMotions& high) const {
    VectorMotions result;
    for (int i = 0; i < kParts; ++i)
      result.parts_[i] = hn::Min(hn::Max(parts_[i], low.parts_[i]), high.parts_[i]);
    return result;
  }

  HWY_INLINE void take(const Lanes& mask, const VectorMotions& other) {
    for (int i = 0; i < kParts; ++i)
      parts_[i] = hn::IfVecThenElse(words(part_of(mask, i)), other.parts_[i], parts_[i]);
  }

  [[nodiscard]] HWY_INLINE Lanes differ(const VectorMotions& other) const {
    Lanes mask;
    for (int i = 0; i < kParts; ++i)
      set_part(mask, i, hn::Not(hn::VecFromMask(Ints(), ints(parts_[i]) == ints(other.parts_[i]))));
    return mask;
  }

  /// As `model::bit_length`, this reads the exponent of 2 |difference| + 1 as a float.
  [[nodiscard]] HWY_INLINE Lanes prices(const VectorMotions& predictor, int lambda) const {
    Lanes prices;
    for (int i = 0; i < kParts; ++i) {
      const WordVector sizes = hn::Abs(parts_[i] - predictor.parts_[i]);
      const IntVector odd = ints((sizes + sizes) | pair(1, 1));
      const IntVector bits = exponent(odd & ints(0xffff)) + exponent(upper_half(odd)) - ints(254);
      set_part(prices, i, ints(words(bits) * pair(2 * lambda, 0)));
    }
    return prices;
  }

  [[nodiscard]] HWY_INLINE Lanes whole_pixel_offsets(const model::Level& level,
                                                     const Lanes& places) const {
    Lanes offsets;
    for (int i = 0; i < kParts; ++i)
      set_part(offsets, i, part_of(places, i) + offset(hn::ShiftRight<2>(parts_[i]), level.stride));
    return offsets;
  }

  [[nodiscard]] HWY_INLINE Lanes half_pixel_offsets(const model::Level& level,
                                                    const Lanes& places) const {
    Lanes offsets;
    for (int i = 0; i < kParts; ++i) {
      const IntVector phase = offset(hn::ShiftRight<1>(parts_[i]) & pair(1, 1), 2);
      set_part(offsets, i,
               part_of(places, i) + phase * ints(level.plane_bytes) +
                   offset(hn::ShiftRight<2>(parts_[i]), level.stride));
    }
    return offsets;
  }

 private:
  static HWY_INLINE IntVector ints(int value) { return hn::Set(Ints(), value); }
  static HWY_INLINE IntVector ints(WordVector values) { return hn::BitCast(Ints(), values); }
  static HWY_INLINE WordVector words(IntVector values) { return hn::BitCast(Words(), values); }
  static HWY_INLINE WordVector pair(int x, int y) { return words(ints(y << 16 | (x & 0xffff))); }

  static HWY_INLINE IntVector part_of(const Lanes& lanes, int i) {
    return hn::LoadU(Ints(), &lanes[i * kLanes]);
  }

  static HWY_INLINE void set_part(Lanes& lanes, int i, IntVector values) {
    hn::StoreU(values, Ints(), &lanes[i * kLanes]);
  }

  /// Half a vector of motions, in the even lanes.
  static HWY_INLINE hn::Vec<hn::Repartition<uint64_t, Ints> > spread(const Motion* motions) {
    const hn::Repartition<uint64_t, Ints> wide;
    return hn::PromoteTo(wide, hn::BitCast(hn::Rebind<uint32_t, decltype(wide)>(),
                                           hn::LoadU(hn::Half<Words>(), &motions->x)));
  }

  static HWY_INLINE IntVector upper_half(IntVector values) {
    return hn::BitCast(Ints(),
                       hn::ShiftRight<16>(hn::BitCast(hn::RebindToUnsigned<Ints>(), values)));
  }

  static HWY_INLINE IntVector exponent(IntVector values) {
    return hn::ShiftRight<23>(
        hn::BitCast(Ints(), hn::ConvertTo(hn::Rebind<float, Ints>(), values)));
  }

  /// x + `stride` y.
  static HWY_INLINE IntVector offset(WordVector motions, int stride) {
    IntVector more = ints(0);
    const IntVector some =
        hn::ReorderWidenMulAccumulate(Ints(), motions, pair(1, stride), ints(0), more);
    return hn::RearrangeToOddPlusEven(some, more);
  }

  WordVector parts_[kParts];
};
#endif

}  // namespace cllookahead::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
