#include "plan/scheduler/schedule.hpp"

#include "model/volumes/storage.hpp"
#include "plan/replace/handover.hpp"
#include "plan/scheduler/failover.hpp"

namespace shoal::plan {
namespace {

// How long a node's failures count against it. It must span five failures at the maximum restart back-off.
constexpr Duration failure_window = 10min;

// A node that can take a task. The members are the ranking, most important first, and the best node sorts first.
struct Candidate {
  bool keeps_failing = false;
  Timestamp system_rejected_at;  // The same for all nodes of one operating system.
  bool lacks_preferred_feature = false;
  std::int64_t replicas = 0;
  std::int64_t tasks = 0;
  NodeId node;

  auto operator<=>(const Candidate&) const = default;
};

// The nodes that can take a task, in a tree with one level for each spread preference.
class Spreader {
 public:
  explicit Spreader(const std::optional<Placement>& placement) {
    if (!placement) return;
    for (const PlacementPreference& preference : placement->preferences) {
      if (preference.spread) descriptors_.push_back(preference.spread->descriptor);
    }
  }

  void count_replicas(const Node& node, std::int64_t replicas) {
    for (Branch* branch : path_to(node)) branch->replicas += replicas;
  }

  void offer(const Node& node, Candidate candidate) {
    const auto path = path_to(node);
    for (Branch* branch : path) {
      ++branch->offers;
      branch->system_rejected_at = std::min(branch->system_rejected_at, candidate.system_rejected_at);
    }
    path.back()->candidates.insert(std::move(candidate));
  }

  // Removes and returns the best node. At each level it descends into the branch that has the fewest replicas.
  std::optional<NodeId> take() {
    if (root_.offers == 0) return std::nullopt;
    Branch* branch = &root_;
    for (--branch->offers; branch->candidates.empty(); --branch->offers) {
      const auto rank = [](const auto& entry) {
        return std::tuple{entry.second->offers == 0, entry.second->system_rejected_at, entry.second->replicas};
      };
      branch = std::ranges::min_element(branch->children, {}, rank)->second.get();
    }
    return branch->candidates.extract(branch->candidates.begin()).value().node;
  }

 private:
  struct Branch {
    std::int64_t replicas = 0;
    std::size_t offers = 0;
    Timestamp system_rejected_at = Timestamp::max();               // The earliest among its nodes.
    std::map<std::string_view, std::unique_ptr<Branch>> children;  // By the label's value.
    std::set<Candidate> candidates;                                // Only in a leaf.
  };

  std::vector<Branch*> path_to(const Node& node) {
    std::vector<Branch*> path{&root_};
    for (const std::string_view descriptor : descriptors_) {
      auto& child = path.back()->children[label_at(node, descriptor).value_or("")];
      if (!child) child = std::make_unique<Branch>();
      path.push_back(child.get());
    }
    return path;
  }

  std::vector<std::string_view> descriptors_;
  Branch root_;
};

class Scheduler {
 public:
  Scheduler(const Snapshot& snapshot, std::set<ServiceId> services, const Context& context)
      : snapshot_(snapshot), services_(std::move(services)), context_(context) {}

  // The tasks must share one task template.
  void place(const std::vector<const Task*>& tasks) {
    const TaskTemplate& task_template = snapshot_.task_template_of(*tasks.front());
    const NodeFilter node_filter{snapshot_, task_template};
    // The replaced service's tasks stop before these start, so these tasks, and no others, may count on their
    // resources.
    const std::vector<const Task*> displaced = displaced_by(snapshot_, task_template);
    for (const Task* task : displaced) edit_load(task->node).subtract(*task);
    DataLocator locator{snapshot_, task_template, &assigned_with_volumes_};
    std::vector<const Task*> free;
    for (const Task* task : tasks) {
      if (!task->node.empty()) {
        confirm(*task, node_filter);
      } else if (!keep_with_data(*task, locator, node_filter)) {
        free.push_back(task);
      }
    }
    if (!free.empty()) spread(free, task_template, node_filter);
    for (const Task* task : displaced) edit_load(task->node).add(*task);
  }

  Decision finish() { return std::move(decision_); }

 private:
  // A global service's task has its node already, which must still have room for it.
  void confirm(const Task& task, const NodeFilter& node_filter) {
    const Node* node = snapshot_.find(task.node);
    const auto filter_reason =
        node != nullptr ? node_filter.reason_against(*node, load_on(task.node)) : FilterReason::unavailable;
    if (!filter_reason) return assign(task, *node, node_filter);
    hold_back(decision_.batch, task, {TaskReason::no_node, describe_filter_reasons({{*filter_reason, 1}})}, snapshot_,
              context_);
  }

  // Sends the task to the node that has its data, or has it wait for that node. False if it is free to go anywhere.
  bool keep_with_data(const Task& task, DataLocator& locator, const NodeFilter& node_filter) {
    const auto location = locator.locate(task);
    if (!location) {
      if (has_local_volume(task)) without_volume_.insert(task.id);
      return false;
    }
    const bool is_ambiguous = location->problem == DataProblem::ambiguous;
    const bool is_usable = location->problem == DataProblem::none;
    const Node* first = location->nodes.empty() ? nullptr : location->nodes.front();
    if (const Node* node = is_usable ? least_loaded(location->nodes, node_filter) : nullptr) {
      assign(task, *node, node_filter);
      locator.claim(task, *location, node);
      return true;
    }
    const auto filter_reason = is_usable ? node_filter.reason_against(*first, load_on(first->id)) : std::nullopt;
    const auto wait = wait_for_data(snapshot_, task, *location, filter_reason, context_);
    if (!wait) return false;
    if (!is_ambiguous) locator.claim(task, *location, first);
    hold_back(decision_.batch, task, wait->hold, snapshot_, context_);
    if (wait->until) decision_.revisit_at(*wait->until);
    return true;
  }

  // Null if none of the nodes can take the task.
  const Node* least_loaded(const std::vector<const Node*>& nodes, const NodeFilter& node_filter) const {
    const auto rank = [&](const Node& node) {
      return std::pair{node_filter.lacks_preferred_feature(node), load_on(node.id).tasks};
    };
    const Node* best = nullptr;
    for (const Node* node : nodes) {
      if (node_filter.reason_against(*node, load_on(node->id))) continue;
      if (best == nullptr || rank(*node) < rank(*best)) best = node;
    }
    return best;
  }

  void spread(const std::vector<const Task*>& tasks, const TaskTemplate& task_template, const NodeFilter& node_filter) {
    Spreader spreader{task_template.spec.placement};
    std::map<FilterReason, std::size_t> filter_reasons;
    auto rejected_at = rejections_by_system(task_template);
    const auto consider = [&](const Node& node) {
      const NodeLoad& load = load_on(node.id);
      if (const auto filter_reason = node_filter.reason_against(node, load)) {
        ++filter_reasons[*filter_reason];
        return;
      }
      const bool keeps_failing = snapshot_.keeps_failing(task_template.id, node.id, context_.now - failure_window);
      spreader.offer(
          node, {keeps_failing, rejected_at[node.description.platform.os], node_filter.lacks_preferred_feature(node),
                 load.replicas_of(task_template.service), load.tasks, node.id});
    };
    for (const auto& [id, node] : snapshot_.all<Node>()) {
      spreader.count_replicas(*node, load_on(id).replicas_of(task_template.service));
      consider(*node);
    }
    std::optional<Hold> no_node;
    for (const Task* task : tasks) {
      const auto best = spreader.take();
      if (!best) {
        if (!no_node) no_node = Hold{TaskReason::no_node, describe_filter_reasons(filter_reasons)};
        hold_back(decision_.batch, *task, *no_node, snapshot_, context_);
        continue;
      }
      const Node& node = *snapshot_.find(*best);
      assign(*task, node, node_filter);
      spreader.count_replicas(node, 1);
      consider(node);
    }
  }

  // When each operating system last rejected a task of this template. A spec lists its image's platforms only if a
  // registry was asked. Without that list, a rejection is the best hint that the image is for another system.
  std::map<std::string, Timestamp> rejections_by_system(const TaskTemplate& task_template) const {
    std::map<std::string, Timestamp> latest;
    for (const auto& [id, time] : snapshot_.rejections_of(task_template.id)) {
      const Node* node = snapshot_.find(id);
      if (node == nullptr || time < context_.now - failure_window) continue;
      Timestamp& known = latest[node->description.platform.os];
      known = std::max(known, time);
    }
    return latest;
  }

  void assign(Task task, const Node& node, const NodeFilter& node_filter) {
    NodeLoad& load = edit_load(node.id);
    node_filter.reserve(task, node, load);
    task.node = node.id;
    task.barrier_revision = next_revision(snapshot_);
    advance(task, TaskState::assigned, "scheduler assigned task to node", context_);
    task.had_no_volume = without_volume_.contains(task.id);
    if (has_local_volume(task)) assigned_with_volumes_.push_back(task);
    load.add(task);
    put_edited(decision_.batch, std::move(task), snapshot_, context_);
  }

  bool has_local_volume(const Task& task) const {
    return std::ranges::any_of(snapshot_.task_template_of(task).spec.container.mounts, is_local_volume);
  }

  NodeLoad& edit_load(const NodeId& node) {
    const auto [entry, is_new] = loads_.try_emplace(node);
    if (is_new) entry->second = snapshot_.load_on(node).as_seen_by(services_);
    return entry->second;
  }

  const NodeLoad& load_on(const NodeId& node) const {
    const auto found = loads_.find(node);
    return found != loads_.end() ? found->second : snapshot_.load_on(node);
  }

  const Snapshot& snapshot_;
  const std::set<ServiceId> services_;  // The services of the tasks that are being placed.
  const Context& context_;
  std::map<NodeId, NodeLoad> loads_;  // The updated loads of the nodes that this batch adds tasks to.
  std::set<TaskId> without_volume_;   // Tasks that mount a local volume of which no copy was found.
  std::vector<Task> assigned_with_volumes_;
  Decision decision_;
};

}  // namespace

Decision schedule(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context) {
  std::vector<std::vector<const Task*>> groups;
  std::map<TaskTemplateId, std::size_t> positions;
  std::set<ServiceId> services;
  for (const Task* task : oldest_first(snapshot, tasks)) {
    const auto [position, is_new] = positions.try_emplace(task->task_template, groups.size());
    if (is_new) {
      groups.emplace_back();
      services.insert(task->service);
    }
    groups[position->second].push_back(task);
  }
  Scheduler scheduler{snapshot, std::move(services), context};
  for (const auto& group : groups) scheduler.place(group);
  return scheduler.finish();
}

bool is_interchangeable(const Snapshot& snapshot, const Task& task) {
  const std::vector<Mount>& mounts = snapshot.task_template_of(task).spec.container.mounts;
  return task.node.empty() && std::ranges::none_of(mounts, is_lasting_volume) &&
         std::ranges::none_of(mounts, is_lasting_bind);
}

}  // namespace shoal::plan
