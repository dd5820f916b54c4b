// The exceptions that leave the engine. Each message names its cause and is fit to show a user.
#pragma once

#include <experimental/source_location>
#include <stdexcept>
#include <string>

namespace cllookahead {

/// The place in the source that a message names. A function that only words a failure for its
/// callers takes one as its last parameter, `Origin origin = Origin::current()`, and passes it on.
/// Clang has std::source_location only from version 15.
using Origin = std::experimental::source_location;

class EngineError : public std::runtime_error {
 public:
  explicit EngineError(const std::string& text, Origin origin = Origin::current())
      : std::runtime_error(text), origin(origin) {}

  Origin origin;
};

/// No usable OpenCL device, a failed call or build, too little device memory, or a time-out.
class DeviceError : public EngineError {
 public:
  using EngineError::EngineError;
};

/// The picture size or a setting is out of range.
class SettingsError : public EngineError {
 public:
  using EngineError::EngineError;
};

/// The settings need more host memory than there is.
class MemoryError : public EngineError {
 public:
  using EngineError::EngineError;
};

/// Throws SettingsError if `value` is out of range.
template <typename Number>
void require_range(const char* name, Number value, Number low, Number high,
                   Origin origin = Origin::current()) {
  if (value >= low && value <= high) return;
  throw SettingsError(std::string(name) + " is " + std::to_string(value) + ", and must be from " +
                          std::to_string(low) + " to " + std::to_string(high),
                      origin);
}

}  // namespace cllookahead
