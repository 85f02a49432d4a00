// A set of numbers, kept as runs of consecutive ones, so that the next free number is found without counting up to it.
#pragma once

#include <cstdint>
#include <map>

namespace shoal {

class RangeSet {
 public:
  // Both include `last`, and accept numbers that are already in, or already out.
  void insert(std::uint64_t first, std::uint64_t last);
  void erase(std::uint64_t first, std::uint64_t last);

  // The lowest number from `first` on that is not in the set.
  std::uint64_t next_free(std::uint64_t first) const;
  bool overlaps(std::uint64_t first, std::uint64_t last) const;

 private:
  std::map<std::uint64_t, std::uint64_t> runs_;  // Each run's first number, by its last. No two runs touch.
};

}  // namespace shoal
