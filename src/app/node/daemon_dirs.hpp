// The directories and the data plane that the daemon owns on its machine. `shoal reset` opens them in the same way.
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

// Creates the directories if necessary, and locks them. Fails without root, or if another daemon holds them.
[[nodiscard]] Result<DaemonDirs> lock_daemon_dirs(const std::string& data_dir);
std::string lock_path(const std::string& dir);

[[nodiscard]] Result<std::unique_ptr<network::DataPlane>> open_data_plane(const DaemonOptions& options,
                                                                          const network::Dirs& dirs,
                                                                          engine::Client& engine);

// The socket that tasks with shoal.api=read get, given the daemon's usual one.
std::string read_socket_of(const DaemonDirs& daemon_dirs, const std::string& socket);

agent::AgentOptions agent_options_of(const DaemonDirs& daemon_dirs, engine::SocketRedirect redirect);

[[nodiscard]] Result<Cidr> relay_subnet_of(const DaemonOptions& options);

}  // namespace shoal::app
