// What a daemon holds on its machine, and whatever else acts in its place: the folders, and the data plane.
#pragma once

#include "agent/tasks/task_context.hpp"
#include "app/daemon.hpp"
#include "io/os/file.hpp"

namespace shoal::app {

struct DaemonDirs {
  network::Dirs dirs;
  std::vector<io::Fd> locks;
  bool is_first_since_boot = false;
};

// Makes the folders if need be. Fails unless this is root, and no daemon runs.
[[nodiscard]] Result<DaemonDirs> claim_premises(const std::string& data_dir);
std::string lock_path(const std::string& dir);

[[nodiscard]] Result<std::unique_ptr<network::DataPlane>> open_data_plane(const DaemonOptions& options,
                                                                          const network::Dirs& dirs,
                                                                          engine::Client& engine);

agent::AgentOptions agent_options_of(const DaemonDirs& daemon_dirs, engine::SocketRedirect redirect);

}  // namespace shoal::app
