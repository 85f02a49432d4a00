// What a daemon holds on its machine, and whatever else acts in its place: the folders, and the data plane.
#pragma once

#include "agent/workshop.hpp"
#include "app/daemon.hpp"
#include "io/file.hpp"

namespace shoal::app {

struct Premises {
  network::Folders folders;
  std::vector<io::Fd> locks;
  bool is_first_since_boot = false;
};

// Makes the folders if need be. Fails unless this is root, and no daemon runs.
[[nodiscard]] Result<Premises> claim_premises(const std::string& data_folder);
std::string lock_path(const std::string& folder);

[[nodiscard]] Result<std::unique_ptr<network::DataPlane>> open_data_plane(const DaemonOptions& options,
                                                                          const network::Folders& folders,
                                                                          engine::Client& engine);

agent::Surroundings surroundings_of(const Premises& premises, engine::SocketRedirect redirect);

}  // namespace shoal::app
