#include "engine/opencl/session.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "engine/host_memory.hpp"

namespace cllookahead::opencl {
namespace {

/// Small mirrors are all of one size, so that any of them can serve any table of jobs.
constexpr size_t kSmallestMirror = 64 << 10;

/// Streaming stores need it, and not every driver maps memory so aligned.
constexpr size_t kMirrorAlignment = 64;

[[noreturn]] void throw_too_large(size_t needed, const char* what, size_t limit) {
  throw DeviceError("these settings need " + in_mebibytes(needed) + " of device memory" + what +
                    ", and the device allows " + in_mebibytes(limit) +
                    "; lower depth, bframes or the picture size");
}

}  // namespace

struct Session::Objects {
  struct Pinned {
    cl::Buffer buffer;
    void* mapping;
    std::shared_ptr<Mirror> mirror;
  };

  std::shared_ptr<SharedDevice> device;
  cl::CommandQueue compute;
  cl::CommandQueue uploads;
  std::vector<cl::Buffer> buffers;
  std::vector<Pinned> pinned;
  Objects* abandoned_before = nullptr;
};

Session::Session(std::shared_ptr<SharedDevice> device, std::chrono::milliseconds timeout,
                 Profile* profile)
    : objects_(std::make_unique<Objects>()),
      timeout_(timeout),
      profile_(device->application_queue()() == nullptr ? profile : nullptr) {
  const auto new_queue = [&] {
    return cl::CommandQueue(device->context(), device->device(),
                            profile_ != nullptr ? CL_QUEUE_PROFILING_ENABLE : 0);
  };
  objects_->compute = cl::CommandQueue(device->application_queue());
  if (objects_->compute() == nullptr) objects_->compute = new_queue();
  objects_->uploads = new_queue();
  objects_->device = std::move(device);
}

Session::~Session() {
  try {
    if (!unresponsive_) {
      wait_until_idle();
      for (const auto& [buffer, mapping, mirror] : objects_->pinned) {
        objects_->uploads.enqueueUnmapMemObject(buffer, mapping);
      }
      wait_until_idle();
      return;
    }
  } catch (const std::exception&) {
    // What is still running cannot be known, which is as bad as no answer.
  }
  // The list keeps them reachable, so that leak checkers do not report what is kept on purpose.
  static std::atomic<Objects*> abandoned;
  objects_->abandoned_before = abandoned.exchange(objects_.get());
  std::ignore = objects_.release();
}

void Session::wait_until_idle() {
  for (const cl::CommandQueue& queue : {objects_->uploads, objects_->compute}) {
    cl::Event marker;
    queue.enqueueMarkerWithWaitList(nullptr, &marker);
    queue.flush();
    wait({{marker, "clEnqueueMarkerWithWaitList"}});
  }
}

cl::CommandQueue& Session::queue() { return objects_->compute; }

void Session::require_memory(size_t bytes) const {
  const size_t limit = objects_->device->device().getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  if (bytes > limit) throw_too_large(bytes, "", limit);
}

cl::Buffer Session::allocate(size_t bytes) {
  const size_t limit = objects_->device->device().getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  if (bytes > limit) throw_too_large(bytes, " in one piece", limit);
  if (profile_ != nullptr) profile_->device_bytes += bytes;
  return objects_->buffers.emplace_back(objects_->device->context(), CL_MEM_READ_WRITE, bytes);
}

Lease Session::lease(size_t bytes) {
  bytes = bytes <= 64 * kSmallestMirror ? std::bit_ceil(std::max(bytes, kSmallestMirror)) : bytes;
  for (const auto& [buffer, mapping, mirror] : objects_->pinned) {
    if (mirror.use_count() == 1 && mirror->bytes >= bytes && mirror->bytes <= 2 * bytes)
      return mirror;
  }
  auto mirror = std::make_shared<Mirror>(Mirror{nullptr, allocate(bytes), bytes});
  // Mapping such a buffer is how OpenCL 1.2 gives memory that the device can reach directly.
  size_t room = bytes + kMirrorAlignment;
  const cl::Buffer pinned(objects_->device->context(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                          room);
  cl::Event mapped;
  void* mapping = objects_->uploads.enqueueMapBuffer(pinned, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE,
                                                     0, room, nullptr, &mapped);
  objects_->pinned.push_back({pinned, mapping, mirror});
  mirror->host = static_cast<std::byte*>(std::align(kMirrorAlignment, bytes, mapping, room));
  objects_->uploads.flush();
  wait({{mapped, "clEnqueueMapBuffer"}});
  if (profile_ != nullptr) profile_->pinned_bytes += bytes;
  return mirror;
}

Kernel Session::kernel(const cl::Program& program, const char* name, size_t wanted_group,
                       const char* stage) const {
  const cl::Device& device = objects_->device->device();
  const cl::Kernel handle(program, name);
  const size_t allowed = std::min(handle.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device),
                                  device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0));
  return {handle, std::bit_floor(std::min(wanted_group, allowed)), stage};
}

// An event costs NVIDIA's driver a few microseconds, so commands get one only where it is needed.
cl::Event* Session::timed(const char* stage) {
  return profile_ != nullptr ? &timed_.emplace_back(stage, cl::Event()).second : nullptr;
}

void Session::upload(const Mirror& mirror, size_t offset, size_t bytes) {
  cl::Event written;
  objects_->uploads.enqueueWriteBuffer(mirror.device, CL_FALSE, offset, bytes, mirror.host + offset,
                                       nullptr, &written);
  if (cl::Event* event = timed("upload")) *event = cl::Event(written);
  fence_.emplace_back(written, "clEnqueueWriteBuffer");
  unawaited_uploads_.push_back(std::move(written));
}

void Session::enqueue(const Kernel& kernel, size_t items, size_t jobs) {
  const std::vector<cl::Event> uploads = std::exchange(unawaited_uploads_, {});
  if (!uploads.empty()) objects_->uploads.flush();
  const size_t groups = (items + kernel.group - 1) / kernel.group;
  queue().enqueueNDRangeKernel(kernel.handle, cl::NullRange, {groups * kernel.group, jobs},
                               {kernel.group, 1}, &uploads, timed(kernel.stage));
}

void Session::clear(const cl::Buffer& buffer, size_t bytes) {
  queue().enqueueFillBuffer(buffer, cl_uint{0}, 0, bytes);
}

void Session::receive(const Mirror& mirror, size_t bytes) {
  cl::Event read;
  queue().enqueueReadBuffer(mirror.device, CL_FALSE, 0, bytes, mirror.host, nullptr, &read);
  if (cl::Event* event = timed("download")) *event = cl::Event(read);
  fence_.emplace_back(read, "clEnqueueReadBuffer");
}

Session::Fence Session::submit() {
  queue().flush();
  return std::exchange(fence_, {});
}

void Session::wait(const Fence& fence) {
  for (const Completion& completion : fence) {
    if (completion.wait_for(timeout_)) continue;
    unresponsive_ = true;
    throw DeviceError("the device timed out: " + std::string(completion.call()) +
                      " was not complete after " + std::to_string(timeout_.count()) + " ms");
  }
  add_to_profile();
}

void Session::add_to_profile() {
  for (; !timed_.empty(); timed_.pop_front()) {
    const auto& [stage, event] = timed_.front();
    if (event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() != CL_COMPLETE) break;
    const cl_ulong nanoseconds = event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                 event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    profile_->seconds[stage] += static_cast<double>(nanoseconds) * 1e-9;
  }
}

}  // namespace cllookahead::opencl
