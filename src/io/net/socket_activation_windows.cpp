#include "io/net/socket_activation.hpp"

namespace shoal::io {

Result<std::map<std::string, ListenerPtr>> take_activated_sockets() { return {}; }

SocketOwner owner_of_socket(const std::string& /*path*/) { return SocketOwner::none; }

}  // namespace shoal::io
