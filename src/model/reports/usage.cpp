#include "model/reports/usage.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/access/visibility.hpp"

namespace shoal {
namespace {

constexpr double nano_cpus_per_core = 1e9;

void add_task_to(UsageRow& row, const Usage& usage) {
  ++row.tasks;
  row.usage.cpu += usage.cpu;
  row.usage.memory_bytes += usage.memory_bytes;
  row.usage.received += usage.received;
  row.usage.sent += usage.sent;
}

UsageRow row_with_limits(std::string name, std::int64_t nano_cpus, std::int64_t memory_bytes) {
  return {.name = std::move(name),
          .cpu_limit = static_cast<double>(nano_cpus) / nano_cpus_per_core,
          .memory_limit = static_cast<std::uint64_t>(memory_bytes)};
}

}  // namespace

UsageReport summarize_usage(const Snapshot& snapshot, const std::map<NodeId, Result<TaskUsages>>& answers,
                            const Rights& rights) {
  UsageReport report;
  std::map<std::string, UsageRow> services;
  for (const auto& [id, answer] : answers) {
    const Node* node = snapshot.find(id);
    if (node == nullptr) continue;
    const NodeDescription& host = node->description;
    UsageRow& total = report.nodes.emplace_back(
        row_with_limits(host.hostname, host.resources.nano_cpus, host.resources.memory_bytes));
    if (!answer) total.error = answer.error().message;
    for (const auto& [task_id, usage] : answer.value_or(TaskUsages{})) {
      const Task* task = snapshot.find(task_id);
      if (task == nullptr || task->node != id || !may_see(rights, *task, snapshot)) continue;
      const TaskTemplate& task_template = snapshot.task_template_of(*task);
      const auto limits =
          task_template.spec.resources.value_or(ResourceRequirements{}).limits.value_or(ResourceLimits{});
      UsageRow& row = report.tasks.emplace_back(
          row_with_limits(task_name(*task, task_template), limits.nano_cpus, limits.memory_bytes));
      row.node = host.hostname;
      UsageRow& service = services.try_emplace(task_template.service_name, task_template.service_name).first->second;
      for (UsageRow* sum : {&row, &service, &total}) add_task_to(*sum, usage);
    }
  }
  for (auto& [name, row] : services) report.services.push_back(std::move(row));
  for (auto* rows : {&report.nodes, &report.services, &report.tasks})
    std::ranges::sort(*rows, {},
                      [](const UsageRow& row) { return std::pair{-row.usage.cpu, std::string_view{row.name}}; });
  return report;
}

Fields<Usage> Usage::fields() {
  return {field<&Usage::cpu>("CPU", always), field<&Usage::memory_bytes>("MemoryBytes", always),
          field<&Usage::received>("ReceivedBytesPerSecond", always), field<&Usage::sent>("SentBytesPerSecond", always)};
}

Fields<UsageRow> UsageRow::fields() {
  return {field<&UsageRow::name>("Name"),           field<&UsageRow::node>("Node"),
          field<&UsageRow::tasks>("Tasks", always), field<&UsageRow::usage>("Usage", always),
          field<&UsageRow::cpu_limit>("CPULimit"),  field<&UsageRow::memory_limit>("MemoryLimitBytes"),
          field<&UsageRow::error>("Error")};
}

Fields<UsageReport> UsageReport::fields() {
  return {field<&UsageReport::nodes>("Nodes", always), field<&UsageReport::services>("Services", always),
          field<&UsageReport::tasks>("Tasks", always)};
}

}  // namespace shoal
