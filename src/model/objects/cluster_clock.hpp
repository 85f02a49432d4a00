// Cluster time: the time in which every stored timestamp and every deadline of the planners is given.
//
// It starts as the first manager's wall time, and from then on advances only with a monotonic clock, so setting a
// machine's clock moves no deadline. store/records.cpp carries it over a restart and from one leader to the next.
// Clients are shown wall time instead, for which the cluster records how far the leader's wall clock was from it.
#pragma once

#include <vector>

#include "base/fields.hpp"
#include "base/time.hpp"

namespace shoal {

// Gives the cluster time from this machine's monotonic clock.
struct ClusterClock {
  Timestamp origin;  // The cluster time at which the monotonic clock read zero.

  static ClusterClock reading(Timestamp time, Instant at) { return {time - at.time_since_epoch()}; }
  Timestamp time_at(Instant instant) const { return origin + instant.time_since_epoch(); }
};

// From the cluster time `since` on, the leader's wall clock was `offset` ahead of the cluster time.
struct ClockOffset {
  Timestamp since;
  Duration offset{};

  bool operator==(const ClockOffset&) const = default;
  static Fields<ClockOffset> fields();
};

// In the order of `since`. Before the first entry, the offset was zero.
using ClockOffsets = std::vector<ClockOffset>;

inline constexpr std::size_t max_clock_offsets = 64;

// What the leader's wall clock read at that cluster time.
Timestamp to_wall_time(const ClockOffsets& offsets, Timestamp cluster_time);

// Appends an entry. Past `max_clock_offsets`, it drops the earlier entry that changed the offset least.
void add_clock_offset(ClockOffsets& offsets, ClockOffset latest);

}  // namespace shoal
