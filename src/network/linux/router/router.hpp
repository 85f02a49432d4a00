// Makes the kernel equal to a topology: links, routes, rules and tracked connections, in the router and in the host.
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

// What the daemon has that the kernel must know of.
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
  [[nodiscard]] Result<Converged> converge(const Ptr<Topology>& topology, const HeldResources& holdings, Instant now);

  // A short cut for a change to other nodes' tasks, over the paths that are in use. `converge` must follow, and then
  // has little to do. Any other change is left to that call, and any failure too.
  void amend(const Topology& topology);

  // Reads everything afresh, and changes nothing.
  Problems differences(const Topology& topology);
  [[nodiscard]] Result<> remove();

  [[nodiscard]] Result<bool> has_connections(const Endpoint& endpoint) const;

  LinkManager& link_manager() { return link_manager_; }

 private:
  Router(std::string namespace_path, LinkManager link_manager, Nftables host_table, Nftables router_table);
  Result<Problems> rebuild(const Topology& topology, const HeldResources& holdings);
  bool was_disturbed();
  Result<bool> seal(const Topology& topology, const Bytes& private_key);
  Result<> forget_stale_flows(const Topology& topology, const std::set<Port>& held_ports);

  std::string namespace_path_;
  LinkManager link_manager_;
  Nftables host_table_;
  Nftables router_table_;

  // What the last call achieved. The topology is null if it fell short.
  Ptr<Topology> topology_;
  bool is_ahead_ = false;  // The kernel has been amended to the topology that `converge` is about to get.
  HeldResources holdings_;
  KernelState kernel_state_;
  std::set<std::string> unknown_bridges_;
  bool is_amended_ = false;  // The next thorough check is to read the kernel again.
  // What WireGuard was last told, and on which link.
  std::optional<std::pair<LinkIndex, std::string>> wireguard_;
  // What the tracked connections were last checked against.
  std::optional<Backends> swept_backends_;
  std::set<Port> swept_ports_;

  Result<> host_firewall_;
  Instant next_thorough_check_;
};

}  // namespace shoal::network
