// Reserving the host's memory up front, so that a shortage is an error and not a killed process.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>

namespace cllookahead {

inline constexpr const char* kHowToSaveMemory =
    "; lower the picture size, or cllookahead's depth or bframes";

/// For messages: "1234 MiB".
std::string in_mebibytes(size_t bytes);

/// The machine's memory, or the tightest limit on this process.
size_t host_memory_limit();

/// Returns `bytes`, or throws MemoryError if that is more than `host_memory_limit()`.
size_t require_host_memory(size_t bytes);

/// Throws MemoryError if `bytes` more would not fit under this process's own limits, as set by
/// `ulimit -v` or `-d`, beside what it has mapped already.
void require_address_space(size_t bytes);

/// Throws MemoryError. Free the result with std::free.
void* allocate_large(size_t bytes);

/// A thread-safe pool of uninitialised blocks of one size, which may outlive it. malloc would
/// return blocks this large to the system, and fault each page in again.
class BlockPool {
 public:
  explicit BlockPool(size_t block_bytes);
  [[nodiscard]] std::shared_ptr<std::byte[]> take() const;

 private:
  struct Spares;
  size_t block_bytes_;
  std::shared_ptr<Spares> spares_;
};

/// Equal, uninitialised slots in one allocation. Pages that are never written cost nothing.
template <typename Item>
class SlotArray {
 public:
  SlotArray(size_t slots, size_t items_each)
      : items_each_(items_each),
        items_(static_cast<Item*>(allocate_large(slots * items_each * sizeof(Item)))) {}

  Item* operator[](size_t slot) const { return items_.get() + slot * items_each_; }

 private:
  struct Free {
    void operator()(Item* items) const { std::free(items); }
  };
  size_t items_each_;
  std::unique_ptr<Item, Free> items_;
};

}  // namespace cllookahead
