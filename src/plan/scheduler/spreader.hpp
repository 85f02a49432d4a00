// Ranks the nodes that can take a task, in a tree with one level for each spread preference.
#pragma once

#include <memory>
#include <set>

#include "model/objects/node.hpp"
#include "model/objects/task_spec.hpp"

namespace shoal::plan {

// A node that can take a task. The members are the ranking, most important first, and the best node sorts first.
struct Candidate {
  bool keeps_failing = false;
  Timestamp system_rejected_at;  // The same for all nodes of one operating system.
  bool has_rejected = false;
  bool lacks_preferred_feature = false;
  bool lacks_preferred_volume = false;
  std::int64_t replicas = 0;
  std::int64_t tasks = 0;
  NodeId node;

  auto operator<=>(const Candidate&) const = default;
};

// The placement and the nodes must outlive it.
class Spreader {
 public:
  explicit Spreader(const std::optional<Placement>& placement);

  void count_replicas(const Node& node, std::int64_t replicas);
  // The node must not be on offer already.
  void offer(const Node& node, Candidate candidate);
  // Takes the node off offer, and returns what was offered, if anything.
  std::optional<Candidate> withdraw(const Node& node);
  // At each level it descends into the branch that has the fewest replicas.
  std::optional<NodeId> best() const;

 private:
  struct Branch {
    std::int64_t replicas = 0;
    std::size_t offers = 0;
    Timestamp system_rejected_at = Timestamp::max();               // The earliest among its nodes.
    std::map<std::string_view, std::unique_ptr<Branch>> children;  // By the label's value.
    std::set<Candidate> candidates;                                // Only in a leaf.
  };

  std::vector<Branch*> path_to(const Node& node);

  std::vector<std::string_view> descriptors_;
  Branch root_;
  std::map<NodeId, std::set<Candidate>::const_iterator> offered_;
};

}  // namespace shoal::plan
