#include "tests/faults/layer.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_layer.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string_view>
#include <thread>
#include <tuple>
#include <type_traits>
#include <vector>

namespace cllookahead::faults {
namespace {

cl_icd_dispatch driver;   // The next layer down.
cl_icd_dispatch altered;  // With the changes below.
cl_icd_dispatch exposed;  // With counting and failing on top.

struct State {
  std::mutex mutex;
  Behaviour behaviour;
  Record record;
  int matching_calls = 0;
  std::vector<cl_event> gates;  ///< What silenced queues wait for, for ever.
  std::set<cl_event> failed;    ///< Retained, so that no later event has their address.
  std::map<cl_kernel, std::map<cl_uint, cl_mem>> arguments;  ///< Those that may be buffers.
  std::map<cl_mem, cl_event> busy;
  int mapped = 0;
};

// Never destroyed: the driver's threads may still call in while the process exits.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

Behaviour behaviour() {
  const std::lock_guard lock(state().mutex);
  return state().behaviour;
}

/// The fault that the current call suffers; read by the altered calls.
thread_local Fault current_fault = Fault::kNone;

Fault count_call(std::string_view name) {
  const std::lock_guard lock(state().mutex);
  auto& [mutex, behaviour, record, matching_calls, gates, failed, arguments, busy, mapped] =
      state();
  if (name == "clEnqueueMapBuffer") ++mapped;
  if (name == "clEnqueueUnmapMemObject") --mapped;
  ++record.calls[std::string(name)];
  if (!record.faulted_call.empty()) {
    const bool lasts =
        behaviour.fault == Fault::kLostDevice || behaviour.fault == Fault::kBlockedDriver;
    return lasts ? behaviour.fault : Fault::kNone;
  }
  if (name.starts_with(behaviour.call) && ++matching_calls == behaviour.nth) {
    record.faulted_call = name;
    return behaviour.fault;
  }
  record.kernels_before_fault += name == "clEnqueueNDRangeKernel";
  return Fault::kNone;
}

/// Picks a command's own event from among its call's arguments.
template <typename Argument>
void fail_if_event(Argument argument) {
  if constexpr (std::is_same_v<Argument, cl_event*>) {
    if (current_fault != Fault::kFailedEvent || argument == nullptr) return;
    driver.clRetainEvent(*argument);
    const std::lock_guard lock(state().mutex);
    state().failed.insert(*argument);
  }
}

template <auto Entry, typename Result, typename... Arguments>
void intercept(Result (*&slot)(Arguments...), const char* entry_name) {
  static const std::string_view name = entry_name;
  slot = [](Arguments... arguments) -> Result {
    current_fault = count_call(name);
    while (current_fault == Fault::kBlockedDriver)
      std::this_thread::sleep_for(std::chrono::hours(1));
    if (current_fault != Fault::kFailedCall && current_fault != Fault::kLostDevice) {
      const Result result = (altered.*Entry)(arguments...);
      (fail_if_event(arguments), ...);
      return result;
    }
    if constexpr (std::is_same_v<Result, cl_int>) {
      return CL_OUT_OF_RESOURCES;
    } else {
      cl_int* code = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
      if (code != nullptr) *code = CL_OUT_OF_RESOURCES;
      return nullptr;
    }
  };
}

cl_int answer(const void* data, size_t bytes, size_t room, void* out, size_t* needed) {
  if (needed != nullptr) *needed = bytes;
  if (out == nullptr) return CL_SUCCESS;
  if (room < bytes) return CL_INVALID_VALUE;
  std::memcpy(out, data, bytes);
  return CL_SUCCESS;
}

bool is_first(cl_device_id device) {
  cl_platform_id platform = nullptr;
  cl_device_id first = nullptr;
  driver.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(platform), &platform, nullptr);
  driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &first, nullptr);
  return device == first;
}

/// Nothing where the flaw does not show.
std::optional<cl_int> answer_flawed(Flaw flaw, cl_device_info what, size_t room, void* out,
                                    size_t* needed) {
  const auto text = [&](const char* value) {
    return answer(value, std::strlen(value) + 1, room, out, needed);
  };
  const auto number = [&](cl_uint value) {
    return answer(&value, sizeof(value), room, out, needed);
  };
  if (what == CL_DEVICE_NAME) return text(kFlawedName);
  if (what == CL_DEVICE_MAX_COMPUTE_UNITS) return number(10'000);
  if (what == CL_DEVICE_VERSION && flaw == Flaw::kOldVersion) return text("OpenCL 1.1 Mesa");
  if (what == CL_DEVICE_OPENCL_C_VERSION && flaw == Flaw::kOldLanguage) return text("OpenCL C 1.1");
  if (what == CL_DEVICE_COMPILER_AVAILABLE && flaw == Flaw::kNoCompiler) return number(CL_FALSE);
  if (what == CL_DEVICE_AVAILABLE && flaw == Flaw::kUnavailable) return number(CL_FALSE);
  return std::nullopt;
}

cl_int get_device_info(cl_device_id device, cl_device_info what, size_t room, void* out,
                       size_t* needed) {
  const Behaviour wanted = behaviour();
  if (wanted.flaw != Flaw::kNone && is_first(device)) {
    if (const auto code = answer_flawed(wanted.flaw, what, room, out, needed)) return *code;
  }
  const cl_device_type type = wanted.is_gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
  if (what == CL_DEVICE_TYPE) return answer(&type, sizeof(type), room, out, needed);
  if (what == CL_DEVICE_NAME || what == CL_DRIVER_VERSION) {
    const std::string text = what == CL_DEVICE_NAME ? kDeviceName : wanted.driver_version;
    return answer(text.c_str(), text.size() + 1, room, out, needed);
  }
  if (what == CL_DEVICE_GLOBAL_MEM_SIZE && wanted.memory_bytes > 0) {
    return answer(&wanted.memory_bytes, sizeof(cl_ulong), room, out, needed);
  }
  return driver.clGetDeviceInfo(device, what, room, out, needed);
}

cl_int get_event_info(cl_event event, cl_event_info what, size_t room, void* out, size_t* needed) {
  const cl_int failure = CL_OUT_OF_RESOURCES;
  if (const std::lock_guard lock(state().mutex);
      what == CL_EVENT_COMMAND_EXECUTION_STATUS && state().failed.contains(event)) {
    return answer(&failure, sizeof(failure), room, out, needed);
  }
  return driver.clGetEventInfo(event, what, room, out, needed);
}

// An event's status alone is no synchronization point.
cl_int wait_for_events(cl_uint count, const cl_event* events) {
  const cl_int code = driver.clWaitForEvents(count, events);
  const std::lock_guard lock(state().mutex);
  std::erase_if(state().busy, [&](const auto& use) {
    return std::count(events, events + count, use.second) > 0;
  });
  return code;
}

cl_int set_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
  if (const std::lock_guard lock(state().mutex); bytes == sizeof(cl_mem)) {
    std::memcpy(&state().arguments[kernel][index], value, bytes);
  }
  return driver.clSetKernelArg(kernel, index, bytes, value);
}

/// Under the lock.
void silence_if_due(cl_command_queue queue) {
  if (current_fault != Fault::kSilence) return;
  cl_context context = nullptr;
  driver.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(context), &context, nullptr);
  const cl_event* gate = &state().gates.emplace_back(driver.clCreateUserEvent(context, nullptr));
  driver.clEnqueueBarrierWithWaitList(queue, 1, gate, nullptr);
}

void note_upload(cl_command_queue queue, cl_mem buffer, const void* in) {
  const std::lock_guard lock(state().mutex);
  if (state().busy.contains(buffer)) ++state().record.writes_to_busy_buffers;
  state().record.uploaded.insert(in);
  silence_if_due(queue);
}

cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                    size_t bytes, const void* in, cl_uint waits, const cl_event* wait_list,
                    cl_event* event) {
  note_upload(queue, buffer, in);
  return driver.clEnqueueWriteBuffer(queue, buffer, blocking, offset, bytes, in, waits, wait_list,
                                     event);
}

cl_int write_rows(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t* origin,
                  const size_t* in_origin, const size_t* region, size_t stride, size_t slice,
                  size_t in_stride, size_t in_slice, const void* in, cl_uint waits,
                  const cl_event* wait_list, cl_event* event) {
  note_upload(queue, buffer, in);
  return driver.clEnqueueWriteBufferRect(queue, buffer, blocking, origin, in_origin, region, stride,
                                         slice, in_stride, in_slice, in, waits, wait_list, event);
}

cl_program create_program(cl_context context, cl_uint count, const char** texts,
                          const size_t* lengths, cl_int* code) {
  while (behaviour().holds_compiler) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (!behaviour().rejects_source)
    return driver.clCreateProgramWithSource(context, count, texts, lengths, code);
  const std::string source = std::string("#error ") + kBuildLogText + "\n";
  const char* text = source.c_str();
  return driver.clCreateProgramWithSource(context, 1, &text, nullptr, code);
}

cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                   size_t bytes, void* out, cl_uint waits, const cl_event* wait_list,
                   cl_event* event) {
  if (current_fault != Fault::kFailedEvent) {
    return driver.clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, out, waits, wait_list,
                                      event);
  }
  return driver.clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
}

cl_int launch_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t* offset, const size_t* items, const size_t* group, cl_uint waits,
                     const cl_event* wait_list, cl_event* event) {
  {
    const std::lock_guard lock(state().mutex);
    ++state().record.kernels_by_queue[queue];
    silence_if_due(queue);
  }
  const cl_int code = driver.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group,
                                                    waits, wait_list, event);
  const std::lock_guard lock(state().mutex);
  for (const auto& [index, buffer] : state().arguments[kernel]) {
    if (event != nullptr) state().busy[buffer] = *event;
  }
  return code;
}

void build_tables() {
  altered = exposed = driver;
  altered.clGetDeviceInfo = get_device_info;
  altered.clGetEventInfo = get_event_info;
  altered.clWaitForEvents = wait_for_events;
  altered.clCreateProgramWithSource = create_program;
  altered.clEnqueueReadBuffer = read_buffer;
  altered.clSetKernelArg = set_argument;
  altered.clEnqueueWriteBuffer = write_buffer;
  altered.clEnqueueWriteBufferRect = write_rows;
  altered.clEnqueueNDRangeKernel = launch_kernel;

#define INTERCEPT(entry) intercept<&cl_icd_dispatch::entry>(exposed.entry, #entry)
  INTERCEPT(clBuildProgram);
  INTERCEPT(clCreateBuffer);
  INTERCEPT(clCreateCommandQueue);
  INTERCEPT(clCreateContext);
  INTERCEPT(clCreateKernel);
  INTERCEPT(clCreateProgramWithBinary);
  INTERCEPT(clCreateProgramWithSource);
  INTERCEPT(clEnqueueMapBuffer);
  INTERCEPT(clEnqueueMarkerWithWaitList);
  INTERCEPT(clEnqueueNDRangeKernel);
  INTERCEPT(clEnqueueReadBuffer);
  INTERCEPT(clEnqueueUnmapMemObject);
  INTERCEPT(clEnqueueWriteBuffer);
  INTERCEPT(clEnqueueWriteBufferRect);
  INTERCEPT(clFlush);
  INTERCEPT(clGetCommandQueueInfo);
  INTERCEPT(clGetContextInfo);
  INTERCEPT(clGetDeviceIDs);
  INTERCEPT(clGetDeviceInfo);
  INTERCEPT(clGetEventInfo);
  INTERCEPT(clGetEventProfilingInfo);
  INTERCEPT(clGetKernelWorkGroupInfo);
  INTERCEPT(clGetPlatformIDs);
  INTERCEPT(clGetPlatformInfo);
  INTERCEPT(clGetProgramBuildInfo);
  INTERCEPT(clGetProgramInfo);
  INTERCEPT(clReleaseCommandQueue);
  INTERCEPT(clReleaseContext);
  INTERCEPT(clReleaseDevice);
  INTERCEPT(clReleaseEvent);
  INTERCEPT(clReleaseKernel);
  INTERCEPT(clReleaseMemObject);
  INTERCEPT(clReleaseProgram);
  INTERCEPT(clRetainCommandQueue);
  INTERCEPT(clRetainContext);
  INTERCEPT(clRetainDevice);
  INTERCEPT(clRetainEvent);
  INTERCEPT(clRetainKernel);
  INTERCEPT(clRetainMemObject);
  INTERCEPT(clRetainProgram);
  INTERCEPT(clSetKernelArg);
  INTERCEPT(clWaitForEvents);
#undef INTERCEPT
}

}  // namespace

void behave(const Behaviour& behaviour) {
  const std::lock_guard lock(state().mutex);
  state().behaviour = behaviour;
  state().record = {};
  state().matching_calls = 0;
  state().arguments.clear();
  state().busy.clear();
}

Record record() {
  const std::lock_guard lock(state().mutex);
  return state().record;
}

int mapped_buffers() {
  const std::lock_guard lock(state().mutex);
  return state().mapped;
}

}  // namespace cllookahead::faults

using namespace cllookahead::faults;

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  return answer(&version, sizeof(version), param_value_size, param_value, param_value_size_ret);
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                   cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret) {
  *num_entries_ret = std::min<cl_uint>(num_entries, sizeof(driver) / sizeof(void*));
  std::memcpy(&driver, target_dispatch, *num_entries_ret * sizeof(void*));
  build_tables();
  *layer_dispatch_ret = &exposed;
  return CL_SUCCESS;
}
