#include "app/platform.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>

#include "io/file.hpp"

namespace shoal::app {
namespace {

Failure not_windows() {
  return fail(ErrorKind::unsupported, "that is for Windows; here, have systemd run `shoal daemon`");
}

}  // namespace

const Defaults& defaults() {
  static const Defaults values{"/var/lib/shoal", "/run/shoal/shoal.sock", "unix:///var/run/docker.sock", "router"};
  return values;
}

// The protocol of sd_notify(3), which is meant to be spoken without its library.
void announce_readiness() {
  const char* given = ::secure_getenv("NOTIFY_SOCKET");
  std::string path = given != nullptr ? given : "";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  if (path.front() == '@') path.front() = '\0';
  path.copy(address.sun_path, path.size());
  constexpr std::string_view message = "READY=1";
  const io::Fd socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ::sendto(socket.get(), message.data(), message.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

Result<> register_service(std::vector<std::string> /*arguments*/) { return not_windows(); }

Result<> unregister_service() { return not_windows(); }

Result<> run_service(const std::string& /*data_folder*/, std::function<Result<>()> /*daemon*/) { return not_windows(); }

}  // namespace shoal::app
