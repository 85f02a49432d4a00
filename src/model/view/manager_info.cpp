#include "model/view/manager_info.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace shoal {

std::optional<ManagerInfo> manager_info_of(const Node& node) {
  if (!node.manager_address) return std::nullopt;
  ManagerInfo contact{node.id, {*node.manager_address}, node.peer_certificate};
  for (const auto* others : {&node.observed_addresses, &node.network_info.addresses}) {
    for (const Ipv4 other : *others) {
      const HostPort address{to_string(other), node.manager_address->port};
      if (std::ranges::count(contact.addresses, address) == 0) contact.addresses.push_back(address);
    }
  }
  return contact;
}

ManagerInfos contacts_of(const Table<Node>& nodes) {
  ManagerInfos contacts;
  for (const auto& [id, node] : nodes) {
    if (auto contact = manager_info_of(*node)) contacts.emplace(id, std::move(*contact));
  }
  return contacts;
}

const Node* leader_among(const Table<Node>& nodes) {
  const auto found = std::ranges::find_if(nodes, [](const auto& entry) { return entry.second->leads; });
  return found != nodes.end() ? found->second.get() : nullptr;
}

Fields<ManagerInfo> ManagerInfo::fields() {
  return {field<&ManagerInfo::id>("ID"), field<&ManagerInfo::addresses>("Addresses"),
          field<&ManagerInfo::certificate>("Certificate")};
}

}  // namespace shoal
