// A network of the cluster.
#pragma once

#include <optional>
#include <vector>

#include "base/address.hpp"
#include "model/objects/replacement.hpp"

namespace shoal {

struct IpamRange {
  std::optional<Cidr> subnet;
  std::optional<Cidr> range;  // The part of the subnet that is handed out.
  std::optional<Ipv4> gateway;
  std::map<std::string, Ipv4> reserved;

  bool operator==(const IpamRange&) const = default;
  static Fields<IpamRange> fields();
};

struct Ipam {
  std::string driver;
  Labels options;
  std::vector<IpamRange> ranges;

  bool operator==(const Ipam&) const = default;
  static Fields<Ipam> fields();
};

struct ConfigSource {
  std::string network;

  bool operator==(const ConfigSource&) const = default;
  static Fields<ConfigSource> fields();
};

inline constexpr std::string_view overlay_driver = "overlay";

// The body of `POST /networks/create`.
struct NetworkSpec {
  std::string name;
  Labels labels;
  std::string driver;
  Labels options;
  Ipam ipam;
  bool enable_ipv4 = true;
  bool enable_ipv6 = false;
  bool internal = false;
  bool attachable = false;
  bool ingress = false;
  std::optional<ConfigSource> config_from;

  bool operator==(const NetworkSpec&) const = default;
  static Fields<NetworkSpec> fields();
};

// An overlay network's addresses come from the manager. Any other network, such as a macvlan one, is made on each
// node that needs it, and that node's engine gives out its addresses.
struct Network {
  NetworkId id;
  Meta meta;
  NetworkSpec spec;
  std::vector<IpamRange> ranges;  // The allocated ranges of an overlay, each with its subnet and gateway.
  bool predefined = false;        // Stands for every engine's own "host" or "bridge". Never listed.
  Replacement replacement;
  // The ID of its network group, which is that of the group's first network. Empty on that first network.
  NetworkId group_id;

  bool operator==(const Network&) const = default;
  static Fields<Network> fields();
};

inline bool is_overlay(const Network& network) { return network.spec.driver == overlay_driver; }

// A network group is a network together with the compatible networks that it replaced. Tasks on networks of one group
// can reach each other, so services can move to the newest network one by one.
inline const NetworkId& network_group_of(const Network& network) {
  return network.group_id.empty() ? network.id : network.group_id;
}
NetworkId network_group_of(const NetworkId& network, const Table<Network>& networks);
// The given network, followed by the other networks of its group.
std::vector<const Network*> networks_in_group(const Network& network, const Table<Network>& networks);

// Whether its traffic must never pass between nodes in plain text.
bool is_encrypted(const Network& network);

// The range whose subnet holds the address, or nullptr.
const IpamRange* range_of(const Network& network, Ipv4 address);
// The gateway of that range.
std::optional<Ipv4> gateway_for(const Network& network, Ipv4 address);

// Whether the range, which must have a subnet, may give the address to a task or a service.
bool is_allocatable(const IpamRange& range, Ipv4 address);

// Whether its containers are put on a LAN, through a link of their node.
inline bool is_on_lan(const Network& network) {
  return network.spec.driver == "macvlan" || network.spec.driver == "ipvlan";
}

}  // namespace shoal
