#include "network/data_plane.hpp"

#include <sys/resource.h>

#include "base/log.hpp"
#include "io/async/sync.hpp"
#include "io/async/worker.hpp"
#include "io/net/socket.hpp"
#include "network/dns/records.hpp"
#include "network/held_ports.hpp"
#include "network/linux/host/bridge_watcher.hpp"
#include "network/linux/host/host_network_monitor.hpp"
#include "network/linux/kernel/wireguard.hpp"
#include "network/linux/path_probe_io.hpp"
#include "network/linux/plugin.hpp"
#include "network/linux/resolver.hpp"
#include "network/linux/router/router.hpp"
#include "network/linux/router/router_pinger.hpp"
#include "network/linux/router/tproxy_gateway.hpp"
#include "network/linux/saved_state.hpp"
#include "network/paths/report.hpp"
#include "network/relay/identity.hpp"
#include "network/saved_topology.hpp"

namespace shoal::network {
namespace {

constexpr Duration check_interval = 2s;
constexpr std::size_t most_engine_connections = 1024;
constexpr int examination_rounds = 3;
constexpr Duration examination_timeout = 300ms;

// Each published port takes a descriptor. Were they to take the last, the daemon could not even be told to close them.
std::size_t most_held_ports() {
  constexpr rlim_t spare_descriptors = 1024;
  rlimit files{};
  expect(::getrlimit(RLIMIT_NOFILE, &files) == 0, "the limit on open files can be read");
  return files.rlim_cur - std::min(files.rlim_cur / 2, spare_descriptors);
}

// Where a local address stands in a topology. It points into that topology.
struct Place {
  const Endpoint* endpoint = nullptr;
  const Interface* interface = nullptr;
  const Network* network = nullptr;
};

Result<Place> place_of(Ipv4 address, const Topology* topology) {
  if (topology == nullptr) return fail(ErrorKind::unavailable, "this node is not part of a swarm");
  for (const auto& [id, endpoint] : topology->endpoints) {
    if (!is_local(*endpoint, *topology)) continue;
    for (const Interface& interface : endpoint->interfaces) {
      if (interface.address.address != address) continue;
      const Network* network = find_in(topology->networks, interface.network);
      if (network == nullptr) return fail(ErrorKind::not_found, "the network of {} has been removed", address);
      return Place{endpoint.get(), &interface, network};
    }
  }
  return fail(ErrorKind::not_found,
              "the cluster has not given the address {} to this node; connect the container through Shoal's socket",
              address);
}

Attachment attachment_at(const Place& place, std::string link) {
  Attachment attachment{.link = std::move(link),
                        .wants_bridge = place.endpoint->guest && !place.network->spec.internal};
  for (const IpamRange& range : place.network->ranges) {
    if (!range.subnet) continue;
    if (!range.subnet->contains(place.interface->address.address)) {
      attachment.on_link.push_back(*range.subnet);
    } else if (place.interface->primary) {
      attachment.gateway = range.gateway;
    }
  }
  // Names must resolve, and clients get their replies, even if the default route is another network's or a VPN's.
  if (place.interface->primary)
    attachment.on_link.insert(attachment.on_link.end(), {{resolver_address}, {public_alias}});
  return attachment;
}

class LinuxDataPlane final : public DataPlane, private Attachments {
 public:
  LinuxDataPlane(const Dirs& dirs, Ptr<Topology> saved, Keys keys, io::ListenerPtr plugin)
      : dirs_(dirs),
        resolver_(dirs, [this] { look_again_.wake(); }),
        plugin_(serve_engine(std::move(plugin))),
        upkeep_(keep_up()) {
    use_keys(std::move(keys));
    if (saved) follow(*saved);
    act_on(saved ? with_paths(*saved) : nullptr);
  }

  void watch_bridges(engine::Client& engine) override {
    bridge_watcher_.emplace(engine, [this] { look_again_.wake(); });
  }

  Async<Result<>> apply(Ptr<Topology> topology) override {
    const auto turn = co_await turns_.acquire();
    follow(*topology);
    const auto amend = [this, topology] {
      if (router_) router_->amend(*topology);
      return Result<>{};
    };
    std::ignore = co_await worker_.run(amend);
    const auto adopted = co_await adopt(with_paths(*topology));
    const auto converged = co_await converge();
    co_return adopted ? converged : adopted;
  }

  Async<Result<>> clear() override {
    const auto turn = co_await turns_.acquire();
    act_on(nullptr);
    refused_ports_ = held_ports_.hold({}, 0);
    problems_.clear();
    unlinked_.clear();
    saved_to_disk_ = {};
    prober_.close();
    probe_io_.reset();
    stand_in_.reset();
    if (bridge_watcher_) bridge_watcher_->ask_about({});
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
    const std::set<NodeId> unanswering = co_await find_unanswering_routers();
    if (!topology_) co_return Diagnosis{};
    Diagnosis diagnosis = report_paths(*topology_, probe_io_->discovery().standings(io::now()), unanswering);
    if (stand_in_) std::ranges::move(stand_in_->tunnels().findings(), std::back_inserter(diagnosis.findings));
    for (const std::string& difference : differences) {
      diagnosis.findings.push_back(
          {{},
           "kernel",
           difference,
           "Shoal repairs this within seconds; if it comes back, stop whatever changes the node's network"});
    }
    co_return diagnosis;
  }

  Async<Probe> probe(Probe wanted, Duration timeout) override {
    return prober_.probe(topology_, std::move(wanted), timeout);
  }

  Async<NetworkInfo> survey() override {
    const auto look = [this] { return std::pair{host_monitor_.survey(), check_wireguard_is_installed()}; };
    auto found = co_await worker_.run(look);
    wireguard_ = std::move(found.second);
    NetworkInfo network_info = std::move(found.first);
    network_info.probe_key = public_keys_.probe_key;
    if (wireguard_) network_info.wireguard_key = public_keys_.wireguard_key;
    if (stand_in_) network_info.relay_certificate = stand_in_->tunnels().certificate();
    co_return network_info;
  }

  Instant moved_at() const override { return probe_io_ ? probe_io_->discovery().moved_at() : Instant{}; }

  Result<> check_usable(const Interface& interface) const override {
    const bool encrypts_all = topology_ && topology_->settings.encryption == Encryption::all;
    if (wireguard_ || !(interface.encrypted || encrypts_all)) return {};
    return fail(ErrorKind::invalid, "its network is encrypted, and on this node {}", wireguard_.error().message);
  }

  Async<bool> has_connections(Endpoint endpoint) override {
    const auto look = [this, endpoint] { return router_ && router_->has_connections(endpoint).value_or(true); };
    const bool found = co_await worker_.run(look);
    co_return found;
  }

  Json backing_network(const Network& network) const override { return backing_network_body(network); }

  Json endpoint_settings(const Interface& interface) const override { return endpoint_settings_body(interface); }

  std::vector<std::string> nameservers(const std::vector<std::string>& own) const override {
    std::vector<std::string> servers = dns::own_nameservers(own);
    servers.insert(servers.begin(), to_string(resolver_address));
    return servers;
  }

 private:
  void use_keys(Keys keys) {
    keys_ = std::move(keys);
    public_keys_ = {.probe_key = public_half(keys_.probe), .wireguard_key = public_half(keys_.wireguard)};
  }

  void follow(const Topology& topology) {
    if (!probe_io_) probe_io_.emplace(keys_.probe, router_path(dirs_), [this] { look_again_.wake(); });
    probe_io_->follow(topology);
  }

  Ptr<Topology> with_paths(Topology topology) const {
    topology.paths = probe_io_->discovery().paths();
    return share(std::move(topology));
  }

  // The caller has the turn. It fails only if the resolver cannot be told.
  Async<Result<>> adopt(Ptr<Topology> topology) {
    const auto save = [this, topology, keys = keys_] { return save_state(*topology, keys, dirs_); };
    const Saved saved = co_await worker_.run(save);
    saved_to_disk_ = saved.lasting;
    act_on(std::move(topology));
    co_return saved.live;
  }

  void act_on(Ptr<Topology> topology) {
    topology_ = std::move(topology);
    published_.clear();
    if (topology_) published_ = publications(*topology_);
  }

  Async<Problems> read_differences() {
    const auto turn = co_await turns_.acquire();
    if (!topology_) co_return Problems{};
    const auto look = [this, topology = topology_] {
      return router_ ? router_->differences(*topology) : Problems{"there is no router"};
    };
    Problems differences = co_await worker_.run(look);
    co_return differences;
  }

  Async<std::set<NodeId>> find_unanswering_routers() {
    Probe left;
    for (const Peer* peer : topology_ ? remote_peers(*topology_) : std::vector<const Peer*>{}) {
      if (peer->answers_probes && !peer->fenced) left.routers.insert(peer->id);
    }
    for (int round = 0; round < examination_rounds && !left.routers.empty(); ++round) {
      const Probe replies = co_await probe(left, examination_timeout);
      for (const NodeId& id : replies.routers) left.routers.erase(id);
    }
    co_return left.routers;
  }

  Async<> keep_up() {
    while (true) {
      std::ignore = co_await check();  // A failure shows among the problems.
      const Instant next_check = io::now() + check_interval;
      co_await look_again_.wait_until(next_check);
    }
  }

  Async<Result<>> check() {
    const auto turn = co_await turns_.acquire();
    if (!topology_) co_return Result<>{};
    if (!saved_to_disk_ || topology_->paths != probe_io_->discovery().paths())
      std::ignore = co_await adopt(with_paths(*topology_));
    auto converged = co_await converge();
    co_return converged;
  }

  // Returns the ports that are held.
  std::set<Port> hold_ports() {
    std::set<Port> ports;
    for (const auto& [port, publication] : published_) ports.insert(ports.end(), port);
    refused_ports_ = held_ports_.hold(ports, most_held_ports());
    for (const auto& [port, error] : refused_ports_) ports.erase(port);
    return ports;
  }

  // The caller has the turn, and there is a topology.
  Async<Result<>> converge() {
    const auto probe_port = probe_io_->listening_port();
    const HeldResources held{hold_ports(), probe_port.value_or(0), keys_.wireguard,
                             bridge_watcher_ ? bridge_watcher_->answer() : Bridges{}};
    const auto converge_kernel = [this, topology = topology_, held, now = io::now()] {
      const auto router = open_router();
      return router ? (*router)->converge(topology, held, now) : propagate(router);
    };
    const Result<Converged> kernel = co_await worker_.run(converge_kernel);
    if (kernel) unlinked_ = kernel->unlinked;
    if (kernel && bridge_watcher_) bridge_watcher_->ask_about(kernel->unknown_bridges);
    Result<> outcome = kernel ? Result<>{} : propagate(kernel);
    if (outcome) outcome = co_await resolver_.keep_running();
    Result<> relaying;
    if (kernel) relaying = co_await follow_relay_nodes();

    problems_ = kernel ? kernel->problems : Problems{};
    if (!saved_to_disk_) {
      problems_.push_back(
          fmt::format("after a reboot this node would start from an old topology: {}; free some space on that disk",
                      saved_to_disk_.error().message));
    }
    if (!relaying) problems_.push_back("tasks on relay nodes cannot be reached: " + relaying.error().message);
    if (!probe_port) problems_.push_back("paths to other nodes cannot be found: " + probe_port.error().message);
    if (!wireguard_ && topology_->settings.encryption != Encryption::none)
      problems_.push_back("this node can take no part in encrypted networks, as " + wireguard_.error().message);
    if (!outcome) problems_.push_back("the overlay networks are not up to date: " + outcome.error().message);
    for (const auto& [port, error] : refused_ports_) {
      problems_.push_back(port_problem(port, published_.at(port).owner, error));
    }
    co_return outcome;
  }

  Async<Result<>> follow_relay_nodes() {
    if (!has_relay_nodes(*topology_)) {
      stand_in_.reset();
      co_return Result<>{};
    }
    if (!stand_in_) {
      const auto provide = [this, self = topology_->settings.self] { return provide_relay_identity(dirs_, self); };
      const auto identity = co_await worker_.run(provide);
      auto opened = identity ? TproxyGateway::open(router_path(dirs_), *identity) : propagate(identity);
      if (!opened) co_return propagate(opened);
      stand_in_ = std::move(*opened);
    }
    stand_in_->follow(topology_);
    co_return Result<>{};
  }

  // On the worker.
  Result<Router*> open_router() {
    if (!router_) {
      auto opened = Router::open(router_path(dirs_));
      if (!opened) return propagate(opened);
      router_.emplace(std::move(*opened));
    }
    return &*router_;
  }

  // On the worker. The topology goes last, so that a daemon killed half-way finds that it has work to do.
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
    Attachments& attachments = *this;
    const auto handle = [&](io::StreamPtr connection) { return serve_plugin(std::move(connection), attachments); };
    co_await io::serve(*listener, handle, most_engine_connections);
  }

  // Makes a call on the worker with the wiring and the names of one endpoint's links.
  template <class Call, class Outcome = std::invoke_result_t<Call, LinkManager&, const TaskLinkNames&>>
  Async<Outcome> with_links(const std::string& id, Call call) {
    return worker_.run([this, names = task_link_names(id), call]() -> Outcome {
      if (!names) return propagate(names);
      if (!router_) return fail(ErrorKind::unavailable, "this node has no router; see the warnings of `docker info`");
      return call(router_->link_manager(), *names);
    });
  }

  Async<Result<>> create(std::string id, Ipv4 address) override {
    const auto place = place_of(address, topology_.get());
    if (!place) co_return propagate(place);
    if (const auto usable = check_usable(*place->interface); !usable) co_return usable;
    const auto attach = [address, mtu = task_mtu(*place->network)](LinkManager& link_manager,
                                                                   const TaskLinkNames& names) {
      return link_manager.attach(names, address, mtu);
    };
    auto attached = co_await with_links(id, attach);
    if (attached && unlinked_.erase(address) > 0) look_again_.wake();
    co_return attached;
  }

  Async<Result<Attachment>> join(std::string id) override {
    const auto find = [](LinkManager& link_manager, const TaskLinkNames& names) {
      return link_manager.attached_address(names);
    };
    const auto address = co_await with_links(id, find);
    if (!address) co_return propagate(address);
    if (!refused_ports_.empty()) std::ignore = co_await check();  // One of them may have been freed just now.
    const auto place = place_of(*address, topology_.get());
    if (!place) co_return propagate(place);
    if (const auto usable = check_host_ports(*place->endpoint); !usable) co_return propagate(usable);
    co_return attachment_at(*place, task_link_names(id)->in_host);
  }

  Result<> check_host_ports(const Endpoint& endpoint) const {
    for (const PortConfig& config : endpoint.host_ports) {
      const Port port{config.protocol, config.published};
      if (const auto refused = refused_ports_.find(port); refused != refused_ports_.end()) {
        return Failure{{refused->second.kind, port_problem(port, "this task", refused->second)}};
      }
      const auto publication = published_.find(port);
      if (publication != published_.end() && publication->second.mode == PublishMode::ingress) {
        return fail(ErrorKind::conflict, "port {} is already in use by service {}; publish another port", port,
                    publication->second.owner);
      }
    }
    return {};
  }

  Async<> destroy(std::string id) override {
    const auto detach = [](LinkManager& link_manager, const TaskLinkNames& names) {
      return link_manager.detach(names);
    };
    const auto detached = co_await with_links(id, detach);
    if (!detached) log::debug("leaving a link to the next check: {}", detached.error().message);
  }

  const Dirs dirs_;
  Ptr<Topology> topology_;
  std::map<Port, Publication> published_;  // Points into the topology.
  HeldPorts held_ports_{{.for_loopback = router_address, .for_others = public_entry_address}};
  std::map<Port, Error> refused_ports_;
  Problems problems_;
  Result<> saved_to_disk_;
  std::set<Ipv4> unlinked_;
  Keys keys_;
  NetworkInfo public_keys_;
  Result<> wireguard_;  // Whether it is installed.
  RouterPinger prober_{router_path(dirs_)};
  io::Semaphore turns_{1};
  io::WakeSignal look_again_;
  Resolver resolver_;
  std::optional<PathProbeIo> probe_io_;  // There is one whenever there is a topology.
  std::unique_ptr<TproxyGateway> stand_in_;
  std::optional<BridgeWatcher> bridge_watcher_;

  // Only the worker touches these two.
  std::optional<Router> router_;
  HostNetworkMonitor host_monitor_;
  io::Worker worker_;
  io::Job plugin_;
  io::Job upkeep_;
};

}  // namespace

Result<std::unique_ptr<DataPlane>> open_data_plane(const Dirs& dirs) {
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
  return std::make_unique<LinuxDataPlane>(dirs, std::move(*saved), std::move(*keys), std::move(*plugin));
}

}  // namespace shoal::network
