// The router's namespace, its links and its routes. Every call blocks, and starts from what the kernel holds.
#pragma once

#include <set>

#include "network/linux/host/bridges.hpp"
#include "network/linux/kernel/links.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/router/route_plan.hpp"

namespace shoal::network {

// The two ends of the veth pair for one of the engine's endpoints.
struct TaskLinkNames {
  std::string in_router;
  std::string in_host;  // Until the engine moves it into the container.
};
[[nodiscard]] Result<TaskLinkNames> task_link_names(std::string_view endpoint_id);

// A link of the router to a container, as `LinkManager::join` recorded it.
struct SandboxLink {
  std::string sandbox;  // Where the engine mounts the container's network namespace.
  Ipv4 address;
  bool has_carrier = false;
};
[[nodiscard]] Result<std::vector<SandboxLink>> list_sandbox_links(netlink::Socket& router);

class LinkManager {
 public:
  // Adopts the namespace that is mounted at `path`, or makes one.
  [[nodiscard]] static Result<LinkManager> open(const std::string& path);

  const Namespace& router_namespace() const { return namespace_; }
  // As of the last `sync_routes`, `attach` or `detach`.
  const RouterLinks& links() const { return routed_links_; }

  // Whether any link, route or tc filter may have changed since the last call, including by this process.
  bool has_changed();

  [[nodiscard]] Result<> connect_host(const Topology& topology);
  [[nodiscard]] Result<> connect_peers(const Topology& topology);
  // Starts WireGuard if it is not running, and returns its link. That then stays until `delete_links`.
  [[nodiscard]] Result<LinkIndex> connect_wireguard(const Topology& topology);
  bool has_wireguard();
  // Reconciles the routes, and deletes task links that the engine left behind. Returns the addresses of serving tasks
  // that have no link.
  [[nodiscard]] Result<std::set<Ipv4>> sync_routes(const Topology& topology);
  // Applies a TopologyDelta without reading the kernel. Valid only if nothing has changed since `sync_routes`.
  [[nodiscard]] Result<> apply_delta(const Topology& before, const Topology& after);
  [[nodiscard]] Result<Bridges> bridges();
  // Whether the host has the address, or a route to it other than the default one.
  bool host_knows(Ipv4 address);
  // Where the links and routes are not as the calls above would leave them.
  [[nodiscard]] Result<std::vector<std::string>> differences(const Topology& topology);

  [[nodiscard]] Result<> attach(const TaskLinkNames& names, Ipv4 address, std::uint32_t mtu);
  // Records which network namespace the container's end is for, and returns the address that it was attached at.
  [[nodiscard]] Result<Ipv4> join(const TaskLinkNames& names, std::string_view sandbox);
  // Returns the address that the link was attached at. Fails as `not_found` if it has gone already.
  [[nodiscard]] Result<Ipv4> detach(const TaskLinkNames& names);

  [[nodiscard]] Result<> delete_links();

 private:
  struct Sockets {
    netlink::Socket requests;
    netlink::Socket notifications;
  };

  LinkManager(Namespace router_namespace, Sockets host, Sockets router, netlink::Socket route_notifications);
  Result<> create_uplink(std::uint32_t mtu);
  Result<> connect_tunnel(Sockets& underlay, std::string_view name, std::uint16_t port, const Topology& topology);
  Result<Link> bring_up_task_link(const std::string& name);

  Namespace namespace_;
  Sockets host_;
  Sockets router_;  // Is not notified of routes.
  netlink::Socket route_notifications_;
  RouterLinks routed_links_;
};

}  // namespace shoal::network
