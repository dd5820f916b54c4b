// Integer division that rounds up, for values of 0 or more.
#pragma once

namespace cllookahead {

constexpr int divide_up(int value, int divisor) { return (value + divisor - 1) / divisor; }
constexpr int round_up(int value, int multiple) { return divide_up(value, multiple) * multiple; }

}  // namespace cllookahead
