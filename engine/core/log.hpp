// How the engine explains itself to a debug log that it knows nothing of.
#pragma once

#include <functional>
#include <string>

#include "engine/core/source_place.hpp"

namespace cllookahead {

enum class LogLevel {
  kInfo,   ///< Choices made once a run: the device, the pacing, the memory.
  kDebug,  ///< What recurs: batches, drains, resets.
};

/// Silent if empty. The functions are called from any thread, but never after the engine or the
/// call that was given them has ended.
struct Log {
  std::function<bool(LogLevel)> wants;
  std::function<void(LogLevel, const std::string& text, const SourcePlace&)> write;

  /// `make_text` is called only if somebody reads that level.
  template <typename MakeText>
  void operator()(LogLevel level, const MakeText& make_text,
                  const SourcePlace& where = SourcePlace::here()) const {
    if (write && (!wants || wants(level))) write(level, make_text(), where);
  }
};

/// `form` is the instruction set.
inline std::string describe_cpu(const char* form, int threads) {
  return std::string("the CPU's ") + form + " code runs with threads=" + std::to_string(threads);
}

}  // namespace cllookahead
