#include "io/http/memory_budget.hpp"

#include <algorithm>

namespace shoal::io {

MemoryReservation::~MemoryReservation() {
  if (size_ == 0) return;
  budget_.used_ -= size_;
  budget_.changed_at_ = now();
  budget_.released_.notify_all();
}

bool MemoryReservation::try_grow_to(std::size_t size) {
  if (size <= size_) return true;
  const std::size_t others = budget_.used_ - size_;
  if (others != 0 && others + size > budget_.capacity_) return false;
  size_ = size;
  budget_.used_ = others + size;
  budget_.changed_at_ = now();
  return true;
}

Async<bool> MemoryReservation::grow_to(std::size_t size) {
  const Instant latest = now() + max_wait;
  while (!try_grow_to(size)) {
    const Instant deadline = std::min(latest, budget_.changed_at_ + stall_timeout);
    if (now() >= deadline) co_return false;
    co_await budget_.released_.wait_until(deadline);
  }
  co_return true;
}

}  // namespace shoal::io
