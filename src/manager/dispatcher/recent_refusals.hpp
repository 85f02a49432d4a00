// The machines that the leader keeps refusing a session, for node states and for the doctor. Pure.
//
// A refused machine dials again every second or two, so an entry expires soon after its cause has gone.
#pragma once

#include <map>

#include "model/finding.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::manager {

enum class RefusalCause {
  duplicate,     // Another machine is connected as the node.
  rolled_back,   // The store is an older copy.
  lost_in_copy,  // As `rolled_back`, and the copy lacks the node or its current key.
};

// The machine that has the node's session, in words for a message about the one that was refused.
std::string describe_connected_machine(const Node* node, const std::string& refused_address);
// What to do if the machine that was refused is the original, and the connected one is the clone.
std::string_view advice_for_refused_original(const Node* node);

class RecentRefusals {
 public:
  // Returns false if the same refusal was recent already.
  bool note(const NodeId& node, RefusalCause cause, const std::string& address, Instant now);
  void expire(Instant now);

  bool contains(const NodeId& node, RefusalCause cause) const;
  // For the refusals that the nodes' states do not show.
  Findings findings(const Snapshot& snapshot) const;

 private:
  struct Entry {
    Instant last_at;
    bool is_repeated = false;
  };

  std::map<std::tuple<NodeId, RefusalCause, std::string>, Entry> entries_;
};

}  // namespace shoal::manager
