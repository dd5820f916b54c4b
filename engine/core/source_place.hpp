// Where in the source a line of the log or an error comes from.
#pragma once

namespace cllookahead {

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

}  // namespace cllookahead
