#include "network/linux/router/link_manager.hpp"

#include <linux/rtnetlink.h>

#include "network/linux/kernel/rtnetlink_routes.hpp"
#include "network/linux/kernel/wireguard.hpp"
#include "network/linux/router/wireguard_config.hpp"
#include "network/publishing.hpp"

namespace shoal::network {
namespace {

// A new namespace inherits some of these sysctls from the host, so all are set explicitly.
Result<> set_router_parameters() {
  std::vector<Parameter> parameters{{"ipv4/icmp_ratemask", 0}};  // Do not rate-limit ICMP errors.
  for (const char* links : {"all", "default"}) {
    // Clients' addresses arrive through the tunnel and the uplink alike.
    parameters.push_back({fmt::format("ipv4/conf/{}/rp_filter", links), 0});
    parameters.push_back({fmt::format("ipv4/conf/{}/send_redirects", links), 0});
    parameters.push_back({fmt::format("ipv4/conf/{}/src_valid_mark", links), 0});  // Marks are for the way forward.
  }
  if (io::exists("/proc/sys/net/ipv6")) parameters.push_back({"ipv6/conf/default/disable_ipv6", 1});
  return set_parameters(parameters);
}

// Proxy ARP answers for the gateway without delay, and strict reverse path filtering stops source spoofing.
Result<> set_task_link_parameters(const std::string& link) {
  return set_parameters({{fmt::format("ipv4/conf/{}/rp_filter", link), 1},
                         {fmt::format("ipv4/conf/{}/proxy_arp", link), 1},
                         {fmt::format("ipv4/neigh/{}/proxy_delay", link), 0}});
}

Result<LinkIndex> bring_up_at(netlink::Socket& socket, std::string_view name, Ipv4 address,
                              std::optional<std::uint32_t> mtu = {}) {
  const auto link = get_link(socket, name);
  if (!link) return propagate(link);
  auto done = bring_up(socket, *link, mtu.value_or(link->mtu));
  if (done) done = add_address(socket, link->index, address);
  if (!done) return propagate(done);
  return link->index;
}

bool is_task_link(const Link& link) { return link.name.starts_with(task_link_prefix); }

std::set<Ipv4> local_addresses(const Topology& topology) {
  std::set<Ipv4> addresses;
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (!is_local(*endpoint, topology)) continue;
    for (const Interface& interface : endpoint->interfaces) addresses.insert(interface.address.address);
  }
  return addresses;
}

RouterLinks usable_links(const std::vector<Link>& links) {
  RouterLinks usable;
  for (const Link& link : links) {
    if (link.name == uplink) usable.uplink = link.index;
    if (link.name == tunnel_link && link.is_up) usable.tunnel = link.index;
    if (link.name == encrypted_link && link.is_up) usable.encrypted = link.index;
    if (link.name == wireguard_link && link.is_up) usable.wireguard = link.index;
    if (is_task_link(link) && link.is_up) usable.tasks[address_in(link.mac)] = link.index;
    if (is_task_link(link) && !link.alias.empty()) usable.sandboxes[address_in(link.mac)] = link.alias;
    usable.names[link.index] = link.name;
    usable.mtus[link.index] = link.mtu;
  }
  return usable;
}

std::set<Ipv4> unlinked_addresses(const Topology& topology, const RouterLinks& links) {
  std::set<Ipv4> addresses;
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (!is_local_backend(*endpoint, topology)) continue;
    for (const Interface& interface : endpoint->interfaces) {
      if (!links.tasks.contains(interface.address.address)) addresses.insert(interface.address.address);
    }
  }
  return addresses;
}

}  // namespace

Result<TaskLinkNames> task_link_names(std::string_view endpoint_id) {
  constexpr std::size_t digits = 13;  // A link's name has 15 characters at most.
  const std::string_view start = endpoint_id.substr(0, digits);
  if (start.size() < digits || start.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return fail(ErrorKind::invalid, "the request names no endpoint, as when the engine repeats one that was cut short");
  }
  return TaskLinkNames{fmt::format("{}{}", task_link_prefix, start), fmt::format("sh{}", start)};
}

LinkManager::LinkManager(Namespace router_namespace, Sockets host, Sockets router, netlink::Socket route_notifications)
    : namespace_(std::move(router_namespace)),
      host_(std::move(host)),
      router_(std::move(router)),
      route_notifications_(std::move(route_notifications)) {}

Result<LinkManager> LinkManager::open(const std::string& path) {
  const auto open_sockets = [](std::initializer_list<int> groups) -> Result<Sockets> {
    auto requests = netlink::Socket::open(NETLINK_ROUTE);
    if (!requests) return propagate(requests);
    auto notifications = netlink::Socket::open(NETLINK_ROUTE, groups);
    if (!notifications) return propagate(notifications);
    return Sockets{std::move(*requests), std::move(*notifications)};
  };
  auto router_namespace = Namespace::open_or_create(path);
  if (!router_namespace) return propagate(router_namespace);
  if (const auto set = router_namespace->enter(set_router_parameters); !set) return propagate(set);
  auto host = open_sockets({RTNLGRP_LINK, RTNLGRP_IPV4_ROUTE, RTNLGRP_TC});
  if (!host) return propagate(host);
  auto router = router_namespace->enter([&] { return open_sockets({RTNLGRP_LINK, RTNLGRP_TC}); });
  if (!router) return propagate(router);
  auto route_notifications = router_namespace->enter(
      [] { return netlink::Socket::open(NETLINK_ROUTE, {RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV4_RULE, RTNLGRP_NEIGH}); });
  if (!route_notifications) return propagate(route_notifications);
  return LinkManager{std::move(*router_namespace), std::move(*host), std::move(*router),
                     std::move(*route_notifications)};
}

bool LinkManager::has_changed() {
  const bool in_host = host_.notifications.drain_notifications();
  const bool in_router = router_.notifications.drain_notifications();
  return route_notifications_.drain_notifications() || in_host || in_router;
}

Result<> LinkManager::create_uplink(std::uint32_t mtu) {
  // An existing link of this name belongs to an earlier router namespace that is no longer mounted.
  if (auto deleted = delete_link(host_.requests, host_link); !deleted) return deleted;
  return create_veth(host_.requests, {host_link, mac_of(host_address), mtu}, {uplink, mac_of(router_address), mtu},
                     namespace_.descriptor());
}

Result<> LinkManager::connect_host(const Topology& topology) {
  const std::uint32_t mtu = std::max(ethernet_mtu, tunnel_mtu(topology));
  if (failed_with(get_link(router_.requests, uplink), ErrorKind::not_found)) {
    if (auto created = create_uplink(mtu); !created) return created;
  }
  auto link = bring_up_at(router_.requests, "lo", resolver_address);
  if (link) link = bring_up_at(router_.requests, uplink, router_address, mtu);
  if (link) link = bring_up_at(host_.requests, host_link, host_address, mtu);
  if (!link) return propagate(link);
  // The host may have very many routes, so they are not read. Replacing an existing route is harmless.
  Routing to_router;
  for (const Ipv4 address : {router_address, public_entry_address}) to_router.routes[{main_table, {address}}] = {*link};
  return change_routing(host_.requests, {}, to_router);
}

// `underlay` is the namespace in which the encapsulated packets are sent and received.
Result<> LinkManager::connect_tunnel(Sockets& underlay, std::string_view name, std::uint16_t port,
                                     const Topology& topology) {
  if (!topology.peers.contains(topology.settings.self))
    return fail(ErrorKind::invalid, "the cluster does not list this node");
  const Ipv4 address = node_address(own_number(topology));
  const NewLink wanted{name, mac_of(address), tunnel_mtu(topology)};
  if (const auto link = get_link(router_.requests, name);
      !link || link->mac != wanted.mac || link->vxlan_port != port) {
    auto made = delete_link(router_.requests, name);
    if (made) made = create_vxlan(underlay.requests, wanted, port, namespace_.descriptor());
    if (!made) return made;
  }
  if (const auto up = bring_up_at(router_.requests, name, address, wanted.mtu); !up) return propagate(up);
  return {};
}

Result<> LinkManager::connect_peers(const Topology& topology) {
  return connect_tunnel(host_, tunnel_link, topology.settings.data_path_port, topology);
}

bool LinkManager::has_wireguard() { return get_link(router_.requests, wireguard_link).has_value(); }

Result<LinkIndex> LinkManager::connect_wireguard(const Topology& topology) {
  if (!has_wireguard()) {
    if (const auto created =
            create_wireguard(host_.requests, namespace_.descriptor(), wireguard_listen_port(topology.settings));
        !created)
      return propagate(created);
  }
  const NodeNumber self = own_number(topology);
  auto link = bring_up_at(router_.requests, wireguard_link, tunnel_address(self), wireguard_mtu);
  if (!link) return link;
  auto done = add_address(router_.requests, *link, hub_address(self));
  if (done) done = connect_tunnel(router_, encrypted_link, inner_vxlan_port, topology);
  if (!done) return propagate(done);
  return link;
}

Result<Link> LinkManager::bring_up_task_link(const std::string& name) {
  auto link = get_link(router_.requests, name);
  if (!link) return link;
  auto done = namespace_.enter([&] { return set_task_link_parameters(name); });
  if (done) done = bring_up(router_.requests, *link, link->mtu);
  if (!done) return propagate(done);
  return link;
}

Result<std::set<Ipv4>> LinkManager::sync_routes(const Topology& topology) {
  auto links = list_links(router_.requests);
  if (!links) return propagate(links);
  const std::set<Ipv4> local = local_addresses(topology);
  for (Link& link : *links) {
    if (!is_task_link(link)) continue;
    if (local.contains(address_in(link.mac))) {
      link.is_up = link.is_up || bring_up_task_link(link.name);
    } else if (!link.has_carrier) {  // A link that a container still uses only loses its route.
      if (auto deleted = delete_link(router_.requests, link.name); !deleted) return propagate(deleted);
    }
  }
  routed_links_ = usable_links(*links);
  const auto present = read_routing(router_.requests);
  if (!present) return propagate(present);
  if (const auto changed = change_routing(router_.requests, *present, plan_routing(topology, routed_links_)); !changed)
    return propagate(changed);
  return unlinked_addresses(topology, routed_links_);
}

Result<> LinkManager::apply_delta(const Topology& before, const Topology& after) {
  auto done = change_routing(router_.requests, plan_routing(before, routed_links_), plan_routing(after, routed_links_));
  route_notifications_.drain_notifications();  // Discard the notifications of our own change.
  return done;
}

Result<std::vector<std::string>> LinkManager::differences(const Topology& topology) {
  const auto links = list_links(router_.requests);
  if (!links) return propagate(links);
  const auto present = read_routing(router_.requests);
  if (!present) return propagate(present);
  const RouterLinks usable = usable_links(*links);
  std::vector<std::string> differences;
  if (const auto link = get_link(host_.requests, host_link); !link || !link->has_carrier)
    differences.push_back(fmt::format("the link {} is missing or down", host_link));
  const auto require = [&](std::string_view name, std::optional<LinkIndex> link) {
    if (!link) differences.push_back(fmt::format("the router's link {} is missing or down", name));
  };
  require(tunnel_link, usable.tunnel);
  if (uses_wireguard(topology)) {
    require(wireguard_link, usable.wireguard);
    require(encrypted_link, usable.encrypted);
  }
  for (const Ipv4 address : unlinked_addresses(topology, usable))
    differences.push_back(fmt::format("the link of the task at {} is missing or down", address));
  const std::set<Ipv4> local = local_addresses(topology);
  for (const Link& link : *links) {
    if (is_task_link(link) && !local.contains(address_in(link.mac)))
      differences.push_back(
          fmt::format("the router's link {} to {} belongs to no task", link.name, address_in(link.mac)));
  }
  std::ranges::move(describe_differences(*present, plan_routing(topology, usable)), std::back_inserter(differences));
  return differences;
}

Result<Bridges> LinkManager::bridges() {
  const auto links = list_links(host_.requests);
  if (!links) return propagate(links);
  return find_bridges(*links);
}

bool LinkManager::host_knows(Ipv4 address) { return has_specific_route(host_.requests, address); }

Result<> LinkManager::attach(const TaskLinkNames& names, Ipv4 address, std::uint32_t mtu) {
  const auto links = list_links(router_.requests);
  if (!links) return propagate(links);
  for (const Link& earlier : *links) {  // Left by a start that failed, or by an engine that was killed.
    if (!is_task_link(earlier) || address_in(earlier.mac) != address) continue;
    if (auto deleted = delete_link(router_.requests, earlier.name); !deleted) return deleted;
  }
  auto created = create_veth(host_.requests, {names.in_host, mac_of(address), mtu},
                             {names.in_router, mac_facing(address), mtu, alias_route_group}, namespace_.descriptor());
  if (!created) return created;
  const auto link = bring_up_task_link(names.in_router);
  if (!link) return propagate(link);
  routed_links_.tasks[address] = link->index;
  routed_links_.names[link->index] = link->name;
  routed_links_.mtus[link->index] = link->mtu;
  Routing to_task;
  add_task_route(to_task, address, link->index);
  return change_routing(router_.requests, {}, to_task);
}

Result<Ipv4> LinkManager::join(const TaskLinkNames& names, std::string_view sandbox) {
  if (const auto noted = set_alias(router_.requests, names.in_router, sandbox); !noted) return propagate(noted);
  const auto link = get_link(router_.requests, names.in_router);
  if (!link) return propagate(link);
  return address_in(link->mac);
}

Result<Ipv4> LinkManager::detach(const TaskLinkNames& names) {
  const auto link = get_link(router_.requests, names.in_router);
  const auto deleted = link ? delete_link(router_.requests, names.in_router) : propagate(link);
  if (!deleted) return propagate(deleted);
  routed_links_.tasks.erase(address_in(link->mac));
  return address_in(link->mac);
}

Result<std::vector<SandboxLink>> list_sandbox_links(netlink::Socket& router) {
  const auto links = list_links(router);
  if (!links) return propagate(links);
  std::vector<SandboxLink> found;
  for (const Link& link : *links) {
    if (is_task_link(link) && !link.alias.empty())
      found.push_back({link.alias, address_in(link.mac), link.has_carrier});
  }
  return found;
}

Result<> LinkManager::delete_links() {
  const auto links = list_links(router_.requests);
  if (!links) return propagate(links);
  for (const Link& link : *links) {
    if (link.name != tunnel_link && link.name != encrypted_link && link.name != wireguard_link && !is_task_link(link))
      continue;
    if (auto deleted = delete_link(router_.requests, link.name); !deleted) return deleted;
  }
  if (auto deleted = delete_link(host_.requests, wireguard_link); !deleted) return deleted;
  return delete_link(host_.requests, host_link);
}

}  // namespace shoal::network
