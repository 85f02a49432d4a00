#include "network/linux/router/router.hpp"

#include <malloc.h>

#include "network/linux/host/host_firewall.hpp"
#include "network/linux/kernel/wireguard.hpp"
#include "network/linux/router/reply_routes.hpp"
#include "network/linux/router/wireguard_config.hpp"

namespace shoal::network {
namespace {

// Changes to legacy iptables or WireGuard cause no notification, and reading them means running a program.
constexpr Duration full_check_interval = 20s;

Result<> start_forwarding() {
  // A packet that conntrack takes for out of its window would miss its translation, and reset the connection.
  return set_parameters({{"netfilter/nf_conntrack_tcp_be_liberal", 1}, {"ipv4/ip_forward", 1}});
}

std::string tunnel_problem(const Error& error, std::uint16_t port) {
  if (error.kind != ErrorKind::conflict) {
    return fmt::format("tasks on other nodes cannot be reached: {}; check that the kernel has the module vxlan",
                       error.message);
  }
  return fmt::format(
      "tasks on other nodes cannot be reached, because UDP port {} is in use; stop the program that holds it, or "
      "create the cluster with another --data-path-port",
      port);
}

std::string switch_problem(const Error& error) {
  return fmt::format(
      "tasks cannot use multicast or another task as their next hop: {}; check that the kernel has the modules "
      "nft_dup_netdev and nft_fwd_netdev",
      error.message);
}

std::string wireguard_problem(const Error& error) {
  return fmt::format(
      "encrypted networks and nodes behind NAT cannot be reached: {}; {}", error.message,
      error.kind == ErrorKind::conflict ? "stop the program that holds it" : "check that WireGuard works on this node");
}

}  // namespace

Router::Router(std::string namespace_path, LinkManager link_manager, Nftables host_table, Nftables router_table,
               FastPath fast_path)
    : namespace_path_(std::move(namespace_path)),
      link_manager_(std::move(link_manager)),
      host_table_(std::move(host_table)),
      router_table_(std::move(router_table)),
      fast_path_(std::move(fast_path)) {}

Result<Router> Router::open(const std::string& namespace_path, FastPathMode fast_path_mode) {
  auto link_manager = LinkManager::open(namespace_path);
  if (!link_manager) return propagate(link_manager);
  auto host_table = Nftables::open();
  if (!host_table) return propagate(host_table);
  auto router_table = link_manager->router_namespace().enter(Nftables::open);
  if (!router_table) return propagate(router_table);
  auto fast_path = FastPath::open(fast_path_mode, namespace_path);
  if (!fast_path) return propagate(fast_path);
  return Router{namespace_path, std::move(*link_manager), std::move(*host_table), std::move(*router_table),
                std::move(*fast_path)};
}

Result<Converged> Router::converge(const Ptr<Topology>& topology, const HeldResources& held, Instant now) {
  const bool is_full_check = now >= next_full_check_;
  if (is_full_check) next_full_check_ = now + full_check_interval;
  // Do this before checking our own table, because iptables may raise the nftables generation.
  const bool has_seen_engine = !kernel_state_.engine_bridges.empty() || !link_manager_.links().tasks.empty();
  if (std::exchange(has_seen_engine_, has_seen_engine) != has_seen_engine || is_full_check ||
      host_table_.has_external_changes())
    host_firewall_ = open_host_firewall(has_seen_engine);
  if (is_full_check && wireguard_) {
    wireguard_.reset();
    if (!sync_wireguard(*topology, held.wireguard_key)) topology_ = nullptr;
  }
  if (find_rerouted_tasks(switch_plan_, link_manager_.links()) != kernel_state_.rerouted) topology_ = nullptr;
  Problems problems;
  if (has_external_changes() || topology != topology_ || held != held_ || (is_full_check && has_unverified_deltas_)) {
    topology_ = nullptr;
    has_unverified_deltas_ = false;
    auto rebuilt = rebuild(*topology, held);
    if (!rebuilt) return propagate(rebuilt);
    problems = std::move(*rebuilt);
    if (problems.empty()) topology_ = topology;
    held_ = held;
    has_changed_lately_ = true;
  } else if (!std::exchange(has_changed_lately_, false)) {
    release_memory();
  }
  if (!host_firewall_) {
    problems.push_back(
        fmt::format("published ports and tasks' outside traffic may be blocked: {}; let the host forward "
                    "to and from {}",
                    host_firewall_.error().message, host_link));
  }
  return Converged{std::move(problems), kernel_state_.unlinked, unknown_bridges_, fast_path_.report(),
                   fast_path_.flow_table()};
}

bool Router::has_external_changes() {
  return link_manager_.has_changed() || host_table_.has_external_changes() || router_table_.has_external_changes();
}

void Router::release_memory() {
  const bool in_host = host_table_.release_memory();
  if (router_table_.release_memory() || in_host) ::malloc_trim(0);
}

bool Router::apply_delta(const Ptr<Topology>& from, const Ptr<Topology>& to, const TopologyDelta& delta) {
  if (std::exchange(topology_, nullptr) != from || has_external_changes()) return false;
  const auto& [before, after] = delta;
  const Policy policy_before = plan_policy(before, kernel_state_);
  const Policy policy_after = plan_policy(after, kernel_state_);
  auto done = link_manager_.apply_delta(before, after);
  if (done) {
    done = router_table_.apply_delta(router_rules(before, kernel_state_, policy_before),
                                     router_rules(after, kernel_state_, policy_after));
  }
  // After nftables, so that an address which answers over TCP also does over UDP.
  if (done && !fast_path_.apply_delta(delta, policy_before, policy_after, link_manager_.links())) return false;
  // Services share subnets, so only the whole topology can tell which have come or gone.
  if (done && host_subnet_set(before).sets != host_subnet_set(after).sets)
    done = host_table_.apply_delta(host_subnet_set(*from), host_subnet_set(*to));
  if (done && (concerns(switch_plan_, before) || concerns(switch_plan_, after))) {
    if (SwitchPlan plan = plan_switching(*to, link_manager_.links()); plan != switch_plan_)
      done = sync_switch(std::move(plan));
  }
  if (done) topology_ = to;
  has_unverified_deltas_ = has_changed_lately_ = true;
  return done.has_value();
}

bool Router::change_ports(const PortChanges& changes) {
  if (!topology_ || !host_table_.apply_delta(host_port_set(changes.removed), host_port_set(changes.added))) {
    topology_ = nullptr;
    return false;
  }
  for (std::set<Port>* ports : {&held_.ports, &kernel_state_.held_ports}) {
    for (const Port port : changes.removed) ports->erase(port);
    ports->insert(changes.added.begin(), changes.added.end());
  }
  return true;
}

Result<> Router::attach(const TaskLinkNames& names, Ipv4 address, std::uint32_t mtu, const Ptr<Topology>& topology) {
  // The kernel may have been given a newer topology since the caller looked.
  const Ptr<Topology> newest = topology_ ? std::exchange(topology_, nullptr) : topology;
  if (auto attached = link_manager_.attach(names, address, mtu); !attached) return attached;
  // Without its switch rules a link still carries routed traffic, and the next `converge` reports the problem.
  std::ignore = sync_switch(plan_switching(*newest, link_manager_.links()));
  fast_path_.update_task_link(address, link_manager_.links());
  return {};
}

Result<> Router::detach(const TaskLinkNames& names) {
  const auto address = link_manager_.detach(names);
  if (address) fast_path_.update_task_link(*address, link_manager_.links());
  return address || failed_with(address, ErrorKind::not_found) ? Result<>{} : propagate(address);
}

Result<> Router::sync_switch(SwitchPlan plan) {
  switch_plan_ = std::move(plan);
  return router_table_.set(switch_rules(switch_plan_));
}

Problems Router::differences(const Topology& topology) {
  Problems all;
  const auto add = [&all](std::string_view where, const Result<Problems>& found) {
    for (const std::string& difference : found ? *found : Problems{found.error().message})
      all.push_back(fmt::format("{}{}", where, difference));
  };
  add("", link_manager_.differences(topology));
  add("", fast_path_.differences());
  add("in the router, ", router_table_.differences());
  add("on the host, ", host_table_.differences());
  add("on the host, ", host_firewall_differences());
  return all;
}

// Returns whether WireGuard is running. It is started only once a path needs it.
Result<bool> Router::sync_wireguard(const Topology& topology, const Bytes& private_key) {
  if (!uses_wireguard(topology) && !link_manager_.has_wireguard()) return false;
  const auto link = link_manager_.connect_wireguard(topology);
  if (!link) return propagate(link);
  std::pair wanted{*link, wireguard_config(topology, private_key)};
  if (wanted == wireguard_) return true;
  wireguard_.reset();
  const auto configure = [&] { return configure_wireguard(wanted.second); };
  if (const auto configured = link_manager_.router_namespace().enter(configure); !configured)
    return propagate(configured);
  wireguard_ = std::move(wanted);
  return true;
}

Result<Problems> Router::rebuild(const Topology& topology, const HeldResources& held) {
  if (const auto connected = link_manager_.connect_host(topology); !connected) return propagate(connected);
  const auto tunnel = link_manager_.connect_peers(topology);
  const auto encrypted = sync_wireguard(topology, held.wireguard_key);
  fast_path_.cover_new_links();
  const auto found = link_manager_.bridges();
  if (!found) return propagate(found);
  unknown_bridges_ = found->unknown;
  const Bridges bridges = classify_bridges(*found, held.bridges);

  // The order matters: add routes before backends are balanced to, filters before forwarding is enabled, and the
  // router's rules for a port before the host sends it that port's traffic.
  const auto unlinked = link_manager_.sync_routes(topology);
  if (!unlinked) return propagate(unlinked);
  SwitchPlan switch_plan = plan_switching(topology, link_manager_.links());
  kernel_state_ = {.held_ports = held.ports,
                   .has_tunnel = tunnel.has_value(),
                   .has_wireguard = encrypted.value_or(false),
                   .probe_port = held.probe_port,
                   .engine_bridges = bridges.of_engine,
                   .host_bridges = bridges.of_host,
                   .unlinked = *unlinked,
                   .rerouted = find_rerouted_tasks(switch_plan, link_manager_.links()),
                   .answers_at_swarm_host_address = !link_manager_.host_knows(swarm_host_address)};
  const Policy policy = plan_policy(topology, kernel_state_);
  auto done = router_table_.set(router_rules(topology, kernel_state_, policy));
  if (done) done = link_manager_.router_namespace().enter(start_forwarding);
  if (!done) return propagate(done);
  Problems problems;
  if (const auto synced = fast_path_.sync(topology, policy, link_manager_.links()); !synced)
    problems.push_back(synced.error().message);
  if (const auto set = host_table_.set(host_rules(topology, kernel_state_)); !set) return propagate(set);

  if (const auto switched = sync_switch(std::move(switch_plan)); !switched)
    problems.push_back(switch_problem(switched.error()));
  if (!tunnel) problems.push_back(tunnel_problem(tunnel.error(), topology.settings.data_path_port));
  if (!encrypted) problems.push_back(wireguard_problem(encrypted.error()));
  return problems;
}

Result<> Router::remove() {
  topology_ = nullptr;
  auto done = host_table_.remove();
  if (done) done = fast_path_.remove();
  if (done) done = close_host_firewall();
  // A container that mounts /run holds a copy of the namespace's mount, so the links would not go with ours.
  if (done) done = link_manager_.delete_links();
  if (done) done = Namespace::remove(namespace_path_);
  return done;
}

}  // namespace shoal::network
