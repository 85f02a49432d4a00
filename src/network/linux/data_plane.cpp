// The Linux data plane. It joins the Router (kernel state), the engine plugin, the resolver process, path discovery
// and the held ports. A periodic check ends in `converge`, and so does `apply` unless a delta covers the change.
// Blocking calls run on one worker thread, except those of the FlowTracker.
#include "network/data_plane.hpp"

#include <sys/resource.h>

#include "base/log.hpp"
#include "io/async/sync.hpp"
#include "io/async/worker.hpp"
#include "io/net/socket.hpp"
#include "network/dns/records.hpp"
#include "network/linux/container_links.hpp"
#include "network/linux/flow_tracker.hpp"
#include "network/linux/held_ports.hpp"
#include "network/linux/host/bridge_watcher.hpp"
#include "network/linux/host/host_checks.hpp"
#include "network/linux/host/host_network_monitor.hpp"
#include "network/linux/kernel/wireguard.hpp"
#include "network/linux/lan_addresses.hpp"
#include "network/linux/path_probe_io.hpp"
#include "network/linux/plugin.hpp"
#include "network/linux/resolver.hpp"
#include "network/linux/router/router.hpp"
#include "network/linux/router/router_pinger.hpp"
#include "network/linux/router/tproxy_gateway.hpp"
#include "network/linux/saved_state.hpp"
#include "network/paths/doctor.hpp"
#include "network/relay/identity.hpp"
#include "network/saved_topology.hpp"

namespace shoal::network {
namespace {

constexpr Duration reconcile_interval = 2s;
constexpr std::size_t max_engine_connections = 1024;
constexpr int doctor_ping_rounds = 3;
constexpr Duration doctor_ping_timeout = 300ms;

// Each published port uses a file descriptor. Some are kept spare, or the daemon could not accept the request that
// unpublishes the ports.
std::size_t max_held_ports() {
  constexpr rlim_t spare_descriptors = 1024;
  rlimit files{};
  expect(::getrlimit(RLIMIT_NOFILE, &files) == 0, "the limit on open files can be read");
  return files.rlim_cur - std::min(files.rlim_cur / 2, spare_descriptors);
}

// The ports' owners and modes. Targets are left out, because they point into a topology that a delta may replace.
std::map<Port, Publication> port_owners(const Topology& topology) {
  std::map<Port, Publication> owners = publications(topology);
  for (auto& [port, publication] : owners) publication.targets = std::vector<Target>{};
  return owners;
}

Findings describe_dropped_clients(const Topology& topology, const std::set<Ipv4>& addresses) {
  Findings findings;
  for (const auto& [id, endpoint] : topology.endpoints) {
    const Interface* primary = primary_interface(*endpoint);
    if (!is_local_backend(*endpoint, topology) || primary == nullptr || !addresses.contains(primary->address.address))
      continue;
    // The unanswered connections may be from before the label was set.
    const LoadBalancer* service = find_in(topology.load_balancers, endpoint->service);
    if (service != nullptr && service->source_nat && !service->keeps_clients_public) continue;
    findings.push_back(
        {.subject = "task " + (endpoint->names.empty() ? to_string(id) : endpoint->names.front()),
         .cause = fmt::format("it does not answer clients from the internet, which it sees at {}", public_alias),
         .remedy = "admit that address in the container's firewall, or give the service the label "
                   "shoal.publish.source=node. To keep such clients out, filter the port in DOCKER-USER"});
  }
  return findings;
}

class LinuxDataPlane final : public DataPlane, private ContainerLinks::Owner {
 public:
  LinuxDataPlane(const Dirs& dirs, FastPathMode fast_path_mode, Ptr<Topology> saved, Keys keys, io::ListenerPtr plugin)
      : dirs_(dirs),
        fast_path_mode_(fast_path_mode),
        resolver_(dirs, [this] { reconcile_now_.wake(); }),
        plugin_(serve_engine(std::move(plugin))),
        reconcile_job_(reconcile_loop()) {
    use_keys(std::move(keys));
    if (saved) update_path_discovery(*saved);
    set_current_topology(saved ? with_paths(*saved) : nullptr);
  }

  // The engine tries every plugin whose socket it finds, for 15 s, even to list volumes.
  ~LinuxDataPlane() override { std::ignore = io::remove_all(std::string{plugin_socket}); }

  void use_engine(engine::Client& engine) override {
    container_links_.use_engine(engine);
    bridge_watcher_.emplace(engine, [this] { reconcile_now_.wake(); });
  }

  Async<Result<>> apply(Ptr<Topology> topology) override {
    const auto lock = co_await mutex_.acquire();
    update_path_discovery(*topology);
    const Ptr<Topology> next = with_paths(*topology);
    flows_.expect_topology(next);
    const Ptr<TopologyDelta> delta = co_await apply_delta(next);
    const Result<> saved = co_await save(next);
    bool is_complete = false;
    if (delta && saved && saved_to_disk_) {
      is_complete = co_await finish_delta(next, delta);
    } else {
      set_current_topology(next);
    }
    Result<> converged;
    if (!is_complete) converged = co_await converge();
    co_await flows_.until_swept();
    co_return saved ? converged : saved;
  }

  Async<Result<>> clear() override {
    const auto lock = co_await mutex_.acquire();
    set_current_topology(nullptr);
    refused_ports_ = held_ports_.hold({}, 0);
    flows_.clear();
    is_converged_ = false;
    problems_.clear();
    unlinked_.clear();
    fast_path_.reset();
    saved_to_disk_ = {};
    pinger_.close();
    probe_io_.reset();
    tproxy_gateway_.reset();
    if (bridge_watcher_) bridge_watcher_->set_unknown_bridges({});
    use_keys(make_keys());
    const auto stopped = co_await resolver_.stop();
    if (!stopped) co_return stopped;
    const auto remove = [this] { return remove_everything(); };
    auto removed = co_await worker_.run(remove);
    co_return removed;
  }

  Ptr<Topology> topology() const override { return topology_; }

  std::vector<std::string> problems() const override { return problems_; }

  const std::set<Ipv4>& unlinked() const override { return unlinked_; }

  Async<Diagnosis> inspect() override {
    const Problems differences = co_await read_differences();
    const std::set<NodeId> unreachable = co_await find_unreachable_routers();
    if (!topology_) co_return Diagnosis{};
    const Result<Labels> unresolved = co_await resolver_.sync_containers(resolver_prompt_timeout);
    const std::set<Ipv4> dropping = co_await flows_.find_tasks_that_drop_public_clients();
    if (!topology_) co_return Diagnosis{};
    Diagnosis diagnosis = report_paths(*topology_, probe_io_->discovery().statistics(io::now()), unreachable);
    std::ranges::move(describe_dropped_clients(*topology_, dropping), std::back_inserter(diagnosis.findings));
    if (fast_path_) diagnosis.fast_paths = {*fast_path_};
    if (tproxy_gateway_)
      std::ranges::move(tproxy_gateway_->tunnels().findings(), std::back_inserter(diagnosis.findings));
    for (const auto& [sandbox, problem] : unresolved.value_or(Labels{}))
      diagnosis.findings.push_back(to_finding("dns", problem, ""));
    if (!unresolved)
      diagnosis.findings.push_back(to_finding("dns", unresolved.error().message, "see the daemon's log"));
    for (const std::string& difference : differences) {
      diagnosis.findings.push_back(
          {{},
           "kernel",
           difference,
           "Shoal repairs this within seconds; if it comes back, stop whatever changes the node's network"});
    }
    co_return diagnosis;
  }

  Async<Diagnosis> check_host(std::set<Port> ports) override {
    return worker_.run([ports = std::move(ports)] { return check_linux_host(ports); });
  }

  Async<Probe> probe(Probe wanted, Duration timeout) override {
    return pinger_.probe(topology_, std::move(wanted), timeout);
  }

  Async<NetworkInfo> survey() override {
    const auto read = [this] { return std::pair{host_monitor_.current(), check_wireguard_is_installed()}; };
    auto found = co_await worker_.run(read);
    wireguard_ = std::move(found.second);
    NetworkInfo network_info = std::move(found.first);
    network_info.probe_key = public_keys_.probe_key;
    if (wireguard_) network_info.wireguard_key = public_keys_.wireguard_key;
    if (tproxy_gateway_) network_info.relay_certificate = tproxy_gateway_->tunnels().certificate();
    co_return network_info;
  }

  Instant moved_at() const override { return probe_io_ ? probe_io_->discovery().moved_at() : Instant{}; }

  Result<> check_usable(const Interface& interface) const override {
    const bool encrypts_all = topology_ && topology_->settings.encryption == Encryption::all;
    if (wireguard_ || !(interface.encrypted || encrypts_all)) return {};
    return fail(ErrorKind::invalid, "its network is encrypted, and on this node {}", wireguard_.error().message);
  }

  Async<bool> has_connections(Endpoint endpoint) override { return flows_.has_connections(std::move(endpoint)); }
  std::optional<ConntrackUsage> conntrack_usage() const override { return flows_.usage(); }

  Async<std::optional<LanClaim>> claim_lan_address(LanCandidates candidates) override {
    return lan_addresses_.claim(std::move(candidates));
  }

  Json backing_network(const Network& network) const override { return backing_network_body(network); }

  Json endpoint_settings(const Interface& interface) const override { return endpoint_settings_body(interface); }

  std::vector<std::string> nameservers(const std::vector<std::string>& own) const override {
    return dns::own_nameservers(own);
  }

 private:
  void use_keys(Keys keys) {
    keys_ = std::move(keys);
    public_keys_ = {.probe_key = public_key_of(keys_.probe), .wireguard_key = public_key_of(keys_.wireguard)};
  }

  void update_path_discovery(const Topology& topology) {
    if (!probe_io_) probe_io_.emplace(keys_.probe, router_path(dirs_), [this] { reconcile_now_.wake(); });
    probe_io_->set_topology(topology);
  }

  Ptr<Topology> with_paths(Topology topology) const {
    topology.paths = probe_io_->discovery().paths();
    return share(std::move(topology));
  }

  // The caller holds the mutex. Fails only if the resolver's copy of the topology cannot be written.
  Async<Result<>> save(Ptr<Topology> topology) {
    const auto write = [this, topology, keys = keys_] { return saver_.save(topology, keys); };
    const SaveResult saved = co_await worker_.run(write);
    saved_to_disk_ = saved.persistent;
    co_return saved.live;
  }

  void set_current_topology(Ptr<Topology> topology) {
    topology_ = std::move(topology);
    flows_.expect_topology(topology_);
    published_.clear();
    if (topology_) published_ = port_owners(*topology_);
  }

  // The caller holds the mutex. Gives the router the change to `next`, and returns it. Null if it needs `converge`.
  Async<Ptr<TopologyDelta>> apply_delta(Ptr<Topology> next) {
    if (!is_converged_ || topology_->settings.is_beside_swarm) co_return nullptr;
    const auto apply_to_router = [this, from = topology_, next]() -> Ptr<TopologyDelta> {
      auto delta = topology_delta(*from, *next);
      return delta && router_->apply_delta(from, next, *delta) ? share(std::move(*delta)) : nullptr;
    };
    Ptr<TopologyDelta> delta = co_await worker_.run(apply_to_router);
    co_return delta;
  }

  // The caller holds the mutex. Makes `next` the current topology, and opens and closes the ports that the delta has
  // changed. Returns false if `converge` must do the rest.
  Async<bool> finish_delta(Ptr<Topology> next, Ptr<TopologyDelta> delta) {
    const std::set<Port> before = ports_of(publications(delta->before));
    std::map<Port, Publication> after = port_owners(delta->after);
    const auto is_refused = [this](Port port) { return refused_ports_.contains(port); };
    if (tproxy_gateway_ || std::ranges::any_of(before, is_refused)) {
      set_current_topology(next);
      co_return false;
    }
    const PortChanges changes = port_changes(before, ports_of(after));
    // A delta changes no host port, and may lack the task that has one of those in it.
    std::erase_if(after, [](const auto& entry) { return entry.second.mode == PublishMode::host; });
    topology_ = next;
    for (const Port port : changes.removed) published_.erase(port);
    for (auto& [port, publication] : after) published_.insert_or_assign(port, std::move(publication));
    if (!held_ports_.change(changes, max_held_ports()).empty()) co_return false;
    const auto change_ports = [this, changes] { return router_->change_ports(changes); };
    const bool is_published = co_await worker_.run(change_ports);
    if (is_published) flows_.note_applied(*delta, changes);
    co_return is_published;
  }

  Async<Problems> read_differences() {
    const auto lock = co_await mutex_.acquire();
    if (!topology_) co_return Problems{};
    const auto read = [this, topology = topology_] {
      return router_ ? router_->differences(*topology) : Problems{"there is no router"};
    };
    Problems differences = co_await worker_.run(read);
    co_return differences;
  }

  Async<std::set<NodeId>> find_unreachable_routers() {
    Probe pending;
    for (const Peer* peer : topology_ ? remote_peers(*topology_) : std::vector<const Peer*>{}) {
      if (peer->answers_probes && !peer->fenced) pending.routers.insert(peer->id);
    }
    for (int round = 0; round < doctor_ping_rounds && !pending.routers.empty(); ++round) {
      const Probe replies = co_await probe(pending, doctor_ping_timeout);
      for (const NodeId& id : replies.routers) pending.routers.erase(id);
    }
    co_return pending.routers;
  }

  Async<> reconcile_loop() {
    while (true) {
      std::ignore = co_await reconcile();  // A failure shows among the problems.
      co_await container_links_.release_disconnected();
      const Instant next_check = io::now() + reconcile_interval;
      co_await reconcile_now_.wait_until(next_check);
    }
  }

  Async<Result<>> reconcile() {
    const auto lock = co_await mutex_.acquire();
    if (!topology_) co_return Result<>{};
    if (!saved_to_disk_ || topology_->paths != probe_io_->discovery().paths()) {
      const Ptr<Topology> next = with_paths(*topology_);
      std::ignore = co_await save(next);
      set_current_topology(next);
    }
    auto converged = co_await converge();
    co_return converged;
  }

  // Returns the ports that are held.
  std::set<Port> hold_ports() {
    std::set<Port> ports = ports_of(published_);
    refused_ports_ = held_ports_.hold(published_, max_held_ports());
    if (topology_->settings.is_beside_swarm) refused_ports_.clear();  // The engine holds them, and will let go.
    for (const auto& [port, error] : refused_ports_) ports.erase(port);
    return ports;
  }

  void note_converged(const Converged& kernel, const HeldResources& held) {
    unlinked_ = kernel.unlinked;
    fast_path_ = kernel.fast_path;
    flows_.use_fast_flows(kernel.fast_flows);
    flows_.note_applied(held.ports, published_);
    if (bridge_watcher_) bridge_watcher_->set_unknown_bridges(kernel.unknown_bridges);
  }

  // The caller holds the mutex, and there is a topology.
  Async<Result<>> converge() {
    const auto probe_port = probe_io_->listening_port();
    const HeldResources held{hold_ports(), probe_port.value_or(0), keys_.wireguard,
                             bridge_watcher_ ? bridge_watcher_->answer() : Bridges{}};
    const auto converge_kernel = [this, topology = topology_, held, now = io::now()] {
      const auto router = open_router();
      return router ? (*router)->converge(topology, held, now) : propagate(router);
    };
    const Result<Converged> kernel = co_await worker_.run(converge_kernel);
    if (kernel) note_converged(*kernel, held);
    Result<> outcome = kernel ? Result<>{} : propagate(kernel);
    if (outcome) outcome = co_await resolver_.keep_running();
    Result<> gateway;
    if (kernel) gateway = co_await update_tproxy_gateway();

    is_converged_ = outcome.has_value();
    problems_ = kernel ? kernel->problems : Problems{};
    if (const Result<>& swept = flows_.outcome(); !swept)
      problems_.push_back("UDP clients may stay with tasks that have gone: " + swept.error().message);
    if (!saved_to_disk_) {
      problems_.push_back(
          fmt::format("after a reboot this node would start from an old topology: {}; free some space on that disk",
                      saved_to_disk_.error().message));
    }
    if (!gateway) problems_.push_back("tasks on relay nodes cannot be reached: " + gateway.error().message);
    if (!probe_port) problems_.push_back("paths to other nodes cannot be found: " + probe_port.error().message);
    if (!wireguard_ && topology_->settings.encryption != Encryption::none)
      problems_.push_back("this node can take no part in encrypted networks, as " + wireguard_.error().message);
    if (!outcome) problems_.push_back("the overlay networks are not up to date: " + outcome.error().message);
    for (const auto& [port, error] : refused_ports_) {
      const Publication& publication = published_.at(port);
      problems_.push_back(port_problem(published_port(port, publication), publication.owner, error));
    }
    co_return outcome;
  }

  Async<Result<>> update_tproxy_gateway() {
    if (!has_relay_nodes(*topology_)) {
      tproxy_gateway_.reset();
      co_return Result<>{};
    }
    if (!tproxy_gateway_) {
      const auto load_identity = [this, self = topology_->settings.self] {
        return load_or_create_relay_identity(dirs_, self);
      };
      const auto identity = co_await worker_.run(load_identity);
      auto opened = identity ? TproxyGateway::open(router_path(dirs_), *identity) : propagate(identity);
      if (!opened) co_return propagate(opened);
      tproxy_gateway_ = std::move(*opened);
    }
    tproxy_gateway_->set_topology(topology_);
    co_return Result<>{};
  }

  // On the worker.
  Result<Router*> open_router() {
    if (!router_) {
      auto opened = Router::open(router_path(dirs_), fast_path_mode_);
      if (!opened) return propagate(opened);
      router_.emplace(std::move(*opened));
    }
    return &*router_;
  }

  // Runs on the worker thread. The saved topology is removed last, so a daemon that is killed half-way knows on restart
  // that it must clean up.
  Result<> remove_everything() {
    if (router_ || io::exists(router_path(dirs_))) {
      const auto router = open_router();
      if (!router) return propagate(router);
      if (auto removed = (*router)->remove(); !removed) return removed;
      router_.reset();
    }
    if (auto removed = remove_relay_identity(dirs_); !removed) return removed;
    return remove_state(dirs_);
  }

  Async<> serve_engine(io::ListenerPtr listener) {
    const auto handle = [this](io::StreamPtr connection) {
      return serve_plugin(std::move(connection), container_links_);
    };
    co_await io::serve(*listener, handle, max_engine_connections);
  }

  Async<Result<>> check_host_ports(Endpoint endpoint) override {
    if (!refused_ports_.empty()) std::ignore = co_await reconcile();  // A port may have just become free.
    for (const PortConfig& config : endpoint.host_ports) {
      const Port port{config.protocol, config.published};
      const auto is_that_port = [port](const auto& entry) { return published_port(entry.first, entry.second) == port; };
      auto publication = published_.find(port);
      if (publication == published_.end() || publication->second.restriction)
        publication = std::ranges::find_if(published_, is_that_port);
      if (publication == published_.end()) continue;
      if (const auto refused = refused_ports_.find(publication->first); refused != refused_ports_.end()) {
        co_return Failure{{refused->second.kind, port_problem(port, "this task", refused->second)}};
      }
      if (publication->second.mode == PublishMode::ingress) {
        co_return fail(ErrorKind::conflict, "port {} is already in use by service {}; publish another port", port,
                       publication->second.owner);
      }
    }
    co_return Result<>{};
  }

  void note_linked(Ipv4 address) override {
    if (unlinked_.erase(address) > 0) reconcile_now_.wake();
  }

  const Dirs dirs_;
  const FastPathMode fast_path_mode_;
  Ptr<Topology> topology_;
  std::map<Port, Publication> published_;  // Without their targets.
  HeldPorts held_ports_{{.for_loopback = router_address, .for_others = public_entry_address}};
  std::map<Port, Error> refused_ports_;
  bool is_converged_ = false;  // The last `converge` succeeded, so there is a topology and a router.
  Problems problems_;
  Result<> saved_to_disk_;
  std::set<Ipv4> unlinked_;
  std::optional<FastPathReport> fast_path_;
  Keys keys_;
  NetworkInfo public_keys_;
  Result<> wireguard_;  // An error if WireGuard is not installed.
  RouterPinger pinger_{router_path(dirs_)};
  FlowTracker flows_{router_path(dirs_)};
  LanAddresses lan_addresses_;
  io::Semaphore mutex_{1};
  io::WakeSignal reconcile_now_;
  Resolver resolver_;
  std::optional<PathProbeIo> probe_io_;  // There is one whenever there is a topology.
  std::unique_ptr<TproxyGateway> tproxy_gateway_;
  std::optional<BridgeWatcher> bridge_watcher_;

  // Only the worker thread uses these three members.
  StateSaver saver_{dirs_};
  std::optional<Router> router_;
  HostNetworkMonitor host_monitor_;
  io::Worker worker_;
  ContainerLinks container_links_{*this, resolver_, worker_, router_};
  io::Job plugin_;
  io::Job reconcile_job_;
};

}  // namespace

Result<std::unique_ptr<DataPlane>> open_data_plane(const Dirs& dirs, FastPathMode fast_path_mode) {
  if (io::exists(relay_places_path(dirs))) return refuse_to_switch("relay");
  auto saved = restore_topology_files(dirs);
  if (!saved) return propagate(saved);
  auto keys = restore_keys(dirs);
  if (!keys) return propagate(keys);
  const std::string socket{plugin_socket};
  if (const auto made = io::make_dir(io::parent_dir(socket)); !made) return propagate(made);
  auto plugin = io::listen_local(socket);
  if (failed_with(plugin, ErrorKind::conflict)) {
    return fail(ErrorKind::conflict, "another Shoal daemon is serving {}; a machine has room for one", socket);
  }
  if (!plugin) return propagate(plugin);
  return std::make_unique<LinuxDataPlane>(dirs, fast_path_mode, std::move(*saved), std::move(*keys),
                                          std::move(*plugin));
}

}  // namespace shoal::network
