// Finds the moves that spread a service's replicas as evenly as the scheduler would spread new ones.
//
// Nodes form a tree, with one level for each spread preference. A replica moves only from a branch that has at least
// two more than a sibling. Each move therefore makes the spread more even, and none is ever undone by a later one.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

struct Replica {
  const Task* task = nullptr;  // It has a node.
  bool is_movable = false;
};

struct ReplicaMove {
  const Task* task = nullptr;
  const Node* to = nullptr;
};

std::vector<ReplicaMove> moves_to_even_spread(const Snapshot& snapshot, const TaskTemplate& task_template,
                                              const std::vector<Replica>& replicas, std::size_t max_moves);

}  // namespace shoal::plan
