#include "network/linux/host/host_network_monitor.hpp"

#include <linux/rtnetlink.h>

#include "base/log.hpp"
#include "io/async/loop.hpp"
#include "network/linux/kernel/links.hpp"
#include "network/linux/kernel/rtnetlink_routes.hpp"

namespace shoal::network {
namespace {

// A host that runs BGP has very many routes that change constantly, so reading them is limited to 1% of the time.
constexpr int pause_to_read_ratio = 100;

}  // namespace

const NetworkInfo& HostNetworkMonitor::current() {
  is_stale_ = (notifications_ && notifications_->drain_notifications()) || is_stale_;
  const Instant start = io::now();
  if (!is_stale_ || start < next_read_) return network_info_;
  const auto done = read();
  if (!done) log::debug("surveying the host's network: {}", done.error().message);
  is_stale_ = !done;
  next_read_ = start + (io::now() - start) * pause_to_read_ratio;
  return network_info_;
}

Result<> HostNetworkMonitor::read() {
  if (!notifications_) {
    // Links are watched too, because the kernel sends no notification for the routes of a link that goes down.
    auto opened = netlink::Socket::open(NETLINK_ROUTE, {RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV4_ROUTE});
    if (!opened) return propagate(opened);
    notifications_ = std::move(*opened);
  }
  auto socket = netlink::Socket::open(NETLINK_ROUTE);
  if (!socket) return propagate(socket);
  const auto addresses = list_addresses(*socket);
  if (!addresses) return propagate(addresses);
  auto ranges = list_routed_ranges(*socket);
  if (!ranges) return propagate(ranges);

  NetworkInfo network_info{.ranges = std::move(*ranges)};
  for (const auto& [link, address] : *addresses) {
    if (!is_engine_bridge(link)) network_info.addresses.push_back(address);
  }
  network_info_ = sanitize_network_info(std::move(network_info));
  return {};
}

}  // namespace shoal::network
