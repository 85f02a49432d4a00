#include "engine/usage.hpp"

#include "io/async/job.hpp"
#include "io/http/url.hpp"
#include "model/labels/swarm.hpp"

namespace shoal::engine {
namespace {

constexpr Duration stats_timeout = 5s;
constexpr std::size_t max_concurrent_stats_calls = 64;

// Counters start again from zero when a link is replaced.
double growth(std::int64_t earlier, std::int64_t later) {
  return static_cast<double>(std::max<std::int64_t>(later - earlier, 0));
}

std::int64_t sum_of_links(const Json& stats, std::string_view counter) {
  std::int64_t sum = 0;
  for (const auto& [name, link] : stats["networks"].members()) sum += link[counter].integer();
  return sum;
}

// As `docker stats` does, it leaves out the page cache that the kernel would drop first.
std::int64_t memory_in_use(const Json& memory, bool is_windows) {
  if (is_windows) return memory["privateworkingset"].integer();
  const Json& details = memory["stats"];
  const Json& inactive = details[details["total_inactive_file"].is_null() ? "inactive_file" : "total_inactive_file"];
  return std::max<std::int64_t>(memory["usage"].integer() - inactive.integer(), 0);
}

Timestamp time_of_stats(const Json& stats) { return parse_timestamp(stats["read"].string()).value_or(Timestamp{}); }

Async<Result<Json>> read_stats(Client& client, std::string container, io::Semaphore& permits) {
  const auto permit = co_await permits.acquire();
  auto call = client.call("GET", fmt::format("/containers/{}/stats?stream=0&one-shot=1", io::escape(container)), {},
                          stats_timeout);
  auto stats = co_await call;
  co_return stats;
}

struct UsageMeasurement {
  Client& client;
  bool is_windows;
  Duration interval;
  io::Semaphore permits{max_concurrent_stats_calls};
  TaskUsages usages;
  Result<> outcome;
};

Async<> measure_container(UsageMeasurement& measurement, TaskId task, std::string container) {
  const auto earlier = co_await read_stats(measurement.client, container, measurement.permits);
  if (earlier) co_await io::sleep_for(measurement.interval);
  Result<Json> later = earlier;
  if (earlier) later = co_await read_stats(measurement.client, container, measurement.permits);
  if (!later && !failed_with(later, ErrorKind::not_found)) measurement.outcome = propagate(later);
  if (later && time_of_stats(*earlier) > Timestamp{} && time_of_stats(*later) > time_of_stats(*earlier))
    measurement.usages[task] = usage_between(*earlier, *later, measurement.is_windows);
}

}  // namespace

Usage usage_between(const Json& earlier, const Json& later, bool is_windows) {
  const double seconds = std::chrono::duration<double>{time_of_stats(later) - time_of_stats(earlier)}.count();
  const double cpu_units_per_second = is_windows ? 1e7 : 1e9;
  const auto cpu_time = [](const Json& stats) { return stats["cpu_stats"]["cpu_usage"]["total_usage"].integer(); };
  const auto rate = [&](std::string_view counter) {
    return static_cast<std::uint64_t>(growth(sum_of_links(earlier, counter), sum_of_links(later, counter)) / seconds);
  };
  return {.cpu = growth(cpu_time(earlier), cpu_time(later)) / cpu_units_per_second / seconds,
          .memory_bytes = static_cast<std::uint64_t>(memory_in_use(later["memory_stats"], is_windows)),
          .received = rate("rx_bytes"),
          .sent = rate("tx_bytes")};
}

Async<Result<TaskUsages>> measure_task_usage(Client& client, Duration interval, std::optional<std::set<TaskId>> only) {
  const auto version = co_await client.negotiate_version();
  if (!version) co_return propagate(version);
  const auto listed = co_await client.call("GET", "/containers/json");
  if (!listed) co_return propagate(listed);
  UsageMeasurement measurement{client, version->os == "windows", interval};
  std::vector<Async<>> containers;
  for (const Json& container : listed->items()) {
    const TaskId task{container["Labels"][swarm_task_id_label].string()};
    if (only ? only->contains(task) : !task.empty())
      containers.push_back(measure_container(measurement, task, container["Id"].string()));
  }
  co_await io::when_all(std::move(containers));
  if (!measurement.outcome) co_return propagate(measurement.outcome);
  co_return std::move(measurement.usages);
}

}  // namespace shoal::engine
