#include "engine/opencl/queues.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/core/host_memory.hpp"

namespace cllookahead::opencl {
namespace {

/// Streaming stores need it, and not every driver maps memory so aligned.
constexpr size_t kStagingAlignment = 64;

[[noreturn]] void throw_too_large(size_t needed, const char* what, size_t limit) {
  throw DeviceError("these settings need " + in_mebibytes(needed) + " of device memory" + what +
                    ", and the device allows " + in_mebibytes(limit) + kHowToSaveMemory);
}

}  // namespace

Queues::Queues(Watchdog& watchdog, std::shared_ptr<SharedDevice> device, bool wants_profile)
    : watchdog_(watchdog),
      device_(std::move(device)),
      times_commands_(wants_profile && device_->application_queue()() == nullptr) {
  watchdog_.begin_setup("clCreateCommandQueue");
  const auto new_queue = [&] {
    return cl::CommandQueue(device_->context(), device_->device(),
                            times_commands_ ? CL_QUEUE_PROFILING_ENABLE : 0);
  };
  compute_ = cl::CommandQueue(device_->application_queue());
  if (compute_() == nullptr) compute_ = new_queue();
  uploads_ = new_queue();
  downloads_ = new_queue();
}

void Queues::require_memory(size_t bytes) const {
  if (bytes > device_->memory_bytes()) throw_too_large(bytes, "", device_->memory_bytes());
}

void Queues::require_one_piece(size_t bytes) const {
  watchdog_.begin_setup("clCreateBuffer");
  const size_t limit = device_->device().getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  if (bytes > limit) throw_too_large(bytes, " in one piece", limit);
}

Buffer Queues::allocate(size_t bytes) {
  require_one_piece(bytes);
  profile_.device_bytes += bytes;
  return &buffers_.emplace_back(device_->context(), CL_MEM_READ_WRITE, bytes);
}

std::byte* Queues::pin(size_t bytes) {
  // Mapping such a buffer is how OpenCL 1.2 gives memory that the device can reach directly.
  size_t room = bytes + kStagingAlignment;
  require_one_piece(room);
  cl::Buffer pinned(device_->context(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, room);
  Command map{{}, "clEnqueueMapBuffer", nullptr};
  watchdog_.begin_setup(map.call);
  void* mapping = uploads_.enqueueMapBuffer(pinned, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0, room,
                                            nullptr, &map.event);
  void* aligned = mapping;
  auto* start = static_cast<std::byte*>(std::align(kStagingAlignment, bytes, aligned, room));
  pinned_.emplace(start, Pinned{std::move(pinned), mapping});
  uploads_.flush();
  await(map);
  profile_.pinned_bytes += bytes;
  return start;
}

void Queues::unpin(const std::byte* start) {
  Command unmap{{}, "clEnqueueUnmapMemObject", nullptr};
  watchdog_.begin_setup(unmap.call);
  const auto pinned = pinned_.extract(start);
  uploads_.enqueueUnmapMemObject(pinned.mapped().buffer, pinned.mapped().mapping, nullptr,
                                 &unmap.event);
  uploads_.flush();
  await(unmap);
}

Kernel Queues::kernel(std::string_view program, const char* name, size_t wanted_group,
                      const char* stage) {
  watchdog_.begin_setup("compiling the kernels");
  const cl::Device& device = device_->device();
  cl::Kernel& handle = kernels_.emplace_back(device_->programs().get(program), name);
  const size_t allowed = std::min(handle.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device),
                                  device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0));
  return {&handle, std::bit_floor(std::min(wanted_group, allowed)), stage};
}

// Drivers for CPUs, such as PoCL and Rusticl, compile a kernel at its first launch, and may report
// the commands before it only afterwards.
void Queues::begin_work(const char* step) const {
  const bool may_compile = !device_->info().is_gpu && succeeded_ < first_launches_end_;
  may_compile ? watchdog_.begin_work_with_setup(step) : watchdog_.begin_work(step);
}

void Queues::upload(std::span<const Upload> uploads) {
  for (const Upload& upload : uploads) {
    const auto& [source, width, rows, source_stride, target, target_stride, first_row] = upload;
    const bool is_one_piece = source_stride == target_stride;
    Command write{{}, is_one_piece ? "clEnqueueWriteBuffer" : "clEnqueueWriteBufferRect", "upload"};
    begin_work(write.call);
    const bool is_last = &upload == &uploads.back();
    cl::Event* event = is_last ? &write.event : event_for(write);
    if (is_one_piece) {
      uploads_.enqueueWriteBuffer(*target, CL_FALSE, first_row * target_stride,
                                  (rows - 1) * target_stride + width, source, nullptr, event);
    } else {
      using Triple = cl::array<cl::size_type, 3>;
      uploads_.enqueueWriteBufferRect(*target, CL_FALSE, Triple{0, first_row, 0}, Triple{},
                                      Triple{width, rows, 1}, target_stride, 0, source_stride, 0,
                                      source, nullptr, event);
    }
    if (is_last) unawaited_uploads_.push_back(write.event);
    running_.push_back(std::move(write));
  }
  uploads_.flush();
}

// OpenCL does not promise that the commands behind a failed one fail too, so each gets an event to
// check. NVIDIA is the exception: a fault ends the whole context, and an event for each kernel
// would cost a tenth of the speed.
cl::Event* Queues::event_for(Command& command) const {
  return times_commands_ || !device_->is_nvidia() ? &command.event : nullptr;
}

void Queues::enqueue(const Kernel& kernel, size_t items, size_t jobs) {
  const std::vector<cl::Event> uploads = std::exchange(unawaited_uploads_, {});
  const size_t groups = (items + kernel.group - 1) / kernel.group;
  Command launch{{}, "clEnqueueNDRangeKernel", kernel.stage};
  compute_.enqueueNDRangeKernel(*kernel.handle, cl::NullRange, {groups * kernel.group, jobs},
                                {kernel.group, 1}, &uploads, event_for(launch));
  running_.push_back(std::move(launch));
}

void Queues::download(const StagingBuffer& staging, size_t bytes, bool beside) {
  std::vector<cl::Event> kernels;
  if (beside) {
    begin_work("clEnqueueMarkerWithWaitList");
    compute_.enqueueMarkerWithWaitList(nullptr, &kernels.emplace_back());
    flush();
  }
  Command read{{}, "clEnqueueReadBuffer", "download"};
  begin_work(read.call);
  const cl::CommandQueue& queue = beside ? downloads_ : compute_;
  queue.enqueueReadBuffer(*staging.device, CL_FALSE, 0, bytes, staging.host, &kernels, &read.event);
  if (beside) downloads_.flush();
  running_.push_back(std::move(read));
}

void Queues::flush() {
  begin_work("clFlush");
  compute_.flush();
}

void Queues::poll() {
  if (running_.empty()) return;
  begin_work(running_.front().call);
  retire_finished();
}

void Queues::retire_finished() {
  const uint64_t before = succeeded_;
  while (!running_.empty() && has_succeeded(running_.front())) retire_oldest();
  // Each command has its own time-out.
  if (succeeded_ > before && !running_.empty()) begin_work(running_.front().call);
}

bool Queues::poll_for(uint64_t commands) {
  if (succeeded_ < commands) retire_finished();
  return succeeded_ >= commands;
}

// NVIDIA's clWaitForEvents keeps a core busy, and a pending callback makes its driver spin too, and
// slows every other call. So events are polled.
bool Queues::has_succeeded(const Command& command) {
  if (command.event() == nullptr) return true;  // A later download would show a fault.
  const cl_int status = command.event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  if (status < 0) {
    throw DeviceError(std::string(command.call) + " failed on the device with " +
                      describe_code(status));
  }
  if (status != CL_COMPLETE) return false;
  command.event.wait();  // Returns at once, but only this is a synchronization point.
  return true;
}

void Queues::await(const Command& command) {
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point start = Clock::now(); !has_succeeded(command);) {
    watchdog_.pause(Clock::now() - start);
  }
}

void Queues::retire_oldest() {
  if (const auto& [event, call, stage] = running_.front(); times_commands_ && stage != nullptr) {
    const cl_ulong nanoseconds = event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                 event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    profile_.seconds[stage] += static_cast<double>(nanoseconds) * 1e-9;
  }
  running_.pop_front();
  ++succeeded_;
}

Profile Queues::close() {
  await_idle();
  watchdog_.begin_setup("clEnqueueUnmapMemObject");
  for (const auto& [start, pinned] : pinned_) {
    uploads_.enqueueUnmapMemObject(pinned.buffer, pinned.mapping);
  }
  await_idle();
  return profile_;
}

void Queues::await_idle() {
  for (const cl::CommandQueue* queue : {&uploads_, &compute_, &downloads_}) {
    Command marker{{}, "clEnqueueMarkerWithWaitList", nullptr};
    begin_work(marker.call);
    queue->enqueueMarkerWithWaitList(nullptr, &marker.event);
    queue->flush();
    await(marker);
  }
}

}  // namespace cllookahead::opencl
