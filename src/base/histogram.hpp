// Counts durations in fixed buckets, as a Prometheus histogram does.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/time.hpp"

namespace shoal {

struct Histogram {
  static constexpr std::array<Duration, 12> bounds{1ms,   5ms,   10ms, 25ms,   50ms, 100ms,
                                                   250ms, 500ms, 1s,   2500ms, 5s,   10s};

  // For each bound, the durations above the one before it and up to it. The last counts those above every bound.
  std::array<std::uint64_t, bounds.size() + 1> counts{};
  Duration sum{};

  void observe(Duration took) {
    ++counts.at(static_cast<std::size_t>(std::ranges::lower_bound(bounds, took) - bounds.begin()));
    sum += took;
  }
};

}  // namespace shoal
