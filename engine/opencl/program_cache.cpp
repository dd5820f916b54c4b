#include "engine/opencl/program_cache.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <random>

namespace cllookahead::opencl {
namespace {

namespace fs = std::filesystem;

std::string digest(const std::string& bytes) {
  return std::to_string(std::hash<std::string>()(bytes));
}

/// Empty if there is none. The XDG specification says to ignore a relative path.
fs::path cache_folder() {
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", ".cache"}}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && fs::path(root).is_absolute())
      return fs::path(root) / below / "cllookahead";
  }
  return {};
}

/// A file is one line with the digest of its key and binary, then the binary. Drivers may crash on
/// a damaged binary, so they never see one.
class CacheFile {
 public:
  explicit CacheFile(std::string key)
      : key_(std::move(key)), path_(cache_folder() / (digest(key_) + ".bin")) {}

  [[nodiscard]] std::optional<std::string> read() const {
    std::ifstream file(path_, std::ios::binary);
    std::string check;
    if (!std::getline(file, check)) return std::nullopt;
    std::string binary(std::istreambuf_iterator<char>(file), {});
    if (check != digest(key_ + binary)) return std::nullopt;
    return binary;
  }

  /// By rename, so that another process never reads half a file.
  void write(const std::string& binary) const {
    std::error_code ignored;
    fs::create_directories(path_.parent_path(), ignored);
    const fs::path draft = path_.string() + "." + std::to_string(std::random_device()());
    std::ofstream file(draft, std::ios::binary);
    file << digest(key_ + binary) << '\n' << binary;
    file.close();
    if (file) fs::rename(draft, path_, ignored);
    fs::remove(draft, ignored);
  }

 private:
  std::string key_;
  fs::path path_;
};

std::string cache_key(const cl::Device& device, const std::string& source,
                      const std::string& options) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return platform.getInfo<CL_PLATFORM_NAME>() + '\n' + platform.getInfo<CL_PLATFORM_VERSION>() +
         '\n' + device.getInfo<CL_DEVICE_NAME>() + '\n' + device.getInfo<CL_DEVICE_VERSION>() +
         '\n' + device.getInfo<CL_DRIVER_VERSION>() + '\n' + options + '\n' + source;
}

cl::Program compile(const cl::Context& context, const cl::Device& device, const std::string& source,
                    const std::string& options) {
  cl::Program program(context, source);
  // The bindings' own build() also fetches the log of every device, even on success.
  const cl_int code = clBuildProgram(program(), 1, &device(), options.c_str(), nullptr, nullptr);
  if (code != CL_SUCCESS) {
    throw DeviceError("clBuildProgram failed with " + describe_code(code) + "; the build log:\n" +
                      program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device));
  }
  return program;
}

std::optional<cl::Program> load(const cl::Context& context, const cl::Device& device,
                                const std::string& binary, const std::string& options) try {
  cl::Program program(context, {device}, {{binary.begin(), binary.end()}});
  program.build(device, options.c_str());
  return program;
} catch (const cl::Error&) {
  return std::nullopt;
}

/// Empty if the driver will not give it.
std::string binary_of(const cl::Program& program, const cl::Device& device) try {
  const auto devices = program.getInfo<CL_PROGRAM_DEVICES>();
  const auto binaries = program.getInfo<CL_PROGRAM_BINARIES>();
  for (size_t i = 0; i < devices.size(); ++i) {
    if (devices[i]() == device()) return {binaries[i].begin(), binaries[i].end()};
  }
  return {};
} catch (const cl::Error&) {
  return {};
}

}  // namespace

const cl::Program& ProgramCache::get(std::string_view source) {
  Entry& entry = entry_for(source);
  const std::lock_guard lock(entry.building);
  if (!entry.is_built) {
    entry.program = load_or_compile(std::string(source));
    entry.is_built = true;
  }
  return entry.program;
}

bool ProgramCache::is_built_or_cached(std::string_view source) {
  return entry_for(source).is_built ||
         (!cache_folder().empty() &&
          CacheFile(cache_key(device_, std::string(source), options_)).read());
}

ProgramCache::Entry& ProgramCache::entry_for(std::string_view source) {
  const std::lock_guard lock(mutex_);
  return entries_[source.data()];
}

cl::Program ProgramCache::load_or_compile(const std::string& source) const {
  if (cache_folder().empty()) return compile(context_, device_, source, options_);
  const CacheFile file(cache_key(device_, source, options_));
  if (const auto binary = file.read()) {
    if (auto program = load(context_, device_, *binary, options_)) return *program;
  }
  cl::Program program = compile(context_, device_, source, options_);
  if (const std::string binary = binary_of(program, device_); !binary.empty()) file.write(binary);
  return program;
}

}  // namespace cllookahead::opencl
