#include "plan/scheduler/even_spread.hpp"

#include <algorithm>

#include "plan/scheduler/filters.hpp"

namespace shoal::plan {
namespace {

struct SpreadLeaf {
  const Node* node = nullptr;
  NodeLoad load;
  std::int64_t replicas = 0;
  std::vector<const Task*> movable;
  bool has_room = false;
};

struct SpreadBranch {
  std::vector<SpreadLeaf*> leaves;
  std::int64_t replicas = 0;
  std::int64_t tasks = 0;
  bool can_give = false;
  bool can_take = false;

  void add(SpreadLeaf& leaf) {
    leaves.push_back(&leaf);
    replicas += leaf.replicas;
    tasks += leaf.load.tasks;
    can_give = can_give || !leaf.movable.empty();
    can_take = can_take || leaf.has_room;
  }
};

using SpreadBranches = std::vector<SpreadBranch>;

const SpreadBranch& fullest_of(const SpreadBranches& branches) {
  return *std::ranges::max_element(branches, {}, [](const SpreadBranch& branch) {
    return std::tuple{branch.can_give, branch.replicas, branch.tasks};
  });
}

const SpreadBranch& emptiest_of(const SpreadBranches& branches) {
  return *std::ranges::min_element(branches, {}, [](const SpreadBranch& branch) {
    return std::tuple{!branch.can_take, branch.replicas, branch.tasks};
  });
}

class SpreadTree {
 public:
  explicit SpreadTree(const std::optional<Placement>& placement) {
    for (const PlacementPreference& preference : placement.value_or(Placement{}).preferences) {
      if (preference.spread) descriptors_.push_back(preference.spread->descriptor);
    }
  }

  // The node to take a replica from, and the node to give it to.
  std::optional<std::pair<SpreadLeaf*, SpreadLeaf*>> find_move(const SpreadBranch& parent, std::size_t level) const {
    if (parent.leaves.size() < 2) return std::nullopt;
    const SpreadBranches branches = children_of(parent, level);
    const SpreadBranch& from = fullest_of(branches);
    const SpreadBranch& to = emptiest_of(branches);
    if (from.can_give && to.can_take && from.replicas >= to.replicas + 2)
      return std::pair{descend(from, level + 1, fullest_of), descend(to, level + 1, emptiest_of)};
    for (const SpreadBranch& branch : branches) {
      if (const auto move = find_move(branch, level + 1)) return move;
    }
    return std::nullopt;
  }

 private:
  // Below the last preference, each node is a branch.
  SpreadBranches children_of(const SpreadBranch& parent, std::size_t level) const {
    std::map<std::string_view, std::size_t> positions;
    SpreadBranches children;
    for (SpreadLeaf* leaf : parent.leaves) {
      const std::string_view key = level < descriptors_.size() ? label_at(*leaf->node, descriptors_[level]).value_or("")
                                                               : leaf->node->id.text.view();
      const auto [position, is_new] = positions.try_emplace(key, children.size());
      if (is_new) children.emplace_back();
      children[position->second].add(*leaf);
    }
    return children;
  }

  SpreadLeaf* descend(const SpreadBranch& branch, std::size_t level, decltype(fullest_of) choose) const {
    return branch.leaves.size() == 1 ? branch.leaves.front()
                                     : descend(choose(children_of(branch, level)), level + 1, choose);
  }

  std::vector<std::string> descriptors_;
};

}  // namespace

std::vector<ReplicaMove> moves_to_even_spread(const Snapshot& snapshot, const TaskTemplate& task_template,
                                              const std::vector<Replica>& replicas, std::size_t max_moves) {
  const NodeFilter filter{snapshot, task_template};
  std::map<NodeId, SpreadLeaf> leaves;
  for (const auto& [id, node] : snapshot.all<Node>()) {
    SpreadLeaf& leaf = leaves[id] = {node.get(), snapshot.load_on(id).as_seen_by({task_template.service})};
    leaf.has_room = !filter.reason_against(*node, leaf.load);
  }
  for (const auto& [task, is_movable] : replicas) {
    const auto leaf = leaves.find(task->node);
    if (leaf == leaves.end()) continue;
    ++leaf->second.replicas;
    if (is_movable) leaf->second.movable.push_back(task);
  }

  const SpreadTree tree{task_template.spec.placement};
  std::vector<ReplicaMove> moves;
  while (moves.size() < max_moves) {
    SpreadBranch root;
    for (auto& [id, leaf] : leaves) root.add(leaf);
    const auto move = tree.find_move(root, 0);
    if (!move) break;
    auto [from, to] = *move;
    moves.push_back({from->movable.back(), to->node});
    Task successor = *from->movable.back();
    from->movable.pop_back();
    --from->replicas;
    ++to->replicas;
    filter.reserve(successor, *to->node, to->load);
    to->load.add(successor);
    to->has_room = !filter.reason_against(*to->node, to->load);
  }
  return moves;
}

}  // namespace shoal::plan
