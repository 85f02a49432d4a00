// The label shoal.autoscale: the bounds and the CPU target of a service's number of replicas.
#pragma once

#include "base/error.hpp"
#include "model/objects/task_spec.hpp"

namespace shoal {

inline constexpr std::string_view autoscale_label = "shoal.autoscale";

struct AutoscalePolicy {
  std::uint64_t min = 1;
  std::uint64_t max = 0;
  std::uint64_t cpu_percent = 0;  // Of a task's reservation, or else of its limit, or else of one core.
  Duration cooldown = 5min;       // For how long fewer replicas must have been enough before any is removed.

  // Such as "min=2,max=10,cpu=70%".
  [[nodiscard]] static Result<AutoscalePolicy> parse(std::string_view text);

  bool operator==(const AutoscalePolicy&) const = default;
};

std::optional<AutoscalePolicy> autoscale_policy_of(const Labels& service_labels);

// What one task is meant to use, and what it can use at most, in cores.
struct CpuTarget {
  double cores = 0;
  std::optional<double> limit;
};
CpuTarget cpu_target_of(const AutoscalePolicy& policy, const TaskSpec& task);

}  // namespace shoal
