#include "network/linux/host/host_network_monitor.hpp"

#include <linux/rtnetlink.h>

#include "base/log.hpp"
#include "io/async/loop.hpp"
#include "network/linux/kernel/links.hpp"
#include "network/linux/kernel/rtnetlink_routes.hpp"

namespace shoal::network {
namespace {

// A host that speaks BGP has a great many routes, and they never stop changing.
constexpr int rest_per_reading_time = 100;

}  // namespace

const NetworkInfo& HostNetworkMonitor::survey() {
  is_stale_ = (news_ && news_->has_heard()) || is_stale_;
  const Instant began = io::now();
  if (!is_stale_ || began < next_reading_) return network_info_;
  const auto done = read();
  if (!done) log::debug("surveying the host's network: {}", done.error().message);
  is_stale_ = !done;
  next_reading_ = began + (io::now() - began) * rest_per_reading_time;
  return network_info_;
}

Result<> HostNetworkMonitor::read() {
  if (!news_) {
    // The routes of a link that goes down are removed without a word.
    auto opened = netlink::Socket::open(NETLINK_ROUTE, {RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV4_ROUTE});
    if (!opened) return propagate(opened);
    news_ = std::move(*opened);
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
  network_info_ = within_limits(std::move(network_info));
  return {};
}

}  // namespace shoal::network
