#include "plan/views/invalidation.hpp"

#include <algorithm>

#include "model/labels/host_options.hpp"
#include "model/validate/labels.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/nodes/relay_manager.hpp"
#include "plan/views/derive_view.hpp"

namespace shoal::plan {
namespace {

bool changes_endpoint(const Change<Task>& change) {
  const bool was = change.before && is_endpoint(*change.before);
  const bool is = change.after && is_endpoint(*change.after);
  if (!was || !is) return was || is;
  const auto shown = [](const Task& task) { return std::tuple{is_serving(task), is_starting(task), short_id(task)}; };
  return shown(*change.before) != shown(*change.after);
}

bool changes_load_balancer(const Service& before, const Service& after) {
  return before.meta.version != after.meta.version || before.replacement != after.replacement ||
         before.is_retired != after.is_retired || before.virtual_ips != after.virtual_ips;
}

// What the service adds to the settings in nodes' views: its devices and its local images.
std::vector<std::string> share_of_settings(const Service* service) {
  std::vector<std::string> share;
  if (service == nullptr) return share;
  const ServiceSpec& spec = service->spec;
  for (const Device& device : host_options_of(spec.labels).devices) share.push_back(device.host_path);
  if (!spec.labels.contains(std::string{image_label})) return share;
  share.push_back(local_image_of(spec.labels, spec.task));
  if (const auto& previous = service->previous_spec) share.push_back(local_image_of(previous->labels, previous->task));
  return share;
}

// What the service adds to its tasks' assignments: its login, and all that decides their next image.
auto share_of_assignments(const Service& service) {
  const TaskSpec& spec = service.spec.task;
  return std::tuple{service.registry_auth, spec.container.image, spec.placement,
                    local_image_of(service.spec.labels, spec)};
}

class Invalidator {
 public:
  Invalidator(const Snapshot& snapshot, const Diff& diff, ViewInvalidation& invalidation)
      : snapshot_(snapshot), diff_(diff), invalidation_(invalidation) {}

  void note(const Change<Cluster>& /*change*/) { resync_if(true); }
  void note(const Change<Lease>& /*change*/) { resync_if(true); }
  void note(const Change<VolumeAffinity>& /*change*/) {}
  void note(const Change<VolumeMove>& /*change*/) {}
  void note(const Change<Grant>& /*change*/) {}
  void note(const Change<AuditEntry>& /*change*/) {}
  void note(const Change<StackRevision>& change) {
    resync_if(std::ranges::any_of(change.latest().spec.services, [](const ServiceSpec& spec) {
      return !local_image_of(spec.labels, spec.task).empty();
    }));
  }
  void note(const Change<TaskTemplate>& /*change*/) {}
  void note(const Change<Blob>& change) { resync_if(change.before != nullptr); }

  void note(const Change<Network>& change) {
    const Network& network = change.latest();
    const NetworkIndex& index = snapshot_.network_index();
    // Every node is told whether the cluster has any encrypted network.
    const bool may_be_first_or_last = is_encrypted(network) && index.encrypted().size() <= diff_.of<Network>().size();
    resync_if(network.spec.ingress || may_be_first_or_last);
    note_users_of(network.id);
    for (const NetworkId& member : index.in_group(network_group_of(network))) {
      if (member != network.id) note_users_of(member);
    }
  }

  void note(const Change<AddressForward>& change) {
    for (const AddressForward* forward : {change.before.get(), change.after.get()}) {
      if (forward != nullptr) invalidation_.load_balancers.insert(forward->service);
    }
  }

  void note(const Change<Node>& change) {
    const auto& [before, after] = change;
    if (!before || !after || peer_of(*before) != peer_of(*after) || before->leader_address != after->leader_address ||
        before->leads != after->leads) {
      invalidation_.peers.insert(change.latest().id);
    }
    if (!before || !after) return resync_if(!after || is_manager(*after));
    resync_if(may_change_hub(snapshot_, *before, *after));
    // Templates in tasks' host names may use the node's host name and platform.
    resync_if(before->leads != after->leads || manager_info_of(*before) != manager_info_of(*after) ||
              before->description.hostname != after->description.hostname ||
              before->description.platform != after->description.platform);
  }

  void note(const Change<Service>& change) {
    const auto& [before, after] = change;
    if (before && after && !changes_load_balancer(*before, *after)) return;
    resync_if(share_of_settings(before.get()) != share_of_settings(after.get()));
    for (const Service* service : {before.get(), after.get()}) {
      if (service != nullptr) note_load_balancers_of(*service);
    }
    if (!before) return;
    // Ports decide which nodes are told of the service's tasks, and those tasks' port overrides. The tasks of a
    // removed service take over its names.
    const bool changes_endpoints = !after || before->ports != after->ports;
    const bool changes_assignments = !after || share_of_assignments(*before) != share_of_assignments(*after);
    if (!changes_endpoints && !changes_assignments) return;
    for (const auto& [id, task] : snapshot_.tasks_of(before->id)) {
      if (changes_endpoints && is_endpoint(*task)) invalidation_.endpoints.push_back(id);
      if (changes_assignments && is_assigned(*task)) invalidation_.assignments[task->node].advanced.push_back(id);
    }
  }

  void note(const Change<Task>& change) {
    const Task& task = change.latest();
    if (changes_endpoint(change)) invalidation_.endpoints.push_back(task.id);
    if ((change.before && is_serving(*change.before)) != (change.after && is_serving(*change.after))) {
      if (const Service* service = snapshot_.find(task.service)) note_handover(*service);
    }
    if (!is_assigned(task)) return;
    ViewInvalidation::Assignments& own = invalidation_.assignments[task.node];
    own.advanced.push_back(task.id);
    own.needs_review = own.needs_review || !change.after || !occupies_node(task) || task.is_abandoned;
  }

 private:
  void resync_if(bool condition) { invalidation_.needs_full_resync = invalidation_.needs_full_resync || condition; }

  // Which generation of a service has each name and port depends on all of them, and on their tasks.
  void note_handover(const Service& service) {
    const std::vector<const Service*> generations = snapshot_.generations_of(service);
    if (generations.size() == 1 && generations.front()->id == service.id) return;
    for (const Service* generation : generations) invalidation_.load_balancers.insert(generation->id);
  }

  void note_load_balancers_of(const Service& service) {
    if (!service.ports.empty() || !networks_of(service.spec).empty()) invalidation_.load_balancers.insert(service.id);
    note_handover(service);
    // A deleted service keeps each of its ports only while no other service has it.
    for (const PortConfig& port : service.ports) {
      const std::set<ServiceId>& publishers = snapshot_.port_index().publishers(key_of(port), PublishMode::ingress);
      invalidation_.load_balancers.insert(publishers.begin(), publishers.end());
    }
  }

  void note_users_of(const NetworkId& network) {
    const NetworkIndex& index = snapshot_.network_index();
    resync_if(!index.leases_on(network).empty());
    for (const ServiceId& id : index.services_on(network)) note_load_balancers_of(*snapshot_.find(id));
    std::set<ServiceId> services;
    for (const TaskTemplateId& id : index.task_templates_on(network)) services.insert(snapshot_.find(id)->service);
    for (const ServiceId& service : services) {
      for (const auto& [id, task] : snapshot_.tasks_of(service)) {
        if (is_assigned(*task)) invalidation_.assignments[task->node].needs_review = true;
      }
    }
  }

  const Snapshot& snapshot_;
  const Diff& diff_;
  ViewInvalidation& invalidation_;
};

}  // namespace

bool ViewInvalidation::concerns(const NodeId& node) const {
  return needs_full_resync || !peers.empty() || !endpoints.empty() || !load_balancers.empty() ||
         assignments.contains(node);
}

ViewInvalidation invalidation_of(const Snapshot& snapshot, const Diff& diff) {
  ViewInvalidation invalidation;
  Invalidator invalidator{snapshot, diff, invalidation};
  for_each_kind([&]<class T>() {
    for (const Change<T>& change : diff.of<T>()) invalidator.note(change);
  });
  return invalidation;
}

}  // namespace shoal::plan
