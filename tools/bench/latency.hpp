// How long frames take: in many live streams at once, and after a seek.
#pragma once

#include <string>
#include <vector>

#include "tools/bench/sources.hpp"

namespace cllookahead::bench {

/// Times in milliseconds.
class Percentiles {
 public:
  explicit Percentiles(std::vector<double> times);
  /// The share of them up to `limit`, in percent.
  [[nodiscard]] double percent_within(double limit) const;
  /// "median 1.00 ms, 99th percentile 2.00 ms, most 3.00 ms".
  [[nodiscard]] std::string text() const;

 private:
  std::vector<double> sorted_;
};

struct LiveRun {
  Percentiles lateness;  ///< Output time, less input time and the stated latency.
  Percentiles settled;   ///< The same without the first two seconds of each stream.
  double cores = 0;
};

/// Runs `element` on that many live streams for `seconds`. They begin within a second, evenly
/// spread, once all have started up.
LiveRun measure_live(const Source& source, const std::string& element, int streams, double seconds);

/// From each of `seeks` flushing seeks in a running pipeline to the next buffer out of `element`.
Percentiles measure_seeks(const Source& source, const std::string& element, int seeks);

}  // namespace cllookahead::bench
