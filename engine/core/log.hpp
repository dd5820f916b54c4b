// The engine's debug log: a callback, so that it does not depend on GStreamer.
#pragma once

#include <functional>
#include <string>

#include "engine/core/errors.hpp"

namespace cllookahead {

enum class LogLevel {
  kInfo,   ///< Choices made once a run: the device, the pacing, the memory.
  kDebug,  ///< Repeated events: batches, drains, resets.
};

struct Log {
  /// May be empty. It is called from any thread, but never after the engine or the call that was
  /// given it has ended.
  std::function<void(LogLevel, const std::string& text, Origin)> write;

  void operator()(LogLevel level, const std::string& text,
                  Origin origin = Origin::current()) const {
    if (write) write(level, text, origin);
  }
};

/// `target` names the instruction set.
inline std::string describe_cpu(const char* target, int threads) {
  return std::string("the CPU's ") + target + " code runs with threads=" + std::to_string(threads);
}

}  // namespace cllookahead
