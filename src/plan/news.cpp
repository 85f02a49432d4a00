#include "plan/news.hpp"

#include <algorithm>

#include "plan/derive_view.hpp"
#include "plan/managers.hpp"

namespace shoal::plan {
namespace {

bool changes_endpoint(const Change<Task>& change) {
  const bool was = change.before && is_endpoint(*change.before);
  const bool is = change.after && is_endpoint(*change.after);
  if (!was || !is) return was || is;
  return is_serving(*change.before) != is_serving(*change.after) || short_id(*change.before) != short_id(*change.after);
}

class Reporter {
 public:
  Reporter(const Snapshot& snapshot, News& news) : snapshot_(snapshot), news_(news) {}

  void note(const Change<Cluster>& /*change*/) { sweep_if(true); }
  void note(const Change<Lease>& /*change*/) { sweep_if(true); }
  void note(const Change<Home>& /*change*/) {}
  void note(const Change<Blueprint>& /*change*/) {}
  void note(const Change<Blob>& change) { sweep_if(change.before != nullptr); }

  void note(const Change<Network>& change) {
    sweep_if(change.before || change.after->spec.ingress || is_encrypted(*change.after) || !change.after->kin.empty());
  }

  void note(const Change<Forward>& change) {
    for (const Forward* forward : {change.before.get(), change.after.get()}) {
      if (forward != nullptr) news_.balancers.insert(forward->service);
    }
  }

  void note(const Change<Node>& change) {
    const auto& [before, after] = change;
    if (!before || !after || peer_of(*before) != peer_of(*after) || before->dials != after->dials ||
        before->leads != after->leads) {
      news_.peers.insert(change.latest().id);
    }
    if (!before || !after) return sweep_if(!after || is_manager(*after));
    // Tasks' host names may be made from the last two.
    sweep_if(before->leads != after->leads || contact_of(*before) != contact_of(*after) ||
             before->description.hostname != after->description.hostname ||
             before->description.platform != after->description.platform);
  }

  void note(const Change<Service>& change) {
    const auto& [before, after] = change;
    if (before) {
      return sweep_if(!after || before->meta.version != after->meta.version || before->tenure != after->tenure ||
                      before->is_retired != after->is_retired || before->virtual_ips != after->virtual_ips);
    }
    // It may take over from a predecessor, or take the port of a deleted service.
    const auto has_gone = [](const auto& entry) { return is_deleted(*entry.second); };
    sweep_if(is_in_a_line(after->id) ||
             (!after->ports.empty() && std::ranges::any_of(snapshot_.all<Service>(), has_gone)));
    if (!after->ports.empty() || !networks_of(after->spec).empty()) news_.balancers.insert(after->id);
  }

  void note(const Change<Task>& change) {
    const Task& task = change.latest();
    if (changes_endpoint(change)) {
      news_.endpoints.push_back(task.id);
      sweep_if(is_in_a_line(task.service));
    }
    if (!is_assigned(task)) return;
    News::Assignments& own = news_.assignments[task.node];
    own.advanced.push_back(task.id);
    own.has_shrunk = own.has_shrunk || !change.after || !occupies_node(task) || task.disowned;
  }

 private:
  void sweep_if(bool condition) { news_.is_sweeping = news_.is_sweeping || condition; }

  // Which of a line has the traffic depends on all their tasks.
  bool is_in_a_line(const ServiceId& id) const {
    const Service* service = snapshot_.find(id);
    return service != nullptr && snapshot_.line_of(*service).size() > 1;
  }

  const Snapshot& snapshot_;
  News& news_;
};

}  // namespace

bool News::concerns(const NodeId& node) const {
  return is_sweeping || !peers.empty() || !endpoints.empty() || !balancers.empty() || assignments.contains(node);
}

News news_of(const Snapshot& snapshot, const Diff& diff) {
  News news;
  Reporter reporter{snapshot, news};
  for_each_kind([&]<class T>() {
    for (const Change<T>& change : diff.of<T>()) reporter.note(change);
  });
  return news;
}

}  // namespace shoal::plan
