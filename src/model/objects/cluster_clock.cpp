#include "model/objects/cluster_clock.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace shoal {

Timestamp to_wall_time(const ClockOffsets& offsets, Timestamp cluster_time) {
  const auto later = std::ranges::upper_bound(offsets, cluster_time, {}, &ClockOffset::since);
  return later == offsets.begin() ? cluster_time : cluster_time + std::prev(later)->offset;
}

void add_clock_offset(ClockOffsets& offsets, ClockOffset latest) {
  std::erase_if(offsets, [&](const ClockOffset& known) { return known.since >= latest.since; });
  if (offsets.size() >= max_clock_offsets) {
    const auto change_made_by = [&](const ClockOffset& entry) {
      return std::chrono::abs(entry.offset - (&entry == offsets.data() ? Duration{} : std::prev(&entry)->offset));
    };
    offsets.erase(std::ranges::min_element(offsets, {}, change_made_by));
  }
  offsets.push_back(latest);
}

Fields<ClockOffset> ClockOffset::fields() {
  return {field<&ClockOffset::since>("Since"), field<&ClockOffset::offset>("Offset")};
}

}  // namespace shoal
