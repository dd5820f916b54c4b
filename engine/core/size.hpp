// A picture's size in pixels.
#pragma once

namespace cllookahead {

struct Size {
  int width = 0;
  int height = 0;
  bool operator==(const Size&) const = default;
};

}  // namespace cllookahead
