// A simulated machine: a fake engine and kernel, and the real daemon without its HTTP API.
#pragma once

#include "model/command.hpp"
#include "model/membership.hpp"
#include "model/state/snapshot.hpp"
#include "simulation/engine.hpp"

namespace shoal::simulation {

struct Cluster;

class Machine {
 public:
  Machine(Cluster& cluster, std::size_t number);
  ~Machine();

  bool has_daemon() const { return daemon_ != nullptr; }
  // As `docker info` shows it. It is inactive while no daemon serves.
  LocalStatus status() const;
  // This manager's copy of the state, or null if it has none at the moment.
  const Snapshot* state() const;
  std::vector<std::string> secret_dirs() const;

  void boot();
  void cut_power();
  void start_daemon();
  void kill_daemon();
  // As SIGTERM does.
  Async<> stop_daemon();
  // The machine must be off.
  void replace_disk();
  // These three restart the daemon.
  void delete_etcd_data();
  void copy_data_dir();
  void put_copy_back();

  // A client's calls. They fail as `conflict` if no daemon serves, and as `unavailable` if it dies meanwhile.
  Async<Result<NodeId>> init(InitRequest request);
  Async<Result<>> join(JoinRequest request);
  Async<Result<>> leave();
  Async<Result<NodeId>> restore(std::string backup);
  Async<Result<std::string>> back_up();
  Async<Result<CommandResult>> submit(Command command);
  Async<Result<>> catch_up();
  Async<Result<Diagnosis>> diagnose();

  Host& host;
  Kernel kernel{host};
  Engine engine;

 private:
  struct Daemon;

  template <class T>
  Async<Result<T>> call(std::function<Async<Result<T>>(Daemon&)> start);
  bool is_serving() const;
  void report_state();
  std::string data_dir() const { return root_ + "/data"; }
  std::string run_dir() const { return root_ + "/run"; }
  std::string files_dir() const { return run_dir() + "/task-files"; }

  Cluster& cluster_;
  std::string root_;
  bool has_just_booted_ = false;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace shoal::simulation
