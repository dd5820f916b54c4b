// Plain tests on pictures, for the rules that correct the classifier.
#pragma once

#include "engine/lookahead/scenes/features.hpp"

namespace cllookahead::scenes {

/// Whether the normalized plane `now` shows `earlier` again, allowing for large motion, and not the
/// picture just `before` it. This search is too slow to run on every picture.
bool returns_to(const Plane& earlier, const Plane& before, const Plane& now);

// These describe the picture that the tracker is visiting.

/// Whether it wholly replaces a picture that was still for three frames, as in a slide show.
bool replaces_still(const FeatureTracker& tracker);
/// Whether it differs from the picture before mostly in its histogram, which motion would not
/// change.
bool changes_histogram(const FeatureTracker& tracker);
/// Whether its light and dark parts are clearly in other places than before, which no change of
/// light would explain.
bool changes_layout(const FeatureTracker& tracker);
/// Whether most of its cells have become brighter, or most darker.
bool changes_brightness(const FeatureTracker& tracker);

/// The part of a signature that is kept for as long as its picture may be in a transition.
struct KeptPlanes {
  Plane cells;
  Plane normalized;
  int spread;

  /// Cells that do not change, such as overlays, are left out.
  [[nodiscard]] bool differs_only_in_light(const KeptPlanes& other) const;
};

}  // namespace cllookahead::scenes
