// The one owner of the engine networks that stand behind the cluster's networks on this node.
#pragma once

#include "engine/client.hpp"
#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "network/data_plane.hpp"

namespace shoal::agent {

class BackingNetworks {
 public:
  BackingNetworks(engine::Client& engine, const network::DataPlane& data_plane)
      : engine_(engine), data_plane_(data_plane) {}

  // Creates it unless it is there.
  Async<Result<>> ensure(Network network);

  // Starts removing each of ours for which `is_needed` is false, and fails if there are any. That is usual for a
  // moment, since the engine refuses while a container still runs on one. `on_removed` hears of each success.
  Async<Result<>> collect_networks(std::function<bool(const NetworkId&)> is_needed, std::function<void()> on_removed);

  // Those that the last sweep found to be left over, by name, with the reason why removing each failed, if it has.
  const std::map<std::string, std::string>& leftovers() const { return tombstones_; }

 private:
  // One change at a time for each name: an old engine would let two creates make twins.
  std::shared_ptr<io::Semaphore> turn_for(const std::string& name);
  Async<> remove(std::string name, std::function<bool()> is_needed, std::function<void()> on_removed);
  Async<Result<>> delete_network(std::string name);
  Async<> drop_stale_endpoints(std::string name);
  Json create_body(const Network& network) const;

  engine::Client& engine_;
  const network::DataPlane& data_plane_;
  std::map<std::string, std::weak_ptr<io::Semaphore>> turns_;
  std::map<std::string, std::string> tombstones_;
  std::map<std::string, io::Job> removals_;  // Each on its own, so that one that hangs holds up no other.
};

}  // namespace shoal::agent
