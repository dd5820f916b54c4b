#include "engine/opencl/device_session.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

namespace cllookahead::opencl {
namespace {

/// Small staging buffers are all of one size, so that any of them can serve any table of jobs.
constexpr size_t kSmallestStaging = 64 << 10;
/// Small staging buffers are cut from one pinned slab, as each pinning stalls all the device's
/// streams.
constexpr size_t kStagingSlab = 24 * kSmallestStaging;

/// The list keeps it reachable, so that leak checkers do not report what is kept on purpose.
template <typename Item>
void leak_on_purpose(Item item) {
  struct Kept {
    Item item;
    Kept* before;
  };
  static std::atomic<Kept*> newest;
  auto* kept = new Kept{std::move(item), nullptr};
  kept->before = newest.exchange(kept);
}

}  // namespace

DeviceSession::DeviceSession(const Resources& resources, bool busy_wait)
    : device_(resources.device),
      driver_(resources.timeouts, busy_wait, device_->dispatcher()),
      profile_(resources.profile),
      on_closing_fault_(resources.on_closing_fault) {
  const auto open = [device = resources.device, timed = profile_ != nullptr](Watchdog& watchdog) {
    return std::make_unique<Queues>(watchdog, device, timed);
  };
  queues_ = driver_.run(open).release();
}

DeviceSession::~DeviceSession() {
  if (gave_up_) {
    leak_on_purpose(queues_);
    return;
  }
  drop_fault();
  try {
    const Profile measured = driver_.run([queues = queues_](Watchdog& watchdog) {
      Profile profile = queues->close();
      watchdog.begin_setup("freeing the device's memory");
      delete queues;
      return profile;
    });
    if (profile_ != nullptr) *profile_ = measured;
  } catch (const std::exception& fault) {
    leak_on_purpose(queues_);  // The device may still be using this memory.
    abandon_blocks();
    if (on_closing_fault_) on_closing_fault_(fault.what());
  }
}

void DeviceSession::stop() noexcept {
  drop_fault();
  try {
    call(&Queues::await_idle);
  } catch (const std::exception&) {
    abandon_blocks();
  }
}

void DeviceSession::drop_fault() noexcept {
  try {
    driver_.wait();
  } catch (const std::exception&) {
    // Nobody wants those commands' results any more.
  }
}

void DeviceSession::abandon_blocks() {
  device_->mark_lost();
  release_finished();
  for (const Borrowed& borrowed : borrowed_) {
    for (const auto& block : borrowed.blocks) block->abandon();
  }
  leak_on_purpose(std::exchange(borrowed_, {}));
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

void DeviceSession::upload(const Upload& upload, std::shared_ptr<PinnedBlock> block) {
  uploads_.push_back(upload);
  if (block) uploads_blocks_.blocks.push_back(std::move(block));
  ++commands_;
}

Table DeviceSession::add_table(std::span<const std::byte> bytes, size_t item_bytes) {
  size_t first =
      table_uploads_.empty() ? 0 : (table_uploads_.back().width + item_bytes - 1) / item_bytes;
  if (table_uploads_.empty() || first * item_bytes + bytes.size() > tables_.back().second->bytes) {
    const Lease& staging = tables_.emplace_back(kUnsubmitted, lease(bytes.size())).second;
    table_uploads_.push_back({.source = staging->host, .target = staging->device});
    ++commands_;
    first = 0;
  }
  const Lease& staging = tables_.back().second;
  std::memcpy(staging->host + first * item_bytes, bytes.data(), bytes.size());
  table_uploads_.back().width = first * item_bytes + bytes.size();
  return {staging->device, static_cast<int>(first)};
}

// All uploads go first, so that the kernels wait for the other queue only once.
DeviceSession::Fence DeviceSession::submit() {
  uploads_.insert(uploads_.end(), table_uploads_.begin(), table_uploads_.end());
  table_uploads_.clear();
  if (!uploads_blocks_.blocks.empty()) {
    uploads_blocks_.until = commands_ - recorded_.size();
    borrowed_.push_back(std::exchange(uploads_blocks_, {}));
  }
  for (auto& [until, table] : tables_) until = std::min(until, commands_);
  // Poll first, so that a wait for earlier commands can end while these are enqueued.
  post_poll();
  driver_.post_brief([queues = queues_, uploads = std::exchange(uploads_, {}),
                      commands = std::exchange(recorded_, {})](Watchdog&) {
    if (!uploads.empty()) queues->upload(uploads);
    for (const auto& command : commands) command(*queues);
    queues->flush();
    return true;
  });
  return commands_;
}

void DeviceSession::post_poll() {
  driver_.post_brief([queues = queues_](Watchdog&) {
    queues->poll();
    return true;
  });
}

void DeviceSession::wait(Fence fence) {
  const auto is_reached = [queues = queues_, fence] { return queues->succeeded() >= fence; };
  if (!is_reached()) {
    post_poll();
    driver_.post_brief([queues = queues_, fence](Watchdog&) { return queues->poll_for(fence); });
    driver_.wait(is_reached);
  }
  release_finished();
}

void DeviceSession::wait_until_idle() {
  wait(commands_);
  call(&Queues::await_idle);
}

void DeviceSession::release_finished() {
  while (!borrowed_.empty() && borrowed_.front().until <= queues_->succeeded()) {
    borrowed_.pop_front();
  }
  while (!tables_.empty() && tables_.front().first <= queues_->succeeded()) tables_.pop_front();
}

}  // namespace cllookahead::opencl
