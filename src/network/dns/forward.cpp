#include "network/dns/forward.hpp"

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/net/socket.hpp"

namespace shoal::network::dns {
namespace {

constexpr Duration head_start = 1s;
constexpr Duration timeout = 3800ms;  // The engine's embedded resolver times out after 4 s.

Async<Result<std::string>> query_over_udp(const Upstream& server, ForwardedQuery query) {
  const auto socket = server.connect_udp();
  if (!socket) co_return propagate(socket);
  if (const auto sent = (*socket)->send(query.message, server.address()); !sent) co_return propagate(sent);
  while (true) {
    const auto reply = co_await (*socket)->receive();
    if (!reply) co_return propagate(reply);
    if (code_of_reply(reply->data, query.id)) co_return reply->data;
  }
}

Async<Result<std::string>> query_over_tcp(const Upstream& server, ForwardedQuery query) {
  const auto stream = co_await server.connect_tcp();
  if (!stream) co_return propagate(stream);
  const auto sent = co_await (*stream)->write(frame(query.message));
  if (!sent) co_return propagate(sent);
  std::string received;
  auto reply = co_await read_message(**stream, received);
  co_return reply;
}

class HostsServer final : public Upstream {
 public:
  explicit HostsServer(HostPort address) : address_(std::move(address)) {}

  HostPort address() const override { return address_; }
  Result<io::DatagramSocketPtr> connect_udp() const override { return io::connect_udp(address_); }
  Async<Result<io::StreamPtr>> connect_tcp() const override { return io::connect_tcp(address_); }

 private:
  HostPort address_;
};

struct Responses {
  std::optional<std::string> reply;
  std::size_t failures = 0;
  io::Condition changed;
};

Async<> query_server(Responses& responses, ForwardedQuery query, HostPort address) {
  const HostsServer server{std::move(address)};
  const auto reply = co_await ask(server, query);
  const auto code = reply ? code_of_reply(*reply, query.id) : std::nullopt;
  if (code && code != Code::server_failure && code != Code::refused) {
    responses.reply = *reply;
  } else {
    ++responses.failures;
  }
  responses.changed.notify_all();
}

}  // namespace

Async<Result<std::string>> ask(const Upstream& server, ForwardedQuery query) {
  const auto over_transport = query.transport == Transport::udp ? query_over_udp : query_over_tcp;
  return over_transport(server, std::move(query));
}

Async<Result<std::string>> forward(ForwardedQuery query, std::vector<HostPort> servers) {
  const Instant deadline = io::now() + timeout;
  Responses responses;
  io::JobGroup queries;
  std::size_t asked = 0;
  while (!responses.reply && responses.failures < servers.size() && io::now() < deadline) {
    if (asked < servers.size()) queries.spawn(query_server(responses, query, servers[asked++]));
    const Instant next_attempt = std::min(io::now() + head_start, deadline);
    co_await responses.changed.wait_until(next_attempt);
  }
  if (!responses.reply) co_return fail(ErrorKind::unavailable, "none of the host's name servers answered");
  co_return *responses.reply;
}

Async<Result<std::string>> read_message(io::Stream& stream, std::string& received) {
  while (true) {
    if (auto message = take_frame(received)) co_return *message;
    const auto more = co_await stream.read();
    if (!more) co_return propagate(more);
    if (more->empty()) co_return fail(ErrorKind::unavailable, "the connection was closed");
    received += *more;
  }
}

}  // namespace shoal::network::dns
