#include "manager/autoscale_loop.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "manager/live_context.hpp"
#include "plan/orchestrator/autoscaler.hpp"

namespace shoal::manager {
namespace {

constexpr Duration autoscale_interval = 5s;
constexpr Duration cpu_answer_timeout = protocol::MeasureCpu::interval + 10s;

// A node is believed only about the tasks that it was asked for.
Async<plan::CpuByTask> measure_cpu(Dispatcher& dispatcher, std::map<NodeId, std::set<TaskId>> tasks) {
  std::map<NodeId, Async<Result<protocol::Reply>>> calls;
  for (const auto& [node, own] : tasks)
    calls.emplace(node, dispatcher.call(node, protocol::MeasureCpu{.tasks = own}, cpu_answer_timeout));
  plan::CpuByTask cpu;
  for (auto& entry : calls) {
    const auto reply = co_await entry.second;
    const auto* measured = reply ? std::get_if<protocol::CpuMeasured>(&reply->message) : nullptr;
    if (measured == nullptr) continue;
    for (const auto& [task, cores] : measured->cores) {
      if (tasks.at(entry.first).contains(task) && cores >= 0) cpu.emplace(task, cores);
    }
  }
  co_return cpu;
}

}  // namespace

Async<> keep_autoscaling(CommitLoop& commit_loop, Dispatcher& dispatcher) {
  plan::Autoscaler autoscaler;
  while (true) {
    const Instant next = io::now() + autoscale_interval;
    auto tasks = plan::tasks_to_measure(commit_loop.durable(), live_context(commit_loop.draft()).now);
    std::erase_if(tasks, [&](const auto& entry) {
      const Node* node = commit_loop.durable().find(entry.first);
      return node == nullptr || !has_feature(node->release, Feature::cpu_reports);
    });
    const plan::CpuByTask cpu = co_await measure_cpu(dispatcher, std::move(tasks));
    const Batch batch = autoscaler.decide(commit_loop.draft(), cpu, live_context(commit_loop.draft()).now);
    for (const auto& [id, service] : batch.writes<Service>())
      log::info("autoscaling {} to {}", service->spec.name,
                counted(service->spec.mode.replicated->replicas, "replica"));
    commit_loop.stage(batch);
    co_await io::sleep_until(next);
  }
}

}  // namespace shoal::manager
