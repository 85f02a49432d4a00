// Runs the docker CLI and its Compose plugin for `shoal deploy`.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "base/json.hpp"

namespace shoal::app {

struct ComposeProject {
  std::string name;
  std::vector<std::string> files;  // "-" is standard input.
  std::vector<std::string> env_files;
  std::vector<std::string> profiles;

  // Where relative paths start.
  std::string directory() const;
};

// The output of `docker compose config`. Compose's warnings and errors go to standard error.
Async<Result<Json>> read_compose_project(ComposeProject project);

// The value that a variable has for the project: from the environment, or from its .env file.
Async<Result<std::string>> read_compose_variable(ComposeProject project, std::string name);

// Builds on the daemon's engine. `normalised` is what `read_compose_project` gave.
Async<Result<>> build_services(ComposeProject project, Json normalised, std::vector<std::string> services,
                               DaemonAddress daemon);

// Runs `docker stack deploy` against that socket.
Async<Result<>> run_stack_deploy(std::string socket, std::vector<std::string> arguments, std::string stack_file);

}  // namespace shoal::app
