// Reconciles the kernel with a topology: links, routes, nftables and conntrack, in the router and in the host.
//
// Every call blocks. Destroying it leaves everything in place, and the next one adopts what it finds.
#pragma once

#include "network/linux/kernel/nftables.hpp"
#include "network/linux/router/link_manager.hpp"
#include "network/linux/router/nft_plan.hpp"
#include "network/linux/router/stale_flows.hpp"

namespace shoal::network {

using Problems = std::vector<std::string>;

struct Converged {
  Problems problems;                      // What is wrong without stopping the rest from working.
  std::set<Ipv4> unlinked;                // See DataPlane::unlinked.
  std::set<std::string> unknown_bridges;  // Those about which the engine must be asked.
};

// The daemon's own resources that the kernel's configuration depends on.
struct HeldResources {
  std::set<Port> ports;
  std::uint16_t probe_port = 0;
  Bytes wireguard_key;  // Private.
  Bridges bridges;      // What the engine has said about the unknown ones.

  bool operator==(const HeldResources&) const = default;
};

class Router {
 public:
  [[nodiscard]] static Result<Router> open(const std::string& namespace_path);

  // When neither the arguments nor the kernel have changed since the last call, this costs four system calls or so.
  [[nodiscard]] Result<Converged> converge(const Ptr<Topology>& topology, const HeldResources& held, Instant now);

  // The fast path for a change that affects only other nodes' tasks. `converge` must follow, and then has little to do.
  // It also handles every other kind of change, and any failure of this call.
  void apply_delta(const Topology& topology);

  // Reads everything afresh, and changes nothing.
  Problems differences(const Topology& topology);
  [[nodiscard]] Result<> remove();

  [[nodiscard]] Result<bool> has_connections(const Endpoint& endpoint) const;

  LinkManager& link_manager() { return link_manager_; }

 private:
  Router(std::string namespace_path, LinkManager link_manager, Nftables host_table, Nftables router_table);
  Result<Problems> rebuild(const Topology& topology, const HeldResources& held);
  bool has_external_changes();
  Result<bool> sync_wireguard(const Topology& topology, const Bytes& private_key);
  Result<> delete_stale_flows(const Topology& topology, const std::set<Port>& held_ports);

  std::string namespace_path_;
  LinkManager link_manager_;
  Nftables host_table_;
  Nftables router_table_;

  // What the kernel holds after the last call. The topology is null if that call did not fully succeed.
  Ptr<Topology> topology_;
  bool has_pending_delta_ = false;  // A delta has already applied the topology that `converge` gets next.
  HeldResources held_;
  KernelState kernel_state_;
  std::set<std::string> unknown_bridges_;
  bool has_unverified_deltas_ = false;  // The next full check must read the kernel again.
  // The last configuration given to WireGuard, and the index of its link.
  std::optional<std::pair<LinkIndex, std::string>> wireguard_;
  // What the tracked connections were last checked against.
  std::optional<Backends> checked_backends_;
  std::set<Port> checked_ports_;

  Result<> host_firewall_;
  Instant next_full_check_;
};

}  // namespace shoal::network
