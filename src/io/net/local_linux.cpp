// Local sockets: files in the Unix domain.
#include "base/text.hpp"
#include "io/net/asio_socket.hpp"
#include "io/os/file.hpp"

#include <boost/asio/local/stream_protocol.hpp>

namespace shoal::io {
namespace {

namespace asio = boost::asio;

Result<Endpoint> local_endpoint(const std::string& path) {
  constexpr std::size_t longest = 107;
  if (path.size() > longest) {
    return fail(ErrorKind::invalid, "the socket path {} is longer than {} bytes; choose a shorter one", path, longest);
  }
  return Endpoint{asio::local::stream_protocol::endpoint{path}};
}

// Removes the file of a socket whose listener has gone, and nothing else.
void remove_if_stale(const std::string& path, const Endpoint& endpoint) {
  // An engine that starts first makes a directory of any missing path that a container mounts.
  if (list_dir(path) == std::vector<std::string>{}) std::ignore = remove_all(path);
  if (!is_socket(path)) return;
  Socket probe{context()};
  ErrorCode error;
  probe.connect(endpoint, error);
  if (error == asio::error::connection_refused) std::ignore = remove_all(path);
}

}  // namespace

// The login user stays the same under sudo and su.
std::string describe_remote_user(Socket::lowest_layer_type& socket) {
  constexpr std::uint32_t no_user = UINT32_MAX;
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket.native_handle(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid == no_user)
    return {};
  const std::uint32_t login =
      parse_integer<std::uint32_t>(read_file(fmt::format("/proc/{}/loginuid", peer.pid)).value_or(""))
          .value_or(no_user);
  if (login == no_user || login == peer.uid) return fmt::format("uid {}", peer.uid);
  return fmt::format("uid {}, login uid {}", peer.uid, login);
}

Result<ListenerPtr> listen_local(const std::string& path, const std::string& group) {
  const auto endpoint = local_endpoint(path);
  if (!endpoint) return propagate(endpoint);
  remove_if_stale(path, *endpoint);

  ErrorCode error;
  Acceptor acceptor{context()};
  acceptor.open(endpoint->protocol(), error);
  if (!error) acceptor.bind(*endpoint, error);
  if (error) return fail_socket(error, "listening on " + path);
  // Nobody can connect before `listen`, so the file is never open to more users than this allows.
  if (const auto restricted = restrict_to_group(path, group); !restricted) return propagate(restricted);
  acceptor.listen(Acceptor::max_listen_connections, error);
  if (error) return fail_socket(error, "listening on " + path);
  return to_listener(std::move(acceptor));
}

Async<Result<StreamPtr>> connect_local(std::string path) {
  const auto endpoint = local_endpoint(path);
  if (!endpoint) co_return propagate(endpoint);
  auto connecting = connect(Socket{context()}, *endpoint, path);
  auto stream = co_await connecting;
  co_return stream;
}

}  // namespace shoal::io
