#include "engine/opencl/device_session.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <new>
#include <utility>

namespace cllookahead::opencl {
namespace {

/// Small staging buffers are all of one size, so that any of them can serve any table of jobs.
constexpr size_t kSmallestStaging = 64 << 10;

/// The list keeps them reachable, so that leak checkers do not report what is kept on purpose.
void keep_for_ever(Queues* queues) {
  struct Kept {
    Queues* queues;
    Kept* before;
  };
  static std::atomic<Kept*> newest;
  if (auto* kept = new (std::nothrow) Kept{queues, nullptr}) kept->before = newest.exchange(kept);
}

}  // namespace

DeviceSession::DeviceSession(const Resources& resources, bool eager)
    : driver_(resources.timeouts, eager),
      profile_(resources.profile),
      on_closing_fault_(resources.on_closing_fault) {
  const auto open = [device = resources.device, timed = profile_ != nullptr](Watch& watch) {
    return std::make_unique<Queues>(watch, device, timed);
  };
  queues_ = driver_.run(open).release();
}

DeviceSession::~DeviceSession() {
  try {
    driver_.wait();
  } catch (const std::exception&) {
    // Nobody wants those commands' results any more.
  }
  try {
    const Profile measured = driver_.run([queues = queues_](Watch& watch) {
      Profile profile = queues->close();
      watch.begin_setup("freeing the device's memory");
      delete queues;
      return profile;
    });
    if (profile_ != nullptr) *profile_ = measured;
  } catch (const std::exception& fault) {
    keep_for_ever(queues_);  // What is still running cannot be known.
    if (on_closing_fault_) on_closing_fault_(fault.what());
  }
}

void DeviceSession::require_memory(size_t bytes) {
  driver_.run([queues = queues_, bytes](Watch&) { queues->require_memory(bytes); });
}

Buffer DeviceSession::allocate(size_t bytes) {
  return driver_.run([queues = queues_, bytes](Watch&) { return queues->allocate(bytes); });
}

std::byte* DeviceSession::pin(size_t bytes) {
  return driver_.run([queues = queues_, bytes](Watch&) { return queues->pin(bytes); });
}

Lease DeviceSession::lease(size_t bytes) {
  bytes = bytes <= 64 * kSmallestStaging ? std::bit_ceil(std::max(bytes, kSmallestStaging)) : bytes;
  for (const Lease& staging : staging_) {
    if (staging.use_count() == 1 && staging->bytes >= bytes && staging->bytes <= 2 * bytes)
      return staging;
  }
  return staging_.emplace_back(
      std::make_shared<StagingBuffer>(driver_.run([queues = queues_, bytes](Watch&) {
        return StagingBuffer{queues->pin(bytes), queues->allocate(bytes), bytes};
      })));
}

Kernel DeviceSession::kernel(std::string_view program, const char* name, size_t wanted_group,
                             const char* stage) {
  return driver_.run(
      [=, queues = queues_](Watch&) { return queues->kernel(program, name, wanted_group, stage); });
}

void DeviceSession::upload(std::span<const std::byte> pinned, Buffer target, size_t offset) {
  record([=](Queues& queues) { queues.upload(pinned, target, offset); });
}

void DeviceSession::clear(Buffer buffer, size_t bytes) {
  record([=](Queues& queues) { queues.clear(buffer, bytes); });
}

void DeviceSession::receive(const StagingBuffer& staging, size_t bytes) {
  record([=](Queues& queues) { queues.receive(staging, bytes); });
}

DeviceSession::Fence DeviceSession::submit() {
  recorded_.emplace_back([queues = queues_](Watch&) { queues->flush(); });
  driver_.post(std::exchange(recorded_, {}));
  return commands_;
}

void DeviceSession::wait(Fence fence) {
  if (queues_->succeeded() >= fence) return;
  driver_.run([queues = queues_, fence](Watch&) { queues->wait_for(fence); });
}

void DeviceSession::wait_until_idle() {
  driver_.run([queues = queues_, fence = commands_](Watch&) {
    queues->wait_for(fence);
    queues->await_idle();
  });
}

}  // namespace cllookahead::opencl
