#include "network/relay/data_plane.hpp"

#include <algorithm>
#include <random>

#include "base/log.hpp"
#include "base/versioned.hpp"
#include "io/async/worker.hpp"
#include "io/net/layered_stream.hpp"
#include "io/os/file.hpp"
#include "network/dns/server.hpp"
#include "network/host.hpp"
#include "network/relay/datagrams.hpp"
#include "network/relay/identity.hpp"
#include "network/relay/nat_network.hpp"
#include "network/relay/proxy_listeners.hpp"
#include "network/relay/tunnel_pool.hpp"
#include "network/saved_topology.hpp"

namespace shoal::network {
namespace {

constexpr int places_format = 1;
constexpr Duration relay_check_interval = 2s;
constexpr Duration firewall_interval = 1min;
constexpr Duration connect_limit = 3s;
constexpr Duration departure_poll_interval = 500ms;
constexpr std::size_t most_attempts = 3;

// What the host has, after its aliases have been made equal to the wanted ones.
struct Survey {
  std::set<Ipv4> own_addresses;
  bool has_network = false;
  std::optional<Ipv4> overlap;  // An address of the host's that is in the relay's subnet, and not ours.
  Result<> aliases;
  dns::HostConfig name_servers;
};

Survey set_aliases(const NatAddressMap& places) {
  Survey survey{.name_servers = host_name_servers()};
  std::set<Ipv4> missing;
  for (const auto& [key, alias] : places.aliases.given) missing.insert(alias);
  const auto note = [&survey](Result<> changed) {
    if (survey.aliases) survey.aliases = std::move(changed);
  };
  const std::vector<HostAddress> addresses = host_addresses();
  const auto gateway =
      std::ranges::find(addresses, gateway_of(places.subnet), [](const HostAddress& at) { return at.address.address; });
  survey.has_network = gateway != addresses.end();
  const std::uint32_t adapter = survey.has_network ? gateway->adapter_index : 0;
  for (const auto& [name, index, held] : addresses) {
    if (!places.subnet.contains(held.address)) {
      survey.own_addresses.insert(held.address);
    } else if (index != adapter) {
      survey.overlap = held.address;
    } else if (aliases_of(places.subnet).contains(held.address) && missing.erase(held.address) == 0) {
      note(remove_alias(index, held.address));
    }
  }
  if (!survey.has_network) return survey;
  for (const Ipv4 alias : missing) note(add_alias(adapter, {alias, places.subnet.prefix}));
  return survey;
}

NetworkInfo reach_outside(Cidr subnet) {
  NetworkInfo network_info{.is_relay_node = true};
  for (const auto& [adapter, index, held] : host_addresses()) {
    if (subnet.contains(held.address)) continue;
    network_info.addresses.push_back(held.address);
    network_info.ranges.push_back(held.subnet());
  }
  return within_limits(std::move(network_info));
}

// Keeps a count of a task's connections, for as long as it lives.
class Counted final : public io::LayeredStream {
 public:
  Counted(io::StreamPtr stream, std::shared_ptr<void> count)
      : LayeredStream(std::move(stream)), count_(std::move(count)) {}

 private:
  std::shared_ptr<void> count_;
};

Async<> serve_names(io::DatagramSocketPtr udp, io::ListenerPtr tcp, dns::RecordSource& record_source) {
  co_await dns::serve(*udp, *tcp, record_source);
}

class RelayDataPlane final : public DataPlane, private dns::RecordSource {
 public:
  RelayDataPlane(Dirs dirs, engine::Client& engine, Ptr<Topology> saved, NatAddressMap places)
      : dirs_(std::move(dirs)), engine_(engine), subnet_(places.subnet), places_(std::move(places)) {
    if (saved) act_on(std::move(saved));
    upkeep_.spawn(keep_up());
    upkeep_.spawn(keep_network());
  }

  Async<Result<>> apply(Ptr<Topology> topology) override {
    const auto turn = co_await turns_.acquire();
    NatAddressMap places = with_places_for(*topology, places_);
    const auto save = [this, topology, places, is_new = !board_ || places != places_] {
      // Containers are made with these addresses, so they must never be forgotten.
      const auto saved = is_new ? io::replace_file(relay_places_path(dirs_), encode_versioned(places, places_format),
                                                   {.durable = true})
                                : Result<>{};
      return saved ? io::replace_file(topology_path(dirs_), save_topology(*topology)) : saved;
    };
    const auto saved = co_await worker_.run(save);
    if (!saved) co_return saved;
    places_ = std::move(places);
    act_on(std::move(topology));
    co_await converge();
    co_return {};
  }

  Async<Result<>> clear() override {
    const auto turn = co_await turns_.acquire();
    topology_ = nullptr;
    board_.reset();
    places_ = {subnet_};
    doors_.emplace(std::bind_front(&RelayDataPlane::carry, this));
    tunnels_.reset();
    names_.reset();
    problems_.clear();
    network_ = {};
    firewall_due_ = {};
    const auto network_turn = co_await network_turns_.acquire();
    const auto removed = co_await remove_nat_network(engine_);
    if (!removed) co_return removed;
    const auto remove = [this] {
      auto done = set_aliases({subnet_}).aliases;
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

  // The engine makes the links, and none goes without its container.
  const std::set<Ipv4>& unlinked() const override { return no_addresses_; }
  Instant moved_at() const override { return {}; }

  Async<Diagnosis> inspect() override { co_return Diagnosis{.findings = tunnels_ ? tunnels_->findings() : Findings{}}; }

  Async<Probe> probe(Probe wanted, Duration timeout) override {
    co_await io::sleep_for(timeout);
    std::erase_if(wanted.routers, [this](const NodeId& node) { return !tunnels_ || !tunnels_->hears(node); });
    co_return Probe{std::move(wanted.routers)};
  }

  Async<NetworkInfo> survey() override {
    const auto look = [subnet = subnet_] { return reach_outside(subnet); };
    NetworkInfo network_info = co_await worker_.run(look);
    if (tunnels_) network_info.relay_certificate = tunnels_->certificate();
    co_return network_info;
  }

  Result<> check_usable(const Interface& interface) const override {
    const Endpoint* endpoint = board_ ? board_->flow_policy().holder_of(interface.address.address) : nullptr;
    if (endpoint != nullptr && !endpoint->has_egress) {
      return fail(ErrorKind::invalid,
                  "its networks are all internal, and a relay node cannot keep a task in; constrain it to other nodes, "
                  "or give it a network that is not internal");
    }
    if (!place_of(interface) || !names_)
      return fail(ErrorKind::unavailable, "waiting for this node's network{}",
                  problems_.empty() ? "" : ": " + problems_.front());
    return {};
  }

  Async<bool> has_connections(Endpoint endpoint) override {
    co_return connections_.contains(endpoint.id) && !connections_.at(endpoint.id).expired();
  }

  std::optional<std::string> shared_network() const override { return std::string{nat_network_name}; }
  Json backing_network(const Network& /*network*/) const override { return {}; }

  Json endpoint_settings(const Interface& interface) const override {
    Json settings;
    settings.edit("IPAMConfig").set("IPv4Address", to_string(place_of(interface).value_or(Ipv4{})));
    return settings;
  }

  std::vector<std::string> nameservers(const std::vector<std::string>& own) const override {
    std::vector<std::string> servers = dns::own_nameservers(own);
    servers.insert(servers.begin(), to_string(gateway_of(subnet_)));
    return servers;
  }

 private:
  const dns::Records& directory() override { return directory_; }
  const dns::HostConfig& host_config() override { return name_servers_; }

  std::optional<Ipv4> place_of(const Interface& interface) const {
    const Endpoint* endpoint = board_ ? board_->flow_policy().holder_of(interface.address.address) : nullptr;
    return endpoint != nullptr ? places_.of_task(endpoint->id) : std::nullopt;
  }

  void act_on(Ptr<Topology> topology) {
    if (!topology_) network_due_.wake();
    topology_ = std::move(topology);
    directory_ = dns::Records{share(as_seen_locally(*topology_, places_))};
    board_.emplace(topology_, places_);
    if (tunnels_) tunnels_->follow(topology_);
    std::erase_if(connections_, [](const auto& entry) { return entry.second.expired(); });
  }

  // Upkeep

  // Apart from the rest, so that an engine that hangs holds up no port.
  Async<> keep_network() {
    while (true) {
      co_await network_due_.wait();
      const auto turn = co_await network_turns_.acquire();
      if (!topology_) continue;
      network_ = co_await ensure_nat_network(engine_, subnet_);
      if (network_ && !std::exchange(has_just_made_network_, true)) look_again_.wake();
    }
  }

  Async<> keep_up() {
    while (true) {
      auto turn = co_await turns_.acquire();
      if (topology_) co_await converge();
      turn.reset();
      co_await look_again_.wait_until(io::now() + relay_check_interval);
    }
  }

  // The caller has the turn, and there is a topology.
  Async<> converge() {
    const auto look = [places = places_] { return set_aliases(places); };
    Survey survey = co_await worker_.run(look);
    name_servers_ = std::move(survey.name_servers);
    const auto tunnels = co_await open_tunnels();
    if (io::now() >= firewall_due_) {
      firewall_due_ = io::now() + firewall_interval;
      firewall_job_ = io::Job{open_firewall()};
    }
    // A reboot of Windows takes the network away, and so does `docker network prune`.
    if (!survey.has_network || !network_) network_due_.wake();
    if (survey.has_network) has_just_made_network_ = false;
    const Result<> names = survey.has_network && network_ ? open_name_server() : Result<>{};
    if (!survey.has_network) names_.reset();
    const auto refused = doors_->keep_open(board_->doors(survey.own_addresses));

    std::set<std::string> problems;
    if (!network_)
      problems.insert(fmt::format("network {} is not ready: {}", nat_network_name, network_.error().message));
    if (!tunnels) problems.insert("no other node can reach this one's tasks: " + tunnels.error().message);
    if (!names) problems.insert("tasks cannot resolve names: " + names.error().message);
    if (!firewall_) problems.insert("the firewall may block tasks and published ports: " + firewall_.error().message);
    for (const auto& [door, error] : refused) {
      if (!subnet_.contains(door.address)) {
        problems.insert(port_problem(door.port, board_->published().at(door.port).owner, error));
      } else if (survey.has_network) {
        problems.insert(
            fmt::format("tasks here cannot reach services at port {}: {}", door.port,
                        survey.aliases ? "another program holds it on all addresses" : survey.aliases.error().message));
      }
    }
    if (survey.overlap) {
      problems.insert(fmt::format(
          "this host's address {} is in the relay's subnet; join again with another --relay-subnet", *survey.overlap));
    }
    if (places_.is_full())
      problems.insert(fmt::format("the relay's subnet {} is full; join again with a larger --relay-subnet", subnet_));
    problems_ = {problems.begin(), problems.end()};
  }

  Async<> open_firewall() {
    const auto open = [] { return set_firewall_opening(true); };
    firewall_ = co_await worker_.run(open);
  }

  Async<Result<>> open_tunnels() {
    if (tunnels_) co_return {};
    const auto provide = [this, self = topology_->settings.self] { return provide_relay_identity(dirs_, self); };
    const auto identity = co_await worker_.run(provide);
    if (!identity) co_return propagate(identity);
    auto listener = io::listen_tcp({"0.0.0.0", tunnel_port});
    if (!listener)
      co_return fail(listener.error().kind, "{}; stop the program that holds that port", listener.error().message);
    tunnels_.emplace(*identity, std::move(*listener), std::bind_front(&RelayDataPlane::connect, this));
    tunnels_->follow(topology_);
    co_return {};
  }

  Result<> open_name_server() {
    if (names_) return {};
    const HostPort where{to_string(gateway_of(subnet_)), dns::port};
    auto udp = io::bind_udp(where);
    if (!udp) return propagate(udp);
    auto tcp = io::listen_tcp(where);
    if (!tcp) return propagate(tcp);
    names_.emplace(serve_names(std::move(*udp), std::move(*tcp), *this));
    return {};
  }

  // Traffic

  Async<> carry(ListenAddress door, io::Stream& client) {
    if (!board_) co_return;
    auto destinations = board_->destinations(door, Ipv4::parse(client.remote_address().host).value_or(Ipv4{}));
    std::ranges::shuffle(destinations, random_);
    destinations.resize(std::min(destinations.size(), most_attempts));
    for (const Destination& destination : destinations) {
      auto opening = open(destination);
      const auto server = co_await opening;
      if (!server) {
        log::debug("relaying to task {}: {}", destination.task, server.error().message);
        continue;
      }
      // A UDP client never hangs up, and would stay with a task that has gone.
      const bool is_udp = door.port.protocol == Protocol::udp;
      auto relaying =
          is_udp ? io::race(io::splice(client, **server), until_gone(destination)) : io::splice(client, **server);
      co_await relaying;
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
      return io::within(connect_limit, "connecting to the task", connect(destination.task, destination.opening));
    return tunnels_ ? tunnels_->open(destination.opening) : refuse();
  }

  static Async<Result<io::StreamPtr>> refuse() { co_return fail(ErrorKind::unavailable, "this node has no trunks"); }

  Async<Result<io::StreamPtr>> connect(TaskId task, FlowHeader opening) {
    const auto place = places_.of_task(task);
    if (!place) co_return fail(ErrorKind::not_found, "task {} is not on this node", task);
    const HostPort where{to_string(*place), opening.port};
    if (opening.protocol != Protocol::tcp) {
      auto socket = io::connect_udp(where);
      if (!socket) co_return propagate(socket);
      co_return as_stream(std::move(*socket), where);
    }
    auto count = connections_[task].lock();
    if (!count) connections_[task] = count = std::make_shared<bool>();
    auto stream = co_await io::connect_tcp(where);
    if (!stream) co_return stream;
    co_return std::make_unique<Counted>(std::move(*stream), std::move(count));
  }

  const Dirs dirs_;
  engine::Client& engine_;
  const Cidr subnet_;
  NatAddressMap places_;
  const std::set<Ipv4> no_addresses_;
  Ptr<Topology> topology_;
  std::optional<ProxyTable> board_;  // There is one whenever there is a topology.
  dns::Records directory_{share(Topology{})};
  dns::HostConfig name_servers_;
  std::map<TaskId, std::weak_ptr<void>> connections_;
  std::minstd_rand random_{std::random_device{}()};

  std::vector<std::string> problems_;
  Result<> network_;
  bool has_just_made_network_ = false;  // It is looked for at once, but only once.
  Result<> firewall_;
  Instant firewall_due_;
  io::Semaphore turns_{1};
  io::Semaphore network_turns_{1};
  io::WakeSignal look_again_;
  io::WakeSignal network_due_;

  io::Worker worker_;
  std::optional<TunnelPool> tunnels_;
  std::optional<io::Job> names_;
  std::optional<ProxyListeners> doors_{std::bind_front(&RelayDataPlane::carry, this)};
  io::Job firewall_job_;
  io::JobGroup upkeep_;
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
  auto places = text ? decode_versioned<NatAddressMap>(*text, places_format) : propagate(text);
  if (!places) return propagate(places, "cannot read " + path);
  if (places->subnet != subnet) return refuse_to_switch(fmt::format("relay --relay-subnet {}", places->subnet));
  auto saved = read_topology(topology_path(dirs));
  if (!saved) return propagate(saved);
  return std::make_unique<RelayDataPlane>(dirs, engine, std::move(*saved), std::move(*places));
}

}  // namespace shoal::network
