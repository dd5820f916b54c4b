#include <filesystem>
#include <fstream>
#include <set>

#include "engine/lookahead/lookahead.hpp"
#include "engine/opencl/device.hpp"
#include "gst/lib/common/text.hpp"
#include "tools/cllookahead/console.hpp"
#include "tools/cllookahead/verbs/verbs.hpp"

namespace cllookahead::program {
namespace {

/// What to install for each kind of display controller on the PCI bus.
std::set<std::string> driver_advice() {
  const auto number_in = [](const std::filesystem::path& file) {
    unsigned number = 0;
    std::ifstream(file) >> std::hex >> number;
    return number;
  };
  constexpr unsigned kDisplayClass = 0x03;
  constexpr std::pair<unsigned, const char*> kDrivers[] = {
      {0x10de, "An NVIDIA GPU needs nvidia-opencl-icd."},
      {0x8086, "An Intel GPU needs intel-opencl-icd."},
      {0x1002, "An AMD GPU needs ROCm, or mesa-opencl-icd 23.1 with RUSTICL_ENABLE=radeonsi."}};
  std::set<std::string> advice;
  std::error_code no_bus;
  for (const auto& device : std::filesystem::directory_iterator("/sys/bus/pci/devices", no_bus)) {
    if (number_in(device.path() / "class") >> 16 != kDisplayClass) continue;
    for (const auto& [vendor, text] : kDrivers) {
      if (number_in(device.path() / "vendor") == vendor) advice.insert(text);
    }
  }
  return advice;
}

/// Prints a line for each device, and returns the one that the elements would take, or null.
std::shared_ptr<SharedDevice> list_devices(const std::string& selector) {
  const Log log{[](LogLevel, const std::string& line, Origin) { print(line + ".\n"); }};
  return open_device({.selector = selector, .gpu_only = selector.empty(), .log = log}, {});
}

int devices(Options& options) {
  std::string selector;
  options.add_device(selector);
  if (!options.parse().empty()) throw UsageError("This verb takes no file.");
  if (g_ascii_strcasecmp(selector.c_str(), "cpu") == 0) {
    print("No GPU is used, as --device asks. The analysis runs on the CPU.\n");
    return EXIT_SUCCESS;
  }

  std::string reason = "OpenCL lists none that is usable";
  bool has_device = false;
  try {
    if (const Resources resources{.device = list_devices(selector)}; resources.device) {
      has_device = true;
      // A device that is listed may still fail to build the kernels.
      if (prints_to_terminal())
        print("Building the kernels, which takes a while the first time.\n");
      const Lookahead trial({640, 360}, {}, resources);
      const DeviceInfo& device = describe(*resources.device);
      print(format_text("%s used: the analysis runs on %s, %s.\n",
                        device.is_gpu ? "A GPU is" : "No GPU is", device.name.c_str(),
                        selector.empty() ? "the best GPU that OpenCL lists" : "as --device asks"));
      return EXIT_SUCCESS;
    }
  } catch (const DeviceError& error) {
    if (!selector.empty()) throw;
    reason = error.what();
  }
  if (!has_device) {
    for (const std::string& advice : driver_advice()) print(advice + "\n");
    print("A container needs both the GPU and the driver's file in /etc/OpenCL/vendors.\n");
  }
  print("No GPU is used: " + reason + ". The analysis runs on the CPU, with the same results.\n");
  return EXIT_SUCCESS;
}

}  // namespace

const Verb kDevices{"devices", "",
                    "Tell whether a GPU is used, and if not, why.\n"
                    "It lists the OpenCL devices, and builds the kernels on the chosen one.",
                    "cllookahead devices", devices};

}  // namespace cllookahead::program
