#include "network/linux/kernel/wireguard.hpp"

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "io/os/process.hpp"
#include "io/os/systemd.hpp"
#include "network/linux/kernel/links.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/kernel/run_tool.hpp"

namespace shoal::network {
namespace {

bool kernel_has_wireguard() {
  const auto scratch = Namespace::create_scratch();
  const auto try_it = [&]() -> Result<> {
    auto socket = netlink::Socket::open(NETLINK_ROUTE);
    return socket ? create_link(*socket, wireguard_link, "wireguard", scratch->descriptor()) : propagate(socket);
  };
  return scratch && scratch->enter(try_it);
}

// wireguard-go binds its port only when the link comes up, and does not report a failure.
Result<> check_port_is_free(std::uint16_t port) {
  const io::Fd socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  const sockaddr_in any{.sin_family = AF_INET, .sin_port = htons(port)};
  if (socket && ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any) == 0) return {};
  if (errno != EADDRINUSE) return fail_errno("trying WireGuard's port");
  return fail(ErrorKind::conflict, "UDP port {} is in use", port);
}

}  // namespace

Result<> check_wireguard_is_installed() {
  if (!io::is_installed("wg"))
    return fail(ErrorKind::unsupported, "WireGuard's tool `wg` is missing; install wireguard-tools");
  if (io::is_installed("wireguard-go")) return {};
  static const bool is_in_kernel = kernel_has_wireguard();
  if (is_in_kernel) return {};
  return fail(ErrorKind::unsupported, "the kernel has no WireGuard; install wireguard-go");
}

Result<> create_wireguard(netlink::Socket& host, int target_namespace, std::uint16_t port) {
  // wireguard-go creates its link in the host's namespace. A daemon that was killed may have left one there.
  if (!get_link(host, wireguard_link)) {
    if (auto free = check_port_is_free(port); !free) return free;
    if (create_link(host, wireguard_link, "wireguard", target_namespace)) return {};
    const auto started = run_tool(io::in_own_scope("wireguard", {"wireguard-go", std::string{wireguard_link}}));
    if (!started) return propagate(started);
  }
  const auto link = get_link(host, wireguard_link);
  if (!link) return propagate(link);
  // wireguard-go looks up its link by name during start-up, so wait until it answers `wg` before moving the link.
  if (auto ready = run_tool({"wg", "show", link->name, "listen-port"}); !ready) return propagate(ready);
  return move_link(host, *link, target_namespace);
}

// Through a pipe, because Ubuntu's AppArmor profile lets `wg` read no file outside /etc/wireguard.
Result<> configure_wireguard(const std::string& config) {
  const auto synced = run_tool({"wg", "syncconf", std::string{wireguard_link}, "/dev/stdin"}, config);
  return synced ? Result<>{} : propagate(synced);
}

}  // namespace shoal::network
