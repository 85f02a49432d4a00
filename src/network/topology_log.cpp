#include "network/topology_log.hpp"

#include <algorithm>

#include "model/state/table_changes.hpp"

namespace shoal::network {

std::optional<std::string> topology_log_entry(const Topology& before, const Topology& after) {
  if (before.settings != after.settings || before.silent != after.silent || before.paths != after.paths)
    return std::nullopt;
  return "\n" + save_topology({.view_version = after.view_version,
                               .peers = changes_between(before.peers, after.peers),
                               .networks = changes_between(before.networks, after.networks),
                               .endpoints = changes_between(before.endpoints, after.endpoints),
                               .load_balancers = changes_between(before.load_balancers, after.load_balancers)});
}

Result<Ptr<Topology>> TopologyLogReader::read(std::string text) {
  const auto line_from = [&text](std::size_t start) {
    return std::string_view{text}.substr(start, std::min(text.find('\n', start), text.size()) - start);
  };
  std::size_t end = parsed_.size();
  if (parsed_.empty() || !text.starts_with(parsed_)) {
    auto whole = load_topology(line_from(0));
    if (!whole) return propagate(whole);
    topology_ = std::move(*whole);
    end = line_from(0).size();
  }
  while (end < text.size()) {
    const std::string_view line = line_from(end + 1);
    const auto changes = load_topology(line);
    if (!changes) break;
    topology_.view_version = changes->view_version;
    apply_changes(topology_.peers, changes->peers);
    apply_changes(topology_.networks, changes->networks);
    apply_changes(topology_.endpoints, changes->endpoints);
    apply_changes(topology_.load_balancers, changes->load_balancers);
    end += 1 + line.size();
  }
  text.resize(end);
  parsed_ = std::move(text);
  return share(topology_);
}

}  // namespace shoal::network
