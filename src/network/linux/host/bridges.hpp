// Which of the host's bridges carry the engine's containers, and which are the host's own. Pure.
//
// A user can give an engine's bridge any name, so only the engine can identify it. Until the engine has answered, the
// nftables rules keep tasks off that bridge.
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

// Classifies bridges by their names and ports alone. A bridge whose name cannot be written in a rule is left out.
Bridges find_bridges(const std::vector<Link>& links);

// The bridge names that users chose, from the engine's answer to `GET /networks`.
std::set<std::string> chosen_bridge_names(const Json& networks);

// Classifies the unknown bridges that the engine's `answer` covers.
Bridges classify_bridges(Bridges found, const Bridges& answer);

}  // namespace shoal::network
