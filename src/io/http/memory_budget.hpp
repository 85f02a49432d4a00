// Bounds the memory that a server's connections hold together.
#pragma once

#include "io/async/sync.hpp"

namespace shoal::io {

class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t capacity) : capacity_(capacity) {}
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;

  std::size_t capacity() const { return capacity_; }

 private:
  friend class MemoryReservation;

  std::size_t capacity_;
  std::size_t used_ = 0;
  Instant changed_at_;  // When memory was last reserved or released.
  Condition released_;
};

// A part of a budget, held until this is destroyed. The budget must outlive it. A reservation that has the budget to
// itself may exceed the capacity, so that nothing is refused for its own size.
class MemoryReservation {
 public:
  // Waiting in line is of no use once the holders have kept their memory unchanged for this long.
  static constexpr Duration stall_timeout = 5s;
  static constexpr Duration max_wait = 30s;

  explicit MemoryReservation(MemoryBudget& budget) : budget_(budget) {}
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;
  ~MemoryReservation();

  // Returns whether the reservation now covers `size` bytes.
  [[nodiscard]] bool try_grow_to(std::size_t size);
  // The same, but waits for others to release their memory.
  Async<bool> grow_to(std::size_t size);

 private:
  MemoryBudget& budget_;
  std::size_t size_ = 0;
};

}  // namespace shoal::io
