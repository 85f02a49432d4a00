// Puts Shoal at /run/docker.sock, and the engine at /run/docker-engine.sock. Neither direction restarts the engine.
//
// systemd owns both sockets: ours through a unit shoal.socket, and the engine's through a drop-in that gives
// docker.socket its new path. So a socket that a container has mounted outlives a restart of either daemon.
//
// The engine's socket is moved by a hard link. At a reload, systemd keeps a unit's open socket if the configured path
// names the same inode as the earlier one, and the engine never looks at the path again.
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::app {

inline constexpr std::string_view docker_socket = "/run/docker.sock";
inline constexpr std::string_view moved_engine_socket = "/run/docker-engine.sock";

// Whether Shoal is set up to serve /run/docker.sock.
bool has_docker_socket();

// Where the engine is that `address` names. That is another address if Shoal has taken its socket.
std::string locate_engine(const std::string& address);

// Whether the socket at this path is the one that docker.service serves.
bool is_socket_of_engine_service(const std::string& path);

// Says why this host's engine cannot be moved. The engine must be running.
[[nodiscard]] Result<> check_can_take_docker_socket();
// Fails if Shoal should serve /run/docker.sock, but does not.
[[nodiscard]] Result<> check_docker_socket_is_kept();

// Both restart Shoal's daemon, block, and can be run again after an interruption.
[[nodiscard]] Result<> take_docker_socket(const std::string& shoal_socket);
[[nodiscard]] Result<> return_docker_socket();

}  // namespace shoal::app
