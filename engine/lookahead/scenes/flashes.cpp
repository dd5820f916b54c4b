#include "engine/lookahead/scenes/flashes.hpp"

#include <algorithm>
#include <cstdlib>

#include "engine/lookahead/scenes/cuts.hpp"

namespace cllookahead::scenes {
namespace {

constexpr int kFaintestFlash = 8 * kLevel;
/// Safely above what chance matches between unrelated pictures predict.
constexpr int kLeastFound = kWhole * 5 / 100;

/// Whether `back` is far nearer to `before` than any frame between them is.
template <typename Distance>
bool comes_back(const History& history, int64_t before, int64_t back, Distance distance) {
  const auto to = [&](int64_t frame) {
    return distance(history[before].signature, history[frame].signature);
  };
  const int left = to(back);
  int peak = 0;
  for (int64_t frame = before + 1; frame < back; ++frame) {
    if (to(frame) <= 2 * left) return false;
    peak = std::max(peak, to(frame));
  }
  return peak > 4 * left;
}

int light_distance(const Signature& one, const Signature& other) {
  return std::abs(one.brightness() - other.brightness());
}

int picture_distance(const Signature& one, const Signature& other) { return one.difference(other); }

/// A moving picture comes back elsewhere, and only a search finds it.
bool is_found(const History& history, int64_t before, int64_t back) {
  // What carries over a break, as captions do, is no sign of the old picture.
  const int carried =
      breaks_picture(history, back)
          ? std::max(history[before + 1].step.predicted, history.predicted_across(back - 1, back))
          : 0;
  return history.predicted_across(before, back) > carried * 5 / 4 + kLeastFound;
}

}  // namespace

int flash_length(const History& history, int64_t frame, int longest) {
  const int64_t before = frame - 1;
  const int light = light_distance(history[before].signature, history[frame].signature);
  // Motion changes the brightness too, but by less than it changes the picture.
  const bool strobing = before > 0 && history.borders_flash(before);
  const bool lit =
      light >= kFaintestFlash && (strobing || light > 3 * history[before].step.difference / 2);
  const bool broken = cut_strength(history, frame) >= cut_threshold(100);
  if (!lit && !broken) return 0;
  const int64_t last = std::min(frame + longest, history.newest());
  for (int64_t back = frame + 1; back <= last; ++back) {
    if (comes_back(history, before, back, picture_distance) ||
        (lit && comes_back(history, before, back, light_distance) &&
         is_found(history, before, back))) {
      return static_cast<int>(back - frame);
    }
  }
  for (int64_t back = frame + 1; broken && back <= last; ++back) {
    if (breaks_picture(history, back) && is_found(history, before, back))
      return static_cast<int>(back - frame);
  }
  return 0;
}

}  // namespace cllookahead::scenes
