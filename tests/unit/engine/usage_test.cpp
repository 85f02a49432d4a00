#include "engine/usage.hpp"

#include <gtest/gtest.h>

namespace shoal::engine {
namespace {

Json stats_at(int second, int cpu_time, int received, std::string_view memory) {
  return Json::parse(fmt::format(R"({{"read":"2026-01-01T00:00:0{}Z","cpu_stats":{{"cpu_usage":{{"total_usage":{}}}}},
      "networks":{{"eth0":{{"rx_bytes":{}}},"eth1":{{"rx_bytes":{}}}}},"memory_stats":{{{}}}}})",
                                 second, cpu_time, received, received, memory))
      .value();
}

TEST(TaskUsage, IsReadInEachSystemsUnits) {
  const Json earlier = stats_at(0, 0, 100, "");
  for (const char* cache : {"inactive_file", "total_inactive_file"}) {
    const Usage usage = usage_between(
        earlier, stats_at(2, 1'000'000'000, 600, fmt::format(R"("usage":900,"stats":{{"{}":200}})", cache)), false);
    EXPECT_EQ(std::tuple(usage.cpu, usage.memory_bytes, usage.received), std::tuple(0.5, 700U, 500U));
  }
  const Usage windows = usage_between(earlier, stats_at(2, 10'000'000, 0, R"("privateworkingset":300)"), true);
  EXPECT_EQ(std::tuple(windows.cpu, windows.memory_bytes, windows.received), std::tuple(0.5, 300U, 0U));
}

}  // namespace
}  // namespace shoal::engine
