// The routes that a topology calls for in the router. Pure.
#pragma once

#include "network/linux/router/addressing.hpp"

namespace shoal::network {

using LinkIndex = int;

inline constexpr std::uint32_t main_table = 254;
inline constexpr LinkIndex loopback_link = 1;  // In every namespace.

// In each map, the key is what identifies an entry to the kernel, and the value is what can be replaced in place.
struct Routing {
  struct Destination {
    std::uint32_t table = main_table;
    Cidr range;
    auto operator<=>(const Destination&) const = default;
  };
  struct NextHop {
    LinkIndex link = 0;
    std::optional<Ipv4> gateway;
    std::uint32_t mtu = 0;  // Zero for that of the link.
    std::optional<Ipv4> source;
    bool is_local = false;  // The router takes the packet itself.
    bool operator==(const NextHop&) const = default;
  };
  struct Neighbour {
    LinkIndex link = 0;
    Ipv4 address;
    auto operator<=>(const Neighbour&) const = default;
  };
  struct TunnelEnd {
    LinkIndex link = 0;
    Mac mac;
    auto operator<=>(const TunnelEnd&) const = default;
  };
  struct Mark {
    std::uint32_t value = 0;
    auto operator<=>(const Mark&) const = default;
  };

  std::map<Destination, NextHop> routes;
  std::map<Neighbour, Mac> neighbours;
  std::map<TunnelEnd, Ipv4> paths;  // The VXLAN forwarding database: each peer router's underlay address.
  std::map<Mark, std::uint32_t> tables;
};

// The links of the router that are up.
struct RouterLinks {
  LinkIndex uplink = 0;
  std::optional<LinkIndex> tunnel;
  std::optional<LinkIndex> encrypted;
  std::optional<LinkIndex> wireguard;
  std::map<Ipv4, LinkIndex> tasks;
  std::map<LinkIndex, std::string> names;
  std::map<LinkIndex, std::uint32_t> mtus;
  std::map<Ipv4, std::string> sandboxes;  // Where the network namespace behind each task link is mounted.
};

// The link by which traffic reaches a peer's router, if there is one.
std::optional<LinkIndex> tunnel_for(const Path& path, const RouterLinks& links, bool must_encrypt);

Routing plan_routing(const Topology& topology, const RouterLinks& links);

// Adds the route and the neighbour entry of one local task.
void add_task_route(Routing& routing, Ipv4 task, LinkIndex link);

// One sentence for each entry that differs.
std::vector<std::string> describe_differences(const Routing& present, const Routing& wanted);

}  // namespace shoal::network
