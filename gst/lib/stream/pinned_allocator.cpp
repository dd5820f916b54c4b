#include "gst/lib/stream/pinned_allocator.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "gst/lib/common/subclass.hpp"

namespace cllookahead {
namespace {

struct AllocatorState {
  explicit AllocatorState(GstAllocator* /*allocator*/) {}
  std::shared_ptr<PinnedMemory> memory;
};
using PinnedAllocator = Subclass<GstAllocator, GstAllocatorClass, AllocatorState>;

struct BlockMemory {
  GstMemory base;
  guint8* bytes;
  std::shared_ptr<PinnedBlock> block;  ///< Null in a share, whose parent has it.
};

BlockMemory& block_memory_of(GstMemory* memory) { return *reinterpret_cast<BlockMemory*>(memory); }

GstMemory* wrap_block(GstAllocator* allocator, const std::shared_ptr<PinnedBlock>& block,
                      gsize size, const GstAllocationParams& params, gsize align) {
  const gsize whole = params.prefix + size + params.padding;
  void* start = block->bytes.data();
  size_t room = block->bytes.size();
  auto* bytes = static_cast<guint8*>(std::align(align + 1, whole, start, room));
  if ((params.flags & GST_MEMORY_FLAG_ZERO_PREFIXED) != 0) std::memset(bytes, 0, params.prefix);
  if ((params.flags & GST_MEMORY_FLAG_ZERO_PADDED) != 0) {
    std::memset(bytes + params.prefix + size, 0, params.padding);
  }
  GstMemory* memory = &(new BlockMemory{{}, bytes, block})->base;
  gst_memory_init(memory, params.flags, allocator, nullptr, whole, align, params.prefix, size);
  // Once the block is abandoned it is read-only, so mapping its buffer for writing gives a copy.
  block->on_abandon(
      [memory] { g_atomic_int_or(&GST_MINI_OBJECT_FLAGS(memory), GST_MEMORY_FLAG_READONLY); });
  return memory;
}

GstMemory* allocate_pinned(GstAllocator* allocator, gsize size, GstAllocationParams* params) {
  const gsize align = params->align | gst_memory_alignment;
  try {
    PinnedMemory& memory = *PinnedAllocator::state_of(allocator).memory;
    if (const auto block = memory.take(params->prefix + size + params->padding + align)) {
      return wrap_block(allocator, block, size, *params, align);
    }
  } catch (const std::exception& error) {
    GST_WARNING_OBJECT(allocator, "no pinned memory: %s", error.what());
  }
  return gst_allocator_alloc(nullptr, size, params);
}

void free_pinned(GstAllocator* /*allocator*/, GstMemory* memory) {
  const std::unique_ptr<BlockMemory> unused(&block_memory_of(memory));
  if (unused->block) unused->block->on_abandon(nullptr);
}

gpointer map_pinned(GstMemory* memory, gsize /*size*/, GstMapFlags /*flags*/) {
  return block_memory_of(memory).bytes;
}

gsize size_of_part(const GstMemory* memory, gssize offset, gssize size) {
  return size >= 0 ? size : std::max<gssize>(static_cast<gssize>(memory->size) - offset, 0);
}

GstMemory* share_pinned(GstMemory* memory, gssize offset, gssize size) {
  GstMemory* parent = memory->parent != nullptr ? memory->parent : memory;
  GstMemory* part = &(new BlockMemory{{}, block_memory_of(memory).bytes, nullptr})->base;
  gst_memory_init(part, GST_MEMORY_FLAG_READONLY, memory->allocator, parent, memory->maxsize,
                  memory->align, memory->offset + offset, size_of_part(memory, offset, size));
  return part;
}

// libav's decoders keep their reference frames mapped for writing, so they send copies of those. A
// copy of a whole memory is pinned too. A copy of a part is not a frame, and gets system memory.
GstMemory* copy_pinned(GstMemory* memory, gssize offset, gssize size) {
  const gsize bytes = size_of_part(memory, offset, size);
  const bool is_whole = memory->parent == nullptr && bytes == memory->size;
  GstAllocationParams params{.align = memory->align};
  if (is_whole) params.padding = memory->maxsize - bytes;
  GstMemory* copy = gst_allocator_alloc(is_whole ? memory->allocator : nullptr, bytes, &params);
  GstMapInfo target;
  if (copy == nullptr || !gst_memory_map(copy, &target, GST_MAP_WRITE)) return copy;
  std::memcpy(target.data, block_memory_of(memory).bytes + memory->offset + offset, bytes);
  gst_memory_unmap(copy, &target);
  return copy;
}

void init_allocator_class(GstAllocatorClass* allocator_class) {
  allocator_class->alloc = allocate_pinned;
  allocator_class->free = free_pinned;
}

}  // namespace

ObjectPtr<GstAllocator> make_pinned_allocator(std::shared_ptr<PinnedMemory> memory) {
  static const GType type =
      PinnedAllocator::define<init_allocator_class>(GST_TYPE_ALLOCATOR, "GstClPinnedAllocator");
  ObjectPtr<GstAllocator> allocator(
      GST_ALLOCATOR(gst_object_ref_sink(g_object_new(type, nullptr))));
  PinnedAllocator::state_of(allocator.get()).memory = std::move(memory);
  allocator->mem_type = GST_ALLOCATOR_SYSMEM;  // vp9dec copies each frame of any other type.
  allocator->mem_map = map_pinned;
  allocator->mem_unmap = [](GstMemory*) {};
  allocator->mem_share = share_pinned;
  allocator->mem_copy = copy_pinned;
  return allocator;
}

}  // namespace cllookahead
