// The exceptions that leave the engine. Each message names its cause and is fit to show a user.
#pragma once

#include <stdexcept>
#include <string>

namespace cllookahead {

/// No usable OpenCL device, a failed call or build, too little device memory, or a time-out.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The picture size or a setting is out of range.
class SettingsError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The settings need more host memory than there is.
class MemoryError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws SettingsError if `value` is out of range.
template <typename Number>
void require_range(const char* name, Number value, Number low, Number high) {
  if (value >= low && value <= high) return;
  throw SettingsError(std::string(name) + " is " + std::to_string(value) + ", and must be from " +
                      std::to_string(low) + " to " + std::to_string(high));
}

}  // namespace cllookahead
