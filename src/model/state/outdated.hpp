// Which edits of a service replace its tasks.
#pragma once

#include "model/state/snapshot.hpp"
#include "model/validate/constraint.hpp"

namespace shoal {

// Whether the service's current spec would replace the task, whatever the task's state. Any difference in the task
// template, the endpoint spec or the pinned editions counts, except: the order of unique Env keys, a placement that the
// task's node still meets, and a number for an ingress port that was chosen automatically before.
bool is_outdated(const Snapshot& snapshot, const Service& service, const Task& task);

// `is_outdated` for many tasks of one service. It compares each task template only once.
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

// Whether the specs are equal, ignoring the order of unique Env keys.
bool is_same_spec(ServiceSpec one, ServiceSpec other);

// Like `is_same_spec`, but compares only the task spec and the networks, in whichever field the spec lists them.
bool has_same_template(const ServiceSpec& one, const ServiceSpec& other);

// The template for a task that is created now. It has no ID yet.
TaskTemplate make_task_template(const Service& service);

}  // namespace shoal
