#include "engine/opencl/pinned_memory.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/core/host_memory.hpp"
#include "engine/opencl/device_session.hpp"

namespace cllookahead {
namespace {

/// A pool that stays smaller than this is not worth a block that it may never use.
constexpr size_t kPinAheadFrom = 8 << 20;

/// The blocks of the whole process. A frame is found by its address, so it does not matter who
/// asked for its memory, or how that was wrapped, shared or cropped on its way.
class PinnedIndex {
 public:
  /// Never destroyed, as blocks may come back while the process exits.
  static PinnedIndex& get() {
    static auto* const instance = new PinnedIndex;
    return *instance;
  }

  /// Returns whether `bytes` more fit the limits. The system can neither swap nor move pinned
  /// pages, and a driver may reserve as much on the device, where the analysis needs it more.
  bool reserve(size_t bytes, const SharedDevice& device) {
    const std::lock_guard lock(mutex_);
    if (reserved_ + bytes > std::min(host_bytes_ / 8, device.memory_bytes() / 4)) return false;
    reserved_ += bytes;
    return true;
  }

  void release(size_t bytes) {
    const std::lock_guard lock(mutex_);
    reserved_ -= bytes;
  }

  void add(const std::shared_ptr<PinnedBlock>& block, const SharedDevice& device) {
    const std::lock_guard lock(mutex_);
    blocks_[block->bytes.data()] = {block, block->bytes.size(), device.info().handles.context};
  }

  void remove(const std::byte* start) {
    const std::lock_guard lock(mutex_);
    blocks_.erase(start);
  }

  std::shared_ptr<PinnedBlock> find(const SharedDevice& device, std::span<const std::byte> bytes) {
    const std::lock_guard lock(mutex_);
    const auto found = blocks_.lower_bound(bytes.data());
    if (found == blocks_.end()) return nullptr;
    const auto& [start, entry] = *found;
    const bool fits = std::less_equal()(bytes.data() + bytes.size(), start + entry.bytes);
    return fits && entry.context == device.info().handles.context ? entry.block.lock() : nullptr;
  }

 private:
  struct Entry {
    std::weak_ptr<PinnedBlock> block;
    size_t bytes = 0;
    const void* context = nullptr;
  };

  std::mutex mutex_;
  const size_t host_bytes_ = host_memory_limit();
  size_t reserved_ = 0;
  std::map<const std::byte*, Entry, std::greater<>> blocks_;
};

}  // namespace

void PinnedBlock::abandon() {
  const std::lock_guard lock(mutex_);
  if (on_abandon_) on_abandon_();
}

void PinnedBlock::on_abandon(std::function<void()> call) {
  const std::lock_guard lock(mutex_);
  on_abandon_ = std::move(call);
}

PinnedMemory::PinnedMemory(std::shared_ptr<SharedDevice> device, const Timeouts& timeouts,
                           size_t max_bytes)
    : resources_{.device = std::move(device)}, max_bytes_(max_bytes) {
  // The shorter time-out: upstream is blocked meanwhile, and can use ordinary memory instead.
  resources_.timeouts.work = resources_.timeouts.setup = std::min(timeouts.work, timeouts.setup);
}

PinnedMemory::~PinnedMemory() {
  finish_pinning();
  if (session_ && resources_.device->is_lost()) {
    session_->give_up();
  } else {
    PinnedIndex::get().release(pinned_bytes_);
  }
}

std::shared_ptr<PinnedBlock> PinnedMemory::take(size_t bytes) {
  std::byte* start = find_or_pin(bytes);
  if (start == nullptr) return nullptr;
  std::shared_ptr<PinnedBlock> block(new PinnedBlock({start, bytes}),
                                     [home = shared_from_this()](const PinnedBlock* unused) {
                                       PinnedIndex::get().remove(unused->bytes.data());
                                       home->give_back(unused->bytes);
                                       delete unused;
                                     });
  PinnedIndex::get().add(block, *resources_.device);
  return block;
}

std::byte* PinnedMemory::find_or_pin(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (closed_ || !is_usable()) return nullptr;
  recent_sizes_[takes_++ % recent_sizes_.size()] = bytes;
  const auto find_spare = [&] {
    return std::ranges::find(spares_, bytes, &std::span<std::byte>::size);
  };
  if (find_spare() == spares_.end()) finish_pinning();
  if (find_spare() == spares_.end()) {
    free_spares(recent_sizes_);  // The others are from before a change of size.
    start_pinning(bytes, std::launch::deferred);
    finish_pinning();
  }
  const auto spare = find_spare();
  if (spare == spares_.end()) return nullptr;
  std::byte* start = spare->data();
  spares_.erase(spare);
  // Pinning a 1080p frame takes about 1.5 ms, so the next is pinned while this one is filled.
  if (pinned_bytes_ >= kPinAheadFrom && !pinning_.valid() && find_spare() == spares_.end()) {
    start_pinning(bytes, std::launch::async | std::launch::deferred);
  }
  return start;
}

void PinnedMemory::start_pinning(size_t bytes, std::launch policy) {
  if (!is_usable() || bytes > max_bytes_ - pinned_bytes_ ||
      !PinnedIndex::get().reserve(bytes, *resources_.device)) {
    return;
  }
  pinned_bytes_ += bytes;
  pinning_ = std::async(policy, [this, bytes] {
    if (!session_) session_ = std::make_unique<opencl::DeviceSession>(resources_);
    return std::span(session_->pin(bytes), bytes);
  });
}

void PinnedMemory::finish_pinning() noexcept {
  try {
    if (pinning_.valid()) spares_.push_back(pinning_.get());
  } catch (const std::exception&) {
    failed_ = true;  // If it matters, the engine will meet the same fault, and report it.
  }
}

void PinnedMemory::close() noexcept {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  free_spares();
}

void PinnedMemory::give_back(std::span<std::byte> bytes) noexcept {
  const std::lock_guard lock(mutex_);
  spares_.push_back(bytes);
  if (closed_) free_spares();
}

void PinnedMemory::free_spares(std::span<const size_t> kept_sizes) noexcept {
  finish_pinning();
  const auto is_kept = [&](std::span<std::byte> spare) {
    return std::ranges::count(kept_sizes, spare.size()) > 0;
  };
  try {
    for (auto unwanted = spares_.end() - std::partition(spares_.begin(), spares_.end(), is_kept);
         unwanted > 0 && is_usable(); --unwanted, spares_.pop_back()) {
      session_->unpin(spares_.back().data());
      pinned_bytes_ -= spares_.back().size();
      PinnedIndex::get().release(spares_.back().size());
    }
  } catch (const std::exception&) {
    failed_ = true;  // The rest are freed with the session.
  }
}

bool PinnedMemory::is_usable() const { return !failed_ && !resources_.device->is_lost(); }

std::shared_ptr<PinnedBlock> find_pinned(const SharedDevice& device,
                                         std::span<const std::byte> bytes) {
  return PinnedIndex::get().find(device, bytes);
}

}  // namespace cllookahead
