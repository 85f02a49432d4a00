// A simulated cluster: machines with a fake engine and kernel, on which the real manager and agents run.
#pragma once

#include <list>

#include "agent/session/manager_session.hpp"
#include "manager/control_server.hpp"
#include "simulation/engine.hpp"

namespace shoal::simulation {

struct Disk {
  std::map<std::string, std::string> records;
  bool is_full = false;
};

class Machine;

// Receives the events that the invariants are checked on.
struct ClusterObserver {
  virtual ~ClusterObserver() = default;
  virtual void on_start(const Machine& machine, const Container& container) = 0;
  virtual void on_signal(const Container& container) = 0;
  virtual void on_apply(const Machine& machine) = 0;
  virtual void on_commit(const Snapshot& state) = 0;
};

struct Cluster;

class Machine {
 public:
  Machine(Cluster& cluster, Host identity, protocol::Credentials credentials);

  bool is_manager() const { return host.principal.role == NodeRole::manager; }
  bool has_daemon() const { return daemon_ != nullptr; }
  // Null while it is not running.
  manager::Manager* manager() const { return daemon_ && daemon_->manager ? &*daemon_->manager : nullptr; }
  std::vector<std::string> secret_dirs() const;

  void boot();
  void cut_power();
  void start_daemon();
  void kill_daemon() { daemon_.reset(); }

  Host host;
  Kernel kernel{host};
  Engine engine;

 private:
  struct Daemon {
    explicit Daemon(Machine& machine);

    engine::Client client;
    DataPlane data_plane;
    agent::Agent agent;
    std::optional<manager::Manager> manager;
    std::optional<manager::ControlServer> control_server;
    agent::ManagerSession session;
    io::Job starting;
  };

  Async<> start_manager(Daemon& daemon);

  Cluster& cluster_;
  protocol::Credentials credentials_;
  std::string files_dir_;
  bool has_just_booted_ = false;
  std::unique_ptr<Daemon> daemon_;
};

struct Cluster {
  // Bootstraps the cluster and joins the workers, with all machines off. Tasks' secrets become real files in
  // `scratch_dir`.
  Cluster(std::size_t size, std::string scratch_dir, ClusterObserver& checker);
  ~Cluster();

  Machine& first() { return machines.front(); }

  const std::string scratch;
  ClusterObserver& observer;
  Disk disk;
  std::list<Machine> machines;  // The manager comes first.
};

}  // namespace shoal::simulation
