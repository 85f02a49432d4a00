// The networks of a topology by their groups, for code that asks about many of them. Pure.
#pragma once

#include "model/objects/network.hpp"

namespace shoal::network {

class NetworkGroups {
 public:
  explicit NetworkGroups(const Table<Network>& networks) {
    for (const auto& entry : networks) groups_[network_group_of(*entry.second)].insert(entry);
  }

  // The given network, which must be one of the table's, followed by the other networks of its group.
  std::vector<const Network*> members(const Network& network) const {
    return networks_in_group(network, groups_.at(network_group_of(network)));
  }

 private:
  std::map<NetworkId, Table<Network>> groups_;
};

}  // namespace shoal::network
