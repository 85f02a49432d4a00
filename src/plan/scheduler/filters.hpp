// Whether a node can take a task, and if not, why.
#pragma once

#include "model/labels/host_options.hpp"
#include "model/state/snapshot.hpp"
#include "model/validate/constraint.hpp"

namespace shoal::plan {

// Why a node cannot take a task. The first that applies is reported.
enum class FilterReason {
  unavailable,
  gpu,
  resources,
  plugin,
  feature,
  constraints,
  platform,
  device,
  host_port,
  max_replicas
};

// "no suitable node (...)" in Swarm's words, from the number of nodes that each reason ruled out.
std::string describe_filter_reasons(const std::map<FilterReason, std::size_t>& counts);

// Whether a manager could take the lead that would start a prepared successor while its predecessor still runs.
bool has_older_manager(const Snapshot& snapshot);

// What the tasks of one task template require of a node.
class NodeFilter {
 public:
  NodeFilter(const Snapshot& snapshot, const TaskTemplate& task_template);
  // `features` are those that the tasks ask of a node, in place of `node_features` of their spec.
  NodeFilter(const Snapshot& snapshot, const TaskTemplate& task_template, std::vector<Feature> features);

  std::optional<FilterReason> reason_against(const Node& node, const NodeLoad& load) const;
  // Whether the node has no room now, but would have without `other`. While there is an older manager, a host port
  // counts only once its holder has been told to stop.
  bool fits_only_without(const Task& other, const Node& node, const NodeLoad& load) const;
  // Whether the node has no room now, but will have once the tasks that are stopping on it have ended.
  bool fits_only_once_stopped(const Snapshot& snapshot, const Node& node, const NodeLoad& load) const;
  // Such a node passes the filter, but the scheduler takes a node with all the features first.
  bool lacks_preferred_feature(const Node& node) const;
  // Records in the task the resources and host ports that it gets on a node that has passed the filter.
  void reserve(Task& task, const Node& node, const NodeLoad& load) const;

 private:
  bool has_resources(const Node& node, const NodeLoad& load) const;
  bool has_devices(const Node& node) const;
  bool has_plugins(const Node& node) const;
  bool lacks_required_feature(const Node& node) const;

  const TaskTemplate& task_template_;
  NodeSelector selector_;
  Resources reservations_;
  HostOptions host_options_;
  std::vector<EnginePlugin> plugins_;
  std::vector<Feature> features_;
  std::set<PortKey> ingress_ports_;
  bool waits_for_host_ports_ = false;
};

}  // namespace shoal::plan
