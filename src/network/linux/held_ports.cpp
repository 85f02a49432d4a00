#include "network/linux/held_ports.hpp"

#include <algorithm>

#include "network/host.hpp"

namespace shoal::network {
namespace {

template <class Socket>
using OpenSocket = Result<Socket> (*)(const HostPort&, io::Sharing);

// A program may have the port on a loopback address of its own, as systemd-resolved has 53 on 127.0.0.53. DNAT leaves
// loopback alone, so the port can be published beside it if it is free on all other addresses.
template <class Socket>
Result<std::vector<Socket>> beside_loopback_holder(OpenSocket<Socket> open, std::uint16_t port) {
  std::vector<Socket> sockets;
  auto localhost = open({"127.0.0.1", port}, io::Sharing::exclusive);
  if (!localhost) return propagate(localhost);
  sockets.push_back(std::move(*localhost));
  for (const HostAddress& own : host_addresses()) {
    if (own.address.address.is_loopback()) continue;
    const auto tried = open({to_string(own.address.address), port}, io::Sharing::exclusive);
    if (failed_with(tried, ErrorKind::conflict)) return propagate(tried);
  }
  auto ipv6 = open({"::", port}, io::Sharing::ipv6_only);
  if (failed_with(ipv6, ErrorKind::conflict)) return propagate(ipv6);
  if (ipv6) sockets.push_back(std::move(*ipv6));
  return sockets;
}

template <class Socket>
Result<std::vector<Socket>> on_all_addresses(OpenSocket<Socket> open, std::uint16_t port) {
  auto socket = open({"::", port}, io::Sharing::exclusive);
  // The kernel may have no IPv6.
  if (!socket && !failed_with(socket, ErrorKind::conflict)) socket = open({"0.0.0.0", port}, io::Sharing::exclusive);
  if (failed_with(socket, ErrorKind::conflict)) return beside_loopback_holder(open, port);
  if (!socket) return propagate(socket);
  std::vector<Socket> sockets;
  sockets.push_back(std::move(*socket));
  return sockets;
}

template <class Socket>
Result<std::vector<Socket>> on_address(OpenSocket<Socket> open, const HostPort& where) {
  if (where.host.empty()) return on_all_addresses(open, where.port);
  auto socket = open(where, where.host == "::" ? io::Sharing::ipv6_only : io::Sharing::exclusive);
  if (!socket) return propagate(socket);
  std::vector<Socket> sockets;
  sockets.push_back(std::move(*socket));
  return sockets;
}

template <class Socket>
Result<std::vector<io::Job>> start_proxies(OpenSocket<Socket> open, Async<> (*proxy)(Socket, SharedTarget),
                                           const HostPort& where, const SharedTarget& target) {
  auto sockets = on_address(open, where);
  if (!sockets) return propagate(sockets);
  std::vector<io::Job> jobs;
  for (Socket& socket : *sockets) jobs.emplace_back(proxy(std::move(socket), target));
  return jobs;
}

Result<std::vector<io::Job>> start_proxy(Protocol protocol, const HostPort& where, const SharedTarget& target) {
  if (protocol == Protocol::tcp) return start_proxies(io::listen_tcp, proxy_tcp, where, target);
  return start_proxies(io::bind_udp, proxy_udp, where, target);
}

// Where a publication is to be bound. An empty host stands for all addresses.
std::set<HostPort> places_to_bind(Port entry, const Publication& publication,
                                  const std::vector<IpRange>& own_addresses) {
  const std::uint16_t port = published_port(entry, publication).number;
  if (!publication.restriction || publication.restriction->access.addresses.empty()) return {{"", port}};
  const std::vector<IpRange>& ranges = publication.restriction->access.addresses;
  std::set<HostPort> places;
  for (const IpRange& range : ranges) {
    if (std::ranges::count(ranges, IpRange{.is_ipv6 = range.is_ipv6}) > 0) {
      places.insert({range.is_ipv6 ? "::" : "0.0.0.0", port});
    } else if (range.is_one_address() && range.as_ipv4().value_or(Cidr{}).address.is_loopback()) {
      places.insert({to_string(range), port});
    } else {
      for (const IpRange& own : own_addresses) {
        if (range.contains(own)) places.insert({to_string(own), port});
      }
    }
  }
  return places;
}

std::vector<IpRange> own_addresses_for(const std::map<Port, Publication>& wanted) {
  if (std::ranges::none_of(wanted, [](const auto& entry) { return entry.second.restriction.has_value(); })) return {};
  std::vector<IpRange> addresses = host_ipv6_addresses();
  for (const HostAddress& own : host_addresses()) addresses.push_back(IpRange::of(own.address.address));
  return addresses;
}

}  // namespace

// All sockets that are not wanted close before any opens, since a port may pass from one publication to another.
std::map<Port, Error> HeldPorts::hold(const std::map<Port, Publication>& wanted, std::size_t capacity) {
  std::erase_if(held_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  const std::vector<IpRange> own_addresses = own_addresses_for(wanted);
  for (auto& [entry, held] : held_) {
    const std::set<HostPort> places = places_to_bind(entry, wanted.at(entry), own_addresses);
    std::erase_if(held.proxies, [&](const auto& proxy) { return !places.contains(proxy.first); });
  }
  std::map<Port, Error> refused;
  for (const auto& [entry, publication] : wanted) {
    const PortAccess access = publication.restriction.value_or(Restriction{}).access;
    if (auto opened = open(entry, places_to_bind(entry, publication, own_addresses), access, capacity); !opened)
      refused.emplace(entry, std::move(opened.error()));
  }
  return refused;
}

std::map<Port, Error> HeldPorts::change(const PortChanges& changes, std::size_t capacity) {
  for (const Port port : changes.removed) held_.erase(port);
  std::map<Port, Error> refused;
  for (const Port port : changes.added) {
    if (auto opened = open(port, {{"", port.number}}, {}, capacity); !opened)
      refused.emplace(port, std::move(opened.error()));
  }
  return refused;
}

Result<> HeldPorts::open(Port entry, const std::set<HostPort>& places, const PortAccess& access, std::size_t capacity) {
  if (!held_.contains(entry) && held_.size() >= capacity) {
    return fail(ErrorKind::unavailable,
                "the daemon's limit on open files has no room for it; raise LimitNOFILE or ulimit -n");
  }
  Held& held = held_[entry];
  *held.target = {destinations_.for_loopback, destinations_.for_others, entry.number, access};
  for (const HostPort& where : places) {
    if (held.proxies.contains(where)) continue;
    auto proxy = start_proxy(entry.protocol, where, held.target);
    if (proxy) held.proxies.emplace(where, std::move(*proxy));
    // One address may be going, or may not be usable yet. The next call tries it again.
    if (proxy || (!where.host.empty() && proxy.error().kind != ErrorKind::conflict)) continue;
    held_.erase(entry);
    return propagate(proxy);
  }
  return {};
}

}  // namespace shoal::network
