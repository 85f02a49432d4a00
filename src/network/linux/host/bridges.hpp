// Which of the host's bridges carry the engine's containers, and which are the host's own. Pure.
//
// An engine's bridge may have any name, so only the engine can tell. Until it has, the rules keep tasks off that
// bridge.
#pragma once

#include <set>

#include "base/json.hpp"
#include "network/linux/kernel/links.hpp"

namespace shoal::network {

struct Bridges {
  std::set<std::string> of_engine;
  std::set<std::string> of_host;
  std::set<std::string> unknown;

  bool operator==(const Bridges&) const = default;
};

// As far as the links themselves show. A bridge whose name cannot be written in a rule is left out.
Bridges find_bridges(const std::vector<Link>& links);

// The bridge names that users chose, from the engine's answer to `GET /networks`.
std::set<std::string> chosen_bridge_names(const Json& networks);

// Sorts those of the unknown bridges that `answer` knows.
Bridges with_answer(Bridges found, const Bridges& answer);

}  // namespace shoal::network
