// How the engine explains itself to a debug log that it knows nothing of.
#pragma once

#include <functional>
#include <string>

namespace cllookahead {

enum class LogLevel {
  kInfo,   ///< Choices made once a run: the device, the pacing, the memory.
  kDebug,  ///< What recurs: batches, drains, resets.
};

/// Stands in for std::source_location, which Clang 14 lacks.
struct SourcePlace {
  const char* file;
  const char* function;
  int line;

  /// As a default argument, it is the caller's place.
  static SourcePlace here(const char* file = __builtin_FILE(),
                          const char* function = __builtin_FUNCTION(),
                          int line = __builtin_LINE()) {
    return {file, function, line};
  }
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

}  // namespace cllookahead
