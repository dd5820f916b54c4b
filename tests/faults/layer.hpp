// An OpenCL layer that passes the real device off as a GPU, and makes it fail on demand. The ICD
// loader takes it from $OPENCL_LAYERS; a test links to the same library to steer it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace cllookahead::faults {

inline constexpr const char* kDeviceName = "Faulty device";
inline constexpr const char* kFlawedName = "Flawed device";
inline constexpr const char* kBuildLogText = "the_layer_rejects_this_program";

enum class Fault {
  kNone,
  kFailedCall,     ///< That one call returns CL_OUT_OF_RESOURCES.
  kLostDevice,     ///< So does every call after it.
  kFailedEvent,    ///< That command's event fails, but none behind it. A read reads nothing.
  kSilence,        ///< That kernel or upload never starts, nor anything queued behind it.
  kBlockedDriver,  ///< That call never returns, nor does any after it, on any thread.
};

/// What is wrong with the platform's first device, which then also claims to be the largest.
enum class Flaw { kNone, kOldVersion, kOldLanguage, kNoCompiler, kUnavailable };

struct Behaviour {
  Fault fault = Fault::kNone;
  std::string call;  ///< The fault comes with the `nth` call, from 1, whose name starts like this.
  int nth = 0;

  bool is_gpu = true;
  Flaw flaw = Flaw::kNone;
  bool rejects_source = false;
  bool holds_compiler = false;  ///< Compiling from source waits for another behaviour.
  std::string driver_version = "1";
  uint64_t memory_bytes = 0;  ///< 0 leaves the real size.
};

struct Record {
  std::map<std::string, int> calls;
  std::string faulted_call;      ///< Empty until the fault has come.
  int kernels_before_fault = 0;  ///< All so far, if it has not.
  std::map<void*, int> kernels_by_queue;
  /// Uploads to a buffer whose last kernel had not been waited for.
  int writes_to_busy_buffers = 0;
  std::set<const void*> uploaded;  ///< Where each upload began.
};

/// Also clears the record.
void behave(const Behaviour& behaviour);
Record record();
/// How many buffers are mapped, which is how memory is pinned.
int mapped_buffers();

}  // namespace cllookahead::faults
