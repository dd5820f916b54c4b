#include "engine/opencl/device_session.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

namespace cllookahead::opencl {
namespace {

/// Small staging buffers are all of one size, so that any of them can serve any table of jobs.
constexpr size_t kSmallestStaging = 64 << 10;
/// They are pinned together, as each pinning holds up all streams on the device.
constexpr size_t kStagingSlab = 24 * kSmallestStaging;

/// The list keeps it reachable, so that leak checkers do not report what is kept on purpose.
template <typename Item>
void keep_for_ever(Item item) {
  struct Kept {
    Item item;
    Kept* before;
  };
  static std::atomic<Kept*> newest;
  auto* kept = new Kept{std::move(item), nullptr};
  kept->before = newest.exchange(kept);
}

}  // namespace

DeviceSession::DeviceSession(const Resources& resources, bool eager)
    : device_(resources.device),
      driver_(resources.timeouts, eager),
      profile_(resources.profile),
      on_closing_fault_(resources.on_closing_fault) {
  const auto open = [device = resources.device, timed = profile_ != nullptr](Watch& watch) {
    return std::make_unique<Queues>(watch, device, timed);
  };
  queues_ = driver_.run(open).release();
}

DeviceSession::~DeviceSession() {
  if (gave_up_) {
    keep_for_ever(queues_);
    return;
  }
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
    device_->mark_lost();
    release_blocks();
    for (const Borrowed& borrowed : borrowed_) {
      for (const auto& block : borrowed.blocks) block->abandon();
    }
    keep_for_ever(std::move(borrowed_));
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

void DeviceSession::unpin(const std::byte* start) {
  driver_.run([queues = queues_, start](Watch&) { queues->unpin(start); });
}

Lease DeviceSession::lease(size_t bytes) {
  bytes = bytes <= 64 * kSmallestStaging ? std::bit_ceil(std::max(bytes, kSmallestStaging)) : bytes;
  for (const Lease& staging : staging_) {
    if (staging.use_count() == 1 && staging->bytes >= bytes && staging->bytes <= 2 * bytes)
      return staging;
  }
  std::byte* host = bytes <= kStagingSlab / 4 ? take_from_slab(bytes) : pin(bytes);
  return staging_.emplace_back(
      std::make_shared<StagingBuffer>(StagingBuffer{host, allocate(bytes), bytes}));
}

std::byte* DeviceSession::take_from_slab(size_t bytes) {
  if (slab_.size() < bytes) slab_ = {pin(kStagingSlab), kStagingSlab};
  return std::exchange(slab_, slab_.subspan(bytes)).data();
}

Kernel DeviceSession::kernel(std::string_view program, const char* name, size_t wanted_group,
                             const char* stage) {
  return driver_.run(
      [=, queues = queues_](Watch&) { return queues->kernel(program, name, wanted_group, stage); });
}

void DeviceSession::upload(const Upload& upload, std::shared_ptr<PinnedBlock> block) {
  uploads_.push_back(upload);
  if (block) uploads_blocks_.blocks.push_back(std::move(block));
  ++commands_;
}

void DeviceSession::clear(Buffer buffer, size_t bytes) {
  record([=](Queues& queues) { queues.clear(buffer, bytes); });
}

void DeviceSession::receive(const StagingBuffer& staging, size_t bytes) {
  record([=](Queues& queues) { queues.receive(staging, bytes); });
}

// All uploads go first, so that the kernels wait for the other queue only once.
DeviceSession::Fence DeviceSession::submit() {
  if (!uploads_blocks_.blocks.empty()) {
    uploads_blocks_.until = commands_ - recorded_.size();
    borrowed_.push_back(std::exchange(uploads_blocks_, {}));
  }
  // Whoever waits for earlier commands can then go on while these are enqueued.
  driver_.post({[queues = queues_](Watch&) { queues->poll(); }});
  driver_.post({[queues = queues_, uploads = std::exchange(uploads_, {}),
                 commands = std::exchange(recorded_, {})](Watch& watch) {
    const auto turn = queues->take_turn();
    if (!uploads.empty()) queues->upload(uploads);
    for (const DriverThread::Task& command : commands) command(watch);
    queues->flush();
  }});
  return commands_;
}

void DeviceSession::wait(Fence fence) {
  const auto is_reached = [queues = queues_, fence] { return queues->succeeded() >= fence; };
  if (!is_reached()) {
    driver_.post({[queues = queues_, fence](Watch&) { queues->wait_for(fence); }});
    driver_.wait(is_reached);
  }
  release_blocks();
}

void DeviceSession::wait_until_idle() {
  driver_.run([queues = queues_, fence = commands_](Watch&) {
    queues->wait_for(fence);
    queues->await_idle();
  });
  release_blocks();
}

void DeviceSession::release_blocks() {
  while (!borrowed_.empty() && borrowed_.front().until <= queues_->succeeded()) {
    borrowed_.pop_front();
  }
}

}  // namespace cllookahead::opencl
