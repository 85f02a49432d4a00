#include "network/linux/fast_path/fast_path.hpp"

#include <linux/netlink.h>
#include <sys/utsname.h>

#include "base/log.hpp"
#include "network/linux/fast_path/nic_stage.hpp"
#include "network/linux/kernel/conntrack.hpp"
#include "network/linux/kernel/links.hpp"
#include "network/linux/kernel/traffic_control.hpp"

namespace shoal::network {
namespace {

constexpr IngressHook router_hook{.block = 1};

// Before Linux 6.7, bpf_redirect_peer left packets out of the receiving link's counters, which `docker stats` shows.
bool counts_redirected_packets() {
  utsname system{};
  return ::uname(&system) == 0 && ::strverscmp(system.release, "6.7") >= 0;
}

// Gives conntrack the open connections, so that they go on when the programs are detached.
Result<> hand_over(const ConnectionMaps& maps) {
  std::vector<Flow> open;
  auto done = maps.set_accepting(false);
  if (done) {
    done = for_each_fast_flow(maps.flows.get(), [&](const Flow& flow) {
      if (flow.is_open) open.push_back(flow);
    });
  }
  return done ? adopt_flows(open) : done;
}

}  // namespace

FastPath::FastPath(FastPathMode mode, Namespace router_namespace, netlink::Socket host, netlink::Socket router)
    : mode_(mode),
      router_namespace_(std::move(router_namespace)),
      host_socket_(std::move(host)),
      router_socket_(std::move(router)) {}

Result<FastPath> FastPath::open(FastPathMode mode, const std::string& namespace_path) {
  const auto open_socket = [] { return netlink::Socket::open(NETLINK_ROUTE); };
  auto router_namespace = Namespace::open(namespace_path);
  auto router = router_namespace ? router_namespace->enter(open_socket) : propagate(router_namespace);
  auto host = router ? open_socket() : propagate(router);
  if (!host) return propagate(host);
  return FastPath{mode, std::move(*router_namespace), std::move(*host), std::move(*router)};
}

Result<std::vector<LinkIndex>> FastPath::find_uncovered_links() {
  const auto links = list_links(router_socket_);
  const auto qdiscs = links ? list_ingress_qdiscs(router_socket_) : propagate(links);
  if (!qdiscs) return propagate(qdiscs);
  std::vector<LinkIndex> uncovered;
  for (const Link& link : *links) {
    const auto qdisc = qdiscs->find(link.index);
    if (link.is_ethernet && (qdisc == qdiscs->end() || qdisc->second != router_hook.block))
      uncovered.push_back(link.index);
  }
  return uncovered;
}

Result<> FastPath::cover_links() {
  auto links = find_uncovered_links();
  if (!links) return propagate(links);
  Result<> outcome;
  for (const LinkIndex link : *links) {
    if (auto added = add_ingress_qdisc(router_socket_, link, router_hook.block); !added) outcome = std::move(added);
  }
  // A task's link may have gone meanwhile, which is no failure.
  if (!outcome) links = find_uncovered_links();
  return links && links->empty() ? Result<>{} : outcome;
}

void FastPath::cover_new_links() {
  if (programs_) std::ignore = cover_links();  // `sync` tries again.
}

Result<> FastPath::sync(const Topology& topology, const Policy& policy, const RouterLinks& links) {
  // What has never worked is not tried again, since each attempt may load programs and ask for missing modules.
  if (mode_ != FastPathMode::off && (running_ || has_ever_run_)) {
    auto ran = nic_stage_ = run(topology, policy, links, mode_ == FastPathMode::nic);
    if (!ran && mode_ == FastPathMode::nic) ran = run(topology, policy, links, false);
    if (!ran && running_) log::warning("all traffic goes through nftables: {}", ran.error().message);
    has_ever_run_ = has_ever_run_ || ran.has_value();
    running_ = std::move(ran);
  }
  if (mode_ == FastPathMode::off || !running_) {
    if (const auto stopped = stop(); !stopped)
      return fail(stopped.error().kind, "the fast path cannot be turned off: {}; reboot this node",
                  stopped.error().message);
  }
  if (mode_ != FastPathMode::nic || nic_stage_) return {};
  return fail(nic_stage_.error().kind, "the fast path's NIC stage is not running: {}; start with --fast-path on",
              nic_stage_.error().message);
}

Result<> FastPath::run(const Topology& topology, const Policy& policy, const RouterLinks& links, bool uses_nics) {
  host_ = {.can_redirect_to_peer = counts_redirected_packets()};
  if (auto found = uses_nics ? find_nic_routes(host_socket_, topology, host_) : Result<>{}; !found) return found;
  const FastPathPlan plan = plan_fast_path(topology, policy, links, host_);
  // The programs send to a NIC as soon as the plan says so, and the host's filters must be there by then.
  const auto sync_host = [&] { return sync_nic_filters(host_socket_, plan_nic_filters(host_, *programs_)); };
  auto done = cover_links();
  if (done && programs_ && uses_nics) done = sync_host();
  if (done && !(programs_ && programs_->set(plan))) done = load(plan);
  if (done && uses_nics) done = sync_host();
  const auto attached = done ? find_filter(router_socket_, router_hook) : propagate(done);
  if (!attached) return propagate(attached);
  if (*attached != programs_->route().id) {
    done = programs_->connection_maps().set_accepting(true);
    if (done) done = set_filter(router_socket_, router_hook, programs_->route().descriptor.get());
  }
  if (done && !uses_nics) done = sync_host();
  return done;
}

// The connections are those of this daemon's programs, or else of the programs that an earlier daemon attached.
Result<> FastPath::load(const FastPathPlan& plan) {
  const auto attached = find_filter(router_socket_, router_hook);
  if (!attached) return propagate(attached);
  std::optional<ConnectionMaps> adopted;
  if (!programs_ && *attached != 0) {
    auto found = ConnectionMaps::of_program(*attached);
    if (!found) return propagate(found);
    adopted = std::move(*found);
  }
  const ConnectionMaps* own = programs_ ? &programs_->connection_maps() : nullptr;
  auto loaded = Programs::load(plan, adopted ? &*adopted : own);
  if (!loaded) return propagate(loaded);
  programs_ = std::move(*loaded);
  return {};
}

// If the connections cannot be handed over, they are lost. The alternative is programs with an outdated policy.
Result<> FastPath::stop() {
  programs_.reset();
  host_ = {};
  const auto attached = find_filter(router_socket_, router_hook);
  if (!attached || *attached == 0) return remove();
  const auto maps = ConnectionMaps::of_program(*attached);
  const auto handed = maps ? router_namespace_.enter([&] { return hand_over(*maps); }) : propagate(maps);
  if (!handed) log::warning("open connections may break as the fast path ends: {}", handed.error().message);
  // While only one side has its filters, the NIC stage drops packets, and TCP sends them again.
  const auto removed = remove();
  const auto deleted = delete_filter(router_socket_, router_hook);
  return removed ? deleted : removed;
}

bool FastPath::apply_delta(const TopologyDelta& delta, const Policy& before, const Policy& after,
                           const RouterLinks& links) {
  return !programs_ || programs_->apply_delta(plan_fast_path(delta.before, before, links, host_),
                                              plan_fast_path(delta.after, after, links, host_));
}

void FastPath::update_task_link(Ipv4 task, const RouterLinks& links) {
  // After a failure the task's connections go through nftables, until the next `sync`.
  if (programs_ && cover_links()) std::ignore = programs_->set_hop(task, hop_to_task(task, links));
}

Result<> FastPath::remove() { return sync_nic_filters(host_socket_, {}); }

FastPathReport FastPath::report() const {
  if (mode_ == FastPathMode::off) return {.reason = "the daemon was started with --fast-path off"};
  if (!running_) return {.reason = running_.error().message};
  if (mode_ == FastPathMode::on) return {.kind = TcpPath::ebpf, .reason = "the default"};
  if (!nic_stage_) return {.kind = TcpPath::ebpf, .reason = nic_stage_.error().message};
  if (host_.routes.empty())
    return {.kind = TcpPath::ebpf, .reason = "no other node is reached over Ethernet without WireGuard"};
  return {.kind = TcpPath::ebpf_on_nic, .reason = "the daemon was started with --fast-path nic"};
}

Result<std::vector<std::string>> FastPath::differences() {
  std::vector<std::string> differences;
  if (!programs_) return differences;
  const auto links = find_uncovered_links();
  const auto attached = links ? find_filter(router_socket_, router_hook) : propagate(links);
  if (!attached) return propagate(attached);
  if (*attached != programs_->route().id) differences.emplace_back("the router lacks the fast path's filter");
  if (!links->empty()) differences.emplace_back("a link of the router lacks the fast path's qdisc");
  for (const auto& [link, program] : plan_nic_filters(host_, *programs_)) {
    if (find_filter(host_socket_, {link}) != program->id)
      differences.push_back(fmt::format("the host's link number {} lacks the fast path's filter", link));
  }
  return differences;
}

}  // namespace shoal::network
