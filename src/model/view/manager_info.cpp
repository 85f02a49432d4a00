#include "model/view/manager_info.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace shoal {

std::optional<ManagerInfo> manager_info_of(const Node& node) {
  if (!node.manager_address) return std::nullopt;
  ManagerInfo info{node.id, {*node.manager_address}, node.peer_certificate};
  for (const auto* others : {&node.observed_addresses, &node.network_info.addresses}) {
    for (const Ipv4 other : *others) {
      const HostPort address{to_string(other), node.manager_address->port};
      if (std::ranges::count(info.addresses, address) == 0) info.addresses.push_back(address);
    }
  }
  return info;
}

ManagerInfos manager_infos_of(const Table<Node>& nodes) {
  ManagerInfos infos;
  for (const auto& [id, node] : nodes) {
    if (auto info = manager_info_of(*node)) infos.emplace(id, std::move(*info));
  }
  return infos;
}

const Node* recorded_leader(const Table<Node>& nodes) {
  const auto found = std::ranges::find_if(nodes, [](const auto& entry) { return entry.second->leads; });
  return found != nodes.end() ? found->second.get() : nullptr;
}

Fields<ManagerInfo> ManagerInfo::fields() {
  return {field<&ManagerInfo::id>("ID"), field<&ManagerInfo::addresses>("Addresses"),
          field<&ManagerInfo::certificate>("Certificate")};
}

}  // namespace shoal
