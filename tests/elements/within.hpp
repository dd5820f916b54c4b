// A check of a measured number, whose failure shows the number.
#pragma once

#include "tests/elements/support.hpp"

#define EXPECT_WITHIN(value, least, most)                                                         \
  do {                                                                                            \
    const double measured = (value);                                                              \
    fail_unless(measured >= (least) && measured <= (most), "%s is %g, not from %g to %g", #value, \
                measured, static_cast<double>(least), static_cast<double>(most));                 \
  } while (false)
