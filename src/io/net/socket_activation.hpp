// Local sockets that systemd listens on for a service. Windows has none.
#pragma once

#include <map>

#include "io/net/socket.hpp"

namespace shoal::io {

// The sockets that this process was started with, by their real paths. Call it once.
[[nodiscard]] Result<std::map<std::string, ListenerPtr>> take_activated_sockets();

enum class SocketOwner { none, systemd, program };

// Who made the socket at this path, if anyone listens there. This connects to the socket, and so starts its service.
SocketOwner owner_of_socket(const std::string& path);

}  // namespace shoal::io
