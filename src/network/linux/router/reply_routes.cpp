#include "network/linux/router/reply_routes.hpp"

#include <linux/netlink.h>

#include "network/linux/kernel/namespace.hpp"
#include "network/linux/kernel/rtnetlink_routes.hpp"

namespace shoal::network {
namespace {

// It stands for any client on the internet. It is reserved for documentation, so no task has a route just for it.
constexpr Ipv4 sample_client = Ipv4::of(203, 0, 113, 254);

Result<std::optional<Ipv4>> gateway_for_replies(const std::string& sandbox, Ipv4 task) {
  const auto opened = Namespace::open(sandbox);
  auto socket = opened ? opened->enter([] { return netlink::Socket::open(NETLINK_ROUTE); }) : propagate(opened);
  return socket ? look_up_gateway(*socket, task, sample_client) : propagate(socket);
}

}  // namespace

std::set<Ipv4> find_rerouted_tasks(const SwitchPlan& plan, const RouterLinks& links) {
  std::set<Ipv4> rerouted;
  for (const auto& [network, segment] : plan.segments) {
    for (const auto& [address, member] : segment.local) {
      const auto sandbox = links.sandboxes.find(address);
      if (!member.may_misroute_replies || sandbox == links.sandboxes.end()) continue;
      // The lookup fails while the container starts or ends, which says nothing about its routes.
      const auto gateway = gateway_for_replies(sandbox->second, address);
      if (gateway && !(*gateway && segment.gateways.contains(**gateway))) rerouted.insert(address);
    }
  }
  return rerouted;
}

}  // namespace shoal::network
