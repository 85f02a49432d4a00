// What the router needs in order to make each network look like one Ethernet link to its local tasks. Pure.
//
// Nearly all traffic is routed. Only what a router cannot carry is switched: broadcast, multicast, and the frames of
// a forwarder. A forwarder is a task with NET_ADMIN. It may be the next hop of its network's other tasks, and send
// from addresses that the cluster has not given it. nft_switching.cpp makes the rules from this plan.
#pragma once

#include <set>

#include "network/linux/router/route_plan.hpp"

namespace shoal::network {

// One network that has links in this router.
struct Segment {
  struct LocalMember {
    LinkIndex link = 0;
    std::string link_name;
    // It has published ports on a network with a forwarder, so its replies to their clients may be routed elsewhere.
    bool may_misroute_replies = false;

    bool operator==(const LocalMember&) const = default;
  };

  bool is_encrypted = false;
  std::set<Ipv4> gateways;
  std::map<Ipv4, LocalMember> local;
  std::map<NodeNumber, LinkIndex> tunnels;  // To each other node that has members, and can be reached.
  std::set<Ipv4> forwarders;                // On any node.
  // The rest is empty if there is no forwarder.
  std::map<Ipv4, NodeNumber> remote;
  std::set<Ipv4> vips;
  std::set<Ipv4> allocated;  // The addresses of members and VIPs. A forwarder may give itself any other.

  bool operator==(const Segment&) const = default;
};

struct SwitchPlan {
  struct Tunnel {
    LinkIndex link = 0;
    bool is_encrypted = false;

    bool operator==(const Tunnel&) const = default;
  };

  std::vector<Tunnel> tunnels;
  std::map<NetworkId, Segment> segments;

  bool operator==(const SwitchPlan&) const = default;
};

SwitchPlan plan_switching(const Topology& topology, const RouterLinks& links);

// Whether a change to these endpoints and load balancers could change the plan.
bool concerns(const SwitchPlan& plan, const Topology& changed);

}  // namespace shoal::network
