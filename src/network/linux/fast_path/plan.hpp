// The contents of the fast path's maps that a policy calls for. Pure.
#pragma once

#include <cstring>

#include "network/linux/fast_path/bpf/abi.h"
#include "network/linux/router/policy.hpp"
#include "network/linux/router/route_plan.hpp"

namespace shoal::network {

// Compares as the kernel does.
template <class T>
  requires std::has_unique_object_representations_v<T>
int compare_bytes(const T& one, const T& other) {
  return std::memcmp(&one, &other, sizeof(T));
}

struct ByBytes {
  template <class T>
  bool operator()(const T& one, const T& other) const {
    return compare_bytes(one, other) < 0;
  }
};

template <class Key, class Value>
using MapEntries = std::map<Key, Value, ByBytes>;

// bpf/maps.h describes each.
struct FastPathPlan {
  bpf::settings settings{};
  MapEntries<__be32, bpf::member> members;
  MapEntries<bpf::socket_address, bpf::frontend> frontends;
  MapEntries<bpf::backend_key, bpf::socket_address> backends;
  MapEntries<bpf::socket_address, __u32> published;
  MapEntries<__u32, bpf::hop> routes;
  MapEntries<__be32, __be32> peers;
};

// What the fast path must know of the host.
struct FastPathHost {
  struct Route {
    LinkIndex nic = 0;
    Ipv4 source;
  };

  bool can_redirect_to_peer = false;
  // These two are only for the NIC stage.
  LinkIndex link = 0;            // The host's end of the uplink.
  std::map<Ipv4, Route> routes;  // To the addresses at which peers are reached directly.
};

FastPathPlan plan_fast_path(const Topology& topology, const Policy& policy, const RouterLinks& links,
                            const FastPathHost& host);

// The hop to a local task. It leads nowhere if the task has no link.
bpf::hop hop_to_task(Ipv4 task, const RouterLinks& links);

__be32 to_network_order(Ipv4 address);

}  // namespace shoal::network
