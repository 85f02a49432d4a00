// Remounts the daemon's new API socket in running containers that still have an earlier daemon's socket.
// It runs from its construction until every such container is repaired, whether or not the node is in a cluster.
#pragma once

#include "engine/client.hpp"
#include "io/async/job.hpp"
#include "io/async/worker.hpp"

namespace shoal::agent {

// It works from its construction until every container has been seen to, in or out of a cluster.
class SocketMounts {
 public:
  SocketMounts(engine::Client& engine, std::string socket) : engine_(engine), socket_(std::move(socket)), job_(run()) {}

  const std::vector<std::string>& problems() const { return problems_; }

 private:
  Async<> run();
  Async<Result<>> renew_all();
  Async<Result<>> renew(Json container, Json mount);

  engine::Client& engine_;
  std::string socket_;
  std::vector<std::string> problems_;
  io::Worker worker_;
  io::Job job_;
};

}  // namespace shoal::agent
