// `shoal deploy`, `shoal history` and `shoal rollback`.
#pragma once

#include "app/cli/rollout.hpp"
#include "app/deploy/docker_cli.hpp"

namespace shoal::app {

struct DeployOptions {
  std::string stack;
  ComposeProject project;
  std::string resolve_image = "always";
  std::optional<std::string> revision;  // For a rollback.
  bool prunes = false;
  bool sends_registry_auth = false;
  bool skips_builds = false;
  bool only_prints = false;
  bool only_diffs = false;
  WaitOptions wait;
};

Async<Result<>> deploy_stack(DaemonAddress daemon, DeployOptions options);
Async<Result<>> roll_back_stack(DaemonAddress daemon, DeployOptions options);
Async<Result<>> show_stack_history(DaemonAddress daemon, std::string stack, bool json);

}  // namespace shoal::app
