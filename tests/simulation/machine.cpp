#include "simulation/machine.hpp"

#include "app/node/cluster_gateway.hpp"
#include "app/node/local_node_service.hpp"
#include "io/os/file.hpp"
#include "simulation/cluster.hpp"

namespace shoal::simulation {
namespace {

std::vector<const Kernel*> kernels_of(const Cluster& cluster) {
  std::vector<const Kernel*> kernels;
  for (const Machine& machine : cluster.machines) kernels.push_back(&machine.kernel);
  return kernels;
}

Ipv4 address_of(std::size_t number) { return Ipv4::of(192, 0, 2, 0) + static_cast<std::uint32_t>(number); }

}  // namespace

// The parts that app/daemon.cpp puts behind the API.
struct Machine::Daemon {
  explicit Daemon(Machine& owner)
      : machine(owner),
        client(must(engine::Client::create("unix://" + machine.engine.socket()))),
        data_plane(machine.kernel, kernels_of(machine.cluster_), [&owner] { owner.cluster_.observer.on_apply(owner); }),
        dir(machine.data_dir(), machine.run_dir()),
        agent(client, data_plane,
              {{"", "/shoal.sock"}, machine.files_dir(), std::exchange(machine.has_just_booted_, false)}) {
    gateway.set_hooks({.on_change = [&owner](const Diff& /*diff*/) { owner.report_state(); }});
  }

  Async<> resume() {
    const auto resumed = co_await controller.resume();
    must(resumed);
    is_serving = true;
    machine.report_state();
  }

  Async<Result<>> step_down() const {
    const auto manager = controller.manager_node();
    if (!manager) co_return {};
    auto handed = co_await (*manager)->step_down();
    co_return handed;
  }

  Async<Result<std::string>> back_up() {
    const auto caught_up = co_await gateway.catch_up();
    if (!caught_up) co_return propagate(caught_up);
    co_return gateway.backup();
  }

  Async<Result<Diagnosis>> diagnose() {
    Diagnosis diagnosis = co_await local_node.diagnose();
    co_return diagnosis;
  }

  Machine& machine;
  engine::Client client;
  DataPlane data_plane;
  app::DataDir dir;
  agent::Agent agent;
  app::NodeController controller{dir, client, data_plane, agent};
  app::ClusterGateway gateway{controller};
  app::LocalNodeService local_node{controller, dir, data_plane, agent, client};
  bool is_serving = false;
  io::DetachedCalls calls{{ErrorKind::unavailable, "the daemon has died"}};
  io::Job resuming{resume()};
};

Machine::Machine(Cluster& cluster, std::size_t number)
    : host(add_host(fmt::format("n{}", number), address_of(number))),
      engine(kernel, {.starting = [this](const Container& container) { cluster_.observer.on_start(*this, container); },
                      .signalled = [this](const Container& container) { cluster_.observer.on_signal(container); }}),
      cluster_(cluster),
      root_(cluster.scratch + "/" + host.name) {}

Machine::~Machine() = default;

bool Machine::is_serving() const { return daemon_ && daemon_->is_serving; }

LocalStatus Machine::status() const {
  const HostScope scope{host};
  return is_serving() ? daemon_->local_node.status() : LocalStatus{};
}

const Snapshot* Machine::state() const {
  const HostScope scope{host};
  return daemon_ ? daemon_->gateway.snapshot().value_or(nullptr) : nullptr;
}

void Machine::report_state() {
  if (const Snapshot* own = state()) cluster_.note_state(*this, *own);
}

std::vector<std::string> Machine::secret_dirs() const {
  return io::list_dir(files_dir()).value_or(std::vector<std::string>{});
}

// Power and processes

void Machine::boot() {
  host.is_on = has_just_booted_ = true;
  host.booted_at = true_time();
  start_daemon();
  engine.start();
}

void Machine::cut_power() {
  const HostScope scope{host};
  host.is_on = false;
  kill_daemon();
  engine.stop(false);
  engine.end_all(255);
  must(io::remove_all(run_dir()));
}

void Machine::start_daemon() {
  const HostScope scope{host};
  must(io::make_dir(data_dir()));
  must(io::make_dir(run_dir()));
  daemon_ = std::make_unique<Daemon>(*this);
}

void Machine::kill_daemon() {
  const HostScope scope{host};
  daemon_.reset();
}

Async<> Machine::stop_daemon() {
  auto stepping_down = call<void>(&Daemon::step_down);
  if (!host.runs_old_release) co_await stepping_down;
  kill_daemon();
}

void Machine::replace_disk() {
  must(io::remove_all(root_));
  kernel.topology = nullptr;
  engine.containers.clear();
  engine.networks.clear();
  engine.volumes.clear();
}

void Machine::delete_etcd_data() {
  kill_daemon();
  must(io::remove_all(data_dir() + "/etcd"));
  start_daemon();
}

void Machine::copy_data_dir() {
  kill_daemon();
  must(io::copy_dir(data_dir(), data_dir() + ".copy"));
  start_daemon();
}

void Machine::put_copy_back() {
  kill_daemon();
  must(io::remove_all(data_dir()));
  must(io::copy_dir(data_dir() + ".copy", data_dir()));
  start_daemon();
}

// A client's calls

template <class T>
Async<Result<T>> Machine::call(std::function<Async<Result<T>>(Daemon&)> start) {
  if (!is_serving()) co_return fail(ErrorKind::conflict, "no daemon serves on {}", host.name);
  switch_to_host(&host);
  auto calling = daemon_->calls.run(start(*daemon_));
  switch_to_host(nullptr);
  auto outcome = co_await calling;
  report_state();
  switch_to_host(nullptr);
  co_return outcome;
}

Async<Result<NodeId>> Machine::init(InitRequest request) {
  return call<NodeId>([request = std::move(request)](Daemon& daemon) { return daemon.controller.init(request); });
}

Async<Result<>> Machine::join(JoinRequest request) {
  return call<void>([request = std::move(request)](Daemon& daemon) { return daemon.controller.join(request); });
}

Async<Result<>> Machine::leave() {
  return call<void>([](Daemon& daemon) { return daemon.controller.leave(true); });
}

Async<Result<NodeId>> Machine::restore(std::string backup) {
  const RestoreRequest request{{}, std::move(backup)};
  return call<NodeId>([request](Daemon& daemon) { return daemon.controller.restore(request); });
}

Async<Result<std::string>> Machine::back_up() { return call<std::string>(&Daemon::back_up); }

Async<Result<CommandResult>> Machine::submit(Command command) {
  return call<CommandResult>([command = std::move(command)](Daemon& daemon) {
    return daemon.gateway.submit({command, {.via = Via::socket}});
  });
}

Async<Result<>> Machine::catch_up() {
  return call<void>([](Daemon& daemon) { return daemon.gateway.catch_up(); });
}

Async<Result<Diagnosis>> Machine::diagnose() { return call<Diagnosis>(&Daemon::diagnose); }

}  // namespace shoal::simulation
