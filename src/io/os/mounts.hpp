// Mounts inside other processes' mount namespaces.
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::io {

struct SocketMount {
  int pid = 0;         // Any process of the container.
  std::string target;  // As that process names it.
  bool read_only = false;
  bool replaces_any = false;  // Even a socket that has not been deleted is replaced.
};

// If the socket that is mounted there has been deleted, mounts `socket` in its place. Blocks, and needs Linux 5.2.
[[nodiscard]] Result<> renew_socket_mount(const SocketMount& mount, const std::string& socket);

}  // namespace shoal::io
