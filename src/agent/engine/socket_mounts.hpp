// Repairs running containers that have mounted an API socket which has since been replaced.
#pragma once

#include <set>

#include "engine/client.hpp"
#include "io/async/job.hpp"
#include "io/async/worker.hpp"

namespace shoal::agent {

// Where a container's mount of one of `sockets` or of /var/run/docker.sock holds a deleted socket, mounts the one that
// is at that path now. Returns a problem for each container that could not be repaired.
Async<Result<std::vector<std::string>>> renew_socket_mounts(engine::Client& engine, io::Worker& worker,
                                                            std::set<std::string> sockets);

// Does that from its construction until every container is repaired, whether or not the node is in a cluster.
class SocketMounts {
 public:
  SocketMounts(engine::Client& engine, std::set<std::string> sockets)
      : engine_(engine), sockets_(std::move(sockets)), job_(run()) {}

  const std::vector<std::string>& problems() const { return problems_; }

 private:
  Async<> run();

  engine::Client& engine_;
  std::set<std::string> sockets_;
  std::vector<std::string> problems_;
  io::Worker worker_;
  io::Job job_;
};

}  // namespace shoal::agent
