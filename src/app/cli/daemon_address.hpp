// Which daemon a command talks to. It follows the docker CLI, so that both reach the same cluster.
#pragma once

#include <optional>

#include "io/net/tls.hpp"

namespace shoal::app {

struct DaemonAddress {
  std::string url;        // "unix://PATH", "npipe://PATH", "tcp://HOST:PORT" or "ssh://[USER@]HOST[:PORT]".
  std::string chosen_by;  // Such as "DOCKER_HOST". Empty for a socket of this host's daemon.
  std::string context;    // The name of its Docker context, if one chose it.
  std::optional<io::TlsOptions> tls;
};

DaemonAddress local_address(std::string_view socket);

// In this order: the context that was asked for, DOCKER_HOST, DOCKER_CONTEXT, the context of `docker context use`, and
// `socket`.
[[nodiscard]] Result<DaemonAddress> find_daemon(std::string_view context, std::string_view socket);

Async<Result<io::StreamPtr>> connect_daemon(DaemonAddress daemon);

}  // namespace shoal::app
