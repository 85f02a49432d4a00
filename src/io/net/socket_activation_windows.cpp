#include "io/net/socket_activation.hpp"

namespace shoal::io {

Result<std::map<std::string, ListenerPtr>> take_activated_sockets() { return {}; }

bool is_socket_of_systemd(const std::string& /*path*/) { return false; }

}  // namespace shoal::io
