#include "model/objects/network.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/validate/network_options.hpp"

namespace shoal {

NetworkId network_group_of(const NetworkId& network, const Table<Network>& networks) {
  const Network* known = find_in(networks, network);
  return known != nullptr ? network_group_of(*known) : network;
}

std::vector<const Network*> networks_in_group(const Network& network, const Table<Network>& networks) {
  std::vector<const Network*> members{&network};
  if (network.group_id.empty() && holds_name(network)) return members;
  for (const auto& [id, other] : networks) {
    if (id != network.id && network_group_of(*other) == network_group_of(network)) members.push_back(other.get());
  }
  return members;
}

bool is_encrypted(const Network& network) {
  const auto option = network.spec.options.find(std::string{encrypted_option});
  return is_overlay(network) && option != network.spec.options.end() && option->second != "false";
}

const IpamRange* range_of(const Network& network, Ipv4 address) {
  for (const IpamRange& range : network.ranges) {
    if (range.subnet && range.subnet->contains(address)) return &range;
  }
  return nullptr;
}

std::optional<Ipv4> gateway_for(const Network& network, Ipv4 address) {
  const IpamRange* range = range_of(network, address);
  return range != nullptr ? range->gateway : std::nullopt;
}

bool is_allocatable(const IpamRange& range, Ipv4 address) {
  const Cidr subnet = *range.subnet;
  const auto reserves_it = [address](const auto& entry) { return entry.second == address; };
  return address > subnet.first() && address < subnet.last() && range.range.value_or(subnet).contains(address) &&
         address != range.gateway && std::ranges::none_of(range.reserved, reserves_it);
}

Fields<IpamRange> IpamRange::fields() {
  return {
      field<&IpamRange::subnet>("Subnet"),
      field<&IpamRange::range>("IPRange"),
      field<&IpamRange::gateway>("Gateway"),
      field<&IpamRange::reserved>("AuxiliaryAddresses"),
  };
}

Fields<Ipam> Ipam::fields() {
  return {
      field<&Ipam::driver>("Driver"),
      field<&Ipam::options>("Options"),
      field<&Ipam::ranges>("Config"),
  };
}

Fields<ConfigSource> ConfigSource::fields() { return {field<&ConfigSource::network>("Network", always)}; }

Fields<NetworkSpec> NetworkSpec::fields() {
  return {
      field<&NetworkSpec::name>("Name"),
      field<&NetworkSpec::labels>("Labels"),
      field<&NetworkSpec::driver>("Driver"),
      field<&NetworkSpec::options>("Options"),
      field<&NetworkSpec::ipam>("IPAM"),
      field<&NetworkSpec::enable_ipv4>("EnableIPv4", always),
      field<&NetworkSpec::enable_ipv6>("EnableIPv6"),
      field<&NetworkSpec::internal>("Internal"),
      field<&NetworkSpec::attachable>("Attachable"),
      field<&NetworkSpec::ingress>("Ingress"),
      field<&NetworkSpec::config_from>("ConfigFrom"),
  };
}

Fields<Network> Network::fields() {
  return {
      field<&Network::id>("ID"),
      field<&Network::meta>("Meta"),
      field<&Network::spec>("Spec"),
      field<&Network::ranges>("Ranges"),
      field<&Network::predefined>("Predefined"),
      field<&Network::replacement>("Tenure"),
      field<&Network::group_id>("Kin"),
  };
}

}  // namespace shoal
