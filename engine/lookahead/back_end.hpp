// What the decisions may ask about frames. Every back end gives the same answers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/luma.hpp"
#include "engine/core/profile.hpp"
#include "engine/lookahead/results.hpp"
#include "engine/lookahead/settings.hpp"
#include "kernels/lookahead/records.h"

namespace cllookahead {

using model::Totals;

/// A frame, coded from the frames `past` before it and `future` after it. 0 is no such reference,
/// so `{frame}` is the intra cost.
struct CostKey {
  int64_t frame = 0;
  int past = 0;
  int future = 0;
  /// An estimate, for a small part of the work: the totals of a few rows of blocks.
  bool sampled = false;
  bool operator==(const CostKey&) const = default;
};

struct WindowFrame {
  CostKey key;
  int duration = 0;  ///< Relative to the window's mean, which is model::kUnitDuration.
};

/// What one frame passes on to one of its references.
struct Transfer {
  WindowFrame source;
  bool to_future = false;

  [[nodiscard]] int64_t target() const {
    return source.key.frame + (to_future ? source.key.future : -source.key.past);
  }
};

/// A planned window, of which the first frames are final.
struct Finalization {
  std::vector<WindowFrame> frames;  ///< The final ones: consecutive, and at least one.
  int window = 0;                   ///< The length of the whole window.
  /// In order. No transfer reads a frame that another in its wave writes.
  std::vector<std::vector<Transfer>> waves;
  /// Will be asked for just before it is finished. In display order.
  std::vector<CostKey> costs;

  [[nodiscard]] int64_t first() const { return frames.front().key.frame; }
};

struct BackEndConfig {
  Size size;
  AnalysisSettings settings;
  int span = 1;        ///< The most that a key's `past` and `future` may add up to.
  int capacity = 2;    ///< Adding frame n forgets frame n - capacity.
  int batch = 1;       ///< How many frames are added between two prefetches.
  bool eager = false;  ///< Whether the caller waits for each frame, so that every wake-up counts.
  int threads = 1;
  Profile* profile = nullptr;
};

/// Computes each search and each cost once. No answer depends on what else was asked, or when.
/// One thread at a time may use it. After an exception it can only be destroyed.
class LookaheadBackEnd {
 public:
  LookaheadBackEnd() = default;
  LookaheadBackEnd(const LookaheadBackEnd&) = delete;
  LookaheadBackEnd& operator=(const LookaheadBackEnd&) = delete;
  virtual ~LookaheadBackEnd() = default;

  /// Frames are consecutive. The pixels stay valid until `finish_finalizing` has returned the
  /// frame.
  virtual void add_frame(int64_t frame, const LumaView& luma) = 0;
  /// A hint that these will be asked for, so that they can be computed together and meanwhile.
  virtual void prefetch(std::span<const CostKey> keys) = 0;
  virtual Totals cost(CostKey key) = 0;
  /// The frame at one pixel a block, row-major. Valid until the next call on the back end.
  virtual std::span<const uint8_t> thumbnail(int64_t frame) = 0;

  /// Starts to propagate over the window and to collect the final frames' block results.
  virtual void begin_finalizing(const Finalization& finalization) = 0;
  /// The results of the oldest finalization begun and not yet finished. From here on, no key
  /// may reach back beyond the last of its final frames.
  virtual std::vector<BlockResults> finish_finalizing() = 0;

  /// Forgets all frames and finalizations, and returns once none of their pixels is in use.
  virtual void reset() = 0;
};

}  // namespace cllookahead
