// Reconciles the kernel with a topology: links, routes, nftables and the fast path, in the router and in the host.
//
// Every call blocks. Destroying it leaves everything in place, and the next one adopts what it finds.
#pragma once

#include "network/linux/fast_path/fast_path.hpp"
#include "network/linux/kernel/nftables.hpp"
#include "network/linux/router/link_manager.hpp"
#include "network/linux/router/nft_plan.hpp"
#include "network/linux/router/topology_delta.hpp"

namespace shoal::network {

using Problems = std::vector<std::string>;

struct Converged {
  Problems problems;                      // What is wrong without stopping the rest from working.
  std::set<Ipv4> unlinked;                // See DataPlane::unlinked.
  std::set<std::string> unknown_bridges;  // Those about which the engine must be asked.
  FastPathReport fast_path;
  std::shared_ptr<const FlowTable> fast_flows;  // Null while the fast path is off.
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
  [[nodiscard]] static Result<Router> open(const std::string& namespace_path, FastPathMode fast_path_mode);

  // When neither the arguments nor the kernel have changed since the last call, this costs four system calls or so,
  // and a route lookup for each task that `find_rerouted_tasks` looks at.
  [[nodiscard]] Result<Converged> converge(const Ptr<Topology>& topology, const HeldResources& held, Instant now);

  // The short way, for a change from the topology that the kernel has. Each says whether it succeeded. If one did not,
  // `converge` must follow.
  bool apply_delta(const Ptr<Topology>& from, const Ptr<Topology>& to, const TopologyDelta& delta);
  bool change_ports(const PortChanges& changes);

  // Makes the link for a container's interface, which is ready for frames when this returns.
  [[nodiscard]] Result<> attach(const TaskLinkNames& names, Ipv4 address, std::uint32_t mtu,
                                const Ptr<Topology>& topology);
  [[nodiscard]] Result<> detach(const TaskLinkNames& names);

  // Reads everything afresh, and changes nothing.
  Problems differences(const Topology& topology);
  [[nodiscard]] Result<> remove();

  LinkManager& link_manager() { return link_manager_; }

 private:
  Router(std::string namespace_path, LinkManager link_manager, Nftables host_table, Nftables router_table,
         FastPath fast_path);
  Result<Problems> rebuild(const Topology& topology, const HeldResources& held);
  bool has_external_changes();
  void release_memory();
  Result<> sync_switch(SwitchPlan plan);
  Result<bool> sync_wireguard(const Topology& topology, const Bytes& private_key);

  std::string namespace_path_;
  LinkManager link_manager_;
  Nftables host_table_;
  Nftables router_table_;
  FastPath fast_path_;

  // What the kernel holds after the last call. The topology is null if that call did not fully succeed.
  Ptr<Topology> topology_;
  HeldResources held_;
  KernelState kernel_state_;
  SwitchPlan switch_plan_;
  std::set<std::string> unknown_bridges_;
  bool has_changed_lately_ = false;     // Since the last `converge` that found nothing to do.
  bool has_unverified_deltas_ = false;  // The next full check must read the kernel again.
  // The last configuration given to WireGuard, and the index of its link.
  std::optional<std::pair<LinkIndex, std::string>> wireguard_;

  Result<> host_firewall_;
  bool has_seen_engine_ = false;  // At the last look at the host's firewall.
  Instant next_full_check_;
};

}  // namespace shoal::network
