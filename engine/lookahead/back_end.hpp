// The planner's interface to the analysis. Every back end gives the same results.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/luma.hpp"
#include "engine/core/profile.hpp"
#include "engine/lookahead/results.hpp"
#include "engine/lookahead/settings.hpp"
#include "kernels/lookahead/records.h"

namespace cllookahead {

using model::Totals;

/// Names the cost of `frame` when predicted from frame - `past` and frame + `future`. A distance of
/// 0 means no such reference, so `{frame}` is the intra cost.
struct CostKey {
  int64_t frame = 0;
  int past = 0;
  int future = 0;
  /// Covers only a few rows of blocks, as a cheap estimate.
  bool sampled = false;
  bool operator==(const CostKey&) const = default;
};

struct WindowFrame {
  CostKey key;
  int duration = 0;  ///< Relative to the window's mean, which is model::kUnitDuration.
};

/// One step of MB-tree propagation: from a frame to one of its references.
struct PropagateStep {
  WindowFrame source;
  bool to_future = false;

  [[nodiscard]] int64_t target() const {
    return source.key.frame + (to_future ? source.key.future : -source.key.past);
  }
};

/// Stands in for the frames beyond the window. The members are as in model::ExtrapolateJob.
struct Extrapolation {
  WindowFrame source;  ///< The window's last frame.
  int odds = 0;
  int horizon = 0;
};

/// A planned window, of which the first frames are final.
struct Finalization {
  std::vector<WindowFrame> frames;             ///< The final ones: consecutive, and at least one.
  int window = 0;                              ///< The length of the whole window.
  std::optional<Extrapolation> extrapolation;  ///< Runs before the waves.
  /// Run in order. The steps of one wave are independent, and may run in parallel.
  std::vector<std::vector<PropagateStep>> waves;
  /// The costs that the planner will read just before `finish_finalizing`, in display order.
  std::vector<CostKey> costs;

  [[nodiscard]] int64_t first() const { return frames.front().key.frame; }
};

struct BackEndConfig {
  Size size;
  AnalysisSettings settings;
  int span = 1;             ///< The most that a key's `past` and `future` may add up to.
  int capacity = 2;         ///< Adding frame n forgets frame n - capacity.
  int batch = 1;            ///< How many frames are added between two prefetches.
  bool is_instant = false;  ///< Each frame is finalized, alone, before the next is added.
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
  /// A hint that these costs will be needed, so that they can be computed ahead, in one batch.
  virtual void prefetch(std::span<const CostKey> keys) = 0;
  virtual Totals cost(CostKey key) = 0;
  /// The frame at one pixel a block, row-major. Valid until the next call on the back end.
  virtual std::span<const uint8_t> thumbnail(int64_t frame) = 0;

  /// Starts to propagate over the window and to collect the final frames' block results.
  virtual void begin_finalizing(const Finalization& finalization) = 0;
  /// Waits for the oldest open finalization. Afterwards, no key may refer to a frame before the
  /// last one returned.
  virtual std::vector<BlockResults> finish_finalizing() = 0;

  /// Forgets all frames and finalizations, and returns once none of their pixels is in use.
  virtual void reset() = 0;
};

}  // namespace cllookahead
