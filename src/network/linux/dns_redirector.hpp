// Puts Shoal's resolver in front of the engine's, inside each container that is on an overlay.
//
// It works as the engine's own does. The resolver process opens sockets on the container's loopback link, and a NAT
// rule there sends 127.0.0.11:53 to them, ahead of the engine's rule. No query crosses the container's other links, so
// its routes and its firewall do not matter.
//
// Engine 28 makes a container's network namespace before it calls the plugin, which then waits for `sync`. An older
// engine makes it afterwards, and calls nothing between that and the container's start. A thread therefore watches the
// mount table for the namespace. The engine still has to run iptables several times and then runc, which takes far
// longer than the redirect does.
#pragma once

#include <mutex>
#include <thread>

#include "io/net/datagram.hpp"
#include "io/net/socket.hpp"
#include "network/linux/router/link_manager.hpp"

namespace shoal::network {

// Queries from this address are not redirected, so they reach the engine's resolver.
inline constexpr Ipv4 unredirected_source = Ipv4::of(127, 0, 0, 12);

struct ContainerSockets {
  Namespace sandbox;
  io::DatagramSocketPtr udp;
  io::ListenerPtr tcp;
};

struct RedirectChange {
  std::string sandbox;
  std::optional<Ipv4> address;                // On one of the container's overlays. None once it is not redirected.
  std::shared_ptr<ContainerSockets> sockets;  // Set if the redirect is new. They belong to the control thread's loop.
};

// What is wrong, by the path of the container's namespace.
using RedirectProblems = std::map<std::string, std::string>;

// Every call blocks, and may come from any thread. Destroying it leaves the rules in place for the next resolver.
class DnsRedirector {
 public:
  // `on_change` is called from any thread, in the order of the changes.
  [[nodiscard]] static Result<std::unique_ptr<DnsRedirector>> open(const Namespace& router,
                                                                   std::function<void(RedirectChange)> on_change);
  DnsRedirector(netlink::Socket router, io::Fd mount_table, io::Fd closing,
                std::function<void(RedirectChange)> on_change);
  ~DnsRedirector();

  // Reads from the router's links which containers are on overlays, and redirects exactly those.
  [[nodiscard]] Result<RedirectProblems> sync();
  void remove_all();

 private:
  void watch_mounts();
  RedirectProblems reconcile();
  Result<> redirect(const SandboxLink& link);

  netlink::Socket router_;
  io::Fd mount_table_;
  io::Fd closing_;
  std::function<void(RedirectChange)> on_change_;
  std::mutex mutex_;
  std::map<std::string, SandboxLink> wanted_;
  std::map<std::string, Ipv4> redirected_;
  std::thread watcher_;
};

}  // namespace shoal::network
