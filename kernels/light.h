// Tells a change of light from motion, for all analyses. Valid as OpenCL C and as C++.
//
// On a smooth surface, some vector always reaches a spot that was as bright as the block is now. So
// where the light has changed, a vector must also explain the block's pattern better than zero
// does.
#ifndef CLLOOKAHEAD_KERNELS_LIGHT_H
#define CLLOOKAHEAD_KERNELS_LIGHT_H

#ifndef __OPENCL_VERSION__
#include "kernels/fixed_point.h"

namespace cllookahead::model {
#endif

MODEL_FUNCTION int weighed_pixel(int pixel, Weight weight) {
  return clamp(((pixel * weight.scale + 32) >> 6) + weight.offset, 0, 255);
}

MODEL_FUNCTION bool has_changed(Light light) { return light.tolerance > 0; }

MODEL_FUNCTION PairSums joined_sums(PairSums a, PairSums b) {
  const PairSums sums = {a.own + b.own, a.match + b.match, a.own_squares + b.own_squares,
                         a.match_squares + b.match_squares, a.products + b.products};
  return sums;
}

enum { kTileBits = 6 };  // The log2 of a tile's pixels.

// Variances are in 256ths of a squared grey level.
enum {
  kRoundingVariance = 51,       // What 8 bits and compression leave in a flat block.
  kMaxNoiseVariance = 16 << 8,  // More comes from texture, not from a sensor.
};

// The covariance of two blocks of 2^`bits` pixels, at most 256. The products may wrap around, but
// their difference fits.
MODEL_FUNCTION int covariance(uint products, uint first, uint second, int bits) {
  return (int)((products << bits) - first * second) >> (2 * bits - 8);
}

// The variance of the block that no gain from 1/4 to 4 and no offset of its match explains. Each
// block has its own gain, which also covers gamma, clipping and uneven light.
MODEL_FUNCTION int unexplained_variance(PairSums sums, int bits) {
  const int own = covariance(sums.own_squares, sums.own, sums.own, bits);
  const int match = covariance(sums.match_squares, sums.match, sums.match, bits);
  const int shared = covariance(sums.products, sums.own, sums.match, bits);
  const int gain = clamp(shared * 256 / (match + 1), 64, 1024);
  // In 64 bits, where a negative sum wraps around and comes back.
  const ulong rest = ((ulong)own << 16) + (ulong)(gain * gain) * (ulong)match -
                     (ulong)(512 * gain) * (ulong)shared;
  return max((int)(rest >> 16), 0);
}

// Whether the light alone may have turned the pixels at a block's own place into the block. An
// object that no vector follows must not pass as still.
MODEL_FUNCTION bool light_can_explain(Light light, PairSums still, int bits) {
  const int own = (int)(still.own >> bits);
  const int before = (int)(still.match >> bits);
  const int miss =
      min(magnitude(own - before), magnitude(weighed_pixel(own, light.weight) - before));
  const int contrast = covariance(still.own_squares, still.own, still.own, bits);
  return miss <= light.tolerance &&
         unexplained_variance(still, bits) <= kMaxNoiseVariance + contrast / 4;
}

// The best of many vectors fits some of the noise too, so it must win by a margin.
MODEL_FUNCTION bool motion_explains_more(PairSums moved, PairSums still, int bits) {
  const int left = unexplained_variance(moved, bits);
  return left + ((3 * left) >> 3) + kRoundingVariance < unexplained_variance(still, bits);
}

// `still` compares the block with its own place in the reference, and `moved` with its match.
MODEL_FUNCTION bool is_only_light(Light light, PairSums still, PairSums moved, int bits) {
  return light_can_explain(light, still, bits) && !motion_explains_more(moved, still, bits);
}

#ifndef __OPENCL_VERSION__
}  // namespace cllookahead::model
#endif
#endif
