// The recent distinct pictures of a stream. A frame that only repeats the one before is none, so
// that animation on twos, or a low rate shown at a high one, is judged as its original would be.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/thread_pool.hpp"
#include "engine/lookahead/scenes/active_area.hpp"
#include "engine/lookahead/scenes/signature.hpp"
#include "engine/lookahead/scenes/sketch.hpp"

namespace cllookahead::scenes {

/// Pictures are compared with those so far before them: the near ones for cuts and flashes, and the
/// far ones for transitions.
inline constexpr std::array kLags = {1, 2, 3, 4, 8, 16, 32, 64};

struct Picture {
  Sketch sketch;
  Signature signature;
  int64_t frame = 0;    ///< The first that shows it.
  int step = 0;         ///< The SAD of its cells against those of the picture before.
  bool abrupt = false;  ///< Whether that is far more than the step before.
};

class Pictures {
 public:
  /// The most pictures that come at once.
  static constexpr int kBatch = 24;
  /// A picture that stays for longer is a still, and each further frame of it counts.
  static constexpr int kMaxHeldFrames = 6;

  /// Is given new pictures, from `first` to before `end`. They and those at kLags before them have
  /// signatures of one area.
  using Visit = std::function<void(int64_t first, int64_t end)>;

  /// Takes the frames' sketches in turn, from 0, and may move from them.
  void add(std::span<Sketch> sketches, ThreadPool& pool, const Visit& visit);

  /// By number, from 0. Those before the first are the first.
  const Picture& operator[](int64_t number) const { return ring_[place_of(number)]; }

 private:
  static constexpr int kRing = kLags.back() + kBatch;
  static size_t place_of(int64_t number) { return std::max<int64_t>(number, 0) % kRing; }

  void find_areas(size_t count, ThreadPool& pool);
  void leave_out_panel(Sketch& sketch, const Area& area);
  /// Adds those of the batch's frames that are no repeats. They all have the same area.
  void add_distinct(size_t first, size_t end, ThreadPool& pool);
  bool is_repeat(int step);
  void update_signatures(int64_t first, const Area& area, ThreadPool& pool);

  ActiveArea active_area_;
  std::optional<int64_t> panel_;  ///< The still detail outside the active area.
  /// The batch. The last frame's sketch is kept for the next one.
  std::span<Sketch> sketches_;
  std::vector<Activity> activities_{kBatch};
  std::array<Area, kBatch> areas_;
  std::vector<Signature> signatures_{kBatch};
  Sketch last_sketch_;

  std::vector<Picture> ring_{kRing};
  int64_t frames_ = 0;
  int64_t count_ = 0;
  /// Each recent frame's step, or 0 if it is a repeat.
  std::array<int, 3 * kMaxHeldFrames> steps_{};
};

}  // namespace cllookahead::scenes
