// The one owner of the engine networks that stand behind the cluster's networks on this node.
#pragma once

#include "engine/client.hpp"
#include "io/sync.hpp"
#include "network/data_plane.hpp"

namespace shoal::agent {

class BackingNetworks {
 public:
  BackingNetworks(engine::Client& engine, const network::DataPlane& data_plane)
      : engine_(engine), data_plane_(data_plane) {}

  // Creates it unless it is there.
  Async<Result<>> ensure(Network network);

  // Tries to remove each of ours for which `is_needed` is false, and fails if any is left. That is usual for a
  // moment, since the engine refuses while a container still runs on it.
  Async<Result<>> sweep(std::function<bool(const NetworkId&)> is_needed);

 private:
  // One change at a time for each name: an old engine would let two creates make twins.
  std::shared_ptr<io::Semaphore> turn_for(const std::string& name);
  Async<Result<>> remove(std::string name);
  Json create_body(const Network& network) const;

  engine::Client& engine_;
  const network::DataPlane& data_plane_;
  std::map<std::string, std::weak_ptr<io::Semaphore>> turns_;
};

}  // namespace shoal::agent
