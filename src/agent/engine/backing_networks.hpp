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

  // Creates the backing network unless the engine has it.
  Async<Result<>> ensure(Network network);

  // Starts removing each backing network for which `is_needed` is false, and fails while there are any. That is normal
  // for a moment, since the engine refuses while a container runs on one. `on_removed` is called after each removal.
  Async<Result<>> collect_networks(std::function<bool(const NetworkId&)> is_needed, std::function<void()> on_removed);

  // The unneeded networks that the last collection found, by name, each with the error of its removal, if any.
  const std::map<std::string, std::string>& unneeded() const { return unneeded_; }

 private:
  // The lock for one name. An old engine would let two concurrent creates make two networks of that name.
  std::shared_ptr<io::Semaphore> lock_for(const std::string& name);
  Async<> remove(std::string name, std::function<bool()> is_needed, std::function<void()> on_removed);
  Async<Result<>> delete_network(std::string name);
  Async<> drop_stale_endpoints(std::string name);
  Json create_body(const Network& network) const;

  engine::Client& engine_;
  const network::DataPlane& data_plane_;
  std::map<std::string, std::weak_ptr<io::Semaphore>> locks_;
  std::map<std::string, std::string> unneeded_;
  std::map<std::string, io::Job> removals_;  // One job each, so that a hung removal blocks no other.
};

}  // namespace shoal::agent
