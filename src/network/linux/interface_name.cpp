#include "network/linux/interface_name.hpp"

#include <linux/netlink.h>

#include <algorithm>

#include "model/validate/name.hpp"
#include "network/linux/kernel/links.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/kernel/rtnetlink_routes.hpp"

namespace shoal::network {
namespace {

Result<> rename_in_own_namespace(const InterfaceName& wanted) {
  auto socket = netlink::Socket::open(NETLINK_ROUTE);
  const auto links = socket ? list_links(*socket) : propagate(socket);
  if (!links) return propagate(links);
  auto link = std::ranges::find(*links, mac_of(wanted.address), &Link::mac);
  if (link == links->end()) return fail(ErrorKind::not_found, "the container has no link at {}", wanted.address);
  if (link->name == wanted.name) return {};

  const auto before = read_routing(*socket);
  if (!before) return propagate(before);
  const auto renamed = rename_link(*socket, *link, wanted.name);
  // The link has gone down even if it has kept its name.
  if (const auto up = bring_up(*socket, {.index = link->index, .name = link->name}, link->mtu); !up) return up;
  const auto after = read_routing(*socket);
  const auto restored = after ? change_routing(*socket, *after, *before) : propagate(after);
  return renamed ? restored : renamed;
}

}  // namespace

Result<std::string> prefix_for_interface(std::string_view name, Ipv4 address) {
  constexpr std::size_t max_size = 15;
  if (name.size() > max_size || !consists_of(name, "-_.") || name == "." || name == "..") {
    return fail(ErrorKind::invalid, "\"{}\" cannot be an interface's name; use up to {} letters, digits, - and _", name,
                max_size);
  }
  if (name.size() > 1 && name.ends_with('0')) return std::string{name.substr(0, name.size() - 1)};
  return fmt::format("if{:08x}-", address.bits);
}

Result<> rename_interface(const InterfaceName& wanted) {
  const auto sandbox = Namespace::open(wanted.sandbox);
  return sandbox ? sandbox->enter([&] { return rename_in_own_namespace(wanted); }) : propagate(sandbox);
}

}  // namespace shoal::network
