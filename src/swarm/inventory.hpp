// What users have put into a cluster, reduced to digests, so that a later state can be compared with it.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::swarm {

// A digest for each object, by its kind and name, such as "service web". No digest covers a secret's data.
using Inventory = Labels;

Inventory inventory_of(const Snapshot& state);

// One line for each difference, such as "service web was changed".
std::vector<std::string> changes_between(const Inventory& before, const Inventory& after);

// For people: "3 nodes, 1 service, ...".
std::string summarise(const Snapshot& state);

}  // namespace shoal::swarm
