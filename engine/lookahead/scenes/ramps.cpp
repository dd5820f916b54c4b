#include "engine/lookahead/scenes/ramps.hpp"

#include <algorithm>
#include <optional>

#include "engine/lookahead/scenes/cuts.hpp"

namespace cllookahead::scenes {
namespace {

constexpr int kLeastChange = 6 * kLevel;
/// In a smaller picture, too few blocks move for motion to look unlike a dissolve.
constexpr int kLeastBlocks = 40;
constexpr int kMostDoubt = kWhole * 33 / 100;
constexpr int kMostExcused = kWhole / 5;
/// A ramp may stall for this many frames, as it does over repeated ones, and then go on.
constexpr int kLongestStall = 4;

/// Whether `faded` has next to none of `picture`'s contrast.
bool is_blank(const Signature& faded, const Signature& picture) {
  return faded.contrast() * (faded.is_flat() ? 5 : 15) < picture.contrast();
}

/// Whether the step to `frame` is too sudden to be part of a gradual change of this size.
bool is_sudden(const History& history, int64_t frame, int change) {
  const Observation& seen = history[frame];
  const bool breaks = is_plain_cut(seen) || history.borders_flash(frame);
  return 10 * seen.step.difference > (breaks ? 3 : 7) * change;
}

/// Whether the middle frame's edges are a blend of two different pictures' edges. Motion that makes
/// the pictures unlike leaves the middle far from their blend, and a change of light keeps them
/// alike.
bool is_double_exposure(const History& history, int64_t from, int64_t to) {
  const Observation& first = history[from];
  const Observation& middle = history[(from + to) / 2];
  const Observation& last = history[to];
  const int likeness = std::max(first.signature.likeness(last.signature), 0);
  const int area = first.signature.changed_area(last.signature);
  if (likeness > kWhole / 2 || area < kWhole / 4 || history.blocks() < kLeastBlocks) return false;
  const int error = kWhole * middle.signature.edge_difference(first.signature, last.signature) /
                    (first.signature.edge_difference(last.signature, last.signature) + 1);
  // A blend has less detail than the mean of its pictures however they move, which excuses some
  // error.
  const int64_t details = first.detail + last.detail;
  const int64_t dip = kWhole * (details - 2 * middle.detail) / (details + 1);
  const int64_t doubt = error + likeness / 2 - std::clamp<int64_t>(dip * 3 / 2, 0, kMostExcused);
  // A change of less than half the picture is more often one moving object.
  return doubt <= (area < kWhole / 2 ? kMostDoubt / 3 : kMostDoubt);
}

/// A ramp without its ends, if the frames between these two look like one.
std::optional<Ramp> blend_between(const History& history, int64_t from, int64_t to) {
  const Signature& first = history[from].signature;
  const Signature& last = history[to].signature;
  const int change = first.difference(last);
  if (change < kLeastChange) return {};
  // Across a cut or a wipe, the error is half the change.
  const int error = history[(from + to) / 2].signature.difference(first, last);
  if (4 * error > change) return {};
  const Ramp ramp{.from_blank = is_blank(first, last),
                  .to_blank = is_blank(last, first),
                  .from = from,
                  .to = to,
                  .score = change - 3 * error};
  const bool fades = ramp.from_blank || ramp.to_blank;
  if (!fades && !is_double_exposure(history, from, to)) return {};
  int unpredicted = 0;
  for (int64_t frame = from + 1; frame <= to; ++frame) {
    if (is_sudden(history, frame, change)) return {};
    unpredicted += kWhole - history[frame].step.predicted;
  }
  // A dissolve brings in a whole new picture, which no vectors predict. Weights do predict a fade.
  if (!fades && unpredicted < kWhole * 12 / 10) return {};
  return ramp;
}

/// How far the ramp's blend advances from one frame to another.
int64_t progress(const History& history, const Ramp& ramp, int64_t one, int64_t other) {
  const Signature& from = history[ramp.from].signature;
  const Signature& to = history[ramp.to].signature;
  return int64_t{history[other].signature.position_between(from, to)} -
         history[one].signature.position_between(from, to);
}

/// Walks from the ramp's middle towards `limit`, to the frame up to which the blend keeps a good
/// part of its pace.
int64_t find_rest(const History& history, const Ramp& ramp, int64_t limit) {
  const int change = history[ramp.from].signature.difference(history[ramp.to].signature);
  const int64_t least_pace =
      progress(history, ramp, ramp.from, ramp.to) / (ramp.to - ramp.from) * 2 / 5;
  const int64_t middle = (ramp.from + ramp.to) / 2;
  const int direction = limit < middle ? -1 : 1;
  int64_t rest = middle;
  int64_t best_lead = 0;
  for (int64_t frame = middle; frame != limit && direction * (frame - rest) <= kLongestStall;) {
    if (is_sudden(history, std::max(frame, frame + direction), change)) break;
    frame += direction;
    const int64_t lead =
        direction * (progress(history, ramp, middle, frame) - least_pace * (frame - middle));
    if (lead <= best_lead) continue;
    best_lead = lead;
    rest = frame;
  }
  return rest;
}

/// Finds the ramp's ends. False if its three frames lined up by chance, with no ramp through them.
bool measure(const History& history, int64_t newest, Ramp& ramp) {
  ramp.start = find_rest(history, ramp, std::max<int64_t>(newest - RampFinder::kMemory, 0)) + 1;
  ramp.end = find_rest(history, ramp, newest);
  const int length = static_cast<int>(ramp.end - ramp.start + 1);
  return length > 1 && 2 * length >= ramp.to - ramp.from &&
         4 * progress(history, ramp, ramp.start - 1, ramp.end) >
             3 * progress(history, ramp, ramp.from, ramp.to);
}

}  // namespace

void RampFinder::add_frame(const History& history, int64_t frame) {
  if (!ramps_.empty() && frame - ramps_.back().end <= kLongestStall + 1 &&
      frame - ramps_.back().from < kMemory) {
    ramps_.back().end = find_rest(history, ramps_.back(), frame);
  }
  std::optional<Ramp> best;
  for (const int span : {kLongestSpan, 96, 64, 48, 32, 24, 16, 12, 8, 6, 4}) {
    if (span > frame) continue;
    auto ramp = blend_between(history, frame - span, frame);
    if (ramp && (!best || ramp->score > best->score) && measure(history, frame, *ramp)) best = ramp;
  }
  if (best) offer(*best);
}

void RampFinder::offer(const Ramp& ramp) {
  // Two sightings that share most of their frames are of one ramp, and the clearer one counts.
  const auto is_same = [&](const Ramp& known) {
    const int64_t shared = std::min(ramp.end, known.end) - std::max(ramp.start, known.start);
    return 2 * shared >= std::min(ramp.end - ramp.start, known.end - known.start);
  };
  const auto is_better = [&](const Ramp& known) {
    return is_same(known) && known.score >= ramp.score;
  };
  if (std::ranges::any_of(ramps_, is_better)) return;
  std::erase_if(ramps_, is_same);
  ramps_.insert(std::ranges::upper_bound(ramps_, ramp.start, {}, &Ramp::start), ramp);
}

void RampFinder::forget_before(int64_t frame) {
  while (!ramps_.empty() && ramps_.front().end < frame) ramps_.pop_front();
}

}  // namespace cllookahead::scenes
