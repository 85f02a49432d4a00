#include "plan/replace/gc.hpp"

#include <algorithm>

#include "model/state/blob_history.hpp"

namespace shoal::plan {
namespace {

bool includes(const std::vector<NetworkAttachment>& attachments, const NetworkId& network) {
  return std::ranges::count(attachments, network, &NetworkAttachment::target) > 0;
}

template <class Test>
bool any_service(const Snapshot& snapshot, Test passes) {
  return std::ranges::any_of(snapshot.all<Service>(), [&](const auto& entry) { return passes(*entry.second); });
}

// Whether any task template passes the test and has a task that has not ended, even if it was told to stop.
template <class Test>
bool any_task_template_in_use(const Snapshot& snapshot, Test passes) {
  return std::ranges::any_of(snapshot.all<TaskTemplate>(), [&](const auto& entry) {
    const TaskTemplate& task_template = *entry.second;
    const auto uses_it = [&](const auto& task) {
      return task.second->task_template == task_template.id && !is_terminal(task.second->status.state) &&
             !task.second->is_abandoned;
    };
    return passes(task_template) && std::ranges::any_of(snapshot.tasks_of(task_template.service), uses_it);
  });
}

// Whether a service or a task uses this edition. A previous spec counts, because a rollback restores its content too.
bool is_pinned(const Snapshot& snapshot, const Blob& archived) {
  const auto pins_it = [&](const TaskSpec& spec, const Pins& pins) {
    return refers_to(spec, archived.edition_of) && pinned_edition(pins, archived.edition_of) == archived.edition;
  };
  const auto may_run_it = [&](const Service& service) {
    return pins_it(service.spec.task, service.pins) ||
           (service.previous_spec && pins_it(service.previous_spec->task, service.previous_pins));
  };
  return snapshot.find(archived.edition_of) != nullptr &&
         (any_service(snapshot, may_run_it) ||
          any_task_template_in_use(snapshot, [&](const TaskTemplate& task_template) {
            return pins_it(task_template.spec, task_template.pins);
          }));
}

bool is_recent(const Snapshot& snapshot, const Blob& archived) {
  const Blob* current = snapshot.find(archived.edition_of);
  if (current == nullptr || is_deleted(*current)) return false;
  const auto is_newer = [&](const Blob* other) { return other->meta.version > archived.meta.version; };
  const auto newer = std::ranges::count_if(earlier_editions(snapshot, current->id), is_newer);
  return std::cmp_less(newer + 1, kept_editions);
}

}  // namespace

bool attaches_to(const ServiceSpec& spec, const NetworkId& network) {
  return includes(spec.task.networks, network) || includes(spec.networks, network);
}

bool refers_to(const TaskSpec& spec, const BlobId& blob) {
  return std::ranges::count(blob_references(spec.container), blob, &BlobReference::id) > 0;
}

bool is_needed(const Snapshot& snapshot, const Network& network) {
  const auto attaches = [&](const TaskTemplate& task_template) {
    return snapshot.find(task_template.service) != nullptr && includes(task_template.spec.networks, network.id);
  };
  return any_service(snapshot, [&](const Service& service) { return attaches_to(service.spec, network.id); }) ||
         any_task_template_in_use(snapshot, attaches);
}

bool is_needed(const Snapshot& snapshot, const Blob& blob) {
  if (!blob.edition_of.empty()) return is_recent(snapshot, blob) || is_pinned(snapshot, blob);
  const auto refers = [&](const TaskTemplate& task_template) {
    return snapshot.find(task_template.service) != nullptr && refers_to(task_template.spec, blob.id);
  };
  return any_service(snapshot, [&](const Service& service) { return refers_to(service.spec.task, blob.id); }) ||
         any_task_template_in_use(snapshot, refers);
}

Batch erase_unneeded(const Snapshot& snapshot, const Tombstones& tombstones) {
  Batch batch;
  for (const NetworkId& id : tombstones.networks) {
    if (!is_needed(snapshot, *snapshot.find(id))) batch.erase(id);
  }
  for (const BlobId& id : tombstones.blobs) {
    if (!is_needed(snapshot, *snapshot.find(id))) batch.erase(id);
  }
  return batch;
}

}  // namespace shoal::plan
