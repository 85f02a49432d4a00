#include "simulation/machine.hpp"

#include "io/os/file.hpp"
#include "manager/admission.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {
namespace {

const store::Cipher no_encryption{
    .seal = [](std::string_view /*key*/, std::string_view value) { return std::string{value}; },
    .unseal = [](std::string_view /*key*/, std::string_view value) { return Result<std::string>{value}; }};

void write(Disk& disk, const std::vector<store::Entry>& entries) {
  for (const auto& [key, value] : entries) {
    disk.records.erase(key);
    if (value) disk.records.emplace(key, *value);
  }
}

// A crash can fall before a commit is durable, or between that and its answer.
class DiskBackend final : public store::Backend {
 public:
  explicit DiskBackend(Disk& disk) : disk_(disk) {}

  Async<Result<std::vector<store::Entry>>> load() override {
    std::vector<store::Entry> entries;
    entries.reserve(disk_.records.size());
    for (const auto& [key, value] : disk_.records) entries.push_back({key, value});
    co_return entries;
  }

  Async<Result<>> commit(std::vector<store::Entry> entries) override {
    co_await pause(1ms, 60ms);
    if (disk_.is_full) co_return fail(ErrorKind::internal, "the disk is full");
    write(disk_, entries);
    co_await pause(1ms, 20ms);
    co_return {};
  }

 private:
  Disk& disk_;
};

std::vector<const Kernel*> kernels_of(const Cluster& cluster) {
  std::vector<const Kernel*> kernels;
  for (const Machine& machine : cluster.machines) kernels.push_back(&machine.kernel);
  return kernels;
}

Ipv4 address_of(std::size_t number) { return Ipv4::of(192, 0, 2, 0) + static_cast<std::uint32_t>(number); }

Host host_for(std::size_t number, const protocol::Credentials& credentials) {
  return {fmt::format("n{}", number), address_of(number), must(protocol::principal_of(credentials.certificate))};
}

}  // namespace

Machine::Machine(Cluster& cluster, Host identity, protocol::Credentials credentials)
    : host(std::move(identity)),
      engine(kernel, {.starting = [this](const Container& container) { cluster_.observer.on_start(*this, container); },
                      .signalled = [this](const Container& container) { cluster_.observer.on_signal(container); }}),
      cluster_(cluster),
      credentials_(std::move(credentials)),
      files_dir_(cluster.scratch + "/" + host.name) {}

Machine::Daemon::Daemon(Machine& machine)
    : client(must(engine::Client::create("unix://" + machine.engine.socket()))),
      data_plane(machine.kernel, kernels_of(machine.cluster_),
                 [&machine] { machine.cluster_.observer.on_apply(machine); }),
      agent(client, data_plane,
            {{"", "/shoal.sock"}, machine.files_dir_, std::exchange(machine.has_just_booted_, false)}),
      session(agent, machine.credentials_,
              {.managers = [&machine] { return std::vector<HostPort>{{machine.host.name}}; }}) {
  if (machine.is_manager()) starting = io::Job{machine.start_manager(*this)};
}

Async<> Machine::start_manager(Daemon& daemon) {
  auto opening = store::Store::open(std::make_unique<DiskBackend>(cluster_.disk), no_encryption);
  auto store = co_await opening;
  const auto on_change = [this](const Diff& /*diff*/) { cluster_.observer.on_commit(manager()->snapshot()); };
  daemon.manager.emplace(host.principal.node, must(std::move(store)),
                         manager::Manager::Hooks{std::bind_front(&DataPlane::probe, &daemon.data_plane), on_change});
  daemon.control_server.emplace(
      host.principal.node, std::make_unique<Listener>(Listener::manager, host),
      manager::ControlServer::Sources{[this] { return &manager()->snapshot(); }, [this] { return manager(); }});
  cluster_.observer.on_commit(daemon.manager->snapshot());
}

std::vector<std::string> Machine::secret_dirs() const {
  return io::list_dir(files_dir_).value_or(std::vector<std::string>{});
}

void Machine::boot() {
  host.is_on = has_just_booted_ = true;
  start_daemon();
  engine.start();
}

void Machine::cut_power() {
  host.is_on = false;
  kill_daemon();
  engine.stop(false);
  engine.end_all(255);
  check(io::remove_all(files_dir_).has_value(), "cannot remove {}", files_dir_);
}

void Machine::start_daemon() { daemon_ = std::make_unique<Daemon>(*this); }

Cluster::Cluster(std::size_t size, std::string scratch_dir, ClusterObserver& checker)
    : scratch(std::move(scratch_dir)), observer(checker) {
  const Node first_node{
      .description = {.hostname = "n1"}, .data_address = address_of(1), .manager_address = HostPort{"n1"}};
  auto [batch, credentials] = must(manager::bootstrap({}, first_node, manager::live_context()));
  machines.emplace_back(*this, host_for(1, credentials), credentials);
  Snapshot state;
  state.apply(batch);
  for (std::size_t number = 2; number <= size; ++number) {
    const pki::KeyPair key = must(pki::generate_key());
    const protocol::Join join{state.cluster().tokens.worker, key.public_key, {.hostname = fmt::format("n{}", number)}};
    const manager::IssuedCertificate grant =
        must(manager::admit(state, join, address_of(number), manager::live_context()));
    state.apply(grant.batch);
    batch.merge(grant.batch);
    const protocol::Credentials granted{grant.certified.trusted, grant.certified.certificate, key.private_key};
    machines.emplace_back(*this, host_for(number, granted), granted);
  }
  write(disk, store::to_entries(batch, state.revision(), no_encryption));

  std::vector<const Host*> hosts;
  for (const Machine& machine : machines) hosts.push_back(&machine.host);
  set_hosts(std::move(hosts));
}

// Connections refer to both of their hosts, so none may outlast any machine.
Cluster::~Cluster() {
  for (Machine& machine : machines) machine.cut_power();
}

}  // namespace shoal::simulation
