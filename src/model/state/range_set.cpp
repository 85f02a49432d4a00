#include "model/state/range_set.hpp"

#include <algorithm>

namespace shoal {

void RangeSet::insert(std::uint64_t first, std::uint64_t last) {
  auto run = runs_.lower_bound(first == 0 ? 0 : first - 1);
  while (run != runs_.end() && run->second <= last + 1) {
    first = std::min(first, run->second);
    last = std::max(last, run->first);
    run = runs_.erase(run);
  }
  runs_.emplace_hint(run, last, first);
}

void RangeSet::erase(std::uint64_t first, std::uint64_t last) {
  auto run = runs_.lower_bound(first);
  while (run != runs_.end() && run->second <= last) {
    const auto [run_last, run_first] = *run;
    run = runs_.erase(run);
    if (run_first < first) runs_.emplace_hint(run, first - 1, run_first);
    if (run_last > last) runs_.emplace_hint(run, run_last, last + 1);
  }
}

std::uint64_t RangeSet::next_free(std::uint64_t first) const {
  const auto run = runs_.lower_bound(first);
  return run != runs_.end() && run->second <= first ? run->first + 1 : first;
}

bool RangeSet::overlaps(std::uint64_t first, std::uint64_t last) const {
  const auto run = runs_.lower_bound(first);
  return run != runs_.end() && run->second <= last;
}

}  // namespace shoal
