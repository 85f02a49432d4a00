#include "network/relay/data_plane.hpp"

#include <algorithm>
#include <random>

#include "base/log.hpp"
#include "base/random.hpp"
#include "base/versioned.hpp"
#include "io/async/worker.hpp"
#include "io/net/layered_stream.hpp"
#include "io/os/file.hpp"
#include "network/dns/server.hpp"
#include "network/host.hpp"
#include "network/relay/datagrams.hpp"
#include "network/relay/host_aliases.hpp"
#include "network/relay/identity.hpp"
#include "network/relay/isolation_keeper.hpp"
#include "network/relay/nat_network.hpp"
#include "network/relay/proxy_listeners.hpp"
#include "network/relay/tunnel_pool.hpp"
#include "network/saved_topology.hpp"

namespace shoal::network {
namespace {

constexpr int address_map_format = 1;
constexpr Duration relay_reconcile_interval = 2s;
constexpr Duration firewall_interval = 1min;
constexpr Duration local_connect_timeout = 3s;
constexpr Duration departure_poll_interval = 500ms;
constexpr std::size_t max_backend_attempts = 3;

// Holds a reference count while the stream lives, which shows whether a task has open connections.
class CountedStream final : public io::LayeredStream {
 public:
  CountedStream(io::StreamPtr stream, std::shared_ptr<void> count)
      : LayeredStream(std::move(stream)), count_(std::move(count)) {}

 private:
  std::shared_ptr<void> count_;
};

Async<> serve_dns(io::DatagramSocketPtr udp, io::ListenerPtr tcp, dns::RecordSource& record_source) {
  co_await dns::serve(*udp, *tcp, record_source);
}

class RelayDataPlane final : public DataPlane, private dns::RecordSource {
 public:
  RelayDataPlane(Dirs dirs, engine::Client& engine, Ptr<Topology> saved, NatAddressMap address_map)
      : dirs_(std::move(dirs)), engine_(engine), subnet_(address_map.subnet), address_map_(std::move(address_map)) {
    if (saved) set_current_topology(std::move(saved));
    jobs_.spawn(reconcile_loop());
    jobs_.spawn(nat_network_loop());
  }

  Async<Result<>> apply(Ptr<Topology> topology) override {
    const auto lock = co_await mutex_.acquire();
    NatAddressMap address_map = assign_addresses(*topology, address_map_);
    const auto save = [this, topology, address_map, is_new = !proxy_table_ || address_map != address_map_] {
      // Containers are made with these addresses, so they must never be forgotten.
      const auto saved = is_new ? io::replace_file(relay_places_path(dirs_),
                                                   encode_versioned(address_map, address_map_format), {.durable = true})
                                : Result<>{};
      return saved ? io::replace_file(topology_path(dirs_), save_topology(*topology)) : saved;
    };
    const auto saved = co_await worker_.run(save);
    if (!saved) co_return saved;
    address_map_ = std::move(address_map);
    set_current_topology(std::move(topology));
    co_await converge();
    co_return {};
  }

  Async<Result<>> clear() override {
    const auto lock = co_await mutex_.acquire();
    topology_ = nullptr;
    proxy_table_.reset();
    address_map_ = {subnet_};
    listeners_.emplace(std::bind_front(&RelayDataPlane::proxy, this));
    tunnels_.reset();
    dns_job_.reset();
    problems_.clear();
    network_ = {};
    firewall_due_ = {};
    const auto network_lock = co_await network_mutex_.acquire();
    auto removed = co_await remove_nat_network(engine_);
    if (removed) removed = co_await isolation_.clear();
    if (!removed) co_return removed;
    const auto remove = [this] {
      auto done = sync_host_aliases({subnet_}).aliases;
      if (done) done = set_firewall_opening(false);
      if (done) done = remove_relay_identity(dirs_);
      if (done) done = io::remove_all(topology_path(dirs_));
      return done ? io::remove_all(relay_places_path(dirs_)) : done;
    };
    auto cleared = co_await worker_.run(remove);
    co_return cleared;
  }

  Ptr<Topology> topology() const override { return topology_; }
  std::vector<std::string> problems() const override { return problems_; }

  // The engine owns the links here, and removes each only with its container.
  const std::set<Ipv4>& unlinked() const override { return no_addresses_; }
  Instant moved_at() const override { return {}; }

  Async<Diagnosis> inspect() override { co_return Diagnosis{.findings = tunnels_ ? tunnels_->findings() : Findings{}}; }

  Async<Probe> probe(Probe wanted, Duration timeout) override {
    co_await io::sleep_for(timeout);
    std::erase_if(wanted.routers,
                  [this](const NodeId& node) { return !tunnels_ || !tunnels_->has_recent_heartbeat(node); });
    co_return Probe{std::move(wanted.routers)};
  }

  Async<NetworkInfo> survey() override {
    const auto read = [subnet = subnet_] { return network_info_outside(subnet); };
    NetworkInfo network_info = co_await worker_.run(read);
    if (tunnels_) network_info.relay_certificate = tunnels_->certificate();
    co_return network_info;
  }

  Result<> check_usable(const Interface& interface) const override {
    const Endpoint* endpoint =
        proxy_table_ ? proxy_table_->flow_policy().endpoint_at(interface.address.address) : nullptr;
    if (endpoint != nullptr && !endpoint->has_egress) {
      return fail(ErrorKind::invalid,
                  "its networks are all internal, and a relay node cannot keep a task in; constrain it to other nodes, "
                  "or give it a network that is not internal");
    }
    if (!nat_address_of(interface) || !dns_job_)
      return fail(ErrorKind::unavailable, "waiting for this node's network{}",
                  problems_.empty() ? "" : ": " + problems_.front());
    return {};
  }

  Async<Result<>> start_container(const std::vector<Interface>& interfaces, Async<Result<>> start) override {
    const auto address = interfaces.empty() ? std::nullopt : nat_address_of(interfaces.front());
    return address ? isolation_.start_task(*address, std::move(start)) : std::move(start);
  }

  Async<bool> has_connections(Endpoint endpoint) override {
    co_return connections_.contains(endpoint.id) && !connections_.at(endpoint.id).expired();
  }

  std::optional<std::string> shared_network() const override { return std::string{nat_network_name}; }
  Json backing_network(const Network& /*network*/) const override { return {}; }

  Json endpoint_settings(const Interface& interface) const override {
    Json settings;
    settings.edit("IPAMConfig").set("IPv4Address", to_string(nat_address_of(interface).value_or(Ipv4{})));
    return settings;
  }

  std::vector<std::string> nameservers(const std::vector<std::string>& own) const override {
    std::vector<std::string> servers = dns::own_nameservers(own);
    servers.insert(servers.begin(), to_string(name_server_of(subnet_)));
    return servers;
  }

 private:
  const dns::Records& records() override { return records_; }
  const dns::HostConfig& host_config() override { return name_servers_; }

  std::optional<Ipv4> nat_address_of(const Interface& interface) const {
    const Endpoint* endpoint =
        proxy_table_ ? proxy_table_->flow_policy().endpoint_at(interface.address.address) : nullptr;
    return endpoint != nullptr ? address_map_.of_task(endpoint->id) : std::nullopt;
  }

  void set_current_topology(Ptr<Topology> topology) {
    if (!topology_) network_due_.wake();
    topology_ = std::move(topology);
    records_ = dns::Records{share(as_seen_locally(*topology_, address_map_))};
    proxy_table_.emplace(topology_, address_map_);
    isolation_.set(plan_isolation(*topology_, address_map_));
    if (tunnels_) tunnels_->set_topology(topology_);
    std::erase_if(connections_, [](const auto& entry) { return entry.second.expired(); });
  }

  // Reconciling

  // A separate loop, so that an engine that hangs does not delay published ports.
  Async<> nat_network_loop() {
    while (true) {
      co_await network_due_.wait();
      const auto lock = co_await network_mutex_.acquire();
      if (!topology_) continue;
      network_ = co_await ensure_nat_network(engine_, subnet_);
      if (network_ && !std::exchange(has_just_made_network_, true)) reconcile_now_.wake();
    }
  }

  Async<> reconcile_loop() {
    while (true) {
      auto lock = co_await mutex_.acquire();
      if (topology_) co_await converge();
      lock.reset();
      co_await reconcile_now_.wait_until(io::now() + relay_reconcile_interval);
    }
  }

  // The caller holds the mutex, and there is a topology.
  Async<> converge() {
    const auto read = [address_map = address_map_] { return sync_host_aliases(address_map); };
    HostState host = co_await worker_.run(read);
    name_servers_ = std::move(host.name_servers);
    const auto tunnels = co_await open_tunnels();
    if (io::now() >= firewall_due_) {
      firewall_due_ = io::now() + firewall_interval;
      firewall_job_ = io::Job{open_firewall()};
    }
    // A reboot of Windows takes the network away, and so does `docker network prune`.
    if (!host.has_network || !network_) network_due_.wake();
    if (host.has_network) has_just_made_network_ = false;
    const Result<> name_server = host.has_network && network_ ? open_name_server() : Result<>{};
    if (!host.has_network) dns_job_.reset();
    // No other program means to serve an alias, so it loses nothing to a listener there.
    const auto is_taken = [&](const ListenAddress& at) {
      return !subnet_.contains(at.address) && host.ports_to_leave_alone.contains(at.port);
    };
    const auto refused = listeners_->keep_open(proxy_table_->listen_addresses(host.own_addresses), is_taken);

    std::set<std::string> problems;
    if (!network_)
      problems.insert(fmt::format("network {} is not ready: {}", nat_network_name, network_.error().message));
    if (!tunnels) problems.insert("no other node can reach this one's tasks: " + tunnels.error().message);
    if (!name_server) problems.insert("tasks cannot resolve names: " + name_server.error().message);
    if (!firewall_) problems.insert("the firewall may block tasks and published ports: " + firewall_.error().message);
    if (!isolation_.result())
      problems.insert("tasks cannot be kept to their networks: " + isolation_.result().error().message);
    for (const auto& [listen_address, error] : refused) {
      if (!subnet_.contains(listen_address.address)) {
        problems.insert(port_problem(listen_address.port, proxy_table_->publication_at(listen_address)->owner, error));
      } else if (host.has_network) {
        problems.insert(
            fmt::format("tasks here cannot reach services at port {}: {}", listen_address.port,
                        host.aliases ? "another program holds it on all addresses" : host.aliases.error().message));
      }
    }
    if (host.overlap) {
      problems.insert(fmt::format(
          "this host's address {} is in the relay's subnet; join again with another --relay-subnet", *host.overlap));
    }
    if (address_map_.is_full())
      problems.insert(fmt::format("the relay's subnet {} is full; join again with a larger --relay-subnet", subnet_));
    problems_ = {problems.begin(), problems.end()};
  }

  Async<> open_firewall() {
    const auto open = [] { return set_firewall_opening(true); };
    firewall_ = co_await worker_.run(open);
  }

  Async<Result<>> open_tunnels() {
    if (tunnels_) co_return {};
    const auto load_identity = [this, self = topology_->settings.self] {
      return load_or_create_relay_identity(dirs_, self);
    };
    const auto identity = co_await worker_.run(load_identity);
    if (!identity) co_return propagate(identity);
    auto listener = io::listen_tcp({"0.0.0.0", tunnel_port});
    if (!listener)
      co_return fail(listener.error().kind, "{}; stop the program that holds that port", listener.error().message);
    tunnels_.emplace(*identity, std::move(*listener), std::bind_front(&RelayDataPlane::connect, this));
    tunnels_->set_topology(topology_);
    co_return {};
  }

  Result<> open_name_server() {
    if (dns_job_) return {};
    const HostPort where{to_string(name_server_of(subnet_)), dns::port};
    auto udp = io::bind_udp(where);
    if (!udp) return propagate(udp);
    auto tcp = io::listen_tcp(where);
    if (!tcp) return propagate(tcp);
    dns_job_.emplace(serve_dns(std::move(*udp), std::move(*tcp), *this));
    return {};
  }

  // Traffic

  Async<> proxy(ListenAddress listen_address, io::Stream& client) {
    if (!proxy_table_) co_return;
    auto destinations =
        proxy_table_->destinations(listen_address, Ipv4::parse(client.remote_address().host).value_or(Ipv4{}));
    std::ranges::shuffle(destinations, random_);
    destinations.resize(std::min(destinations.size(), max_backend_attempts));
    for (const Destination& destination : destinations) {
      auto attempt = open(destination);
      const auto server = co_await attempt;
      if (!server) {
        log::debug("relaying to task {}: {}", destination.task, server.error().message);
        continue;
      }
      // A UDP client never disconnects, so its flow is ended when the task goes away.
      const bool is_udp = listen_address.port.protocol == Protocol::udp;
      auto transfer =
          is_udp ? io::race(io::splice(client, **server), until_gone(destination)) : io::splice(client, **server);
      co_await transfer;
      co_return;
    }
  }

  Async<> until_gone(Destination destination) {
    while (topology_ && topology_->endpoints.contains(destination.task) &&
           std::ranges::count(topology_->silent, destination.node) == 0)
      co_await io::sleep_for(departure_poll_interval);
  }

  Async<Result<io::StreamPtr>> open(const Destination& destination) {
    if (destination.node == topology_->settings.self)
      return io::with_timeout(local_connect_timeout, "connecting to the task",
                              connect(destination.task, destination.flow));
    return tunnels_ ? tunnels_->open(destination.flow) : fail_without_tunnels();
  }

  static Async<Result<io::StreamPtr>> fail_without_tunnels() {
    co_return fail(ErrorKind::unavailable, "this node has no relay tunnels");
  }

  Async<Result<io::StreamPtr>> connect(TaskId task, FlowHeader flow) {
    const auto nat_address = address_map_.of_task(task);
    if (!nat_address) co_return fail(ErrorKind::not_found, "task {} is not on this node", task);
    const HostPort where{to_string(*nat_address), flow.port};
    if (flow.protocol != Protocol::tcp) {
      auto socket = io::connect_udp(where);
      if (!socket) co_return propagate(socket);
      co_return as_stream(std::move(*socket), where);
    }
    auto count = connections_[task].lock();
    if (!count) connections_[task] = count = std::make_shared<bool>();
    auto stream = co_await io::connect_tcp(where);
    if (!stream) co_return stream;
    co_return std::make_unique<CountedStream>(std::move(*stream), std::move(count));
  }

  const Dirs dirs_;
  engine::Client& engine_;
  const Cidr subnet_;
  NatAddressMap address_map_;
  const std::set<Ipv4> no_addresses_;
  Ptr<Topology> topology_;
  std::optional<ProxyTable> proxy_table_;  // There is one whenever there is a topology.
  dns::Records records_{share(Topology{})};
  dns::HostConfig name_servers_;
  std::map<TaskId, std::weak_ptr<void>> connections_;
  std::minstd_rand random_{static_cast<std::uint32_t>(random_number())};

  std::vector<std::string> problems_;
  Result<> network_;
  bool has_just_made_network_ = false;  // Limits the immediate recheck to one for each creation.
  Result<> firewall_;
  Instant firewall_due_;
  io::Semaphore mutex_{1};
  io::Semaphore network_mutex_{1};
  io::WakeSignal reconcile_now_;
  io::WakeSignal network_due_;

  io::Worker worker_;
  IsolationKeeper isolation_;
  std::optional<TunnelPool> tunnels_;
  std::optional<io::Job> dns_job_;
  std::optional<ProxyListeners> listeners_{std::bind_front(&RelayDataPlane::proxy, this)};
  io::Job firewall_job_;
  io::JobGroup jobs_;
};

}  // namespace

Result<std::unique_ptr<DataPlane>> open_relay(const Dirs& dirs, engine::Client& engine, Cidr subnet) {
  if (subnet != subnet.subnet() || subnet.prefix < 8 || subnet.prefix > 24)
    return fail(ErrorKind::invalid, "--relay-subnet must be a range from /8 to /24, such as {}", default_relay_subnet);
  if (io::exists(router_keys_path(dirs))) return refuse_to_switch("router");
  const std::string path = relay_places_path(dirs);
  const auto text = io::read_file(path);
  if (failed_with(text, ErrorKind::not_found))
    return std::make_unique<RelayDataPlane>(dirs, engine, nullptr, NatAddressMap{subnet});
  auto address_map = text ? decode_versioned<NatAddressMap>(*text, address_map_format) : propagate(text);
  if (!address_map) return propagate(address_map, "cannot read " + path);
  if (address_map->subnet != subnet)
    return refuse_to_switch(fmt::format("relay --relay-subnet {}", address_map->subnet));
  auto saved = read_topology(topology_path(dirs));
  if (!saved) return propagate(saved);
  return std::make_unique<RelayDataPlane>(dirs, engine, std::move(*saved), std::move(*address_map));
}

}  // namespace shoal::network
