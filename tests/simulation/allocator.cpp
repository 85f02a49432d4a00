// Replaces operator new, because malloc would take a fifth of the time. Small blocks come from one free list for each
// size, and are never given back. That is safe because the simulation has one thread. ASan keeps its own allocator.
#ifndef __SANITIZE_ADDRESS__

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

namespace shoal::simulation {
namespace {

constexpr std::size_t block_alignment = alignof(std::max_align_t);
constexpr std::size_t max_block_size = 4096;
constexpr std::size_t slab_size = 32 << 10;
constexpr std::size_t slab_count = 16 << 10;

struct FreeBlock {
  FreeBlock* next;
};

// All blocks of a slab have the same size class, which is their size in units of the alignment.
struct Slabs {
  alignas(block_alignment) std::array<std::byte, slab_count * slab_size> memory;
  std::array<std::uint16_t, slab_count> size_classes;
  std::array<FreeBlock*, max_block_size / block_alignment + 2> free_lists;
  std::size_t used;
};

Slabs slabs;

void push_free_block(std::size_t size_class, void* block) {
  slabs.free_lists[size_class] = new (block) FreeBlock{slabs.free_lists[size_class]};
}

// False if all slabs are in use.
bool add_slab(std::size_t size_class) {
  if (slabs.used == slab_count) return false;
  const std::size_t slab = slabs.used++;
  slabs.size_classes[slab] = static_cast<std::uint16_t>(size_class);
  const std::size_t size = size_class * block_alignment;
  for (std::size_t offset = 0; offset + size <= slab_size; offset += size)
    push_free_block(size_class, &slabs.memory[slab * slab_size + offset]);
  return true;
}

void* allocate_block(std::size_t size) {
  const std::size_t size_class = size / block_alignment + 1;
  if (size <= max_block_size && (slabs.free_lists[size_class] != nullptr || add_slab(size_class)))
    return std::exchange(slabs.free_lists[size_class], slabs.free_lists[size_class]->next);
  void* block = std::malloc(size);
  if (block == nullptr) std::abort();
  return block;
}

void free_block(void* block) {
  const std::uintptr_t offset = std::bit_cast<std::uintptr_t>(block) - std::bit_cast<std::uintptr_t>(&slabs.memory);
  if (offset >= slabs.memory.size()) return std::free(block);
  push_free_block(slabs.size_classes[offset / slab_size], block);
}

}  // namespace
}  // namespace shoal::simulation

void* operator new(std::size_t size) { return shoal::simulation::allocate_block(size); }
void operator delete(void* block) noexcept { shoal::simulation::free_block(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { shoal::simulation::free_block(block); }

#endif
