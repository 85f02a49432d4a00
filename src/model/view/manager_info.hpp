// How the nodes find the managers, and how the managers recognise each other.
#pragma once

#include "model/objects/node.hpp"

namespace shoal {

// One for each node that has a manager's address: from the start of its promotion to the end of its demotion.
struct ManagerInfo {
  NodeId id;
  std::vector<HostPort> addresses;  // The advertised one first. Any may be unreachable or belong to another host.
  std::string certificate;          // As Node::peer_certificate.

  bool operator==(const ManagerInfo&) const = default;
  static Fields<ManagerInfo> fields();
};

using ManagerInfos = std::map<NodeId, ManagerInfo>;

std::optional<ManagerInfo> manager_info_of(const Node& node);
ManagerInfos manager_infos_of(const Table<Node>& nodes);

// The node that is recorded as the leader, or null if there is none.
const Node* recorded_leader(const Table<Node>& nodes);

}  // namespace shoal
