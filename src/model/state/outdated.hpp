// Which edits of a service replace its tasks.
#pragma once

#include "model/state/snapshot.hpp"
#include "model/validate/constraint.hpp"

namespace shoal {

// Whether the service's current spec would replace the task, whatever state that is in. Any difference in the task
// template, the endpoint spec or the pins counts, except the order of unique Env keys, a placement that its node
// still meets, and naming an ingress port that was left to be chosen.
bool is_outdated(const Snapshot& snapshot, const Service& service, const Task& task);

// The same question for many tasks of one service. It compares each blueprint only once.
class OutdatedCheck {
 public:
  OutdatedCheck(const Snapshot& snapshot, const Service& service);
  bool operator()(const Task& task);

 private:
  enum class Difference { none, placement, more };
  Difference compare(const TaskTemplate& task_template) const;

  const Snapshot& snapshot_;
  TaskTemplate current_;
  NodeSelector selector_;
  std::map<TaskTemplateId, Difference> differences_;
};

// Equal but for the order of unique Env keys.
bool is_same_spec(ServiceSpec one, ServiceSpec other);

// The same for what tasks are made from: the task template, and the networks wherever the spec lists them.
bool has_same_template(const ServiceSpec& one, const ServiceSpec& other);

// What a task made now would be made from. It has no ID yet.
TaskTemplate make_task_template(const Service& service);

}  // namespace shoal
