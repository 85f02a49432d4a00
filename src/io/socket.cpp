#include "io/socket.hpp"

#include "io/asio_stream.hpp"
#include "io/file.hpp"
#include "io/job.hpp"

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/local/stream_protocol.hpp>

namespace shoal::io {
namespace {

namespace asio = boost::asio;
using Acceptor = asio::basic_socket_acceptor<asio::generic::stream_protocol>;
using Endpoint = Socket::endpoint_type;
using Tcp = asio::ip::tcp;
using LargestSegment = asio::detail::socket_option::integer<IPPROTO_TCP, TCP_MAXSEG>;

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

Result<Endpoint> local_endpoint(const std::string& path) {
  constexpr std::size_t longest = 107;
  if (path.size() > longest) {
    return fail(ErrorKind::invalid, "the socket path {} is longer than {} bytes; choose a shorter one", path, longest);
  }
  return Endpoint{asio::local::stream_protocol::endpoint{path}};
}

// Removes the file of a socket whose listener has gone, and nothing else.
void remove_if_stale(const std::string& path, const Endpoint& endpoint) {
  // An engine that starts first makes a folder of any missing path that a container mounts.
  if (list_folder(path) == std::vector<std::string>{}) std::ignore = remove_all(path);
  if (!is_socket(path)) return;
  Socket probe{context()};
  ErrorCode error;
  probe.connect(endpoint, error);
  if (error == asio::error::connection_refused) std::ignore = remove_all(path);
}

Async<Result<StreamPtr>> connect(Endpoint endpoint, std::string name, int largest_segment = 0) {
  Socket socket{context()};
  if (largest_segment != 0) {
    ErrorCode ignored;  // Connecting opens it again if need be, and says what is wrong.
    socket.open(endpoint.protocol(), ignored);
    socket.set_option(LargestSegment{largest_segment}, ignored);
  }
  const Future<ErrorCode> connected;
  socket.async_connect(endpoint, [promise = connected.promise()](ErrorCode error) { promise.set(error); });
  const ErrorCode error = co_await connected;
  if (error) co_return fail_socket(error, "connecting to " + name);
  co_return to_stream(std::make_shared<Socket>(std::move(socket)));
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

Result<ListenerPtr> listen_tcp(const HostPort& where, Sharing sharing) {
  ErrorCode error;
  const auto address = asio::ip::make_address(where.host, error);
  const Endpoint endpoint = Tcp::endpoint{address, where.port};
  Acceptor acceptor{context()};
  if (!error) acceptor.open(endpoint.protocol(), error);
  if (!error) acceptor.set_option(Acceptor::reuse_address{true}, error);
  if (!error && sharing == Sharing::shared) acceptor.set_option(SharePort{true}, error);
  if (!error && address.is_v6()) acceptor.set_option(asio::ip::v6_only{false}, error);
  if (!error) acceptor.bind(endpoint, error);
  if (!error) acceptor.listen(Acceptor::max_listen_connections, error);
  if (error) return fail_socket(error, fmt::format("listening on {}", where));
  return std::make_unique<SocketListener>(std::move(acceptor));
}

Result<ListenerPtr> listen_local(const std::string& path, const std::string& group) {
  const auto endpoint = local_endpoint(path);
  if (!endpoint) return pass_on(endpoint);
  remove_if_stale(path, *endpoint);

  ErrorCode error;
  Acceptor acceptor{context()};
  acceptor.open(endpoint->protocol(), error);
  if (!error) acceptor.bind(*endpoint, error);
  if (error) return fail_socket(error, "listening on " + path);
  // Nobody can connect before `listen`, so the file is never open to more users than this allows.
  if (const auto restricted = restrict_to_group(path, group); !restricted) return pass_on(restricted);
  acceptor.listen(Acceptor::max_listen_connections, error);
  if (error) return fail_socket(error, "listening on " + path);
  return std::make_unique<SocketListener>(std::move(acceptor));
}

Async<Result<StreamPtr>> connect_tcp(HostPort where, int largest_segment) {
  const std::string name = to_string(where);
  const auto endpoints = co_await resolve(where);
  if (!endpoints) co_return pass_on(endpoints);
  Result<StreamPtr> stream = fail(ErrorKind::unavailable, "{} has no address", where.host);
  for (const Endpoint& endpoint : *endpoints) {
    stream = co_await connect(endpoint, name, largest_segment);
    if (stream) break;
  }
  co_return stream;
}

Async<Result<StreamPtr>> connect_local(std::string path) {
  const auto endpoint = local_endpoint(path);
  if (!endpoint) co_return pass_on(endpoint);
  auto stream = co_await connect(*endpoint, path);
  co_return stream;
}

}  // namespace shoal::io
