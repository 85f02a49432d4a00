// Keeps the fast path equal to the policy: eBPF programs that carry most TCP connections past nftables.
//
// All links of the router share one tc block, so one filter turns the programs on, replaces them or turns them off.
// Whenever they cannot follow the policy, their connections are handed to conntrack and the filter is removed. So no
// failure here is a failure of the router. Every call blocks, and destroying this leaves everything in place.
#pragma once

#include "network/data_plane.hpp"
#include "network/linux/fast_path/programs.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/kernel/netlink.hpp"
#include "network/linux/router/topology_delta.hpp"

namespace shoal::network {

class FastPath {
 public:
  [[nodiscard]] static Result<FastPath> open(FastPathMode mode, const std::string& namespace_path);

  // To be called as soon as the router may have a new tunnel link, which open connections can move to.
  void cover_new_links();
  // nftables must have the same policy already. Returns what is wrong, beyond a kernel that has no fast path.
  [[nodiscard]] Result<> sync(const Topology& topology, const Policy& policy, const RouterLinks& links);
  // Says whether it succeeded. If not, `sync` must follow.
  bool apply_delta(const TopologyDelta& delta, const Policy& before, const Policy& after, const RouterLinks& links);
  // To be called when a local task's link has been made or deleted.
  void update_task_link(Ipv4 task, const RouterLinks& links);
  // Removes the filters from the host's links. The router's go with its namespace.
  [[nodiscard]] Result<> remove();

  FastPathReport report() const;
  // Reads the kernel afresh, and changes nothing.
  [[nodiscard]] Result<std::vector<std::string>> differences();
  // Null while the fast path is off.
  std::shared_ptr<const FlowTable> flow_table() const { return programs_ ? programs_->flow_table() : nullptr; }

 private:
  FastPath(FastPathMode mode, Namespace router_namespace, netlink::Socket host, netlink::Socket router);
  Result<std::vector<LinkIndex>> find_uncovered_links();
  Result<> cover_links();
  Result<> run(const Topology& topology, const Policy& policy, const RouterLinks& links, bool uses_nics);
  Result<> load(const FastPathPlan& plan);
  Result<> stop();

  FastPathMode mode_;
  Namespace router_namespace_;
  netlink::Socket host_socket_;
  netlink::Socket router_socket_;
  FastPathHost host_;
  std::optional<Programs> programs_;
  Result<> running_;    // Why the programs do not run, though they are wanted.
  Result<> nic_stage_;  // The same for the NIC stage.
  bool has_ever_run_ = false;
};

}  // namespace shoal::network
