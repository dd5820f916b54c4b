#include "engine/core/host_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <vector>

#include "engine/core/errors.hpp"

namespace cllookahead {
namespace {

constexpr size_t kMebibyte = 1 << 20;
constexpr size_t kHugePage = 2 * kMebibyte;

/// The tightest limit of this process's control group and its parents, or `limit` if that is less.
size_t within_control_group(size_t limit) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      size_t bytes = 0;
      if (std::ifstream("/sys/fs/cgroup" / group / "memory.max") >> bytes) {
        limit = std::min(limit, bytes);
      }
      if (group.empty()) break;
    }
  }
  return limit;
}

}  // namespace

size_t host_memory_limit() {
  size_t limit = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit cap{};
    if (getrlimit(resource, &cap) == 0) limit = std::min<size_t>(limit, cap.rlim_cur);
  }
  return within_control_group(limit);
}

std::string in_mebibytes(size_t bytes) {
  return std::to_string((bytes + kMebibyte - 1) / kMebibyte) + " MiB";
}

size_t require_host_memory(size_t bytes) {
  const size_t limit = host_memory_limit();
  if (bytes <= limit) return bytes;
  throw MemoryError("these settings need " + in_mebibytes(bytes) +
                    " of host memory, and there are " + in_mebibytes(limit) + kHowToSaveMemory);
}

void require_address_space(size_t bytes) {
  // Threads yet to allocate will each reserve 64 MiB for malloc, but only if there is room.
  const size_t needed = bytes + std::min(bytes, 256 * kMebibyte);
  // Mapping is the only exact test. Untouched pages cost nothing.
  void* trial = mmap(nullptr, needed, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) {
    throw MemoryError("these settings need " + in_mebibytes(needed) +
                      " more of host memory, which does not fit in the " +
                      in_mebibytes(host_memory_limit()) + " that this process may have" +
                      kHowToSaveMemory);
  }
  munmap(trial, needed);
}

void* allocate_large(size_t bytes) {
  const bool huge = bytes >= 4 * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : 64, bytes) != 0) {
    throw MemoryError("could not get " + in_mebibytes(bytes) + " of host memory" +
                      kHowToSaveMemory);
  }
  // Huge pages save TLB misses, as a block's rows span several small pages. Failure is harmless.
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

struct BlockPool::Spares {
  static constexpr size_t kMaxBlocks = 128;
  Spares() { blocks.reserve(kMaxBlocks); }
  std::mutex mutex;
  std::vector<std::unique_ptr<std::byte[]>> blocks;
};

BlockPool::BlockPool(size_t block_bytes)
    : block_bytes_(block_bytes), spares_(std::make_shared<Spares>()) {}

std::shared_ptr<std::byte[]> BlockPool::take() const {
  std::unique_ptr<std::byte[]> block;
  if (const std::lock_guard lock(spares_->mutex); !spares_->blocks.empty()) {
    block = std::move(spares_->blocks.back());
    spares_->blocks.pop_back();
  }
  if (!block) block = std::make_unique_for_overwrite<std::byte[]>(block_bytes_);
  return {block.release(), [home = std::weak_ptr(spares_)](std::byte* bytes) {
            std::unique_ptr<std::byte[]> returned(bytes);
            const auto spares = home.lock();
            if (!spares) return;
            const std::lock_guard lock(spares->mutex);
            if (spares->blocks.size() < Spares::kMaxBlocks)
              spares->blocks.push_back(std::move(returned));
          }};
}

}  // namespace cllookahead
