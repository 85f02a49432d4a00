#include "network/linux/host/bridges.hpp"

#include "network/linux/router/addressing.hpp"

namespace shoal::network {
namespace {

// nftables has no escape for a quotation mark, and takes an asterisk for a wildcard.
bool fits_in_rule(std::string_view name) { return name.find_first_of("\"*\\") == std::string_view::npos; }

}  // namespace

Bridges find_bridges(const std::vector<Link>& links) {
  // Containers may be put on the bridge of the host's LAN, but that is still the way out for tasks and tunnels.
  std::set<LinkIndex> leading_outside;
  for (const Link& link : links) {
    if (link.kind != "veth") leading_outside.insert(link.master);
  }
  Bridges bridges;
  for (const Link& link : links) {
    if (is_engine_bridge(link.name)) {
      bridges.of_engine.insert(link.name);
    } else if (link.kind == "bridge" && fits_in_rule(link.name)) {
      (leading_outside.contains(link.index) ? bridges.of_host : bridges.unknown).insert(link.name);
    }
  }
  return bridges;
}

std::set<std::string> chosen_bridge_names(const Json& networks) {
  std::set<std::string> names;
  for (const Json& network : networks.items()) {
    const std::string& name = network["Options"]["com.docker.network.bridge.name"].string();
    if (network["Driver"].string() == "bridge" && !name.empty()) names.insert(name);
  }
  return names;
}

Bridges classify_bridges(Bridges found, const Bridges& answer) {
  for (const std::string& name : answer.of_engine) found.of_engine.insert(found.unknown.extract(name));
  for (const std::string& name : answer.of_host) found.of_host.insert(found.unknown.extract(name));
  return found;
}

}  // namespace shoal::network
