#include "network/linux/dns_redirector.hpp"

#include <fcntl.h>
#include <linux/netlink.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/log.hpp"
#include "network/dns/records.hpp"
#include "network/linux/kernel/conntrack.hpp"
#include "network/linux/kernel/nft_ruleset.hpp"
#include "network/linux/kernel/nft_session.hpp"

namespace shoal::network {
namespace {

// Port 53 would collide with a container that is itself a name server. This one is unassigned and never ephemeral. It
// is fixed so that the rule and the tracked connections stay valid when another resolver process takes over.
constexpr std::uint16_t redirect_port = 14;
constexpr std::string_view redirect_table = "ip shoal-dns";

Ruleset redirect_rules() {
  Ruleset rules{.table = std::string{redirect_table}};
  Ruleset::Chain& chain = rules.chains["redirect_dns"];
  chain.hook = "type nat hook output priority -110";  // The engine's chain has -100.
  for (const Protocol protocol : {Protocol::udp, Protocol::tcp}) {
    chain.rules.push_back(fmt::format("ip daddr {0} ip saddr != {1} {2} dport {3} dnat to {0}:{4}",
                                      dns::embedded_resolver_address, unredirected_source, protocol, dns::port,
                                      redirect_port));
  }
  return rules;
}

// A client that keeps its UDP socket, as nginx does, would otherwise stay with the resolver that it asked first.
Result<> move_open_clients(bool is_redirected) {
  if (count_flows().value_or(0) == 0) return {};
  std::vector<Flow> stale;
  const auto listed = for_each_flow([&](const Flow& flow) {
    const bool is_query = flow.protocol == Protocol::udp && flow.destination == dns::embedded_resolver_address &&
                          flow.port == dns::port && flow.client != unredirected_source;
    if (is_query && (flow.server_port == redirect_port) != is_redirected) stale.push_back(flow);
  });
  return listed ? delete_flows(stale) : listed;
}

// For the namespace that the thread is in.
Result<> set_redirect(bool is_redirected) {
  const auto ran = NftSession{}.run(is_redirected ? creation_script(redirect_rules()) : removal_script(redirect_table));
  if (!ran) return propagate(ran);
  if (const auto moved = move_open_clients(is_redirected); !moved)
    log::warning("a container's open DNS clients may stay with their resolver: {}", moved.error().message);
  return {};
}

Result<> remove_redirect(const std::string& sandbox) {
  const auto opened = Namespace::open(sandbox);
  if (failed_with(opened, ErrorKind::not_found)) return {};
  return opened ? opened->enter([] { return set_redirect(false); }) : propagate(opened);
}

// The sockets come first, or a query in between would be refused.
Result<> open_and_redirect(ContainerSockets& sockets) {
  const HostPort where{to_string(dns::embedded_resolver_address), redirect_port};
  auto udp = io::bind_udp(where, io::Sharing::shared);
  if (!udp) return propagate(udp);
  auto tcp = io::listen_tcp(where, io::Sharing::shared);
  if (!tcp) return propagate(tcp);
  sockets.udp = std::move(*udp);
  sockets.tcp = std::move(*tcp);
  return set_redirect(true);
}

}  // namespace

Result<std::unique_ptr<DnsRedirector>> DnsRedirector::open(const Namespace& router,
                                                           std::function<void(RedirectChange)> on_change) {
  auto socket = router.enter([] { return netlink::Socket::open(NETLINK_ROUTE); });
  if (!socket) return propagate(socket);
  io::Fd mount_table{::open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)};
  io::Fd closing{::eventfd(0, EFD_CLOEXEC)};
  if (!mount_table || !closing) return fail_errno("watching the mount table");
  return std::make_unique<DnsRedirector>(std::move(*socket), std::move(mount_table), std::move(closing),
                                         std::move(on_change));
}

DnsRedirector::DnsRedirector(netlink::Socket router, io::Fd mount_table, io::Fd closing,
                             std::function<void(RedirectChange)> on_change)
    : router_(std::move(router)),
      mount_table_(std::move(mount_table)),
      closing_(std::move(closing)),
      on_change_(std::move(on_change)),
      watcher_(&DnsRedirector::watch_mounts, this) {}

DnsRedirector::~DnsRedirector() {
  ::eventfd_write(closing_.get(), 1);
  watcher_.join();
}

Result<RedirectProblems> DnsRedirector::sync() {
  const std::lock_guard lock{mutex_};
  const auto links = list_sandbox_links(router_);
  if (!links) return propagate(links);
  wanted_.clear();
  for (const SandboxLink& link : *links) wanted_.try_emplace(link.sandbox, link);
  return reconcile();
}

void DnsRedirector::remove_all() {
  const std::lock_guard lock{mutex_};
  wanted_.clear();
  for (const auto& [sandbox, problem] : reconcile()) log::warning("{}", problem);
}

void DnsRedirector::watch_mounts() {
  std::array<pollfd, 2> watched{{{mount_table_.get(), POLLPRI, 0}, {closing_.get(), POLLIN, 0}}};
  while (watched[1].revents == 0) {
    if (::poll(watched.data(), watched.size(), -1) <= 0 || watched[0].revents == 0) continue;
    const std::lock_guard lock{mutex_};
    reconcile();  // What fails is tried again, and reported, by the next `sync`.
  }
}

// The caller holds the mutex. New containers come first, because they may be about to start.
RedirectProblems DnsRedirector::reconcile() {
  RedirectProblems problems;
  for (const auto& [sandbox, link] : wanted_) {
    if (redirected_.contains(sandbox)) continue;
    const auto done = redirect(link);
    if (done || (failed_with(done, ErrorKind::not_found) && !link.has_carrier)) continue;
    problems[sandbox] = fmt::format(
        "the container at {} cannot look up the cluster's names: {}; {}", link.address, done.error().message,
        failed_with(done, ErrorKind::not_found) ? "run the engine in the host's mount namespace" : "restart it");
  }
  for (auto entry = redirected_.begin(); entry != redirected_.end();) {
    const auto& [sandbox, address] = *entry;
    const auto wanted = wanted_.find(sandbox);
    if (wanted != wanted_.end() && !failed_with(Namespace::open(sandbox), ErrorKind::not_found)) {
      if (std::exchange(entry->second, wanted->second.address) != wanted->second.address)
        on_change_({sandbox, address});
      ++entry;
    } else if (const auto removed = remove_redirect(sandbox)) {
      on_change_({sandbox});
      entry = redirected_.erase(entry);
    } else {
      problems[sandbox] =
          fmt::format("a container that has left its overlays still uses Shoal's resolver: {}; restart it",
                      removed.error().message);
      ++entry;
    }
  }
  return problems;
}

Result<> DnsRedirector::redirect(const SandboxLink& link) {
  auto sandbox = Namespace::open(link.sandbox);
  if (!sandbox) return propagate(sandbox);
  const auto sockets = std::make_shared<ContainerSockets>(std::move(*sandbox), nullptr, nullptr);
  if (auto done = sockets->sandbox.enter([&] { return open_and_redirect(*sockets); }); !done) return done;
  redirected_[link.sandbox] = link.address;
  on_change_({link.sandbox, link.address, sockets});
  return {};
}

}  // namespace shoal::network
