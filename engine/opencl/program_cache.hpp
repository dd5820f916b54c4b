// Builds each program once a context, and keeps its binary in the user's cache folder.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "engine/opencl/api.hpp"

namespace cllookahead::opencl {

/// Thread-safe, and for driver threads only. Each `source` must be a constant.
class ProgramCache {
 public:
  /// The context and the device must outlive it.
  ProgramCache(const cl::Context& context, const cl::Device& device, std::string options)
      : context_(context), device_(device), options_(std::move(options)) {}

  /// Built on first use. A DeviceError carries the build log.
  const cl::Program& get(std::string_view source);
  /// Whether `get` will be quick, as the program is built or in the cache. Waits for no build.
  bool is_built_or_cached(std::string_view source);

 private:
  struct Entry {
    std::mutex building;
    std::atomic<bool> is_built = false;
    cl::Program program;
  };

  Entry& entry_for(std::string_view source);
  /// A missing or damaged cache file only means a rebuild.
  [[nodiscard]] cl::Program load_or_compile(const std::string& source) const;

  const cl::Context& context_;
  const cl::Device& device_;
  const std::string options_;
  std::mutex mutex_;
  std::map<const char*, Entry> entries_;
};

}  // namespace cllookahead::opencl
