// A cluster's manager: it owns the state, runs the planners, and serves the agents.
#pragma once

#include "io/socket.hpp"
#include "manager/roster.hpp"
#include "protocol/transport.hpp"

namespace shoal::manager {

// A call that is waiting when the manager is destroyed fails, so callers may outlive it.
class Manager {
 public:
  // `on_change` hears of every commit.
  Manager(NodeId self, store::Store store, io::ListenerPtr listener, Prober prober,
          std::function<void(const Diff&)> on_change);

  const Snapshot& snapshot() const { return control_.durable(); }
  Async<Result<Receipt>> submit(Command command) { return control_.submit(std::move(command)); }

  // Has the task's node dial in with the engine's log stream.
  Async<Result<io::StreamPtr>> open_logs(TaskId task, std::string query);
  // Has every connected node examine itself, and adds what the cluster's state shows.
  Async<Diagnosis> diagnose();

 private:
  void refresh_credentials();
  Async<> serve(io::StreamPtr connection);
  Async<> answer_join(protocol::Channel channel, protocol::Join request);
  void hand_over(protocol::Caller caller, const protocol::Tunnel& tunnel);

  struct AwaitedTunnel {
    NodeId node;
    io::Promise<Result<io::StreamPtr>> promise;
  };

  NodeId self_;
  Control control_;
  Roster roster_;
  io::ListenerPtr listener_;
  protocol::Credentials credentials_;
  std::map<std::string, AwaitedTunnel> tunnels_;
  io::Job serving_;
};

}  // namespace shoal::manager
