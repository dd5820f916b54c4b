// Clover throws and catches an exception while it is loaded. In a process that loaded libstdc++
// first and GStreamer's libunwind later, as Python does after importing NumPy, libstdc++ throws
// with libgcc's unwinder and Clover would resume with libunwind's, which crashes. Loaded with its
// own dependencies first, it uses libgcc's too.
#include "engine/opencl/clover.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <cstring>

namespace cllookahead::opencl {
namespace {

bool has_two_unwinders() {
  // The program's handle searches what a newly loaded library would see first.
  Dl_info owner{};
  link_map* library = nullptr;
  void* resume = dlsym(dlopen(nullptr, RTLD_LAZY), "_Unwind_Resume");
  if (resume == nullptr ||
      dladdr1(resume, &owner, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) == 0 ||
      std::strstr(owner.dli_fname, "/libunwind") == nullptr) {
    return false;
  }
  while ((library = library->l_prev) != nullptr) {
    if (std::strstr(library->l_name, "/libstdc++") != nullptr) return true;
  }
  return false;
}

}  // namespace

void load_clover_safely() {
  // Like every driver, it stays loaded.
  [[maybe_unused]] static void* const driver =
      std::getenv("OCL_ICD_VENDORS") == nullptr && has_two_unwinders()
          ? dlopen("libMesaOpenCL.so.1", RTLD_NOW | RTLD_DEEPBIND)
          : nullptr;
}

}  // namespace cllookahead::opencl
