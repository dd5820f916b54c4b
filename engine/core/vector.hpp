// A motion vector, as every analysis reports it.
#pragma once

#include <cstdint>

namespace cllookahead {

/// From a block to its match.
struct Vector {
  int16_t x = 0;
  int16_t y = 0;
  bool operator==(const Vector&) const = default;
};

}  // namespace cllookahead
