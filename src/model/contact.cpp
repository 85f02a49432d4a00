#include "model/contact.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace shoal {

std::optional<Contact> contact_of(const Node& node) {
  if (!node.manager_address) return std::nullopt;
  Contact contact{node.id, {*node.manager_address}, node.peer_certificate};
  for (const auto* others : {&node.sightings, &node.reach.addresses}) {
    for (const Ipv4 other : *others) {
      const HostPort address{to_string(other), node.manager_address->port};
      if (std::ranges::count(contact.addresses, address) == 0) contact.addresses.push_back(address);
    }
  }
  return contact;
}

Contacts contacts_of(const Table<Node>& nodes) {
  Contacts contacts;
  for (const auto& [id, node] : nodes) {
    if (auto contact = contact_of(*node)) contacts.emplace(id, std::move(*contact));
  }
  return contacts;
}

const Node* leader_among(const Table<Node>& nodes) {
  const auto found = std::ranges::find_if(nodes, [](const auto& entry) { return entry.second->leads; });
  return found != nodes.end() ? found->second.get() : nullptr;
}

Fields<Contact> Contact::fields() {
  return {field<&Contact::id>("ID"), field<&Contact::addresses>("Addresses"),
          field<&Contact::certificate>("Certificate")};
}

}  // namespace shoal
