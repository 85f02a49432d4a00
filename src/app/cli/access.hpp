// `shoal access` and `shoal audit`.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "model/objects/grant.hpp"

namespace shoal::app {

// The texts are as the user typed them.
struct GrantOptions {
  std::string name;
  std::string role;
  Rights rights;  // Without its role.
  std::optional<std::string> ttl;
  std::string host;
  std::string output;  // A file, or "-" for standard output. By default NAME.dockercontext.
};

// Writes a file for `docker context import`, which only its owner can read.
Async<Result<>> grant_access(DaemonAddress daemon, GrantOptions options);
Async<Result<>> list_grants(DaemonAddress daemon, bool json);
Async<Result<>> revoke_access(DaemonAddress daemon, std::string name);

Async<Result<>> show_audit_trail(DaemonAddress daemon, std::optional<std::string> since, bool json);

}  // namespace shoal::app
