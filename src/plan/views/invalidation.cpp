#include "plan/views/invalidation.hpp"

#include <algorithm>

#include "plan/nodes/leadership.hpp"
#include "plan/views/derive_view.hpp"

namespace shoal::plan {
namespace {

bool changes_endpoint(const Change<Task>& change) {
  const bool was = change.before && is_endpoint(*change.before);
  const bool is = change.after && is_endpoint(*change.after);
  if (!was || !is) return was || is;
  return is_serving(*change.before) != is_serving(*change.after) || short_id(*change.before) != short_id(*change.after);
}

class Invalidator {
 public:
  Invalidator(const Snapshot& snapshot, ViewInvalidation& invalidation)
      : snapshot_(snapshot), invalidation_(invalidation) {}

  void note(const Change<Cluster>& /*change*/) { resync_if(true); }
  void note(const Change<Lease>& /*change*/) { resync_if(true); }
  void note(const Change<VolumeAffinity>& /*change*/) {}
  void note(const Change<TaskTemplate>& /*change*/) {}
  void note(const Change<Blob>& change) { resync_if(change.before != nullptr); }

  void note(const Change<Network>& change) {
    resync_if(change.before || change.after->spec.ingress || is_encrypted(*change.after) ||
              !change.after->group_id.empty());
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
    // Templates in tasks' host names may use the node's host name and platform.
    resync_if(before->leads != after->leads || manager_info_of(*before) != manager_info_of(*after) ||
              before->description.hostname != after->description.hostname ||
              before->description.platform != after->description.platform);
  }

  void note(const Change<Service>& change) {
    const auto& [before, after] = change;
    if (before) {
      return resync_if(!after || before->meta.version != after->meta.version ||
                       before->replacement != after->replacement || before->is_retired != after->is_retired ||
                       before->virtual_ips != after->virtual_ips);
    }
    // It may take over from a predecessor, or take the port of a deleted service.
    const auto has_gone = [](const auto& entry) { return is_deleted(*entry.second); };
    resync_if(is_being_replaced(after->id) ||
              (!after->ports.empty() && std::ranges::any_of(snapshot_.all<Service>(), has_gone)));
    if (!after->ports.empty() || !networks_of(after->spec).empty()) invalidation_.load_balancers.insert(after->id);
  }

  void note(const Change<Task>& change) {
    const Task& task = change.latest();
    if (changes_endpoint(change)) {
      invalidation_.endpoints.push_back(task.id);
      resync_if(is_being_replaced(task.service));
    }
    if (!is_assigned(task)) return;
    ViewInvalidation::Assignments& own = invalidation_.assignments[task.node];
    own.advanced.push_back(task.id);
    own.has_shrunk = own.has_shrunk || !change.after || !occupies_node(task) || task.is_abandoned;
  }

 private:
  void resync_if(bool condition) { invalidation_.needs_full_resync = invalidation_.needs_full_resync || condition; }

  // Which generation of a service has the traffic depends on the tasks of all of them.
  bool is_being_replaced(const ServiceId& id) const {
    const Service* service = snapshot_.find(id);
    return service != nullptr && snapshot_.generations_of(*service).size() > 1;
  }

  const Snapshot& snapshot_;
  ViewInvalidation& invalidation_;
};

}  // namespace

bool ViewInvalidation::concerns(const NodeId& node) const {
  return needs_full_resync || !peers.empty() || !endpoints.empty() || !load_balancers.empty() ||
         assignments.contains(node);
}

ViewInvalidation invalidation_of(const Snapshot& snapshot, const Diff& diff) {
  ViewInvalidation invalidation;
  Invalidator invalidator{snapshot, invalidation};
  for_each_kind([&]<class T>() {
    for (const Change<T>& change : diff.of<T>()) invalidator.note(change);
  });
  return invalidation;
}

}  // namespace shoal::plan
