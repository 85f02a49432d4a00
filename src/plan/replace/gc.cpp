#include "plan/replace/gc.hpp"

#include <algorithm>

#include "model/state/blob_history.hpp"

namespace shoal::plan {
namespace {

bool includes(const std::vector<NetworkAttachment>& attachments, const NetworkId& network) {
  return std::ranges::count(attachments, network, &NetworkAttachment::target) > 0;
}

// Whether the template has a task that has not ended, even if it was told to stop.
bool has_unfinished_task(const Snapshot& snapshot, const TaskTemplate& task_template) {
  return std::ranges::any_of(snapshot.tasks_of(task_template.service), [&](const auto& entry) {
    const Task& task = *entry.second;
    return task.task_template == task_template.id && !is_terminal(task.status.state) && !task.is_abandoned;
  });
}

template <class Test>
bool any_service(const Snapshot& snapshot, Test passes) {
  return std::ranges::any_of(snapshot.all<Service>(), [&](const auto& entry) { return passes(*entry.second); });
}

template <class Test>
bool any_task_template_in_use(const Snapshot& snapshot, Test passes) {
  return std::ranges::any_of(snapshot.all<TaskTemplate>(), [&](const auto& entry) {
    return passes(*entry.second) && has_unfinished_task(snapshot, *entry.second);
  });
}

// Whether a service or a task uses this edition. A previous spec and a stack revision count, because a rollback
// restores its content too.
bool is_pinned(const Snapshot& snapshot, const Blob& archived) {
  const auto pins_it = [&](const TaskSpec& spec, const Pins& pins) {
    return refers_to(spec, archived.edition_of) && pinned_edition(pins, archived.edition_of) == archived.edition;
  };
  const auto may_run_it = [&](const Service& service) {
    return pins_it(service.spec.task, service.pins) ||
           (service.previous_spec && pins_it(service.previous_spec->task, service.previous_pins));
  };
  const auto may_restore_it = [&](const auto& entry) {
    return pinned_edition(entry.second->spec.editions, archived.edition_of) == archived.edition &&
           entry.second->spec.editions.contains(archived.edition_of);
  };
  return snapshot.find(archived.edition_of) != nullptr &&
         (any_service(snapshot, may_run_it) || std::ranges::any_of(snapshot.all<StackRevision>(), may_restore_it) ||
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
  const auto attaches = [&](const ServiceId& id) { return attaches_to(snapshot.find(id)->spec, network.id); };
  const auto is_in_use = [&](const TaskTemplateId& id) {
    const TaskTemplate& task_template = *snapshot.find(id);
    return snapshot.find(task_template.service) != nullptr && has_unfinished_task(snapshot, task_template);
  };
  const NetworkIndex& index = snapshot.network_index();
  return std::ranges::any_of(index.services_on(network.id), attaches) ||
         std::ranges::any_of(index.task_templates_on(network.id), is_in_use);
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
