#include "model/view/topology.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "base/versioned.hpp"

namespace shoal {
namespace {

constexpr int topology_format = 1;

// This node's address as most peers see it. Peers at different sites may see different addresses.
std::optional<Ipv4> own_address(const Topology& topology) {
  std::map<Ipv4, std::size_t> votes;
  for (const auto& [peer, path] : topology.paths) {
    if (path.seen_as) ++votes[*path.seen_as];
  }
  if (votes.empty()) return std::nullopt;
  return std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace

const Path& path_to(const NodeId& peer, const Topology& topology) {
  static const Path none;
  const auto found = topology.paths.find(peer);
  return found != topology.paths.end() ? found->second : none;
}

Ipv4 address_in_use(const Peer& peer, const Topology& topology) {
  if (peer.id == topology.settings.self)
    return peer.is_pinned ? peer.address : own_address(topology).value_or(peer.address);
  const Path& path = path_to(peer.id, topology);
  if (path.direct) return path.direct->address;
  const bool is_via_hub = path.encrypted && path.encrypted->is_via_hub;
  const auto& wireguard = is_via_hub ? path_to(topology.settings.hub, topology).wireguard : path.wireguard;
  return wireguard ? Ipv4::parse(wireguard->host).value_or(peer.address) : peer.address;
}

std::string save_topology(const Topology& topology) { return encode_versioned(topology, topology_format); }

Result<Topology> load_topology(std::string_view saved) { return decode_versioned<Topology>(saved, topology_format); }

bool is_older(const ViewVersion& version, const ViewVersion& than) {
  return version.cluster == than.cluster &&
         std::tie(version.epoch, version.revision) < std::tie(than.epoch, than.revision);
}

Fields<ViewVersion> ViewVersion::fields() {
  return {
      field<&ViewVersion::cluster>("ClusterID"),
      field<&ViewVersion::epoch>("Epoch"),
      field<&ViewVersion::revision>("Revision"),
      field<&ViewVersion::term>("Term"),
  };
}

Fields<Peer> Peer::fields() {
  return {
      field<&Peer::id>("ID"),
      field<&Peer::number>("Number"),
      field<&Peer::hostname>("Hostname"),
      field<&Peer::address>("Address"),
      field<&Peer::answers_probes>("AnswersProbes"),
      field<&Peer::fenced>("Fenced"),
      field<&Peer::is_pinned>("Pinned"),
      field<&Peer::other_addresses>("OtherAddresses"),
      field<&Peer::probe_key>("ProbeKey"),
      field<&Peer::wireguard_key>("WireGuardKey"),
      field<&Peer::is_relay_node>("RelayNode"),
      field<&Peer::relay_certificate>("RelayCertificate"),
  };
}

Fields<Endpoint> Endpoint::fields() {
  return {
      field<&Endpoint::id>("ID"),
      field<&Endpoint::service>("ServiceID"),
      field<&Endpoint::node>("NodeID"),
      field<&Endpoint::names>("Names"),
      field<&Endpoint::interfaces>("Interfaces"),
      field<&Endpoint::serving>("Serving"),
      field<&Endpoint::has_egress>("MayLeave"),
      field<&Endpoint::host_ports>("HostPorts"),
      field<&Endpoint::nameservers>("Nameservers"),
      field<&Endpoint::guest>("Guest"),
      field<&Endpoint::known_ports>("KnownPorts"),
      field<&Endpoint::port_overrides>("PortOverrides"),
      field<&Endpoint::stack>("Stack"),
      field<&Endpoint::former_names>("FormerNames"),
      field<&Endpoint::is_starting>("Starting"),
      field<&Endpoint::may_forward>("MayForward"),
      field<&Endpoint::has_local_networks>("HasLocalNetworks"),
      field<&Endpoint::yields_default_route>("YieldsDefaultRoute"),
      field<&Endpoint::restricted_ports>("RestrictedPorts"),
  };
}

Fields<Frontend> Frontend::fields() {
  return {
      field<&Frontend::network>("NetworkID"),
      field<&Frontend::vip>("VIP"),
      field<&Frontend::aliases>("Aliases"),
      field<&Frontend::forwards>("Forwards"),
  };
}

Fields<LoadBalancer> LoadBalancer::fields() {
  return {
      field<&LoadBalancer::id>("ID"),
      field<&LoadBalancer::name>("Name"),
      field<&LoadBalancer::frontends>("Frontends"),
      field<&LoadBalancer::ports>("Ports"),
      field<&LoadBalancer::source_nat>("SourceNAT"),
      field<&LoadBalancer::standby_ports>("StandbyPorts"),
      field<&LoadBalancer::keeps_clients_public>("KeepsClientsPublic"),
      field<&LoadBalancer::stack>("Stack"),
      field<&LoadBalancer::lists_starting_tasks>("ListsStartingTasks"),
      field<&LoadBalancer::restricted_ports>("RestrictedPorts"),
  };
}

Fields<Settings> Settings::fields() {
  return {
      field<&Settings::self>("Self"),
      field<&Settings::data_path_port>("DataPathPort"),
      field<&Settings::default_log_driver>("DefaultLogDriver"),
      field<&Settings::trusted>("Trusted"),
      field<&Settings::encryption>("Encryption"),
      field<&Settings::hub>("Relay"),
      field<&Settings::is_beside_swarm>("BesideSwarm"),
      field<&Settings::devices>("Devices"),
      field<&Settings::current_images>("CurrentImages"),
      field<&Settings::earlier_images>("EarlierImages"),
  };
}

Fields<Topology> Topology::fields() {
  return {
      field<&Topology::view_version>("Stamp"),  field<&Topology::settings>("Settings"),
      field<&Topology::peers>("Peers"),         field<&Topology::networks>("Networks"),
      field<&Topology::endpoints>("Endpoints"), field<&Topology::load_balancers>("Balancers"),
      field<&Topology::silent>("Silent"),       field<&Topology::paths>("Paths"),
  };
}

bool is_closed_to_network(const Endpoint& endpoint, const Interface& interface, const Topology& topology) {
  const Network* network = find_in(topology.networks, interface.network);
  if (network == nullptr || !network->spec.ingress) return false;
  const LoadBalancer* load_balancer = find_in(topology.load_balancers, endpoint.service);
  return !endpoint.restricted_ports.empty() || (load_balancer != nullptr && !load_balancer->restricted_ports.empty());
}

}  // namespace shoal
