#include "io/net/asio_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.hpp"
#include "io/net/socket_activation.hpp"
#include "io/os/file.hpp"

namespace shoal::io {
namespace {

int number_in_environment(const char* name) {
  const char* value = ::secure_getenv(name);
  return parse_integer<int>(value != nullptr ? value : "").value_or(0);
}

}  // namespace

// The protocol of sd_listen_fds(3).
Result<std::map<std::string, ListenerPtr>> take_activated_sockets() {
  constexpr int first_descriptor = 3;
  const int count = number_in_environment("LISTEN_PID") == ::getpid() ? number_in_environment("LISTEN_FDS") : 0;
  std::map<std::string, ListenerPtr> listeners;
  for (int descriptor = first_descriptor; descriptor < first_descriptor + count; ++descriptor) {
    sockaddr_un address{};
    socklen_t size = sizeof address - 1;  // So that the path ends with a null.
    if (::getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) != 0 || address.sun_family != AF_UNIX ||
        address.sun_path[0] != '/') {
      return fail(ErrorKind::invalid,
                  "systemd has passed a socket that is no file, and so admits anyone; "
                  "remove it from shoal.socket, and use --listen for TCP");
    }
    listeners[real_path(address.sun_path)] =
        to_listener(Acceptor{context(), Acceptor::protocol_type{AF_UNIX, 0}, descriptor});
  }
  return listeners;
}

// A client sees the credentials of the process that called listen().
SocketOwner owner_of_socket(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  ucred listener{};
  socklen_t size = sizeof listener;
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &listener, &size) != 0)
    return SocketOwner::none;
  return listener.pid == 1 ? SocketOwner::systemd : SocketOwner::program;
}

}  // namespace shoal::io
