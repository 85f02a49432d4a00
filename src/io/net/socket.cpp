#include "io/net/socket.hpp"

#include "io/async/job.hpp"
#include "io/net/asio_socket.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>

namespace shoal::io {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;

StreamPtr to_stream(std::shared_ptr<Socket> socket) {
  ErrorCode not_tcp;
  socket->set_option(Tcp::no_delay{true}, not_tcp);
  return std::make_unique<AsioStream<Socket>>(std::move(socket));
}

class SocketListener final : public Listener {
 public:
  explicit SocketListener(Acceptor acceptor) : acceptor_(std::move(acceptor)) {}

  Async<Result<StreamPtr>> accept() override {
    const auto socket = std::make_shared<Socket>(context());
    const Future<ErrorCode> accepted;
    acceptor_.async_accept(*socket, [socket, promise = accepted.promise()](ErrorCode error) { promise.set(error); });
    const ErrorCode error = co_await accepted;
    if (error) co_return fail_socket(error, "accepting a connection");
    co_return to_stream(socket);
  }

  HostPort address() const override {
    ErrorCode ignored;
    return to_host_port(acceptor_.local_endpoint(ignored));
  }

 private:
  Acceptor acceptor_;
};

Socket open_socket([[maybe_unused]] const Endpoint& endpoint, [[maybe_unused]] int max_segment) {
  Socket socket{context()};
#ifdef TCP_MAXSEG  // Windows has no such option, and finds narrow paths by itself.
  using MaxSegment = asio::detail::socket_option::integer<IPPROTO_TCP, TCP_MAXSEG>;
  if (max_segment != 0) {
    ErrorCode ignored;  // Connecting opens it again if need be, and says what is wrong.
    socket.open(endpoint.protocol(), ignored);
    socket.set_option(MaxSegment{max_segment}, ignored);
  }
#endif
  return socket;
}

Async<Result<std::vector<Endpoint>>> resolve(HostPort where) {
  ErrorCode not_an_address;
  const auto address = asio::ip::make_address(where.host, not_an_address);
  if (!not_an_address) co_return std::vector<Endpoint>(1, Tcp::endpoint{address, where.port});

  Tcp::resolver resolver{context()};
  const Future<Result<std::vector<Endpoint>>> resolved;
  resolver.async_resolve(where.host, std::to_string(where.port),
                         [where, promise = resolved.promise()](ErrorCode error, const auto& entries) {
                           if (error) return promise.set(fail_socket(error, "looking up " + where.host));
                           std::vector<Endpoint> endpoints;
                           for (const auto& entry : entries) endpoints.emplace_back(entry.endpoint());
                           promise.set(std::move(endpoints));
                         });
  auto endpoints = co_await resolved;
  co_return endpoints;
}

}  // namespace

ListenerPtr to_listener(Acceptor acceptor) { return std::make_unique<SocketListener>(std::move(acceptor)); }

Async<Result<StreamPtr>> connect(Socket socket, Endpoint endpoint, std::string name) {
  const Future<ErrorCode> connected;
  socket.async_connect(endpoint, [promise = connected.promise()](ErrorCode error) { promise.set(error); });
  const ErrorCode error = co_await connected;
  if (error) co_return fail_socket(error, "connecting to " + name);
  co_return to_stream(std::make_shared<Socket>(std::move(socket)));
}

Result<ListenerPtr> listen_tcp(const HostPort& where, Sharing sharing) {
  ErrorCode error;
  const auto address = asio::ip::make_address(where.host, error);
  const Endpoint endpoint = Tcp::endpoint{address, where.port};
  Acceptor acceptor{context()};
  if (!error) acceptor.open(endpoint.protocol(), error);
  // Not on Windows, where the connections that this listener accepted would keep the next one from binding the port.
#ifndef _WIN32
  if (!error) acceptor.set_option(OwnPort{true}, error);
#endif
  if (!error && sharing == Sharing::shared) acceptor.set_option(SharePort{true}, error);
  if (!error && address.is_v6()) acceptor.set_option(asio::ip::v6_only{sharing == Sharing::ipv6_only}, error);
  if (!error) acceptor.bind(endpoint, error);
  if (!error) acceptor.listen(Acceptor::max_listen_connections, error);
  if (error) return fail_socket(error, fmt::format("listening on {}", where));
  return to_listener(std::move(acceptor));
}

Async<Result<StreamPtr>> connect_tcp(HostPort where, int max_segment) {
  const std::string name = to_string(where);
  const auto endpoints = co_await resolve(where);
  if (!endpoints) co_return propagate(endpoints);
  Result<StreamPtr> stream = fail(ErrorKind::unavailable, "{} has no address", where.host);
  for (const Endpoint& endpoint : *endpoints) {
    auto connecting = connect(open_socket(endpoint, max_segment), endpoint, name);
    stream = co_await connecting;
    if (stream) break;
  }
  co_return stream;
}

}  // namespace shoal::io
