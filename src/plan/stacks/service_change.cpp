#include "plan/stacks/service_change.hpp"

#include <algorithm>

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "model/state/outdated.hpp"
#include "plan/stacks/history.hpp"
#include "plan/stacks/spec_differences.hpp"

namespace shoal::plan {
namespace {

std::uint64_t count_live_tasks(const Snapshot& snapshot, const Service& service) {
  return std::ranges::count_if(snapshot.tasks_of(service.id), [](const auto& entry) { return is_live(*entry.second); });
}

std::string effect_on_job(const Service& job) {
  if (job.schedule)
    return fmt::format("next runs at {}", format_to_second(job.schedule->next_tick.value_or(Timestamp{})));
  return job.has_restored_spec ? "does not run" : "runs";
}

std::string effect_of_update(const Snapshot& snapshot, const Service& before, const Service& after) {
  OutdatedCheck is_outdated{snapshot, after};
  std::uint64_t restarted = std::ranges::count_if(snapshot.tasks_of(after.id), [&](const auto& entry) {
    return is_live(*entry.second) && is_outdated(*entry.second);
  });
  const std::uint64_t had = before.spec.mode.replicated.value_or(Replicated{}).replicas;
  const std::uint64_t has = after.spec.mode.replicated.value_or(Replicated{}).replicas;
  if (after.spec.mode.replicated) restarted = std::min(restarted, has);
  std::string effect = restarted > 0 ? "restarts " + counted(restarted, "task") : "restarts nothing";
  if (had != has)
    effect += (has > had ? ", starts " + counted(has - had, "task") : ", stops " + counted(had - has, "task"));
  return effect;
}

std::string effect_of_change(const Snapshot& snapshot, const Service* before, const Service* after) {
  if (after == nullptr) return "stops " + counted(count_live_tasks(snapshot, *before), "task");
  if (after->job_status) return effect_on_job(*after);
  if (before != nullptr && before->id == after->id) return effect_of_update(snapshot, *before, *after);
  const auto& replicated = after->spec.mode.replicated;
  std::string starts = replicated ? "starts " + counted(replicated->replicas, "task") : "starts a task on each node";
  if (before == nullptr) return starts;
  return fmt::format("{}, then stops {}", starts, counted(count_live_tasks(snapshot, *before), "task"));
}

std::vector<std::string> details_of_update(const Snapshot& snapshot, const Service& before, const Service& after) {
  auto details =
      describe_differences(with_network_names(before.spec, snapshot), with_network_names(after.spec, snapshot));
  std::set<BlobId> seen;
  for (const BlobReference* reference : blob_references(after.spec.task.container)) {
    const bool has_new_content =
        pinned_edition(before.pins, reference->id) != pinned_edition(after.pins, reference->id);
    if (has_new_content && seen.insert(reference->id).second) details.push_back("~ the content of " + reference->name);
  }
  if (before.registry_auth != after.registry_auth) details.emplace_back("~ the registry login");
  return details;
}

}  // namespace

StackChange describe_service_change(const Snapshot& snapshot, const Service* before, const Service* after) {
  StackChange change{.kind = "service",
                     .name = (after != nullptr ? after : before)->spec.name,
                     .effect = effect_of_change(snapshot, before, after)};
  if (before == nullptr || after == nullptr) {
    change.action = after != nullptr ? StackAction::create : StackAction::remove;
  } else {
    change.action = before->id == after->id ? StackAction::update : StackAction::replace;
    change.details = details_of_update(snapshot, *before, *after);
  }
  return change;
}

std::string summarize_changes(const std::vector<StackChange>& changes) {
  constexpr std::size_t max_size = 200;
  std::map<StackAction, std::vector<std::string_view>> by_action;
  for (const StackChange& change : changes) {
    if (change.action != StackAction::keep) by_action[change.action].push_back(change.name);
  }
  std::vector<std::string> parts;
  parts.reserve(by_action.size());
  for (const auto& [action, objects] : by_action) parts.push_back(fmt::format("{} {}", action, join(objects, ", ")));
  return parts.empty() ? "no change" : without_middle(join(parts, "; "), max_size);
}

}  // namespace shoal::plan
