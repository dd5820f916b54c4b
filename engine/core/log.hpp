// The engine's debug log: callbacks, so that it does not depend on GStreamer.
#pragma once

#include <functional>
#include <string>

#include "engine/core/errors.hpp"

namespace cllookahead {

enum class LogLevel {
  kInfo,   ///< Choices made once a run: the device, the pacing, the memory.
  kDebug,  ///< Repeated events: batches, drains, resets.
};

/// Silent if empty. The functions are called from any thread, but never after the engine or the
/// call that was given them has ended.
struct Log {
  std::function<bool(LogLevel)> wants;
  std::function<void(LogLevel, const std::string& text, const SourceLocation&)> write;

  /// `make_text` is called only if somebody reads that level.
  template <typename MakeText>
  void operator()(LogLevel level, const MakeText& make_text,
                  const SourceLocation& where = SourceLocation::current()) const {
    if (write && (!wants || wants(level))) write(level, make_text(), where);
  }
};

/// `target` names the instruction set.
inline std::string describe_cpu(const char* target, int threads) {
  return std::string("the CPU's ") + target + " code runs with threads=" + std::to_string(threads);
}

}  // namespace cllookahead
