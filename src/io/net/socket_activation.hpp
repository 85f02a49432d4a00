// Local sockets that systemd listens on for a service. Windows has none.
#pragma once

#include <map>

#include "io/net/socket.hpp"

namespace shoal::io {

// The sockets that this process was started with, by their real paths. Call it once.
[[nodiscard]] Result<std::map<std::string, ListenerPtr>> take_activated_sockets();

// Whether it was systemd that made the socket at this path, and not the program that serves it. This connects to the
// socket, and so starts its service.
bool is_socket_of_systemd(const std::string& path);

}  // namespace shoal::io
