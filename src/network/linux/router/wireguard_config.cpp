#include "network/linux/router/wireguard_config.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "network/linux/router/addressing.hpp"

namespace shoal::network {
namespace {

// Keeps NAT mappings open while the daemon is down. Otherwise its probes do that.
constexpr int keepalive_seconds = 20;

// WireGuard accepts from a peer only packets from these ranges, and sends it the packets for them.
std::vector<std::string> allowed_ips(const Peer& peer, const Settings& settings) {
  std::vector<std::string> ranges{to_string(Cidr{tunnel_address(peer.number)})};
  if (peer.id == settings.hub) ranges.push_back(to_string(hub_addresses));
  if (settings.self == settings.hub) ranges.push_back(to_string(Cidr{hub_address(peer.number)}));
  return ranges;
}

}  // namespace

bool has_encrypted_ingress(const Topology& topology) {
  return topology.settings.encryption != Encryption::none &&
         std::ranges::any_of(topology.networks, [](const auto& entry) {
           return entry.second->spec.ingress && is_encrypted(*entry.second);
         });
}

bool encrypts_published_ports(const Endpoint& endpoint, bool is_ingress_encrypted) {
  return is_ingress_encrypted || std::ranges::any_of(endpoint.interfaces, &Interface::encrypted);
}

bool uses_wireguard(const Topology& topology) {
  return std::ranges::any_of(topology.paths, [](const auto& entry) { return entry.second.wireguard.has_value(); });
}

std::string wireguard_config(const Topology& topology, const Bytes& private_key) {
  std::string config = fmt::format("[Interface]\nPrivateKey = {}\nListenPort = {}\n", to_base64(private_key.data),
                                   wireguard_listen_port(topology.settings));
  for (const Peer* peer : remote_peers(topology)) {
    const std::optional<HostPort>& where = path_to(peer->id, topology).wireguard;
    if (!where || peer->wireguard_key.empty()) continue;
    config += fmt::format("[Peer]\nPublicKey = {}\nEndpoint = {}\nAllowedIPs = {}\nPersistentKeepalive = {}\n",
                          to_base64(peer->wireguard_key.data), *where,
                          join(allowed_ips(*peer, topology.settings), ", "), keepalive_seconds);
  }
  return config;
}

}  // namespace shoal::network
